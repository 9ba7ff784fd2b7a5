// Sizes and positions are written as ordinary expressions, and recognised here once something asks
// for one. In `x[:n//2 + 1]` the bound is first built as a graph, and then read node by node as a
// Dim. If n was a scalar variable until then, it becomes a named size throughout the program.

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include <teq/attribute.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/language/interpreter/interpreter.hpp"

namespace teq::language {
namespace {

using MaybeDim = std::optional<Dim>;

/// No size of a real tensor needs more terms, or more factors in one, than this.
constexpr std::size_t most_terms = 64;

bool is_manageable(const Dim& size) {
    return size.terms().size() <= most_terms &&
           std::ranges::all_of(size.terms(), [](const Dim::Term& term) {
               return term.factors.size() <= most_terms;
           });
}

MaybeDim quotient_of(const MaybeDim& a, const MaybeDim& b) {
    if (!a || !b || b->literal().value_or(0) <= 0) return {};
    return a->divided_down(b->value());
}

MaybeDim power_of(const Dim& base, const Dim& exponent) {
    const std::int64_t count = exponent.literal().value_or(-1);
    if (count < 0 || std::cmp_greater(count, most_terms)) return {};
    Dim power = 1;
    for (std::int64_t k = 0; k < count && is_manageable(power); ++k) power = power * base;
    return power;
}

/// The size that a node computes, given those of the nodes before it.
MaybeDim computed_size(const Graph& graph, Graph::Index node, const std::vector<MaybeDim>& sizes) {
    const auto operands = graph.operands(node);
    const Op op = graph[node].op();
    if (op == Op::floor && graph[operands[0]].op() == Op::div) {
        const auto fraction = graph.operands(operands[0]);
        if (MaybeDim quotient = quotient_of(sizes[fraction[0]], sizes[fraction[1]]))
            return quotient;
    }
    if (!std::ranges::all_of(operands, [&](auto operand) { return sizes[operand].has_value(); }))
        return {};
    if (op == Op::where)
        return *sizes[operands[2]] +
               *sizes[operands[0]] * (*sizes[operands[1]] - *sizes[operands[2]]);
    if (operands.size() > 2) return {};
    const Dim& a = *sizes[operands.front()];
    const Dim& b = *sizes[operands.back()];
    switch (op) {
        case Op::add: return a + b;
        case Op::sub: return a - b;
        case Op::mul: return a * b;
        case Op::neg: return -a;
        case Op::floor: return a;
        case Op::floor_divide: return quotient_of(a, b);
        case Op::maximum: return a.at_least(b);
        case Op::minimum: return a.at_most(b);
        case Op::greater_equal: return Dim::choose(a - b, 1, 0);
        case Op::pow: return power_of(a, b);
        case Op::div: return b == 0 ? MaybeDim{} : a.divided_exactly(b);
        case Op::mod:
            if (const MaybeDim quotient = quotient_of(a, b)) return a - b * *quotient;
            return {};
        default: return {};
    }
}

}  // namespace

Dim Interpreter::size_named(std::string_view name, Span span) {
    Dim named{std::string{name}};
    Scope::Entry* entry = globals_.own(name);
    if (entry == nullptr) {
        globals_.add(name, Scope::Role::size, {Expr{named}, span});
    } else if (entry->role == Scope::Role::undeclared) {
        late_sizes_.emplace_back(*entry->value.as<Expr>(), named);
        *entry = {entry->name, Scope::Role::size, {Expr{named}, span}};
    }
    return named;
}

std::optional<Dim> Interpreter::size_of(const Expr& expr, Span span) {
    const auto leaf_size = [&](const Expr& leaf) -> MaybeDim {
        if (leaf.op() == Op::size) return leaf.attribute<Dim>();
        if (const Number* number = constant_of(leaf)) return number->to_integer();
        if (leaf.op() != Op::symbol) return {};
        if (const auto known = constant_arguments_.find(leaf); known != constant_arguments_.end())
            return size_of(known->second, span);
        const Scope::Entry* entry =
            leaf.has_fresh_symbols() ? nullptr : globals_.own(leaf.attribute<Symbol>().name);
        if (entry == nullptr || entry->role == Scope::Role::declared) return {};
        return size_named(entry->name, span);
    };
    if (expr.rank() != 0) return {};
    if (expr.operands().empty()) return leaf_size(expr);

    const Graph graph{expr};
    std::vector<MaybeDim> sizes(graph.size());
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        sizes[node] = graph.operands(node).empty() ? leaf_size(graph[node])
                                                   : computed_size(graph, node, sizes);
        if (sizes[node] && !is_manageable(*sizes[node])) return {};
    }
    return sizes[graph.roots().front()];
}

