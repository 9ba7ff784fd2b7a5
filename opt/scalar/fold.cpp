// Works out what constants decide, in exact arithmetic: 0.1 + 0.2 is 3/10, sqrt(4) is 2, and
// where(1 < 2, a, b) is a. What has no exact value, such as sqrt(2), stays as it is.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "opt/rewrite/rewriter.hpp"
#include "opt/scalar/rules.hpp"
#include "teq/algebra/product.hpp"

namespace teq::opt {
namespace {

/// The number in a scalar constant of any type; else null.
const Number* constant_in(const Expr& e) {
    const Expr& inner = e.op() == Op::cast ? e.operand(0) : e;
    if (inner.op() != Op::constant) return nullptr;
    const auto& value = inner.attribute<Number>();
    const bool kept = is_real(e.dtype()) || value == 0 || value == 1 ||
                      (e.dtype() == DType::i64 && value.to_integer());
    return kept ? &value : nullptr;
}

/// Functions are exact at few points but 0 and 1, where the table's value shows it.
std::optional<Number> value_at_simple_point(const Expr& node, std::span<const Number> x) {
    std::vector<double> arguments;
    for (const Number& value : x) {
        if (value != 0 && value.magnitude() != 1) return std::nullopt;
        arguments.push_back(value.to_double());
    }
    const double result = node.info().value(arguments);
    if (!std::isfinite(result) || 4 * result != std::floor(4 * result)) return std::nullopt;
    return Number::from_double(result);
}

std::optional<Number> exact_value(const Expr& node, std::span<const Number> x) {
    Number total = x[0];
    switch (node.op()) {
        case Op::add:
            for (const Number& term : x.subspan(1)) total = total + term;
            return total;
        case Op::mul:
            for (const Number& factor : x.subspan(1)) total = total * factor;
            return total;
        case Op::sub: return x[0] - x[1];
        case Op::div: return x[0] / x[1];
        case Op::neg: return -x[0];
        case Op::stop_gradient: return x[0];
        case Op::equal:
            if (x[0].is_finite() != x[1].is_finite()) return 0;
            break;
        default: break;
    }
    if (!std::ranges::all_of(x, &Number::is_finite)) return std::nullopt;
    // A comparison needs only the sign of the difference, which is exact.
    if (node.dtype() == DType::boolean && node.info().integer_value &&
        !node.info().spelling.infix.empty())
        return node.info().integer_value(std::array<std::int64_t, 2>{(x[0] - x[1]).sign(), 0});
    switch (node.op()) {
        case Op::pow: return x[0].power(x[1]);
        case Op::sqrt: return x[0].power({1, 2});
        case Op::abs: return x[0].magnitude();
        case Op::sign: return x[0].sign();
        case Op::floor: return x[0].rounded_down();
        case Op::ceil: return -(-x[0]).rounded_down();
        case Op::floor_divide:
        case Op::mod: {
            if (x[1] == 0) return std::nullopt;
            const Number quotient = (x[0] / x[1]).rounded_down();
            return node.op() == Op::mod ? x[0] - quotient * x[1] : quotient;
        }
        case Op::relu: return std::max(x[0], Number{});
        case Op::maximum: return std::max(x[0], x[1]);
        case Op::minimum: return std::min(x[0], x[1]);
        case Op::cast: return is_real(node.dtype()) ? std::optional{x[0]} : std::nullopt;
        default: return value_at_simple_point(node, x);
    }
}

Expr fold_constants(const Expr& node, Rewriter& /*rewriter*/) {
    if (node.has_inputs()) return {};
    boost::container::small_vector<Number, 2> values;
    for (const Expr& operand : node.operands()) {
        const Number* value = constant_in(operand);
        if (value == nullptr) return {};
        values.push_back(*value);
    }
    const std::optional<Number> result = exact_value(node, {values.data(), values.size()});
    // An integer that does not fit is left to wrap around.
    if (result && node.dtype() == DType::i64 && !result->to_integer()) return {};
    return result && (is_tame(*result) || !result->is_finite()) ? Expr{*result} : Expr{};
}

Expr fold_size(const Expr& node, Rewriter& /*rewriter*/) {
    const Dim& size = node.attribute<Dim>();
    if (size.name()) return {};
    Expr total = size.offset();
    for (const Dim::Term& term : size.terms()) {
        Expr product = term.coefficient;
        for (const Dim::Factor& factor : term.factors) {
            if (factor.kind != Dim::Factor::Kind::name) return {};
            product *= Dim{factor.name};
        }
        total += product;
    }
    return total;
}

Expr fold_choice(const Expr& node, Rewriter& /*rewriter*/) {
    const bool is_where = node.op() == Op::where;
    Expr then = is_where ? node.operand(1) : Expr{0};
    const Expr& otherwise = node.operands().back();
    if (const Number* holds = constant_in(node.operand(0))) return *holds != 0 ? then : otherwise;
    if (then == otherwise) return then;
    // Inside a branch the condition is known.
    const auto repeats = [&](const Expr& e) {
        return e.op() == node.op() && e.operand(0) == node.operand(0);
    };
    if (!is_where) return repeats(otherwise) ? otherwise : Expr{};
    if (!repeats(then) && !repeats(otherwise)) return {};
    return where(node.operand(0), repeats(then) ? then.operand(1) : then,
                 repeats(otherwise) ? otherwise.operand(2) : otherwise);
}

Expr fold_logic(const Expr& node, Rewriter& /*rewriter*/) {
    const auto [a, b] = node.operands<2>();
    if (a.dtype() != DType::boolean || b.dtype() != DType::boolean) return {};
    if (a == b) return a;
    const bool decisive = node.op() == Op::logical_or;
    if (const Number* value = constant_in(a)) return (*value != 0) == decisive ? a : b;
    if (const Number* value = constant_in(b)) return (*value != 0) == decisive ? b : a;
    return {};
}

Expr fold_power(const Expr& node, Rewriter& rewriter) {
    const auto [base, exponent] = node.operands<2>();
    if (const Number* value = finite_constant(exponent)) {
        if (*value == 0) return 1;
        if (*value == 1) return base;
        if (*value == Number{1, 2}) return sqrt(base);
        // The compiler would take the reciprocal first, which is seldom exact.
        if (rewriter.keeps_rounding() && value->sign() < 0)
            return 1 / pow(cast(base, node.dtype()), -*value);
    }
    const Number* value = finite_constant(base);
    return value != nullptr && *value == 1 ? base : Expr{};
}

/// A cast that cannot round changes no value.
Expr drop_cast(const Expr& node, Rewriter& /*rewriter*/) {
    const Expr& inner = node.operand(0);
    const bool exact = inner.dtype() == node.dtype() ||
                       (inner.dtype() == DType::untyped && node.dtype() == DType::f64);
    return exact ? inner : Expr{};
}

}  // namespace

std::vector<Op> ops_where(const std::function<bool(const OpInfo&)>& holds) {
    std::vector<Op> ops;
    for (const OpInfo& row : op_table())
        if (holds(row)) ops.push_back(row.op);
    return ops;
}

std::vector<Op> pointwise_ops() {
    return ops_where([](const OpInfo& row) { return row.family == Family::pointwise; });
}

std::vector<Rule> folding_rules() {
    return {
        {"fold-constants", pointwise_ops(), fold_constants},
        {"fold-size", {Op::size}, fold_size, Use::for_length},
        {"fold-choice", {Op::where, Op::zero_at}, fold_choice},
        {"fold-logic", {Op::logical_and, Op::logical_or}, fold_logic},
        {"fold-power", {Op::pow}, fold_power},
        {"drop-cast", {Op::cast}, drop_cast},
    };
}

}  // namespace teq::opt
