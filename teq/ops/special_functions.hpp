#pragma once

namespace teq::detail {

/// log|Gamma(x)|. Unlike std::lgamma it sets no global, so threads may call it.
double log_gamma(double x);
/// The n-th derivative of the digamma function; NaN at a pole or unless n is 0, 1, 2, ...
double polygamma_value(double n, double x);

}  // namespace teq::detail
