#pragma once

#include <optional>

#include <teq/sparse.hpp>

#include "eteq/sparse/elements.hpp"

namespace teq::sparse {

/// Values that are added into a matrix. For each one there is a row and a column, which are -1 if
/// the value is to be left out.
struct Block {
    Expr values;
    std::vector<int> rows;
    std::vector<int> columns;
    /// Whether each value stands for its mirror image too, unless that is itself.
    std::vector<bool> is_mirrored{};
};

struct Blocks {
    std::vector<Block> blocks{};
    /// How many directional derivatives make them up.
    int directions = 0;
    /// Whether an element has several entries in a variable, and its results depend on many of
    /// them. A stencil has neither.
    bool is_dense = false;
};

/// The first derivatives of each element or, for `order` 2, the second derivatives of their total,
/// with each pair of variables once. Nothing if the elements turn out to depend on each other.
std::optional<Blocks> element_blocks(const Elements& group, int order);

/// The sum of the blocks. Those of a symmetric matrix give its lower triangle.
SparseMatrix assemble(std::span<const Block> blocks, int rows, int columns);

}  // namespace teq::sparse
