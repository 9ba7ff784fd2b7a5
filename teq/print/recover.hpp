#pragma once

#include <span>

#include <teq/expr.hpp>

#include "teq/print/notation.hpp"

namespace teq::printing {

/// Writes expressions in the notation, and returns the term of each.
Ids recover(Notation& notation, std::span<const Expr> roots);

/// A node of the movement family, given the terms of its operands.
Id write_movement(Notation& notation, const Expr& node, const Ids& operands);
Id write_convolution(Notation& notation, const Expr& node, const Ids& operands);

}  // namespace teq::printing
