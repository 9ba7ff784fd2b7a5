#pragma once

#include "opt/rewrite/rewriter.hpp"
#include "teq/algebra/product.hpp"

// Each gives `Expr{}` if the work would pass a fixed budget. Sums raised to more than `max_power`
// are not multiplied out.
namespace teq::opt {

inline constexpr int any_power = 64;

/// A sum or product, multiplied out.
Expr expanded(const Expr& node, int max_power, Rewriter& rewriter);
/// A sum or product with each sum of its numerator brought to one fraction, cancelled and factored;
/// with `denominators`, those of its denominator too.
Expr factored(const Expr& node, int max_power, bool denominators, Rewriter& rewriter);

}  // namespace teq::opt
