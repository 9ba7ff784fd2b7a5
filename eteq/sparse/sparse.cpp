// Builds sparse Jacobians and Hessians in one of two ways. Parts that are a small function of each
// element of a mesh, a network or a trajectory are derived element by element (see elements.cpp).
// For all else it traces which entries can be other than zero, colours the columns or rows into
// groups that do not overlap, and takes one directional derivative for each group. The non-zeros
// are then gathered from those by a fixed list of positions.

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/reduce.hpp>
#include <teq/sparse.hpp>
#include <teq/transform.hpp>

#include "eteq/sparse/blocks.hpp"
#include "eteq/sparse/coloring.hpp"
#include "eteq/sparse/trace.hpp"
#include "teq/calculus/targets.hpp"
#include "teq/ir/lists.hpp"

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
    [[nodiscard]] SparseMatrix finished(SparseMatrix matrix) const {
        matrix.values = finished(matrix.values);
        return matrix;
    }
};

Isolated isolated_scalar(const Expr& y, const Expr& x) {
    Isolated function{y, x};
    if (y.rank() != 0)
        throw ShapeError{"a Hessian needs a scalar, but was given " + to_string(y.type())};
    return function;
}

Isolated gradient_of(Isolated function) {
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

SparseMatrix by_colors(const Isolated& f, Triangle triangle) {
    SparsePattern pattern = sparse::trace_pattern(f.y, f.x);
    const sparse::Partition groups =
        sparse::partition(pattern, extents(f.y.shape()), extents(f.x.shape()));
    pattern = triangle_of(std::move(pattern), triangle);
    if (pattern.nonzeros() == 0) return {std::move(pattern), zeros({0})};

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
    return {std::move(pattern), values, groups.rows.count + groups.columns.count};
}

/// The parts that are not derived by element, by colours.
sparse::Block rest_by_colors(Isolated f, std::span<const sparse::Part> rest, int order,
                             int& colors) {
    std::vector<Expr> parts;
    std::vector<int> rows;
    for (const auto& [local, weight] : rest) {
        parts.push_back(reshape(weight * local.value, {-1}));
        append(rows, local.places);
    }
    f.y = order == 1 ? concat(parts) : derive(concat(parts), f.x);
    SparseMatrix matrix = by_colors(f, order == 1 ? Triangle::both : Triangle::lower);
    colors += matrix.colors;
    sparse::Block block{matrix.values, matrix.pattern.row_indices(), matrix.pattern.indices};
    if (order == 1)
        for (int& row : block.rows) row = rows[row];
    return block;
}

/// The Jacobian, or the lower triangle of the Hessian. Nothing if colours serve as well.
std::optional<SparseMatrix> by_elements(const Isolated& f, int order) {
    const int columns = sparse::as_index(element_count(f.x.shape()).value());
    const int rows = order == 2 ? columns : sparse::as_index(element_count(f.y.shape()).value());
    auto [groups, rest] = sparse::decompose(f.y, f.x, order == 2);
    const auto may_pay = [](const sparse::Elements& group) {
        return group.is_indexed ||
               std::ranges::any_of(group.variables, [](const sparse::Local& variable) {
                   return variable.value.rank() > 1;
               });
    };
    if (std::ranges::none_of(groups, may_pay)) return std::nullopt;

    std::vector<sparse::Block> blocks;
    int colors = 0;
    bool pays = false;
    for (const sparse::Elements& group : groups) {
        const auto found = sparse::element_blocks(group, order);
        if (!found) {
            append(rest, group.parts);
            continue;
        }
        append(blocks, found->blocks);
        colors = std::max(colors, found->directions);
        pays |= group.is_indexed || found->is_dense;
    }
    if (!pays) return std::nullopt;
    if (!rest.empty())
        if (sparse::Block block = rest_by_colors(f, rest, order, colors); !block.rows.empty())
            blocks.push_back(std::move(block));
    SparseMatrix matrix = sparse::assemble(blocks, rows, columns);
    matrix.colors = colors;
    return matrix;
}

/// Another part of the symmetric matrix whose lower triangle this is.
SparseMatrix mirrored(const SparseMatrix& lower, Triangle triangle) {
    if (triangle == Triangle::lower || lower.pattern.nonzeros() == 0) return lower;
    std::vector<std::vector<std::pair<int, int>>> lists(lower.pattern.rows);
    for (int slot = 0; const int row : lower.pattern.row_indices()) {
        const int column = lower.pattern.indices[slot];
        if (triangle == Triangle::both && row != column) lists[row].emplace_back(column, slot);
        lists[column].emplace_back(row, slot++);
    }
    SparsePattern pattern{lower.pattern.rows, lower.pattern.columns};
    std::vector<double> slots;
    for (const auto& list : lists) {
        for (const auto& [column, slot] : list) {
            pattern.indices.push_back(column);
            slots.push_back(slot);
        }
        pattern.starts.push_back(sparse::as_index(std::ssize(slots)));
    }
    const Expr values =
        gather(lower.values, literal(std::move(slots), {pattern.nonzeros()}, DType::i64));
    return {std::move(pattern), values, lower.colors};
}

/// y and x with the given symbols replaced by their values, and the sizes that those imply.
std::vector<Expr> with_fixed(const Expr& y, const Expr& x, const Bindings& fixed) {
    std::vector<Expr> both{y, x};
    if (!y.defined() || !x.defined()) return both;
    std::vector<Expr> given = free_symbols(both);
    std::erase_if(given, [&](const Expr& symbol) { return fixed.find(symbol) == nullptr; });
    if (given.empty()) return both;
    const Sizes sizes = infer_sizes(given, fixed);
    Substitutions values;
    for (const Expr& symbol : given) {
        if (Graph{x}.find(symbol) && is_real(symbol.dtype()))
            throw ValueError{symbol.attribute<Symbol>().name +
                             " cannot be both fixed and the target"};
        const Expr sized = bind_sizes({&symbol, 1}, sizes).front();
        values.emplace_back(sized,
                            literal(fixed.find(symbol)->values(), sized.shape(), sized.dtype()));
    }
    return substitute(bind_sizes(both, sizes), values);
}

}  // namespace

