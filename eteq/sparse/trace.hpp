#pragma once

#include "eteq/reference/operations.hpp"
#include "eteq/sparse/entries.hpp"

namespace teq::sparse {

/// The pattern of dy/dx for a symbol x, from running y on entries in place of numbers.
SparsePattern trace_pattern(const Expr& y, const Expr& x);

/// The entries of a node from those of its operands, for any op but a leaf or a loop.
reference::Value propagate(const reference::Call& call, VariableSets& sets);

}  // namespace teq::sparse
