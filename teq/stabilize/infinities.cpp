// Gives a value to 0*inf where the formula's meaning does. A zero weight outweighs a logarithm, so
// y*log(p) is 0 at y = p = 0. And a function that levels off is flat at an infinite argument, so
// erf((bound - mu)/sigma) does not depend on sigma where the bound is infinite.
//
// The chain rule clears the remaining cases as it meets them; see calculus/steep_slopes.cpp.

#include <algorithm>
#include <cmath>

#include <teq/linalg.hpp>

#include "teq/algebra/term.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ops/conditions.hpp"
#include "teq/stabilize/names/rules.hpp"
#include "teq/stabilize/passes.hpp"

namespace teq::stable {
namespace {

bool is_infinite_constant(const Expr& node) {
    if (node.op() == Op::constant)
        return !node.attribute<Number>().is_finite() && !node.attribute<Number>().is_nan();
    return node.op() == Op::literal && std::ranges::any_of(node.attribute<Literal>().values,
                                                           [](double x) { return std::isinf(x); });
}

/// Whether an infinity in an operand need not reach the result.
bool stops_infinity(const Expr& node) {
    return !is_real(node.dtype()) ||
           !(is_arithmetic(node) || is_view(node) || node.info().family == Family::movement ||
             node.op() == Op::where || node.op() == Op::pow || node.op() == Op::sqrt ||
             node.op() == Op::log_softmax || node.op() == Op::abs);
}

bool holds_infinity(const Expr& x) { return has_part(x, is_infinite_constant, stops_infinity); }

/// Whether the node may grow so slowly that an exponential of it only undoes that.
bool is_logarithmic(const Expr& node) {
    return (node.info().facts.edge == Edge::at_zero && node.op() != Op::sqrt) ||
           node.op() == Op::log1p || node.op() == Op::atanh || node.op() == Op::logsumexp ||
           node.op() == Op::logdet || node.op() == Op::lgamma || node.op() == Op::project ||
           node.op() == Op::call;
}

/// Where a factor is infinite by a logarithm of 0, or by an infinity that is written in it.
Expr is_infinite(const Expr& factor, int depth = 0) {
    if (factor.info().facts.edge == Edge::at_zero && factor.op() != Op::sqrt)
        return factor.has_inputs() && !is_positive(factor.operand(0)) ? equal(factor.operand(0), 0)
                                                                      : Expr{};
    if (factor.op() == Op::log1p)
        return is_nonnegative(factor.operand(0)) ? Expr{} : equal(factor.operand(0), -1);
    if (factor.op() == Op::log_softmax) return equal(factor.operand(0), -infinity());
    if (depth == 0 && holds_infinity(factor)) return equal(abs(factor), infinity());
    Expr condition;
    if (depth < 2 && factor.operands().size() <= 4 &&
        (is_sum(factor) || factor.op() == Op::neg || Multiple{factor}.rest != factor))
        for (const Expr& part : factor.operands())
            condition = detail::either(condition, is_infinite(part, depth + 1));
    return condition;
}

Expr weighted(const Expr& weight, const Expr& factor, const Expr& product) {
    const bool may_be_zero =
        weight.has_inputs() ? !is_positive(weight) || weight.op() == Op::exp : weight.rank() > 0;
    const Expr is_infinite_there =
        may_be_zero && is_real(factor.dtype()) ? is_infinite(factor) : Expr{};
    if (!is_infinite_there.defined()) return {};
    return make(Op::patched, {equal(weight, 0) & is_infinite_there, product, weight, factor});
}

bool shares_factor(const Expr& a, const Expr& b) {
    const Product other = Product::of(b);
    return std::ranges::any_of(Product::of(a).factors, [&](const Power& own) {
        return own.base.has_inputs() && own.exponent > 0 && other.exponent_of(own.base) > 0;
    });
}

Expr with_zero_weights(const Expr& node) {
    const auto [a, b] = node.operands<2>();
    if (node.op() == Op::einsum) {
        const auto& [inputs, output, sizes] = node.attribute<Contraction>();
        const Expr terms =
            inputs[0] == inputs[1] && !has_repeats(inputs[0]) ? with_zero_weights(a * b) : Expr{};
        return terms.defined() ? einsum({terms}, {inputs[0]}, output, node.shape()) : terms;
    }
    for (const auto& [weight, factor] : {std::tie(a, b), std::tie(b, a)}) {
        // In r*(r*log(r)) the weight is r*r.
        const Expr& inner = factor.op() == Op::patched && factor.operand(3).has_inputs() &&
                                    shares_factor(weight, factor.operand(2))
                                ? factor
                                : Expr{};
        Expr result = inner.defined() ? weighted(weight * inner.operand(2), inner.operand(3),
                                                 weight * inner.operand(1))
                                      : weighted(weight, factor, node);
        if (result.defined()) return result;
    }
    return {};
}

/// Whether the argument is likely to be infinite at times. Guarding all would slow every network.
bool may_be_infinite(const Expr& node) {
    const Expr& z = node.operand(0);
    const auto has_pole = [&](const Expr& part) {
        return part.op() == Op::div && part.operand(1).has_inputs() &&
               part.operand(1).shape() == z.shape();
    };
    if (node.info().value && (properties(z).grows_fast || holds_infinity(z))) return true;
    const bool is_normal = node.op() == Op::erf || node.op() == Op::erfc;
    if (is_normal &&
        has_part(z, [](const Expr& part) { return part.op() == Op::sub; }, std::not_fn(is_product)))
        return true;
    if (node.op() == Op::tanh || !is_product(z)) return false;
    if (node.op() == Op::exp && has_part(z, has_pole, std::not_fn(is_product))) return true;
    // A bound or an energy, times a rate or over a scale.
    int varying = 0;
    bool has_bound = false;
    bool has_scale = node.op() == Op::exp;
    for (const auto& [base, exponent] : Product::of(z).factors) {
        if (!base.has_inputs()) continue;
        ++varying;
        has_scale |= exponent < 0 || is_sum(base);
        has_bound |= exponent == 1 && (base.operands().empty() || is_sum(base) || is_view(base) ||
                                       base.info().family == Family::movement);
    }
    return varying > 1 && has_bound && has_scale;
}

/// The function with its operand held fixed where that is infinite, if it is flat there.
Expr flat_at_infinity(const Expr& node) {
    const Expr& z = node.operand(0);
    const bool outweighs_logarithms = node.op() == Op::erf || node.op() == Op::erfc;
    if (!outweighs_logarithms && has_part(z, is_logarithmic, stops_infinity)) return node;
    const Expr is_flat =
        node.info().facts.grows_fast || !node.info().value || node.op() == Op::softplus
            ? equal(z, -infinity())
            : equal(abs(z), infinity());
    return with_operand(node, 0, where(is_flat, stop_gradient(z), z));
}

/// An arctangent levels off so slowly that a pole in its argument makes up for it. So it is held
/// only where a bound itself is infinite.
Expr with_infinite_bound(const Expr& node) {
    const Expr& z = node.operand(0);
    if (holds_infinity(z)) return flat_at_infinity(node);
    if (z.op() != Op::div || z.operand(0).op() != Op::sub || z.operand(1).op() == Op::sub)
        return {};
    return atan(where(equal(abs(z.operand(0)), infinity()), stop_gradient(z), z));
}

/// An exponential outweighs any power of what makes it 0, as in E*exp(-E/T) at an infinite E.
Expr with_decay(const Expr& node) {
    for (const std::size_t i : {0U, 1U}) {
        const Expr& factor = node.operand(1 - i);
        const auto decays = [&](const Expr& part) {
            return (part.op() == Op::exp || part.op() == Op::softmax) &&
                   unheld(part.operand(0)) != part.operand(0) &&
                   shares_factor(unheld(part.operand(0)), factor);
        };
        if (has_part(node.operand(i), decays, std::not_fn(is_product)))
            return make(Op::patched,
                        {equal(abs(factor), infinity()) & equal(node.operand(i), 0), node, 0, 0});
    }
    return {};
}

// abs(x)^p has a second derivative at 0 if p turns out to be 2, which abs would hide.
Expr with_even_powers(const Expr& node) {
    const auto [base, p] = node.operands<2>();
    const Expr square = p.has_inputs() ? square_without_roots(base) : Expr{};
    if (!square.defined()) return {};
    const Expr is_even = equal(base, 0) & equal(round(p / 2), p / 2);
    return pow(where(is_even, square, base), where(is_even, p / 2, p));
}

}  // namespace

const Expr& unheld(const Expr& z) {
    const bool is_held = z.op() == Op::where && z.operand(1).op() == Op::stop_gradient &&
                         z.operand(1).operand(0) == z.operand(2);
    return is_held ? z.operand(2) : z;
}

Expr zero_weights(const Expr& node) {
    const bool is_pair =
        (node.op() == Op::mul || node.op() == Op::einsum) && node.operands().size() == 2;
    return is_pair && is_real(node.dtype()) && node.has_inputs() ? with_zero_weights(node) : Expr{};
}

Pass infinite_arguments(const Graph& graph) {
    // What is a bound of a normal distribution is one of its density too.
    ExprSet bounds;
    for (const Expr& node : graph)
        if ((node.op() == Op::erf || node.op() == Op::erfc) && may_be_infinite(node))
            for (const auto& [base, exponent] : Product::of(node.operand(0)).factors)
                if (exponent == 1) bounds.insert(base);
    return [bounds](const Expr& node) -> Expr {
        if (!is_real(node.dtype()) || !node.has_inputs()) return {};
        if (node.op() == Op::pow) return with_even_powers(node);
        if (node.op() == Op::mul && node.operands().size() == 2) return with_decay(node);
        if (!node.info().saturation && node.op() != Op::softplus && node.op() != Op::logsumexp &&
            node.op() != Op::log_softmax)
            return {};
        const auto is_bound = [&](const Power& factor) { return bounds.contains(factor.base); };
        if (node.op() == Op::exp && !bounds.empty() &&
            std::ranges::any_of(Product::of(node.operand(0)).factors, is_bound))
            return flat_at_infinity(node);
        if (node.op() == Op::atan) return with_infinite_bound(node);
        return may_be_infinite(node) ? flat_at_infinity(node) : Expr{};
    };
}

}  // namespace teq::stable
