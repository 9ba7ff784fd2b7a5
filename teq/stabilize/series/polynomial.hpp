#pragma once

#include "teq/stabilize/series/expansion.hpp"

namespace teq::stable {

/// A function near a site, as smooth(t) + sign(t)*kinked(t). Under a root, those are its even and
/// odd terms. Each holds the coefficients from t^0 on.
struct Local {
    std::vector<Sum> smooth;
    std::vector<Sum> kinked;
    /// Whether there are no further terms.
    bool is_exact = false;
};

/// The first `count` coefficients, or as many as are of a useful size, given the series on each
/// side. If there is no kink, or only one side, both are the same.
Local local_form(const Site& site, Series& right, Series* left, int count);

struct Approximation {
    Expr value;
    /// Where it has all digits. Undefined means everywhere.
    Expr is_near;
};

struct Demands {
    /// The highest derivative that must be right, if there are terms enough.
    int order;
    /// The zone in which the polynomial serves is made so many times as wide as it could be.
    double shrink = 1;
};

/// The polynomial as a formula. `t` is the site's distance, with its axes where the node has them.
Approximation approximation(const Local& local, const Site& site, const Expr& t, Demands demands);

}  // namespace teq::stable
