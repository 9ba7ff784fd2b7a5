#include <algorithm>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/op_table.hpp>

#include "teq/ir/fit.hpp"
#include "teq/ir/max_rank.hpp"
#include "teq/ir/node_pool.hpp"

namespace teq {
namespace {

void check_operands(const OpInfo& row, std::span<const Expr> operands) {
    if (row.arity == OpInfo::variadic ? operands.empty() && row.family != Family::control
                                      : std::cmp_not_equal(operands.size(), row.arity))
        throw ShapeError{fmt::format("{} cannot take {} operands", row.name, operands.size())};
    for (const Expr& operand : operands) {
        if (!operand.defined()) throw ValueError{row.name + " was given an undefined expression"};
        if (operand.dtype() == DType::tuple && row.op != Op::project)
            throw ShapeError{row.name + " needs tensors, but was given a tuple",
                             "pick one of its elements"};
    }
}

void check_shape(const OpInfo& row, const Shape& shape) {
    if (shape.size() > detail::max_rank)
        throw LimitError{fmt::format("{} would give {} axes, past the limit of {}", row.name,
                                     shape.size(), detail::max_rank)};
    for (const Dim& dim : shape)
        if (dim.literal().value_or(0) < 0)
            throw ShapeError{fmt::format("{} would give the shape {}, with a negative size",
                                         row.name, to_string(shape))};
}

Type result_type(Op op, std::span<const Expr> operands, const Attribute& attribute) {
    try {
        const OpInfo& row = op == Op::custom ? *std::get<Custom>(attribute).info : info(op);
        check_operands(row, operands);
        Type type = row.type(row, operands, attribute);
        check_shape(row, type.shape);
        return type;
    } catch (const std::bad_variant_access&) {
        throw ValueError{info(op).name + " was given the wrong kind of attribute"};
    }
}

bool has_clamped_size(const Expr& x) { return std::ranges::any_of(x.shape(), &Dim::is_clamped); }

Expr intern_checked(Op op, std::span<const Expr> operands, Attribute* attribute) {
    static const Attribute none;
    Type type = result_type(op, operands, attribute != nullptr ? *attribute : none);
    if (type.shape.empty() || std::ranges::none_of(operands, has_clamped_size) ||
        (op == Op::custom ? *std::get<Custom>(*attribute).info : info(op)).family !=
            Family::pointwise)
        return detail::NodePool::intern(op, operands, attribute, std::move(type));
    std::vector<Expr> fitted;
    for (const Expr& operand : operands) fitted.push_back(detail::fitted(operand, type.shape));
    return detail::NodePool::intern(op, fitted, attribute, std::move(type));
}

}  // namespace

Expr::Expr(const Number& value) : Expr{make(Op::constant, {}, value)} {}

Expr::Expr(const Dim& size)
    : Expr{size.literal() ? Expr{size.value()} : make(Op::size, {}, size)} {}

const OpInfo& Expr::info() const {
    return op() == Op::custom ? *attribute<Custom>().info : teq::info(op());
}

const Dim& Expr::dim(int axis) const {
    if (axis < -rank() || axis >= rank())
        throw ShapeError{
            fmt::format("a tensor of shape {} has no axis {}", to_string(shape()), axis)};
    return shape()[axis < 0 ? axis + rank() : axis];
}

Expr symbol(std::string name, Shape shape, DType dtype) {
    return make(Op::symbol, {}, Symbol{std::move(name), {dtype, std::move(shape)}});
}

Expr symmetric_symbol(std::string name, const Dim& n, DType dtype) {
    return make(Op::symbol, {}, Symbol{std::move(name), {dtype, {n, n}}, true});
}

Expr fresh_symbol(Type type, std::string name) {
    static std::atomic<std::uint64_t> count{0};
    return make(Op::symbol, {}, Symbol{std::move(name), std::move(type), false, ++count});
}

Expr literal(std::vector<double> values, Shape shape, DType dtype) {
    return make(Op::literal, {}, Literal{std::move(values), {dtype, std::move(shape)}});
}

Expr make(Op op, std::span<const Expr> operands) { return intern_checked(op, operands, nullptr); }

Expr make(Op op, std::span<const Expr> operands, Attribute attribute) {
    if (std::holds_alternative<std::monostate>(attribute)) return make(op, operands);
    if (const auto* size = std::get_if<Dim>(&attribute); op == Op::size && size && size->literal())
        return size->value();
    return intern_checked(op, operands, &attribute);
}

Expr make(Op op, std::initializer_list<Expr> operands) {
    return make(op, std::span{operands.begin(), operands.size()});
}

Expr make(Op op, std::initializer_list<Expr> operands, Attribute attribute) {
    return make(op, std::span{operands.begin(), operands.size()}, std::move(attribute));
}

Expr rebuild(const Expr& expr, std::span<const Expr> operands) {
    if (std::ranges::equal(operands, expr.operands())) return expr;
    return make(expr.op(), operands, expr.attribute());
}

const Number* uniform_value(const Expr& expr) {
    const auto only_spreads = [](const Expr& node) {
        if (node.op() == Op::cast) return is_real(node.dtype());
        if (node.op() != Op::einsum || node.operands().size() != 1) return false;
        const auto& [inputs, output, sizes] = node.attribute<Contraction>();
        const auto kept_once = [&](int label) { return std::ranges::count(output, label) == 1; };
        return std::ranges::all_of(output, kept_once) &&
               std::ranges::all_of(inputs.front(), [&](int label) {
                   return kept_once(label) || sizes[label] == 1;
               });
    };
    // A longer chain of these is not worth the time, which would be quadratic in its length.
    constexpr int max_depth = 8;
    const Expr* node = &expr;
    for (int depth = 0; depth < max_depth && !node->has_inputs() && only_spreads(*node); ++depth)
        node = &node->operand(0);
    return node->op() == Op::constant ? &node->attribute<Number>() : nullptr;
}

bool is_zero(const Expr& expr) {
    if (expr.has_inputs()) return false;
    if (expr.op() == Op::tuple) return std::ranges::all_of(expr.operands(), is_zero);
    const Number* value = uniform_value(expr);
    return value != nullptr && *value == 0;
}

std::size_t live_node_count() { return detail::NodePool::size(); }

}  // namespace teq
