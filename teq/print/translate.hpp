#pragma once

#include <span>

#include <teq/expr.hpp>

#include "teq/print/notation.hpp"

namespace teq::printing {

/// Writes expressions in the notation, and returns the phrase of each.
Ids translate(Notation& notation, std::span<const Expr> roots);

inline Traits traits_of(Kind kind, const Type& type) {
    return {.kind = kind,
            .rank = static_cast<int>(type.shape.size()),
            .boolean = type.dtype == DType::boolean};
}

/// A node of the movement family, given the phrases of its operands.
Id write_movement(Notation& notation, const Expr& node, const Ids& operands);
Id write_convolution(Notation& notation, const Expr& node, const Ids& operands);

}  // namespace teq::printing