std::vector<int> SparsePattern::row_indices() const {
    std::vector<int> result;
    for (int row = 0; row < rows; ++row) result.resize(starts[row + 1], row);
    return result;
}

SparsePattern jacobian_pattern(const Expr& y, const Expr& x, const Bindings& fixed) {
    const std::vector<Expr> known = with_fixed(y, x, fixed);
    const Isolated f{known[0], known[1]};
    const auto matrix = by_elements(f, 1);
    return matrix ? matrix->pattern : sparse::trace_pattern(f.y, f.x);
}

SparseMatrix sparse_jacobian(const Expr& y, const Expr& x, const Bindings& fixed) {
    const std::vector<Expr> known = with_fixed(y, x, fixed);
    const Isolated f{known[0], known[1]};
    auto matrix = by_elements(f, 1);
    return f.finished(matrix ? std::move(*matrix) : by_colors(f, Triangle::both));
}

SparseMatrix sparse_hessian(const Expr& y, const Expr& x, Triangle triangle,
                            const Bindings& fixed) {
    const std::vector<Expr> known = with_fixed(y, x, fixed);
    const Isolated f = isolated_scalar(known[0], known[1]);
    const auto lower = by_elements(f, 2);
    return f.finished(lower ? mirrored(*lower, triangle) : by_colors(gradient_of(f), triangle));
}

Expr hessian_diagonal(const Expr& y, const Expr& x) {
    const Isolated f = gradient_of(isolated_scalar(y, x));
    const Coloring groups = sparse::color_for_diagonal(sparse::trace_pattern(f.y, f.x));
    const auto own_entries = [&](const Expr& member) {
        return where(member, f.sum_of_rows(member), 0);
    };
    return f.finished(reshape(sum(vmap(own_entries, members(groups, f.x.shape())), 0), x.shape()));
}

}  // namespace teq
