#include "eteq/linalg/expansions.hpp"

#include <teq/derive.hpp>
#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/builders/labels.hpp"
#include "teq/ops/rows.hpp"

namespace teq::linalg {
namespace {

/// The gradient of `function` at the node's first operand, derived along each of the others.
Expr derived_along(const Expr& node, Expansion* function) {
    return detail::directional_textbook(node, [&](const Expr& x) {
        const Expr y = function(node, x);
        return vjp(y, x, ones(y.shape()));
    });
}

/// A product as a loop. Its derivatives divide by nothing, so they are right at zeros too.
Expr running_product(const Expr& node, const Expr& factors) {
    const std::vector<int>& axes = node.attribute<Along>().axes;
    Expr x = factors;
    Shape shape{1};
    for (const int axis : axes) {
        shape[0] = shape[0] * x.dim(axis);
        x = move_axis(x, axis, 0);
    }
    shape.insert(shape.end(), x.shape().begin() + std::ssize(axes), x.shape().end());
    const auto step = [](States states, States items) { return Step{{states[0] * items[0]}}; };
    return scan(step, {1}, {reshape(x, shape)}).states[0];
}

/// Laplace's expansion of the minor that has the given columns, and as many of the first rows.
Expr expanded_minor(const Expr& a, const std::vector<int>& columns) {
    const Dim row = columns.size() - 1;
    if (row == 0) return index(a, {Ellipsis{}, row, Dim{columns[0]}});
    Expr total;
    for (const int column : columns) {
        std::vector<int> others = columns;
        std::erase(others, column);
        const Expr term = index(a, {Ellipsis{}, row, Dim{column}}) * expanded_minor(a, others);
        total = total.defined() ? term - total : term;
    }
    return total;
}

/// The determinant, in a form whose derivatives up to `order` are right at singular matrices too.
/// Complete pivoting leaves the smallest pivots for last, and the last `order` rows are expanded
/// as a polynomial instead. An identity of that size is joined on, so that there are enough rows.
Expr pivoted_determinant(const Expr& a, int order) {
    const int batch = a.rank() - 2;
    const Dim& n = a.dim(-1);
    const auto grown = [](const Expr& m, int by) { return pad(pad(m, -1, 0, by), -2, 0, by); };
    const Expr places = arange(n + order - 1);
    const auto all_but = [&](const Expr& k) {
        return where(places < expand_dims(k, -1), places, places + 1);
    };
    const auto step = [&](States states, States /*items*/) {
        const Expr& m = states[0];
        const Expr row = argmax(max(abs(m), -1));
        const Expr lead = gather(m, row, batch, batch);
        const Expr column = argmax(abs(lead));
        const Expr pivot = gather(lead, column, batch, batch);
        const Expr rest = gather(m, all_but(row), batch, batch);
        const Expr ratios = lead / expand_dims(where(equal(pivot, 0), 1, pivot), -1);
        const Expr reduced = rest - expand_dims(gather(rest, column, batch + 1, batch), -1) *
                                        expand_dims(ratios, -2);
        return Step{{grown(gather(reduced, all_but(column), batch + 1, batch), 1),
                     states[1] * where(equal(mod(row + column, 2), 0), pivot, -pivot)}};
    };
    const Expr corner = pad(pad(cast(eye(order), a.dtype()), 0, n, 0), 1, n, 0);
    const Step last = scan(step, {grown(a, order) + corner, 1}, {}, {.length = n});
    return last.states[1] * expanded_minor(last.states[0], detail::consecutive(order));
}

struct Elimination {
    Expr solution;
    /// Their product is the determinant.
    Expr pivots;
};

/// Gauss-Jordan elimination with partial pivoting, of a and the matrix b.
Elimination eliminate(const Expr& a, const Expr& b) {
    const int row_axis = a.rank() - 2;
    const Dim& n = a.dim(-1);
    if (n == 0) return {b, move_axis(sum(a, -1), -1, 0)};
    const Expr rows = expand_dims(arange(n), 1);
    const auto step = [&](States states, States items) {
        const Expr& k = items[0];
        const auto column = [&](const Expr& m) { return expand_dims(gather(m, k, -1), -1); };
        const Expr best = argmax(where(rows >= k, abs(column(states[0])), -1), row_axis, true);
        const Expr order = where(equal(rows, k), best, where(equal(rows, best), k, rows));
        const Expr m = gather(states[0], sum(order, -1), row_axis, row_axis);
        const Expr lead = expand_dims(gather(m, k, row_axis), row_axis);
        const Expr pivot = column(lead);
        const Expr unit = zero_at(equal(pivot, 0), lead / pivot);
        return Step{{where(equal(rows, k), unit, m - column(m) * unit)},
                    {sum(where(equal(best, k), pivot, -pivot), {-2, -1})}};
    };
    const Step whole = scan(step, {concat({a, b}, -1)}, {arange(n)});
    const Expr singular = expand_dims(any(equal(whole.outputs[0], 0), 0), {-2, -1});
    return {where(singular, Number::nan(), slice(whole.states[0], -1, {n})), whole.outputs[0]};
}

Elimination invert(const Expr& a) {
    return eliminate(a, broadcast_to(cast(eye(a.dim(-1)), a.dtype()), a.shape()));
}

}  // namespace

Expr expand_det(const Expr& node, const Expr& a) {
    // It has an order to spare, for when the written model is derived again.
    return pivoted_determinant(a, static_cast<int>(node.operands().size()) + 1);
}

Expr expand_cofactor(const Expr& node, const Expr& /*a*/) {
    return derived_along(node, expand_det);
}

Expr expand_coproduct(const Expr& node, const Expr& /*a*/) {
    return derived_along(node, running_product);
}

Expr expand_inv(const Expr& /*node*/, const Expr& a) { return invert(a).solution; }

Expr expand_logdet(const Expr& /*node*/, const Expr& a) {
    return sum(log(abs(invert(a).pivots)), 0);
}

Expr expand_solve(const Expr& node, const Expr& a) {
    const Expr& b = node.operand(1);
    if (b.rank() == a.rank()) return eliminate(a, b).solution;
    return sum(eliminate(a, expand_dims(b, -1)).solution, -1);
}

// Each step takes one column off what is left of the matrix.
Expr expand_cholesky(const Expr& /*node*/, const Expr& a) {
    const Expr rows = arange(a.dim(-1));
    const auto step = [&](States states, States items) {
        const Expr rest = gather(states[0], items[0], -1);
        const Expr pivot = expand_dims(gather(rest, items[0], -1), -1);
        const Expr column = where(rows >= items[0], rest / sqrt(pivot), 0);
        return Step{{states[0] - expand_dims(column, -1) * expand_dims(column, -2)}, {column}};
    };
    const Expr lower =
        move_axis(scan(step, {(a + matrix_transpose(a)) / 2}, {rows}).outputs[0], 0, -1);
    return where(any(not_equal(lower, lower), {-2, -1}, true), Number::nan(), lower);
}

}  // namespace teq::linalg