Dim Interpreter::size(const Value& value) {
    if (const auto* unbound = value.as<Unbound>()) return size_named(unbound->name, value.span);
    try {
        if (const MaybeDim whole = size_of(tensor(value), value.span)) return *whole;
    } catch (const Fault&) {
        throw;
    } catch (const Error& error) {
        throw Fault{value.span.begin, error.what(), error.hint()};
    }
    throw Fault{value.span.begin, fmt::format("{} is not a size or a whole number", quote(value)),
                "use integers and named sizes, with + - * //, min and max"};
}

Dim Interpreter::axis_size(const Value& value) {
    Dim length = size(value);
    if (length.literal().value_or(0) < 0)
        throw Fault{value.span.begin,
                    fmt::format("a size cannot be negative, but this is {}", length.value()),
                    "write a number from 0 up, or a name"};
    return length;
}

int Interpreter::fixed_integer(const Value& value) {
    constexpr std::int64_t greatest = std::numeric_limits<int>::max() / 2;
    const auto number = size(value).literal();
    if (!number || *number < -greatest || *number > greatest)
        throw Fault{value.span.begin,
                    fmt::format("{} must be a fixed whole number below 2^30", quote(value)),
                    "write the number itself"};
    return static_cast<int>(*number);
}

Expr Interpreter::whole_numbers(const Expr& constant) {
    if (constant.op() == Op::literal) {
        const std::vector<double>& values = constant.attribute<Literal>().values;
        const auto is_whole = [](double x) { return std::abs(x) < 0x1p63 && x == std::floor(x); };
        return std::ranges::all_of(values, is_whole) ? literal(values, constant.shape(), DType::i64)
                                                     : Expr{};
    }
    if (constant.op() == Op::stack) {
        std::vector<Expr> entries;
        for (const Expr& entry : constant.operands())
            if (!entries.emplace_back(whole_numbers(entry)).defined()) return {};
        for (Expr& entry : entries) entry = cast(entry, DType::i64);
        return rebuild(constant, entries);
    }
    try {
        const MaybeDim whole = size_of(constant, {});
        return whole ? Expr{*whole} : Expr{};
    } catch (const LimitError&) {
        return {};
    }
}

Expr Interpreter::indices(const Value& value) {
    Expr given = tensor(value);
    if (const auto known = constant_arguments_.find(given); known != constant_arguments_.end())
        given = known->second;
    if (given.dtype() == DType::i64) return given;
    if (given.op() == Op::literal && given.dtype() == DType::untyped)
        if (Expr whole = whole_numbers(given); whole.defined()) return whole;
    if (given.dtype() == DType::boolean)
        throw Fault{value.span.begin,
                    "a condition cannot be an index, since the result would have no fixed size",
                    fmt::format("write where({}, x, 0)", quote(value))};
    const bool whole = given.op() == Op::stack
                           ? std::ranges::all_of(given.operands(),
                                                 [&](const Expr& entry) {
                                                     return entry.dtype() == DType::i64 ||
                                                            size_of(entry, value.span).has_value();
                                                 })
                           : size_of(given, value.span).has_value();
    if (whole) return cast(given, DType::i64);
    throw Fault{value.span.begin,
                fmt::format("an index must be an integer, but {} is not", quote(value)),
                given.has_fresh_symbols() && given.dtype() == DType::untyped
                    ? "start a loop's counter as cast(0, \"i64\")"
                    : "declare indices as in k: [m] int, and divide with //"};
}

}  // namespace teq::language
