#include <algorithm>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/reduce.hpp>
#include <teq/sparse.hpp>
#include <teq/transform.hpp>

#include "eteq/sparse/coloring.hpp"
#include "eteq/sparse/trace.hpp"

namespace teq {
namespace {

using sparse::Coloring;

/// y as a function of a new symbol, which rewriting can neither remove nor take as symmetric.
struct Isolated {
    Isolated(const Expr& root, const Expr& target) : original{target} {
        if (!root.defined() || root.dtype() == DType::tuple || !target.defined() ||
            !is_real(target.dtype()))
            throw ShapeError{"a sparse derivative needs a tensor and a real target"};
        transform_everywhere(std::array{root, target}, [](const Expr& node) {
            for (const Dim& size : node.shape())
                if (!size.literal())
                    throw ValueError{
                        "a sparse derivative needs a value for " + size.names().front(),
                        "fix the sizes with bind_sizes"};
            return node;
        });
        x = fresh_symbol(target.type());
        y = substitute(root, {{target, x}});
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

    [[nodiscard]] Expr restored(const Expr& result) const {
        return cast(substitute(result, {{x, original}}), original.dtype());
    }

    Expr original;
    Expr x;
    Expr y;
};

Isolated isolated_gradient(const Expr& y, const Expr& x) {
    Isolated function{y, x};
    if (y.rank() != 0)
        throw ShapeError{"a Hessian needs a scalar, but was given " + to_string(y.type())};
    function.y = derive(function.y, function.x);
    return function;
}

Expr color_tensor(const Coloring& coloring, const Shape& shape) {
    return literal({coloring.of.begin(), coloring.of.end()}, shape, DType::i64);
}

/// `along` the indicator of each group, stacked.
Expr for_each_color(const Coloring& coloring, const Shape& shape,
                    const std::function<Expr(const Expr& member)>& along) {
    const Expr colors = color_tensor(coloring, shape);
    return vmap([&](const Expr& color) { return along(equal(colors, color)); },
                arange(coloring.count));
}

SparsePattern triangle_of(SparsePattern whole, Triangle triangle) {
    if (triangle == Triangle::both) return whole;
    SparsePattern part{whole.rows, whole.columns};
    for (int row = 0; row < whole.rows; ++row) {
        for (int k = whole.starts[row]; k < whole.starts[row + 1]; ++k)
            if (triangle == Triangle::lower ? whole.indices[k] <= row : whole.indices[k] >= row)
                part.indices.push_back(whole.indices[k]);
        part.starts.push_back(static_cast<int>(part.indices.size()));
    }
    return part;
}

SparseMatrix compressed(const Isolated& f, Triangle triangle) {
    SparsePattern pattern = sparse::trace_pattern(f.y, f.x);
    const sparse::Partition groups = sparse::partition(pattern);
    pattern = triangle_of(std::move(pattern), triangle);
    if (pattern.nonzeros() == 0) return {std::move(pattern), f.restored(zeros({0}))};

    std::vector<Expr> products;
    if (groups.columns.count > 0)
        products.push_back(for_each_color(groups.columns, f.x.shape(),
                                          std::bind_front(&Isolated::sum_of_columns, f)));
    if (groups.rows.count > 0)
        products.push_back(
            for_each_color(groups.rows, f.y.shape(), std::bind_front(&Isolated::sum_of_rows, f)));
    for (Expr& product : products) product = reshape(product, {-1});

    const double height = pattern.rows;
    const double width = pattern.columns;
    std::vector<double> places;
    places.reserve(pattern.indices.size());
    for (int row = 0; row < pattern.rows; ++row) {
        for (int k = pattern.starts[row]; k < pattern.starts[row + 1]; ++k) {
            const int column = pattern.indices[k];
            places.push_back(groups.reads_row(row, column)
                                 ? groups.columns.count * height + groups.rows.of[row] * width +
                                       column
                                 : groups.columns.of[column] * height + row);
        }
    }
    const Expr values = gather(products.size() == 1 ? products.front() : concat(products),
                               literal(std::move(places), {pattern.nonzeros()}, DType::i64));
    return {std::move(pattern), f.restored(values), groups.rows.count + groups.columns.count};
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
    return f.restored(sum(for_each_color(groups, x.shape(), own_entries), 0));
}

}  // namespace teq
