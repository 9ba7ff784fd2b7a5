#pragma once

#include <teq/expr.hpp>

// Sizes that must be equal, but are so only where nothing is clamped. In `x[:k]*w` with w: [k],
// the slice has min(k, n) entries. The builders reshape it to [k], and that reshape is checked once
// the sizes are known, just as NumPy would check the product.
namespace teq::detail {

/// Whether the sizes are equal, or differ only by clamps.
TEQ_EXPORT bool fits(const Dim& a, const Dim& b);

/// x with this size along an axis if that fits, and otherwise x as it is.
TEQ_EXPORT Expr fitted(const Expr& x, int axis, const Dim& size);
/// The same for each axis, matched from the right as in broadcasting. One that fits only 1 gets 1.
Expr fitted(const Expr& x, const Shape& shape);

/// Whether this is a reshape that does no more than `fitted` does.
bool is_fitting(const Expr& node);

}  // namespace teq::detail
