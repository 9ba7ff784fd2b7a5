#pragma once

#include <teq/attribute.hpp>

#include "eteq/onnx/import/call.hpp"

// ONNX compares sizes only when a model runs, and lets any size broadcast that then is 1. Our
// expressions need sizes that are spelt alike. These functions bridge the two, and what they give
// fails once the sizes are known if the runtime would have failed.
namespace teq::onnx {

/// The window that is the whole axis if that has `size` entries, and otherwise sticks out of it.
Window whole_window(int axis, const Dim& whole, const Dim& size);
/// x, with the size of an axis spelt as `size`.
Expr with_size(const Expr& x, int axis, const Dim& size);
/// x's entries in a shape that must have as many.
Expr with_shape(const Expr& x, const Shape& shape);

/// Spells alike the sizes that share a label in `signature`, which has the form of an einsum's
/// inputs: `...mk,...kn`. Axes under `...` broadcast, and `_` is a label that nothing shares.
/// Without `...`, labels count from the first axis. The last term serves all further inputs.
void match_sizes(std::span<Value> inputs, std::string_view signature);

}  // namespace teq::onnx
