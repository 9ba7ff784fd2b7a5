#pragma once

#include <array>
#include <vector>

#include <teq/evaluate.hpp>

namespace teq::test {

/// The entries of a value, of its first derivative and of its second, as `derivative` orders them.
using Derivatives = std::array<std::vector<double>, 3>;

/// Central differences of the root, evaluated as it is written with 200 digits.
///
/// If `aside` is given, they are taken about 1e-29 away from the point in that direction. This
/// gives the limits at a point where the formula has no value, or on the edge of its domain.
Derivatives exact_derivatives(const Expr& root, const Expr& target, const Bindings& point,
                              const std::vector<double>& aside = {});

}  // namespace teq::test
