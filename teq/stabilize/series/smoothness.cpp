// Reads off a node's series how smooth it is at a site. At t = 0, sin(t)/t^2 has a pole, sign(t)
// the smoothness 0, exp(-abs(t)) has 1, and (1 + abs(t))*exp(-abs(t)) has 3.

#include "teq/stabilize/series/smoothness.hpp"

#include <algorithm>

#include <teq/pointwise.hpp>

namespace teq::stable {
namespace {

using namespace algebra;

/// Whether a residue may well be 0. That of (pi - t)/sin(t) is so on the first turn.
bool is_doubtful(const Sum& residue, const Site& site) {
    const auto counts_turns = [](const Product& term) {
        return std::ranges::any_of(term.factors, [](const Power& factor) {
            return factor.base.op() == Op::round && factor.exponent > 0;
        });
    };
    return !has_log(residue) &&
           (may_vanish(residue) || (site.is_periodic && is_sum(site.centre) &&
                                    std::ranges::all_of(residue.terms, counts_turns)));
}

/// Whether the product can be 0 while some term of `other` is not.
bool vanishes_without(const Product& product, const Sum& other) {
    const auto can_vanish = [](const Power& factor) {
        return factor.exponent > 0 && factor.base.has_inputs() && factor.base.op() != Op::exp;
    };
    return std::ranges::any_of(product.factors, can_vanish) &&
           std::ranges::any_of(other.terms, [&](const Product& term) {
               return std::ranges::none_of(product.factors, [&](const Power& factor) {
                   return can_vanish(factor) && term.exponent_of(factor.base) > 0;
               });
           });
}

}  // namespace

Series& Neighbourhood::series(const Expr& node, int side) {
    std::unique_ptr<Expansion>& expansion = side > 0 ? right_ : left_;
    if (!expansion) expansion = std::make_unique<Expansion>(site, side, formulas_);
    return expansion->of(node);
}

Local Neighbourhood::local(const Expr& node, int count) {
    Series& own = series(node);
    return local_form(site, own, own.has_kink && !site.is_root ? &series(node, -1) : nullptr,
                      count);
}

int Neighbourhood::smoothness_of(const Expr& node) {
    Series& own = series(node);
    if (!own.axes) return smooth;
    for (int order = own.lowest; order < 0; ++order)
        if (!is_zero(own[order]) && (order < -1 || !is_doubtful(own[order], site))) return pole;
    if (has_log(own[0])) return logarithmic;
    for (int count = 2; count <= smooth; count *= 2) {
        const Local terms = local(node, count);
        for (int order = 0; order < std::ssize(terms.smooth); ++order) {
            if (has_log(terms.smooth[order])) return logarithmic;
            if (!is_zero(terms.kinked[order])) return order;
        }
    }
    return smooth;
}

bool Neighbourhood::is_cancelled(const Expr& node, int smoothness) {
    const auto is_rougher = [&](const Expr& x) {
        // A residue that may be 0 must not come to divide.
        const bool is_divisor =
            Power::of(node).exponent < 0 || (node.op() == Op::div && x == node.operand(1));
        return is_real(x.dtype()) && (smoothness_of(x) < smoothness ||
                                      (has_residue(x) && !has_residue(node) && !is_divisor));
    };
    if (std::ranges::any_of(node.operands(), is_rougher)) return true;
    const auto is_zero_here = [&](const Expr& x) { return series(x).valuation() > 0; };
    const Expr& x = node.operand(0);
    switch (node.op()) {
        case Op::div: return is_zero_here(node.operand(1));
        case Op::maximum:
        case Op::minimum: return is_zero_here(x - node.operand(1));
        case Op::abs:
        case Op::relu: return is_zero_here(x);
        default: return Power::of(node).base != node && is_zero_here(x);
    }
}

bool Neighbourhood::is_missed_by_conventions(const Expr& node, int smoothness) {
    const Local terms = local(node, smoothness);
    return std::ranges::any_of(std::span{terms.smooth}.subspan(1),
                               [](const Sum& a) { return !is_zero(a); });
}

Sum Neighbourhood::removable_kink(const Expr& node, int smoothness) {
    if (!series(node).axes || smoothness_of(node) != smoothness) return {};
    // If one side is flat, as for a*relu(x) + b*relu(x), the conventions are right already.
    const auto is_flat = [&](int side) {
        Series& own = series(node, site.is_root ? 1 : side);
        return is_zero(own[smoothness]) && is_zero(own[smoothness + 1]);
    };
    if (is_flat(1) || is_flat(-1)) return {};
    const Local terms = local(node, smoothness + 2);
    const Sum& kink = terms.kinked[smoothness];
    const bool matters =
        kink.terms.size() > 1
            ? kink.write().has_inputs() && is_missed_by_conventions(node, smoothness + 2)
            : !is_sum(node) &&
                  vanishes_without(kink.terms[0], terms.smooth[std::max(smoothness, 2)]);
    return matters ? kink : Sum{};
}

}  // namespace teq::stable
