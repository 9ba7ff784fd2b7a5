#pragma once

#include <array>
#include <string_view>

#include <boost/hana/for_each.hpp>
#include <boost/hana/tuple.hpp>

#include "teq/ops/integers.hpp"
#include "teq/ops/type_rules.hpp"

// The kinds of row in the table of pointwise ops, and how each becomes an OpInfo.
// A row without a slope has slope 0. A slope `where(c, s, 0)` or `zero_at(c, s)` keeps its mask
// outside the chain rule's product.
namespace teq::detail {

using In = const Expr&;
using Parts = std::array<Expr, 2>;
using DTypeRule = DType (*)(Args);

/// y = f(x)
struct Unary {
    Op op;
    std::string_view name;
    Spelling spelling{};
    Facts facts{};
    DTypeRule dtype = real_dtype;
    double (*value)(double x);
    Integer (*integer_value)(Integer x) = nullptr;
    Expr (*slope)(In x, In y) = nullptr;
    Expr (*definition)(In x) = nullptr;
    Expr (*textbook)(In x) = nullptr;
    Expr (*complement)(In x) = nullptr;
    Expr (*logarithm)(In x) = nullptr;
    Parts (*tail)(In x) = nullptr;
    Parts (*saturation)(In x) = nullptr;
};

/// y = f(a, b)
struct Binary {
    Op op;
    std::string_view name;
    Spelling spelling{};
    Facts facts{};
    DTypeRule dtype = real_dtype;
    double (*value)(double a, double b);
    Integer (*integer_value)(Integer a, Integer b) = nullptr;
    Expr (*slope_a)(In a, In b, In y) = nullptr;
    Expr (*slope_b)(In a, In b, In y) = nullptr;
    Expr (*definition)(In a, In b) = nullptr;
    Expr (*textbook)(In a, In b) = nullptr;
};

/// y = f(x[0], x[1], ...)
struct Nary {
    Op op;
    std::string_view name;
    int arity = OpInfo::variadic;
    Spelling spelling{};
    Facts facts{};
    DTypeRule dtype = arithmetic_dtype;
    double (*value)(std::span<const double> x);
    Integer (*integer_value)(std::span<const Integer> x) = nullptr;
    Expr (*slope)(In y, std::size_t i);
    Expr (*definition)(In y) = nullptr;
    Expr (*textbook)(In y) = nullptr;
};

/// The fields that all kinds of row have.
OpInfo pointwise_info(const auto& row, int arity) {
    const auto type = [dtype = row.dtype](const OpInfo& op, Args operands, const Attribute&) {
        const std::string_view shown = op.spelling.infix.empty() ? op.name : op.spelling.infix;
        return Type{dtype(operands), broadcast_shape(shown, operands)};
    };
    OpInfo info{row.op, std::string{row.name}, Family::pointwise, arity, row.spelling, type};
    info.facts = row.facts;
    return info;
}

inline OpInfo to_info(const Unary& row) {
    OpInfo info = pointwise_info(row, 1);
    info.value = [f = row.value](std::span<const double> x) { return f(x[0]); };
    if (row.integer_value) info.integer_value = [f = row.integer_value](auto x) { return f(x[0]); };
    info.slope = [f = row.slope](In y, std::size_t) { return f ? f(y.operand(0), y) : Expr{0}; };
    const auto on_operand = [](auto f) { return [f](In y) { return f(y.operand(0)); }; };
    if (row.definition) info.definition = on_operand(row.definition);
    if (row.textbook) info.textbook = on_operand(row.textbook);
    if (row.complement) info.complement = on_operand(row.complement);
    if (row.logarithm) info.logarithm = on_operand(row.logarithm);
    if (row.tail) info.tail = on_operand(row.tail);
    if (row.saturation) info.saturation = on_operand(row.saturation);
    return info;
}

inline OpInfo to_info(const Binary& row) {
    OpInfo info = pointwise_info(row, 2);
    info.value = [f = row.value](std::span<const double> x) { return f(x[0], x[1]); };
    if (row.integer_value)
        info.integer_value = [f = row.integer_value](auto x) { return f(x[0], x[1]); };
    info.slope = [f = std::array{row.slope_a, row.slope_b}](In y, std::size_t i) {
        return f[i] ? f[i](y.operand(0), y.operand(1), y) : Expr{0};
    };
    const auto on_operands = [](auto f) {
        return [f](In y) { return f(y.operand(0), y.operand(1)); };
    };
    if (row.definition) info.definition = on_operands(row.definition);
    if (row.textbook) info.textbook = on_operands(row.textbook);
    return info;
}

inline OpInfo to_info(const Nary& row) {
    OpInfo info = pointwise_info(row, row.arity);
    info.value = row.value;
    info.integer_value = row.integer_value;
    info.slope = row.slope;
    info.definition = row.definition;
    info.textbook = row.textbook;
    return info;
}

/// The rows of some Boost.Hana tuples.
std::vector<OpInfo> rows_of(const auto&... tables) {
    std::vector<OpInfo> rows;
    (boost::hana::for_each(tables, [&](const auto& row) { rows.push_back(to_info(row)); }), ...);
    return rows;
}

}  // namespace teq::detail
