// The derivatives of f(A) = V @ diag(f(w)) @ V.T, by the formula of Daleckii and Krein. With
// B = V.T @ dA @ V, the first is V @ (F*B) @ V.T, where F holds the divided differences
//
//     F[i, j] = (f(w[i]) - f(w[j]))/(w[i] - w[j]),   or f'(w[i]) where the two are equal.
//
// The m-th sums those of m + 1 eigenvalues over all orders of its m directions. Among eigenvalues
// that are close, a difference is taken from f's Taylor series, and so nothing cancels.

#include "teq/stabilize/spectra/matrix_function.hpp"

#include <algorithm>

#include <teq/derive.hpp>
#include <teq/movement.hpp>
#include <teq/transform.hpp>

#include "teq/algebra/term.hpp"
#include "teq/builders/labels.hpp"
#include "teq/graph/taylor.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/rows.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::stable {
namespace {

using detail::consecutive;
using detail::joined;
using detail::Taylor;

/// The operands are A, then w and V, which it holds fixed, then f's further arguments, and then the
/// directions.
constexpr std::size_t first_argument = 3;

Expr parameter(int position, DType dtype) {
    return make(Op::parameter, {}, Parameter{position, {dtype}});
}

bool may_have_kink(const Expr& node) {
    if (node.op() == Op::pow || node.op() == Op::sqrt)
        return algebra::parity_of(node) == 0 && node.operand(0).op() != Op::parameter;
    return node.dtype() == DType::boolean || node.op() == Op::hypot ||
           node.op() == Op::root_of_squares || node.op() == Op::atan2 ||
           (node.info().integer_value && node.info().facts.linear == Linear::in_none);
}

/// The divided differences of f, for the eigenvalues along the last axis of w.
class Differences {
public:
    Differences(const Expr& formula, std::vector<Expr> arguments, int order)
        : w_{arguments[0]}, batch_{w_.rank() - 1} {
        Taylor taylor{parameter(0, w_.dtype())};
        // Each order of difference divides by one more gap, so the series must reach further.
        for (int k = 0; k <= (order == 0 ? 0 : 3 * order + 2); ++k) {
            const Expr coefficient = taylor.coefficient(formula, k);
            coefficients_.push_back(coefficient.defined() ? coefficient : 0);
        }
        const Type type{w_.dtype(), detail::broadcast_shape("matrix_function", arguments)};
        coefficients_ = mapped(instantiate(coefficients_, arguments),
                               [&](const Expr& c) { return convert(c, type); });
        is_piecewise_ = std::ranges::any_of(Graph{formula}, may_have_kink);
    }

    /// f[w[i0], ..., w[im]], with m + 1 axes after the batch.
    [[nodiscard]] Expr of_order(int m) const {
        if (m == 0) return coefficients_[0];
        const Expr lower = of_order(m - 1);
        // Each step of synthetic division takes in one more eigenvalue.
        std::vector<Expr> series =
            mapped(coefficients_, [&](const Expr& c) { return along(c, 0, m); });
        for (int axis = 1; axis <= m; ++axis)
            for (auto k = std::ssize(series) - 2; k >= axis; --k)
                series[k] = series[k] + gap(axis, m) * series[k + 1];
        Expr result = series[m];
        for (int axis = 1; axis <= m; ++axis) {
            const Expr change = expand_dims(lower, batch_) - expand_dims(lower, batch_ + axis);
            const Expr error =
                expand_dims(detail::eigenvalue_error(w_), consecutive(m - 1, batch_));
            result = where(is_close(axis, m), result,
                           change / where(abs(gap(axis, m)) > error, gap(axis, m), Number::nan()));
        }
        return result;
    }

private:
    /// A value for each eigenvalue, along one of m + 1 axes.
    [[nodiscard]] Expr along(const Expr& x, int axis, int m) const {
        return expand_dims(
            x, joined(consecutive(axis, batch_), consecutive(m - axis, batch_ + axis + 1)));
    }
    [[nodiscard]] Expr gap(int axis, int m) const { return along(w_, axis, m) - along(w_, 0, m); }

    /// Whether the series at the first eigenvalue holds at the one along `axis`.
    [[nodiscard]] Expr is_close(int axis, int m) const {
        const Expr d = gap(axis, m);
        const auto size = [&](std::size_t k, const Expr& x) {
            return abs(along(coefficients_[k], 0, m)) * pow(abs(x), k);
        };
        const std::size_t last = coefficients_.size() - 1;
        const Expr roundoff = *Number{2}.power(w_.dtype() == DType::f64 ? -44 : -20);
        Expr holds =
            size(last, d) + size(last - 1, d) <= roundoff * (size(1, d) + size(2, d) + size(3, d));
        // Coefficients that happen to vanish say nothing about a distant eigenvalue.
        holds = holds & (abs(d) <= (1 + abs(along(w_, 0, m))) / 8);
        if (!is_piecewise_) return holds;
        Expr value = 0;
        for (std::size_t k = last + 1; k-- > 0;) value = along(coefficients_[k], 0, m) + d * value;
        const Expr w = along(w_, 0, m);
        return holds & (abs(value - along(coefficients_[0], axis, m)) <=
                        4 * roundoff * (size(0, w) + size(1, w) + size(2, w) + size(1, d)));
    }

