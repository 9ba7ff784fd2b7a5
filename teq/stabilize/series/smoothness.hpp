#pragma once

#include <memory>

#include "teq/stabilize/series/polynomial.hpp"

namespace teq::stable {

// How smooth a node is at a site: the lowest order at which its two sides differ, so 0 for a jump
// and 1 for a kink. Poles and logarithms lie below that scale.
inline constexpr int pole = -2;
inline constexpr int logarithmic = -1;
inline constexpr int smooth = 8;

/// The series of nodes on both sides of one site, and what they say of each node there.
class Neighbourhood {
public:
    Neighbourhood(Site centre, Formulas& formulas) : site{std::move(centre)}, formulas_{formulas} {}

    Series& series(const Expr& node, int side = 1);
    /// The first `count` terms.
    Local local(const Expr& node, int count);

    /// A simple pole does not count if its residue may well be 0.
    int smoothness_of(const Expr& node);
    bool has_residue(const Expr& node) { return !is_zero(series(node)[-1]); }
    /// Whether there was a pole or kink to cancel. A site is only a guess until then.
    bool is_cancelled(const Expr& node, int smoothness);
    /// With the slope 0 at a kink, all derivatives of relu(x)^2 that exist are right as they are.
    bool is_missed_by_conventions(const Expr& node, int smoothness);
    /// The size of the node's kink of that order, if some data make it 0 and the conventions would
    /// then give wrong derivatives. Otherwise 0.
    Sum removable_kink(const Expr& node, int smoothness);

    Site site;
    /// After a failure, some of the series may be half made.
    bool is_given_up = false;

private:
    Formulas& formulas_;
    /// Most sites never need a series.
    std::unique_ptr<Expansion> right_;
    std::unique_ptr<Expansion> left_;
};

}  // namespace teq::stable
