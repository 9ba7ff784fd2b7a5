// The slope of a root is infinite at 0. But in sqrt(d/l^2) with d = 0, no change in l moves the
// root's operand, and so the derivative by l is 0 and not inf*0. The rule is local: where one
// factor of a product is 0 or infinite and the other's gradient comes out as NaN, that gradient is
// 0. If the first factor does move, its own gradient is still NaN and says so.
//
// Only the arithmetic just below a steep op is watched, so other gradients cost nothing more.

#include "teq/calculus/steep_slopes.hpp"

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/algebra/analysis.hpp"
#include "teq/algebra/product.hpp"
#include "teq/algebra/term.hpp"

namespace teq::detail {
namespace {

using namespace algebra;

bool is_whole_power(const Expr& node) {
    return node.op() == Op::pow && parity_of(node) != 0 && Power::of(node).exponent > 0;
}

bool has_steep_slope(const Expr& node) {
    switch (node.op()) {
        case Op::pow:
            return Power::of(node).base == node ||
                   (Power::of(node).exponent < 1 && parity_of(node) == 0);
        case Op::cbrt:
        case Op::asin:
        case Op::acos:
        case Op::acosh: return true;
        case Op::patched: return node.operand(0).has_inputs();
        default: return node.info().facts.edge == Edge::at_zero;
    }
}

/// Whether a product has a factor that is infinite at 0, but more weakly than anything is 0 there.
bool has_logarithm(const Expr& node) {
    const auto is_logarithm = [](const Expr& x) {
        const auto terms = is_view(x) || is_sum(x) ? x.operands() : std::span{&x, 1};
        return x.has_inputs() && std::ranges::count(terms, Op::log, &Expr::op) > 0;
    };
    return (node.op() == Op::mul || node.op() == Op::div) &&
           std::ranges::any_of(node.operands(), is_logarithm);
}

/// Whether it is always the same number, as 2 and sqrt(pi) are.
bool is_fixed(const Expr& x) {
    return !x.has_inputs() && (x.rank() == 0 || uniform_value(x) != nullptr);
}

/// The factor that keeps operand i of a pointwise op from having any effect, if it is 0 or
/// infinite.
Expr blocker_of(const Expr& functor, std::size_t i) {
    switch (functor.op()) {
        case Op::mul:
        case Op::div: return functor.operands().size() == 2 ? functor.operand(1 - i) : Expr{};
        case Op::pow: return i == 1 || is_whole_power(functor) ? functor.operand(0) : Expr{};
        case Op::exp: return functor;
        default: return {};
    }
}

Expr is_any_steep(const Expr& gradient) {
    return make(Op::rarely, {any(~(abs(gradient) < infinity()))});
}

/// 0 where the condition holds. A derivative by the blocker would need what was cleared.
Expr zero_where(const Expr& condition, const Expr& gradient, const Expr& blocker) {
    return make(Op::patched, {condition, gradient, blocker, Number::nan()});
}

}  // namespace

SteepSlopes::Steepness SteepSlopes::of(const Expr& node) const {
    const auto found = steepness_.empty() ? steepness_.end() : steepness_.find(node);
    return found != steepness_.end() ? found->second : Steepness::none;
}

bool SteepSlopes::concerns(const Expr& functor) const {
    return of(functor) != Steepness::none || has_steep_slope(functor) || has_logarithm(functor);
}

void SteepSlopes::pass(const Expr& functor, const Expr& upstream, std::size_t i) {
    const Expr& operand = functor.operand(i);
    Steepness steepness = of(functor);
    if (has_steep_slope(functor) && i == (functor.op() == Op::patched ? 2 : 0)) {
        const Number exponent = Power::of(functor).exponent;
        const bool is_mild = functor.op() == Op::patched ||
                             functor.info().facts.edge == Edge::at_threshold ||
                             (exponent >= Number{1, 2} && exponent < 1);
        steepness = is_mild ? Steepness::mild : Steepness::severe;
    } else {
        const bool passes = is_arithmetic(functor) || functor.op() == Op::where ||
                            functor.op() == Op::abs || functor.op() == Op::patched ||
                            functor.info().family == Family::movement ||
                            (functor.op() == Op::einsum && functor.operands().size() == 1);
        if (!passes || (functor.op() == Op::div && i == 1)) return;
        // A sum under a logarithm is 0 only if it is one of absent terms, which are marked.
        if (steepness == Steepness::severe && (is_sum(functor) || is_contraction(functor)) &&
            operand.op() != Op::patched)
            return;
    }
    // A sum such as 1 + x^2 is never 0. An arccosine is steep at 1, though.
    const bool is_offset = operand.op() == Op::add && is_nonnegative(operand) &&
                           std::ranges::any_of(operand.operands(), is_fixed);
    if (steepness == Steepness::none || operand.operands().empty() ||
        (is_offset && functor.op() != Op::acosh))
        return;
    Steepness& known = steepness_[operand];
    // A test for each of many terms would cost as much as the terms themselves.
    const auto inherited = gates_.find(functor);
    const Expr gate = inherited != gates_.end() ? inherited->second
                      : is_contraction(functor) ? is_any_steep(upstream)
                                                : Expr{};
    if (gate.defined() && known == Steepness::none)
        gates_.emplace(operand, gate);
    else if (const auto other = gates_.find(operand);
             other != gates_.end() && other->second != gate)
        gates_.erase(other);
    known = std::max(known, steepness);
}

Expr SteepSlopes::cleared(const Expr& gradient, const Expr& functor, std::size_t i) const {
    const Expr blocker = blocker_of(functor, i);
    if (!blocker.defined() || is_fixed(blocker) || !is_real(blocker.dtype())) return gradient;
    const Steepness steepness =
        (functor.op() == Op::pow && i == 1) ||
                (has_logarithm(functor) && functor.operand(i).op() != Op::log)
            ? Steepness::mild
            : of(functor);
    const Expr& operand = functor.operand(i);
    if (steepness == Steepness::none || (steepness == Steepness::severe && blocker == operand))
        return gradient;
    // Only 0 and the infinities are their own doubles.
    Expr is_blocked = not_equal(gradient, gradient) & equal(blocker + blocker, blocker);
    if (steepness == Steepness::severe) is_blocked = is_blocked & not_equal(operand, 0);
    if (const auto gate = gates_.find(functor); gate != gates_.end())
        is_blocked = gate->second & is_blocked;
    return zero_where(is_blocked, gradient, blocker);
}

Expr SteepSlopes::cleared_upstream(const Expr& upstream, const Expr& functor, std::size_t i) const {
    if (of(functor) != Steepness::mild) return upstream;
    Expr reach;
    if (functor.op() == Op::softmax) reach = functor;
    if (functor.op() == Op::einsum && functor.operands().size() == 2)
        reach =
            rebuild(functor,
                    i == 0 ? std::array{ones(functor.operand(0).shape()), abs(functor.operand(1))}
                           : std::array{abs(functor.operand(0)), ones(functor.operand(1).shape())});
    if (!reach.defined()) return upstream;
    // The reach of a product of matrices takes as long as the product.
    const Expr is_steep = ~(abs(upstream) < infinity());
    return zero_where((functor.op() == Op::einsum ? is_any_steep(upstream) & is_steep : is_steep) &
                          equal(reach, 0),
                      upstream, functor);
}

}  // namespace teq::detail
