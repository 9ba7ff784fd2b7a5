// Follows the rows of a node down to its operands. Row 3 of exp(A @ B) needs only row 3 of A, so
// work on rows can be moved across a gather, into a loop or into the lanes of a vector.

#include "teq/builders/rows.hpp"

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/transform.hpp>

#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::detail {
namespace {

/// The operand's axis for one that a slice or a gather leaves alone, or that its transpose does.
/// The selection puts `added` axes in place of the axis `first`.
std::vector<int> beside_selection(const Expr& node, int axis, int first, int added) {
    const bool is_transpose = node.op() == Op::unslice || node.op() == Op::scatter_add;
    const int own = is_transpose ? 1 : added;
    if (axis < first) return {axis};
    if (axis < first + own) return {};
    return {axis - own + (is_transpose ? added : 1)};
}

}  // namespace

std::vector<int> row_axes(const Expr& node, int axis) {
    std::vector<int> axes;
    if (node.info().family == Family::pointwise) {
        for (const Expr& operand : node.operands()) {
            const int own = axis - node.rank() + operand.rank();
            axes.push_back(own < 0 || operand.dim(own) == 1 ? no_axis : own);
        }
    } else if (node.op() == Op::einsum) {
        const auto& [inputs, output, sizes] = node.attribute<Contraction>();
        if (std::ranges::count(output, output[axis]) > 1) return {};
        for (const Labels& labels : inputs) {
            if (std::ranges::count(labels, output[axis]) > 1) return {};
            axes.push_back(index_of(labels, output[axis]));
        }
    } else if (const auto* window = std::get_if<Window>(&node.attribute())) {
        axes = beside_selection(node, axis, window->axis, static_cast<int>(window->steps.size()));
    } else if (const auto* indexed = std::get_if<Indexed>(&node.attribute())) {
        axes = beside_selection(node, axis, indexed->axis, node.operand(1).rank() - indexed->batch);
        if (!axes.empty()) axes.push_back(axis < indexed->batch ? axis : no_axis);
    } else if (node.op() == Op::reshape) {
        const Shape& from = node.operand(0).shape();
        const Dim before = element_count({node.shape().begin(), node.shape().begin() + axis});
        for (auto own = from.begin(); own != from.end() && axes.empty(); ++own)
            if (*own == node.dim(axis) && element_count({from.begin(), own}) == before)
                axes = {static_cast<int>(own - from.begin())};
    } else if (axis < batch_rank(node)) {
        axes.assign(node.operands().size(), axis);
    } else if (node.info().family == Family::reduction) {
        for (const int dropped : node.attribute<Along>().axes) axis += dropped <= axis ? 1 : 0;
        axes = {axis};
    } else if (node.info().family == Family::along_axes || node.op() == Op::concat ||
               node.op() == Op::stack) {
        const std::vector<int>& along = node.attribute<Along>().axes;
        if (index_of(along, axis) == no_axis)
            axes.assign(node.operands().size(),
                        node.op() == Op::stack && axis > along[0] ? axis - 1 : axis);
    }
    return axes;
}

Expr with_rows(const Expr& node, int axis, const Dim& count, std::span<const Expr> operands) {
    if (node.op() == Op::reshape)
        return make(Op::reshape, operands, splice(node.shape(), axis, 1, Shape{count}));
    if (node.op() != Op::einsum) return rebuild(node, operands);
    Contraction form = node.attribute<Contraction>();
    form.sizes[form.output[axis]] = count;
    return make(Op::einsum, operands, std::move(form));
}

}  // namespace teq::detail
