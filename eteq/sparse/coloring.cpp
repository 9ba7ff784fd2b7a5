// Groups the columns of a sparse matrix so that no two in a group share a row (Curtis, Powell and
// Reid, 1974). One derivative along the sum of a group's columns then gives all of their entries,
// so a tridiagonal Jacobian takes three, whatever its size. The same is tried for the rows, and the
// side with fewer groups is taken. A few dense rows or columns are computed on their own.

#include "eteq/sparse/coloring.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include <boost/graph/sequential_vertex_coloring.hpp>
#include <boost/iterator/counting_iterator.hpp>

#include "teq/ir/lists.hpp"

namespace teq::sparse {
namespace {

SparsePattern transposed(const SparsePattern& pattern) {
    SparsePattern result{pattern.columns, pattern.rows, std::vector<int>(pattern.columns + 1),
                         pattern.indices};
    for (const int column : pattern.indices) ++result.starts[column];
    std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
    for (int row = pattern.rows; row-- > 0;)
        for (const int column : row_of(pattern, row)) result.indices[--result.starts[column]] = row;
    return result;
}

/// A graph for Boost whose edges, which far outnumber the non-zeros, are listed only on demand.
struct Conflicts {
    using vertex_descriptor = int;
    using vertex_iterator = boost::counting_iterator<int>;
    using edge_descriptor = void;
    using adjacency_iterator = const int*;
    using directed_category = boost::undirected_tag;
    using edge_parallel_category = boost::allow_parallel_edge_tag;
    using traversal_category = boost::adjacency_graph_tag;

    int size;
    std::function<void(int vertex, std::vector<int>& neighbors)> list;
    mutable std::vector<int> neighbors{};

    friend int num_vertices(const Conflicts& graph) { return graph.size; }
    friend std::pair<vertex_iterator, vertex_iterator> vertices(const Conflicts& graph) {
        return {vertex_iterator{0}, vertex_iterator{graph.size}};
    }
    friend std::pair<const int*, const int*> adjacent_vertices(int vertex, const Conflicts& graph) {
        graph.neighbors.clear();
        graph.list(vertex, graph.neighbors);
        return {graph.neighbors.data(), graph.neighbors.data() + graph.neighbors.size()};
    }
};

Coloring color(const Conflicts& graph) {
    Coloring result{std::vector<int>(graph.size)};
    result.count = boost::sequential_vertex_coloring(
        graph, boost::typed_identity_property_map<int>{}, result.of.data());
    return result;
}

/// Rows longer than `longest` get a group each, since one dense row would put every column in a
/// group of its own. No colouring of the rest can bring the total below `least_colors`.
struct RowLimit {
    int longest;
    int least_colors;
};

RowLimit best_limit(const SparsePattern& pattern) {
    std::vector<int> rows_of_length(pattern.columns + 1);
    for (int row = 0; row < pattern.rows; ++row) ++rows_of_length[row_of(pattern, row).size()];
    // A second sweep has its own cost, so a long row counts double.
    RowLimit best{pattern.columns, pattern.columns};
    std::int64_t least_cost = pattern.columns;
    std::int64_t longer = 0;
    for (int length = pattern.columns; length >= 0; longer += rows_of_length[length--]) {
        if (length + 2 * longer >= least_cost) continue;
        least_cost = length + 2 * longer;
        best = {length, static_cast<int>(length + longer)};
    }
    return best;
}

Partition partition_columns(const SparsePattern& pattern, const SparsePattern& transpose,
                            const RowLimit& limit, const Extents& grid) {
    Partition result{
        {std::vector<int>(pattern.rows, -1)}, {std::vector<int>(pattern.columns)}, true};
    std::vector<int> short_rows;
    for (int row = 0; row < pattern.rows; ++row) {
        if (std::ssize(row_of(pattern, row)) > limit.longest)
            result.rows.of[row] = result.rows.count++;
        else
            short_rows.push_back(row);
    }
    if (limit.longest == pattern.columns) {
        std::iota(result.columns.of.begin(), result.columns.of.end(), 0);
        result.columns.count = pattern.columns;
    } else if (limit.longest > 0) {
        const auto list = [&](int column, std::vector<int>& neighbors) {
            for (const int row : row_of(transpose, column))
                if (result.rows.of[row] < 0) append(neighbors, row_of(pattern, row));
        };
        std::optional<Coloring> best = lattice_coloring(pattern, short_rows, grid);
        if (!best || best->count > limit.longest) {
            Coloring greedy = color({pattern.columns, list});
            if (!best || greedy.count < best->count) best = std::move(greedy);
        }
        result.columns = std::move(*best);
    }
    return result;
}

}  // namespace

Partition partition(const SparsePattern& pattern, const Extents& row_grid,
                    const Extents& column_grid) {
    const SparsePattern transpose = transposed(pattern);
    const RowLimit by_columns = best_limit(pattern);
    const RowLimit by_rows = best_limit(transpose);
    const auto backward = [&] {
        Partition flipped = partition_columns(transpose, pattern, by_rows, row_grid);
        return Partition{std::move(flipped.columns), std::move(flipped.rows), false};
    };
    const auto forward = [&] {
        return partition_columns(pattern, transpose, by_columns, column_grid);
    };
    const auto colors = [](const Partition& groups) {
        return groups.rows.count + groups.columns.count;
    };

    // The side with the worse bound is coloured only if it could still win.
    const bool prefers_rows = by_rows.least_colors < by_columns.least_colors;
    Partition first = prefers_rows ? backward() : forward();
    if (colors(first) <= std::max(by_rows.least_colors, by_columns.least_colors) ||
        pattern == transpose)
        return first;
    Partition second = prefers_rows ? forward() : backward();
    return colors(second) < colors(first) ? std::move(second) : std::move(first);
}

Coloring color_for_diagonal(const SparsePattern& pattern) {
    const SparsePattern transpose = transposed(pattern);
    return color({pattern.columns, [&](int column, std::vector<int>& neighbors) {
                      append(neighbors, row_of(pattern, column));
                      append(neighbors, row_of(transpose, column));
                  }});
}

}  // namespace teq::sparse
