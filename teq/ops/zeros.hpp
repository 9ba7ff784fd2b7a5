#pragma once

#include <teq/loop.hpp>
#include <teq/movement.hpp>

#include "teq/ir/lists.hpp"

namespace teq::detail {

/// Zeros for a tensor or a tuple.
inline Expr zeros_of(const Type& type) {
    if (type.dtype != DType::tuple) return zeros(type.shape);
    return tuple(mapped(type.elements, zeros_of));
}

}  // namespace teq::detail
