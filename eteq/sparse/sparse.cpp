// Builds sparse Jacobians and Hessians in three steps. It traces which entries can be other than
// zero, colours the columns or rows into groups that do not overlap, and takes one directional
// derivative for each group. The non-zeros are then gathered from those by a fixed list of
// positions.

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/reduce.hpp>
#include <teq/sparse.hpp>
#include <teq/transform.hpp>

#include "eteq/sparse/coloring.hpp"
#include "eteq/sparse/trace.hpp"
#include "teq/calculus/targets.hpp"

namespace teq {
namespace {

using sparse::Coloring;

/// Solvers take flat vectors, so the grid that x lies on may show only in a reshape of its parts.
Shape grid_of(const Expr& x, const Expr& y) {
    if (x.rank() != 1) return x.shape();
    const Graph graph{y};
    for (const Expr& node : graph) {
        if (node.op() != Op::reshape || node.rank() < 2) continue;
        Shape grid = node.shape();
        const std::int64_t part = element_count(grid).value();
        if (part == 0 || x.dim(0).value() % part != 0) continue;
        if (x.dim(0) != part) grid.insert(grid.begin(), x.dim(0).value() / part);
        return grid;
    }
    return x.shape();
}

/// The grid of a target, once it is known to suit a sparse derivative.
Shape checked_grid(const Expr& root, const Expr& target) {
    if (!root.defined() || root.dtype() == DType::tuple || !target.defined() ||
        !is_real(target.dtype()))
        throw ShapeError{"a sparse derivative needs a tensor and a real target"};
    transform_everywhere(std::array{root, target}, [](const Expr& node) {
        for (const Dim& size : node.shape())
            if (!size.literal())
                throw ValueError{"a sparse derivative needs a value for " + size.names().front(),
                                 "fix the sizes with bind_sizes"};
        return node;
    });
    return grid_of(target, root);
}

/// y as a function of a new symbol, which rewriting can neither remove nor take as symmetric.
/// Both have the shape of their grid, which leaves the order of their entries as it is.
struct Isolated : detail::Isolated {
    Isolated(const Expr& root, const Expr& target)
        : detail::Isolated{root, target, checked_grid(root, target)} {
        if (y.op() == Op::reshape && y.rank() == 1) y = y.operand(0);
    }

    /// Choosing by `where`, and not by a seed of zeros and ones, keeps an infinite slope of one
    /// colour from making NaN in the others.
    [[nodiscard]] Expr sum_of_rows(const Expr& chosen) const {
        return derive(where(chosen, y, 0), x);
    }

    /// As in `jvp`, this is the pullback of the pullback.
    [[nodiscard]] Expr sum_of_columns(const Expr& chosen) const {
        const Expr weights = fresh_symbol(y.type());
        return substitute(derive(where(chosen, vjp(y, x, weights), 0), weights),
                          {{weights, cast(zeros(y.shape()), y.dtype())}});
    }

    [[nodiscard]] Expr finished(const Expr& result) const {
        return cast(restored(result), x.dtype());
    }
};

Isolated isolated_gradient(const Expr& y, const Expr& x) {
    Isolated function{y, x};
    if (y.rank() != 0)
        throw ShapeError{"a Hessian needs a scalar, but was given " + to_string(y.type())};
    function.y = derive(function.y, function.x);
    return function;
}

/// For each group, which entries of a tensor with this shape belong to it.
Expr members(const Coloring& coloring, const Shape& shape) {
    if (coloring.factors.empty()) {
        const Expr colors = literal({coloring.of.begin(), coloring.of.end()}, shape, DType::i64);
        return vmap([&](const Expr& color) { return equal(colors, color); },
                    arange(coloring.count));
    }
    // A lattice is a view of one short periodic list, so it takes no memory.
    Window window{0, coloring.count + 1, coloring.count, {-1}, {coloring.count}};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        window.whole = window.whole + (shape[axis] - 1) * coloring.factors[axis];
        window.steps.push_back(coloring.factors[axis]);
        window.sizes.push_back(shape[axis]);
    }
    std::vector<double> marks(window.whole.value());
    for (std::size_t k = 0; k < marks.size(); k += coloring.count) marks[k] = 1;
    return make(Op::slice, {literal(std::move(marks), {window.whole}, DType::boolean)}, window);
}

SparsePattern triangle_of(SparsePattern whole, Triangle triangle) {
    if (triangle == Triangle::both) return whole;
    SparsePattern part{whole.rows, whole.columns};
    for (int row = 0; row < whole.rows; ++row) {
        for (const int column : sparse::row_of(whole, row))
            if (triangle == Triangle::lower ? column <= row : column >= row)
                part.indices.push_back(column);
        part.starts.push_back(static_cast<int>(part.indices.size()));
    }
    return part;
}

SparseMatrix compressed(const Isolated& f, Triangle triangle) {
    SparsePattern pattern = sparse::trace_pattern(f.y, f.x);
    const sparse::Partition groups =
        sparse::partition(pattern, extents(f.y.shape()), extents(f.x.shape()));
    pattern = triangle_of(std::move(pattern), triangle);
    if (pattern.nonzeros() == 0) return {std::move(pattern), f.finished(zeros({0}))};

    std::vector<Expr> products;
    if (groups.columns.count > 0)
        products.push_back(vmap(std::bind_front(&Isolated::sum_of_columns, f),
                                members(groups.columns, f.x.shape())));
    if (groups.rows.count > 0)
        products.push_back(
            vmap(std::bind_front(&Isolated::sum_of_rows, f), members(groups.rows, f.y.shape())));
    for (Expr& product : products) product = reshape(product, {-1});

    const double height = pattern.rows;
    const double width = pattern.columns;
    std::vector<double> places;
    places.reserve(pattern.indices.size());
    for (int row = 0; row < pattern.rows; ++row)
        for (const int column : sparse::row_of(pattern, row))
            places.push_back(groups.reads_row(row, column)
                                 ? groups.columns.count * height + groups.rows.of[row] * width +
                                       column
                                 : groups.columns.of[column] * height + row);
    const Expr values = gather(products.size() == 1 ? products.front() : concat(products),
                               literal(std::move(places), {pattern.nonzeros()}, DType::i64));
    return {std::move(pattern), f.finished(values), groups.rows.count + groups.columns.count};
}

}  // namespace

std::vector<int> SparsePattern::row_indices() const {
    std::vector<int> result;
    for (int row = 0; row < rows; ++row) result.resize(starts[row + 1], row);
    return result;
}

SparsePattern jacobian_pattern(const Expr& y, const Expr& x) {
    const Isolated f{y, x};
    return sparse::trace_pattern(f.y, f.x);
}

SparseMatrix sparse_jacobian(const Expr& y, const Expr& x) {
    return compressed({y, x}, Triangle::both);
}

SparseMatrix sparse_hessian(const Expr& y, const Expr& x, Triangle triangle) {
    return compressed(isolated_gradient(y, x), triangle);
}

Expr hessian_diagonal(const Expr& y, const Expr& x) {
    const Isolated f = isolated_gradient(y, x);
    const Coloring groups = sparse::color_for_diagonal(sparse::trace_pattern(f.y, f.x));
    const auto own_entries = [&](const Expr& member) {
        return where(member, f.sum_of_rows(member), 0);
    };
    return f.finished(reshape(sum(vmap(own_entries, members(groups, f.x.shape())), 0), x.shape()));
}

}  // namespace teq
