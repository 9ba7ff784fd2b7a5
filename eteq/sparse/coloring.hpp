#pragma once

#include <optional>
#include <span>
#include <vector>

#include <teq/sparse.hpp>
#include <teq/tensor.hpp>

namespace teq::sparse {

inline std::span<const int> row_of(const SparsePattern& pattern, int row) {
    return {pattern.indices.data() + pattern.starts[row],
            pattern.indices.data() + pattern.starts[row + 1]};
}

/// Groups of rows or columns, each of which is found by one directional derivative.
struct Coloring {
    /// -1 for one that is in no group.
    std::vector<int> of;
    int count = 0;
    /// For a lattice, the a, b, ... of the group (a*i + b*j + ...) mod count; otherwise empty.
    std::vector<std::int64_t> factors{};
};

/// An entry is read from its row's group if the row has one and `rows_first`, or its column has
/// none; otherwise from its column's group.
struct Partition {
    Coloring rows;
    Coloring columns;
    bool rows_first;

    [[nodiscard]] bool reads_row(int row, int column) const {
        return rows_first ? rows.of[row] >= 0 : columns.of[column] < 0;
    }
};

/// Few groups from which every entry can be read directly. The rows and the columns are the entries
/// of tensors with these extents.
Partition partition(const SparsePattern& pattern, const Extents& row_grid,
                    const Extents& column_grid);

/// The fewest groups of the form (a*i + b*j + ...) mod m in which no two columns share one of the
/// `rows`. The columns are the points (i, j, ...) of the grid. There is none if the rows are too
/// unlike each other to be a stencil.
std::optional<Coloring> lattice_coloring(const SparsePattern& pattern, std::span<const int> rows,
                                         const Extents& grid);

/// Groups of columns from which the diagonal of a square matrix can be read.
Coloring color_for_diagonal(const SparsePattern& pattern);

}  // namespace teq::sparse
