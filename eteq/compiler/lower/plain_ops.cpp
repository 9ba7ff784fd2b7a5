// Rewrites ops as others that lowering already knows, so that it needs few cases. For example
// x^3 becomes x*x*x, cumsum becomes a loop, and argmax becomes the least position that holds the
// maximum.

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "eteq/compiler/lower/known_zeros.hpp"
#include "eteq/compiler/lower/prepare.hpp"
#include "eteq/compiler/lower/storage.hpp"
#include "teq/builders/labels.hpp"
#include "teq/builders/loop.hpp"

namespace teq::compiler {
namespace {

Expr power_by_squaring(const Expr& x, std::int64_t exponent) {
    if (exponent == 1) return x;
    const Expr half = power_by_squaring(x, exponent / 2);
    return exponent % 2 == 0 ? half * half : half * half * x;
}

/// Small whole and half powers as products, which share one division and one root.
Expr plain_power(const Expr& node) {
    constexpr std::int64_t max_halves = 64;
    const Number* exponent = uniform_value(node.operand(1));
    if (node.dtype() == DType::i64)
        return convert(
            *exponent == 0 ? Expr{1} : power_by_squaring(node.operand(0), *exponent->to_integer()),
            node.type());
    const auto halves = exponent != nullptr ? (*exponent * 2).to_integer() : std::nullopt;
    if (!halves || *halves == 0 || std::abs(*halves) > max_halves) return node;
    const Expr x = cast(node.operand(0), node.dtype());
    const Expr root = *halves % 2 == 0 ? x : sqrt(x);
    const std::int64_t times = std::abs(*halves % 2 == 0 ? *halves / 2 : *halves);
    return broadcast_to(power_by_squaring(*halves < 0 ? 1 / root : root, times), node.shape());
}

/// The type in which to add `count` terms one by one. An untyped total may turn out to be f32.
DType total_dtype(const Expr& node, const Dim& count) {
    return is_real(node.dtype()) && count.value() > max_f32_terms ? DType::f64 : node.dtype();
}

Expr running_sum(const Expr& node) {
    const int axis = node.attribute<Along>().axes[0];
    const DType dtype = total_dtype(node, node.dim(axis));
    const auto step = [&](std::span<const Expr> totals, std::span<const Expr> items) {
        const Expr total = totals[0] + items[0];
        return teq::Step{{total}, {cast(total, node.dtype())}};
    };
    const Expr terms = move_axis(cast(node.operand(0), node.dtype()), axis, 0);
    return move_axis(
        scan(step, {cast(0, dtype)}, {terms}, {.reverse = node.op() == Op::reverse_cumsum})
            .outputs[0],
        0, axis);
}

/// The least position that holds the extreme value, or a NaN.
Expr first_position(const Expr& node) {
    const Expr& x = node.operand(0);
    const int axis = node.attribute<Along>().axes[0];
    const Expr extreme = node.op() == Op::argmax ? max(x, axis, true) : min(x, axis, true);
    const Expr positions =
        expand_dims(arange(x.dim(axis)), detail::consecutive(x.rank() - axis - 1, 1));
    return min(where(equal(x, extreme) | not_equal(x, x), positions, x.dim(axis)), axis);
}

/// The same coproduct, along one last axis.
Expr coproduct_of_rows(const Expr& node) {
    const std::vector<int>& axes = node.attribute<Along>().axes;
    if (axes == std::vector{node.rank() - 1}) return node;
    Labels order = detail::consecutive(node.rank());
    std::erase_if(order, [&](int axis) { return std::ranges::binary_search(axes, axis); });
    const int last = static_cast<int>(order.size());
    order = detail::joined(order, axes);
    const Shape moved = transpose(node, order).shape();
    Shape rows{moved.begin(), moved.begin() + last};
    rows.push_back(element_count({moved.begin() + last, moved.end()}));

    Operands operands;
    for (const Expr& operand : node.operands())
        operands.push_back(reshape(transpose(operand, order), rows));
    return einsum({reshape(make(Op::coproduct, operands, Along{{last}}), moved)}, {order},
                  detail::consecutive(node.rank()));
}

/// Whether `bound` is `extreme`, or is made from it by `outer`, which is maximum or minimum.
bool is_bound_from(const Expr& bound, const Expr& extreme, Op outer) {
    return bound == extreme ||
           (bound.op() == outer && std::ranges::count(bound.operands(), extreme) > 0);
}

/// max(x - c) is max(x) - c, and likewise for min. That saves a search where c is a bound that was
/// made from max(x), as it is wherever a formula guards against overflow. No other c is taken out,
/// since max([-inf, 0] - c) is NaN for c = -inf.
Expr extreme_of_shifted(const Expr& node) {
    const Expr& shifted = node.operand(0);
    if (shifted.op() != Op::sub || shifted.operand(0).shape() != shifted.shape()) return node;
    const auto [x, bound] = shifted.operands<2>();
    Expr extreme = rebuild(node, {&x, 1});
    if (bound.rank() > 0) extreme = expand_dims(extreme, node.attribute<Along>().axes);
    if (!is_real(x.dtype()) || bound.shape() != extreme.shape() ||
        !is_bound_from(bound, extreme, node.op() == Op::max ? Op::maximum : Op::minimum))
        return node;
    return bound.rank() > 0 ? rebuild(node, std::array{extreme - bound}) : extreme - bound;
}

/// Look-ups with the same indices share one check of them.
Expr with_checked_indices(const Expr& node) {
    const Dim& size = node.attribute<Indexed>().whole;
    if (is_index_check(node) || is_checked(node.operand(1), size)) return node;
    return rebuild(node, std::array{node.operand(0), gather(arange(size), node.operand(1))});
}

/// Adds up a long f32 scatter in f64. If there are far more indices than the table has entries,
/// some entry takes many of the updates.
Expr with_wide_totals(const Expr& node) {
    const auto& [axis, whole, batch] = node.attribute<Indexed>();
    const auto [updates, indices] = node.operands<2>();
    const Dim count = element_count({indices.shape().begin() + batch, indices.shape().end()});
    const DType dtype = total_dtype(node, count - whole);
    return cast(rebuild(node, std::array{cast(updates, dtype), indices}), node.dtype());
}

/// Splits a sum or product of many operands into a chain of short ones, so that it need not be
/// fused into a single kernel.
Expr in_short_runs(const Expr& node) {
    constexpr std::size_t run = 16;
    if (node.operands().size() <= run) return node;
    Operands terms;
    for (const Expr& term : node.operands()) {
        if (terms.size() == run) terms = {make(node.op(), terms)};
        terms.push_back(cast(term, node.dtype()));
    }
    return make(node.op(), terms);
}

Expr in_plain_op(const Expr& node) {
    switch (node.op()) {
        case Op::add:
        case Op::mul: return in_short_runs(node);
        case Op::pow: return plain_power(node);
        case Op::max:
        case Op::min: return extreme_of_shifted(node);
        case Op::gather: return with_checked_indices(node);
        case Op::scatter_add: return with_wide_totals(with_checked_indices(node));
        case Op::cumsum:
        case Op::reverse_cumsum: return running_sum(node);
        case Op::argmax:
        case Op::argmin: return first_position(node);
        case Op::coproduct: return coproduct_of_rows(node);
        default: return node;
    }
}

}  // namespace

std::vector<Expr> widen_loop_totals(std::span<const Expr> roots) {
    return transform_everywhere(roots, [](const Expr& node) {
        if (node.op() != Op::scan || node.attribute<Loop>().length.value() <= max_f32_terms)
            return node;
        const Loop form = detail::with_wide_totals(node.attribute<Loop>());
        if (form == node.attribute<Loop>()) return node;
        Operands operands(node.operands().begin(), node.operands().end());
        for (int k = 0; k < form.states; ++k)
            operands[k] = cast(operands[k], form.body.operand(k).dtype());
        const Expr loop = make(Op::scan, operands, form);
        std::vector<Expr> elements;
        for (int k = 0; const Type& type : node.type().elements)
            elements.push_back(cast(project(loop, k++), type.dtype));
        return tuple(elements);
    });
}

std::vector<Expr> in_plain_ops(std::span<const Expr> roots) {
    const auto is_native = [](const Expr& node) {
        return node.op() == Op::maximum || node.op() == Op::minimum || triangle_of(node) ||
               (node.op() == Op::floor_divide && node.dtype() == DType::i64);
    };
    return transform_everywhere(expand_definitions(roots, is_native), in_plain_op);
}

}  // namespace teq::compiler