    Expr w_;
    int batch_;
    std::vector<Expr> coefficients_;
    bool is_piecewise_ = false;
};

/// x with size 1 along those of its first axes over which it is only broadcast. A Hessian maps all
/// operands over its directions, but the differences are the same for each.
Expr unspread(const Expr& x, int axes) {
    if (!algebra::is_view(x)) return x;
    const auto& [inputs, output, sizes] = x.attribute<Contraction>();
    const Expr inner =
        std::ranges::equal(inputs[0], consecutive(x.operand(0).rank()))
            ? unspread(x.operand(0), std::max(x.operand(0).rank() - (x.rank() - axes), 0))
            : x.operand(0);
    Shape shape = x.shape();
    for (int axis = 0; axis < axes; ++axis) {
        const int source = index_of(inputs[0], output[axis]);
        if (std::ranges::count(output, output[axis]) > 1) return x;
        shape[axis] = source < 0 ? Dim{1} : inner.dim(source);
    }
    return std::ranges::equal(std::span{output}.subspan(axes),
                              std::span{inputs[0]}.last(
                                  std::min<std::size_t>(inputs[0].size(), output.size() - axes)))
               ? einsum({inner}, inputs, output, shape)
               : x;
}

Expr definition(const Expr& y, const Expr& formula, std::size_t count) {
    const int batch_axes = y.rank() - 2;
    const Expr w = unspread(y.operand(1), batch_axes);
    const Expr& v = y.operand(2);
    std::vector<Expr> arguments{w};
    for (const Expr& argument : y.operands().subspan(first_argument, count))
        arguments.push_back(expand_dims(unspread(argument, batch_axes), -1));
    const std::vector<Expr> directions = mapped(
        y.operands().subspan(first_argument + count),
        [&](const Expr& direction) { return matmul(matmul(matrix_transpose(v), direction), v); });
    const auto m = static_cast<int>(directions.size());
    const Expr differences = Differences{formula, arguments, m}.of_order(m);
    if (m == 0)
        return einsum("...ik,...k,...jk->...ij",
                      {v, broadcast_to(differences, y.operand(1).shape()), v});

    const Labels batch = consecutive(w.rank() - 1, m + 1);
    std::vector<Labels> inputs{joined(batch, consecutive(m + 1))};
    for (int k = 0; k < m; ++k) inputs.push_back(joined(batch, {k, k + 1}));
    const auto whole = [&](const Expr& x) {
        return broadcast_to(
            x, detail::splice(x.shape(), 0, batch_axes, std::span{y.shape()}.first(batch_axes)));
    };
    Operands terms;
    Labels order = consecutive(m);
    for (bool more = true; more; more = std::ranges::next_permutation(order).found)
        terms.push_back(einsum(
            joined({whole(differences)}, mapped(order, [&](int k) { return directions[k]; })),
            inputs, joined(batch, {0, m})));
    return matmul(matmul(v, m == 1 ? terms[0] : make(Op::add, terms)), matrix_transpose(v));
}

Attribute row_for(const Expr& formula, std::size_t count);

// The derivative along m directions, paired with a further one, is symmetric in them all.
Expr pullback(const Expr& y, const Expr& upstream, std::size_t i, const Expr& formula,
              std::size_t count) {
    if (i > 0 && i < first_argument) return zeros(y.operand(i).shape());
    const Expr direction = (upstream + matrix_transpose(upstream)) / 2;
    if (i == 0 || i >= first_argument + count) return detail::directional_pullback(y, direction, i);
    const Expr slope =
        Taylor{parameter(static_cast<int>(i - first_argument) + 1, y.operand(i).dtype())}
            .coefficient(formula, 1);
    if (!slope.defined()) return zeros(y.operand(i).shape());
    return sum(direction * make(Op::custom, y.operands(), row_for(slope, count)), {-2, -1});
}

Attribute row_for(const Expr& formula, std::size_t count) {
    return Custom{std::make_shared<const OpInfo>(
        OpInfo{.name = "matrix_function",
               .family = Family::linear_algebra,
               .type =
                   [](const OpInfo&, detail::Args operands, const Attribute&) {
                       return Type{detail::real_dtype(operands), operands[0].shape()};
                   },
               .pullback = [=](const Expr& y, const Expr& upstream,
                               std::size_t i) { return pullback(y, upstream, i, formula, count); },
               .definition = [=](const Expr& y) { return definition(y, formula, count); },
               .facts = {.core_rank = 2}})};
}

}  // namespace

Expr matrix_function(const Expr& a, const Eigensystem& system, const ScalarFunction& f) {
    return make(
        Op::custom,
        joined({a, stop_gradient(system.values), stop_gradient(system.vectors)}, f.arguments),
        row_for(f.formula, f.arguments.size()));
}

}  // namespace teq::stable
