#include "teq/language/interpreter/value.hpp"

#include <algorithm>

#include <teq/attribute.hpp>
#include <teq/movement.hpp>

#include "teq/ops/integers.hpp"

namespace teq::language {
namespace {

/// Lists of named lists can double in size with every line; past this they are left stacked.
constexpr std::size_t most_copied_values = std::size_t{1} << 22U;

/// An integer may become an i64, which needs the very number and not just digits that read back.
bool fits_double(const Number& number) {
    const auto whole = number.to_integer();
    return whole ? detail::to_integer(number.to_double()) == *whole
                 : Number::from_double(number.to_double()) == number;
}

}  // namespace

Group* Value::group(Action kind) const {
    const auto* held = as<std::shared_ptr<Group>>();
    return held != nullptr && (*held)->kind == kind ? held->get() : nullptr;
}

Group* Value::sequence() const {
    Group* list = group(Action::list);
    return list != nullptr ? list : group(Action::tuple);
}

Value make_group(Action kind, std::vector<Value> items, Span span) {
    int depth = 0;
    for (const Value& item : items)
        if (const auto* inner = item.as<std::shared_ptr<Group>>())
            depth = std::max(depth, (*inner)->depth);
    return {std::make_shared<Group>(Group{kind, std::move(items), deeper(depth, span.begin)}),
            span};
}

Value tuple_value(std::span<const Expr> elements, Span span) {
    std::vector<Value> items;
    for (const Expr& element : elements) items.emplace_back(element, span);
    return make_group(Action::tuple, std::move(items), span);
}

Expr stack_entries(const std::vector<Expr>& entries) {
    Shape shape = entries.empty() ? Shape{} : entries.front().shape();
    for (const Expr& entry : entries)
        if (entry.shape() != shape)
            throw ShapeError{"the entries of a list need one shape, but there are " +
                                 to_string(shape) + " and " + to_string(entry.shape()),
                             "write concat([a, b]) to join vectors, or stack([a, b]) to broadcast"};
    std::vector<double> values;
    for (const Expr& entry : entries) {
        if (const Number* number = constant_of(entry); number != nullptr && fits_double(*number)) {
            values.push_back(number->to_double());
            continue;
        }
        if (entry.op() != Op::literal || entry.dtype() != DType::untyped) return stack(entries);
        const std::vector<double>& row = entry.attribute<Literal>().values;
        if (row.size() * entries.size() > most_copied_values) return stack(entries);
        values.insert(values.end(), row.begin(), row.end());
    }
    shape.insert(shape.begin(), entries.size());
    return literal(std::move(values), std::move(shape));
}

const Number* constant_of(const Expr& expr) {
    return expr.op() == Op::constant ? &expr.attribute<Number>() : nullptr;
}

}  // namespace teq::language
