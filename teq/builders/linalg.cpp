// The functions of <teq/linalg.hpp> that are made of other ops, or that broadcast their operands
// first. For example trace(a) is einsum("...ii->...", {a}).

#include <fmt/format.h>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/builders/labels.hpp"
#include "teq/ir/fit.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq {
namespace {

int inner_axis(const Expr& right) { return std::max(right.rank() - 2, 0); }

void require_inner_sizes(std::string_view function, const Expr& a, const Expr& b) {
    if (detail::fits(a.dim(-1), b.dim(inner_axis(b)))) return;
    const auto name = [](const Expr& x, const char* role) {
        return x.op() == Op::symbol ? x.attribute<Symbol>().name : role;
    };
    std::string hint;
    if (a.rank() == 2 && a.dim(0) == b.dim(inner_axis(b)))
        hint = fmt::format("did you mean {}.T @ {}?", name(a, "(...)"), name(b, "(...)"));
    else if (b.rank() == 2 && a.dim(-1) == b.dim(1))
        hint = fmt::format("did you mean {} @ {}.T?", name(a, "(...)"), name(b, "(...)"));
    throw detail::misfit(function, "equal inner sizes", std::array{a, b}, std::move(hint));
}

/// The shape to which the axes before the last `a_core` of a and `b_core` of b broadcast.
Shape common_batch(std::string_view function, const Expr& a, int a_core, const Expr& b,
                   int b_core) {
    const auto batch = [](const Expr& x, int core) {
        return zeros({x.shape().begin(), x.shape().end() - core});
    };
    try {
        return detail::broadcast_shape(function, std::array{batch(a, a_core), batch(b, b_core)});
    } catch (const ShapeError&) {
        throw detail::misfit(function, "leading axes that broadcast", std::array{a, b});
    }
}

Expr with_batch(const Expr& x, int core, Shape batch) {
    batch.insert(batch.end(), x.shape().end() - core, x.shape().end());
    return broadcast_to(x, batch);
}

}  // namespace

Expr matmul(const Expr& a, const Expr& b) {
    if (a.rank() == 0 || b.rank() == 0)
        throw detail::misfit("matmul", "vectors or matrices", std::array{a, b},
                             "multiply scalars with *, and declare tensors, as in A: [m, n]");
    require_inner_sizes("matmul", a, b);
    if (a.rank() == 1) return einsum(b.rank() == 1 ? "k,k->" : "k,...kj->...j", {a, b});
    if (b.rank() == 1) return einsum("...ik,k->...i", {a, b});
    if (a.rank() > 2 && b.rank() > 2) common_batch("matmul", a, 2, b, 2);
    return einsum("...ik,...kj->...ij", {a, b});
}

Expr dot(const Expr& a, const Expr& b) {
    if (a.rank() == 0 || b.rank() == 0) return a * b;
    require_inner_sizes("dot", a, b);
    Labels right = detail::consecutive(b.rank() - 1, a.rank());
    Labels output = detail::joined(detail::consecutive(a.rank() - 1), right);
    right.insert(right.begin() + inner_axis(b), a.rank() - 1);
    return einsum({a, b}, {detail::consecutive(a.rank()), right}, std::move(output));
}

Expr outer(const Expr& a, const Expr& b) {
    return einsum("i,j->ij", {reshape(a, {-1}), reshape(b, {-1})});
}

Expr cross(const Expr& a, const Expr& b) {
    Shape shape = detail::broadcast_shape("cross", std::array{a, b});
    if (a.rank() == 0 || b.rank() == 0 || !detail::fits(a.dim(-1), 3) ||
        !detail::fits(b.dim(-1), 3))
        throw detail::misfit("cross", "vectors of size 3", std::array{a, b});
    shape.back() = 3;
    return make(Op::cross, {broadcast_to(a, shape), broadcast_to(b, shape)});
}

Expr matrix_transpose(const Expr& a) {
    if (a.rank() < 2) throw detail::misfit("matrix_transpose", "a matrix", {&a, 1});
    return move_axis(a, -1, -2);
}

Expr trace(const Expr& a) {
    if (a.rank() < 2 || !detail::fits(a.dim(-1), a.dim(-2)))
        throw detail::misfit("trace", "a square matrix", {&a, 1});
    return einsum("...ii->...", {a});
}

Expr diag(const Expr& x) {
    if (x.rank() == 1) return einsum("i->ii", {x});
    if (x.rank() != 2 || !detail::fits(x.dim(0), x.dim(1)))
        throw detail::misfit("diag", "a vector or a square matrix", {&x, 1});
    return einsum("ii->i", {x});
}

Expr eye(const Dim& n) { return einsum({Expr{1}}, {Labels{}}, {0, 0}, {n, n}); }

Expr solve(const Expr& a, const Expr& b) {
    const Expr matrix = a.rank() < 2 ? a : detail::fitted(a, -1, a.dim(-2));
    const Expr right = a.rank() < 2 ? b : detail::fitted(b, inner_axis(b), matrix.dim(-1));
    if (a.rank() < 2 || b.rank() == 0 || (a.rank() == 2 && b.rank() <= 2))
        return make(Op::solve, {matrix, right});
    const int core = std::min(b.rank(), 2);
    const Shape batch = common_batch("solve", matrix, 2, right, core);
    return make(Op::solve, {with_batch(matrix, 2, batch), with_batch(right, core, batch)});
}

}  // namespace teq
