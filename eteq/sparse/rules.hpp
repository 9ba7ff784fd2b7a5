#pragma once

#include "eteq/reference/operations.hpp"
#include "eteq/sparse/entries.hpp"

namespace teq::sparse {

/// The entries of a node from those of its operands, for any op but a leaf or a loop.
reference::Value propagate(const reference::Call& call, VariableSets& sets);

}  // namespace teq::sparse
