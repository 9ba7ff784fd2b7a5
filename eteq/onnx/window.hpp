#pragma once

#include <teq/attribute.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

namespace teq::onnx {

/// The position along the old axis of each entry of a window.
inline Expr window_positions(const Window& window) {
    Expr positions = cast(window.start, DType::i64);
    for (std::size_t k = 0; k < window.steps.size(); ++k)
        positions = expand_dims(positions, -1) + arange(window.sizes[k]) * window.steps[k];
    return positions;
}

}  // namespace teq::onnx
