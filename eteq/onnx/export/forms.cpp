#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "eteq/onnx/export/exporter.hpp"

// Ops that ONNX lacks, or that runtimes have for float alone, in terms of others.
namespace teq::onnx {
namespace {

/// The ratio undoes the rounding of 1 + x (Goldberg, 1991).
Expr log1p_form(const Expr& x) {
    const Expr u = 1 + x;
    return where(equal(u, 1) | equal(u, infinity()), x, log(u) * (x / (u - 1)));
}

Expr expm1_form(const Expr& x) {
    const Expr t = tanh(x / 2);
    return where(abs(x) < 1, 2 * t / (1 - t), exp(x) - 1);
}

Expr hypot_form(const Expr& a, const Expr& b) {
    const Expr large = maximum(abs(a), abs(b));
    const Expr ratio = minimum(abs(a), abs(b)) / large;
    return where(equal(large, 0) | equal(large, infinity()), large,
                 large * sqrt(1 + ratio * ratio));
}

Expr atan2_form(const Expr& y, const Expr& x) {
    // The reciprocal shows the sign of a zero.
    const auto is_negative = [](const Expr& z) { return (z < 0) | (1 / z < 0); };
    const Expr half_turn = where(is_negative(y), -pi(), pi());
    return zero_at(equal(x, 0) & equal(y, 0), atan(y / x)) + where(is_negative(x), half_turn, 0);
}

/// ONNX's Mod of floats has the dividend's sign, so it is written only for magnitudes.
Expr real_mod_form(const Expr& a, const Expr& b) {
    if (a.op() == Op::abs && b.op() == Op::abs) return {};
    const Expr rest = sign(a) * mod(abs(a), abs(b));
    return where(sign(rest) * sign(b) < 0, rest + b, rest);
}

/// The product of all entries but each one's own, right at zeros too.
Expr coproduct_form(const Expr& node) {
    const std::vector<int>& axes = node.attribute<Along>().axes;
    if (node.operands().size() == 1) {
        const Expr& x = node.operand(0);
        const Expr is_zero = equal(x, 0);
        const Expr nonzero = where(is_zero, 1, x);
        return where(sum(is_zero, axes, true) > cast(is_zero, DType::untyped), 0,
                     prod(nonzero, axes, true) / nonzero);
    }
    return node.info().textbook(node);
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
    const auto step = [&](std::span<const Expr> states, std::span<const Expr> items) {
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

Expr solve_form(const Expr& a, const Expr& b) {
    if (b.rank() == a.rank()) return eliminate(a, b).solution;
    return sum(eliminate(a, expand_dims(b, -1)).solution, -1);
}

/// Cofactors are linear along a matrix of rank one, so at a singular matrix they are the mean of
/// those on either side. If those are singular too, the rank is below n - 1 and all are 0.
Expr cofactor_form(const Expr& a) {
    const auto per_matrix = [](const Expr& x) { return expand_dims(x, {-2, -1}); };
    const auto regular = [&](const Expr& m) {
        return per_matrix(det(m)) * matrix_transpose(inv(m));
    };
    const Expr places = cast(arange(a.dim(-1)), a.dtype());
    const Expr scale = per_matrix(max(abs(a), {-2, -1}));
    const Expr nudge = where(scale > 0, scale, 1) *
                       outer(sin(exp(sin(1 + places)) * 7), sin(sqrt(2 + places) * 11));
    const Expr between = (regular(a + nudge) + regular(a - nudge)) / 2;
    return where(per_matrix(equal(det(a), 0)), where(equal(between, between), between, 0),
                 regular(a));
}

/// Each step takes one column off what is left of the matrix.
Expr cholesky_form(const Expr& a) {
    const Expr rows = arange(a.dim(-1));
    const auto step = [&](std::span<const Expr> states, std::span<const Expr> items) {
        const Expr rest = gather(states[0], items[0], -1);
        const Expr pivot = expand_dims(gather(rest, items[0], -1), -1);
        const Expr column = where(rows >= items[0], rest / sqrt(pivot), 0);
        return Step{{states[0] - expand_dims(column, -1) * expand_dims(column, -2)}, {column}};
    };
    const Expr lower =
        move_axis(scan(step, {(a + matrix_transpose(a)) / 2}, {rows}).outputs[0], 0, -1);
    return where(any(not_equal(lower, lower), {-2, -1}, true), Number::nan(), lower);
}

/// ONNX Runtime computes these ops in float alone.
Expr double_form(Op op, const Expr& x) {
    const Expr size = abs(x);
    switch (op) {
        case Op::cos: return where(equal(x, 0), 1, sin(2 * x) / (2 * sin(x)));
        case Op::tan: return sin(x) / cos(x);
        case Op::cosh: return (exp(x) + exp(-x)) / 2;
        case Op::sinh: return tanh(x) * cosh(x);
        case Op::asinh: return sign(x) * log1p(size + size * (size / (1 + hypot(x, 1))));
        case Op::acosh: return log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1));
        case Op::atanh: return (log1p(x) - log1p(-x)) / 2;
        default: return {};
    }
}

bool needs_definition(const Expr& node) {
    switch (node.op()) {
        case Op::softmax:
        case Op::log_softmax: return node.attribute<Along>().axes.size() != 1;
        // Runtimes overflow in these, or lack them for integers.
        case Op::softplus:
        case Op::logsumexp:
        case Op::norm: return true;
        case Op::relu: return !is_real(node.dtype());
        default: return node.info().spelling.onnx.empty() && node.info().definition;
    }
}

}  // namespace

Expr portable_form(const Expr& node) {
    if (node.operands().empty() || node.dtype() == DType::tuple) return {};
    if (needs_definition(node)) return node.info().definition(node);
    const bool converts = is_real(node.dtype()) && node.op() != Op::where;
    const Expr a = converts ? cast(node.operand(0), node.dtype()) : node.operand(0);
    const Expr& b = node.operands().back();
    switch (node.op()) {
        case Op::log1p: return log1p_form(a);
        case Op::expm1: return expm1_form(a);
        case Op::log2: return log(a) / log(cast(2, a.dtype()));
        case Op::log10: return log(a) / log(cast(10, a.dtype()));
        case Op::cbrt: return sign(a) * pow(abs(a), Number{1, 3});
        case Op::erfc: return 1 - erf(a);
        case Op::hypot: return hypot_form(a, b);
        case Op::atan2: return atan2_form(a, b);
        case Op::mod: return is_real(node.dtype()) ? real_mod_form(node.operand(0), b) : Expr{};
        case Op::not_equal: return ~equal(a, b);
        case Op::floor:
        case Op::ceil:
        case Op::round: return is_real(node.dtype()) ? Expr{} : a;
        case Op::where:
            return node.dtype() == DType::boolean ? (a & node.operand(1)) | (~a & b) : Expr{};
        case Op::coproduct: return coproduct_form(node);
        case Op::inv: return invert(a).solution;
        case Op::det: return prod(invert(a).pivots, 0);
        case Op::logdet: return sum(log(abs(invert(a).pivots)), 0);
        case Op::cofactor:
            return node.operands().size() == 1 ? cofactor_form(a) : node.info().textbook(node);
        case Op::solve: return solve_form(a, b);
        case Op::cholesky: return cholesky_form(a);
        default:
            return node.dtype() == DType::f64 && node.info().family == Family::pointwise &&
                           node.operands().size() == 1
                       ? double_form(node.op(), a)
                       : Expr{};
    }
}

}  // namespace teq::onnx
