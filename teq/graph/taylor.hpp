#pragma once

#include <map>

#include "teq/ir/expr_map.hpp"

namespace teq::detail {

/// The Taylor coefficients of formulas in one scalar variable, as formulas. The k-th takes about
/// k^2 operations for each node, where k sweeps would take 2^k.
class Taylor {
public:
    explicit Taylor(Expr variable) : variable_{std::move(variable)} {}

    /// Whether the root is small, and made only of what this can go through.
    static bool suits(const Expr& root, const Expr& variable);

    /// It broadcasts to the node's shape. An undefined coefficient is 0.
    Expr coefficient(const Expr& node, int order);

private:
    Expr computed(const Expr& node, int order);

    Expr variable_;
    ExprMap<std::map<int, Expr>> known_;
};

}  // namespace teq::detail
