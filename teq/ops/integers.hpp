#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

// The arithmetic of i64, which is NumPy's: it wraps around, and never traps.
namespace teq::detail {

using Integer = std::int64_t;

inline Integer wrapping_sum(Integer a, Integer b) {
    return static_cast<Integer>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

inline Integer wrapping_product(Integer a, Integer b) {
    return static_cast<Integer>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

inline Integer wrapping_negative(Integer x) { return wrapping_product(x, -1); }

/// Truncates and saturates. NaN becomes the least integer, so that it is no valid index.
inline Integer to_integer(double x) {
    if (std::abs(x) < 0x1p63) return static_cast<Integer>(x);
    return x > 0 ? std::numeric_limits<Integer>::max() : std::numeric_limits<Integer>::min();
}

}  // namespace teq::detail
