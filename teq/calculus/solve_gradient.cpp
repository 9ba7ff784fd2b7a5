// The gradient through the matrix of y = solve(A, b), for an A that is itself the result of long
// work, as a robot's mass matrix is. The usual rule sends the matrix -u y^T back through all that
// work. But only the residual A @ y matters, and that can often be had without forming A: for
// A = J.T @ (M @ J) + K it is J.T @ (M @ (J @ y)) + K @ y. Then only vectors go back, which for n
// unknowns is n times less work.

#include <map>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/builders/labels.hpp"
#include "teq/builders/rows.hpp"
#include "teq/calculus/derive.hpp"
#include "teq/graph/above.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::detail {
namespace {

/// In a shorter formula the simplifier finds the same saving, and keeps the textbook's form.
constexpr std::size_t least_avoided = 24;

/// The search ends here, so that it does not walk all earlier steps for each solve of an iteration.
bool is_barrier(const Expr& node) {
    return node.info().facts.linear == Linear::in_none || node.rank() == 0 ||
           node.op() == Op::solve || node.op() == Op::stop_gradient || !is_real(node.dtype());
}

bool is_broadcast(const Expr& node, int axis) {
    return node.op() == Op::einsum && row_axes(node, axis) == std::vector{no_axis};
}

/// The `row_axes` of a node if a sum of its rows is the node on the same sum of its operands' rows.
/// Otherwise it is empty.
std::vector<int> linear_axes(const Expr& node, int axis) {
    if (is_barrier(node)) return {};
    std::vector<int> axes = row_axes(node, axis);
    const Linear linear = node.info().facts.linear;
    for (std::size_t i = 0; i < axes.size() && linear != Linear::in_all; ++i)
        if (axes[i] != no_axis && is_broadcast(node.operand(i), axes[i])) axes[i] = no_axis;
    const auto have_rows = std::ssize(axes) - std::ranges::count(axes, no_axis);
    bool holds = have_rows > 0;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const Expr& operand = node.operand(i);
        if (axes[i] == no_axis)
            holds &=
                linear != Linear::in_all || is_zero(operand) || (node.op() == Op::where && i == 0);
        else
            holds &= is_real(operand.dtype()) &&
                     (linear == Linear::in_all ||
                      (have_rows == 1 && (linear != Linear::in_first || i == 0) &&
                       (linear != Linear::in_last || i + 1 == axes.size())));
    }
    return holds ? axes : std::vector<int>{};
}

/// The sum of the rows of x along an axis, each times its weight. The axis stays, with size 1. The
/// sum is taken as far down as it can be, and `avoided` counts the nodes that it passes.
Expr weighted_rows(const Expr& x, int axis, const Expr& weights, std::size_t& avoided) {
    const Graph graph{x, is_barrier};
    // The nodes come after their operands, so one pass over these keys in each direction will do.
    std::map<std::pair<Graph::Index, int>, Expr> sums{{{graph.roots()[0], axis}, {}}};
    for (auto next = sums.end(); next != sums.begin();) {
        const auto [node, own] = (--next)->first;
        for (std::size_t i = 0; const int below : linear_axes(graph[node], own))
            if (const Graph::Index operand = graph.operands(node)[i++]; below != no_axis)
                sums.try_emplace({operand, below});
    }
    for (auto& [key, sum] : sums) {
        const auto [node, own] = key;
        const Expr& whole = graph[node];
        const std::vector<int> axes = linear_axes(whole, own);
        if (axes.empty()) {
            const Labels labels = consecutive(whole.rank());
            Labels kept = labels;
            kept[own] = whole.rank();
            sum = einsum({whole, weights}, {labels, {own}}, kept,
                         splice(whole.shape(), own, 1, Shape{1}));
            continue;
        }
        std::vector<Expr> operands{whole.operands().begin(), whole.operands().end()};
        for (std::size_t i = 0; const int below : row_axes(whole, own)) {
            if (axes[i] != no_axis)
                operands[i] = sums.at({graph.operands(node)[i], below});
            else if (below != no_axis)
                operands[i] = with_rows(whole.operand(i), below, 1, whole.operand(i).operands());
            ++i;
        }
        sum = with_rows(whole, own, 1, operands);
        ++avoided;
    }
    return sums.rbegin()->second;
}

}  // namespace

std::optional<Substitutions> gradients_by_residual(const Expr& solution, const Expr& for_right_side,
                                                   const Graph::Predicate& is_wanted,
                                                   GradientBuilder& builder) {
    const Expr& matrix = solution.operand(0);
    if (solution.rank() != 1 || matrix.dim(0) == 1) return std::nullopt;
    // Either axis may be the one that goes deep. So both are summed, and the sum by symbolic
    // weights is then undone by a derivative.
    const Expr weights = fresh_symbol(solution.type());
    std::size_t avoided = 0;
    const Expr form =
        weighted_rows(weighted_rows(matrix, 0, weights, avoided), 1, solution, avoided);
    if (avoided < least_avoided) return std::nullopt;

    const Graph parts{matrix, is_barrier};
    const auto is_given = [&](const Expr& node) { return node == solution || parts.find(node); };
    DefaultGradientBuilder transposer;
    const std::vector<Expr> negative_residual =
        sweep(Graph{form, is_given}, std::array{-ones(form.shape())}, {&weights, 1}, transposer);

    const Graph residual{negative_residual, is_given};
    std::vector<Expr> sources;
    for (const Expr& node : residual)
        if (parts.find(node) && is_real(node.dtype()) && is_wanted(node)) sources.push_back(node);
    Substitutions gradients;
    for (Expr& gradient : sweep(residual, {&for_right_side, 1}, sources, builder))
        gradients.emplace_back(sources[gradients.size()], std::move(gradient));
    return gradients;
}

}  // namespace teq::detail
