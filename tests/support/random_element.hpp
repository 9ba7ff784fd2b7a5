#pragma once

#include <cstdint>

#include <teq/expr.hpp>

namespace teq::test {

/// A smooth function from 6 numbers to 5, made of 3-vectors and 3 x 3 matrices with zeros and ones
/// among their entries, as those of mechanics are. The same seed gives the same one.
Expr random_element(std::uint64_t seed, const Expr& point);

}  // namespace teq::test
