// From y' = slope*x' follows each Taylor coefficient of y from the earlier ones of the slope. For
// y = exp(x), whose slope is y, that is y[k] = (x[1]*y[k - 1] + 2*x[2]*y[k - 2] + ...)/k.

#include "teq/graph/taylor.hpp"

#include <algorithm>

#include <teq/graph.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

namespace teq::detail {

bool Taylor::suits(const Expr& root, const Expr& variable) {
    // Coefficients are found by recursion.
    constexpr std::size_t max_nodes = 400;
    const Graph graph{root};
    const PathFinder paths{graph, {&variable, 1}};
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        const OpInfo& row = graph[node].info();
        const auto varying =
            std::ranges::count_if(graph.operands(node), [&](auto i) { return paths.on_path(i); });
        const bool is_linear = row.facts.linear == Linear::in_all ||
                               row.facts.linear == Linear::in_first ||
                               (row.facts.linear == Linear::in_each && varying == 1);
        if (varying > 0 && (row.family == Family::pointwise ? !row.slope : !is_linear))
            return false;
    }
    return variable.op() == Op::symbol && variable.rank() == 0 && graph.size() <= max_nodes;
}

Expr Taylor::coefficient(const Expr& node, int order) {
    if (order == 0) return is_zero(node) ? Expr{} : node;
    if (node == variable_) return order == 1 ? Expr{1} : Expr{};
    if (!is_real(node.dtype()) || !node.has_inputs() || node.operands().empty()) return {};
    const std::map<int, Expr>& known = known_[node];
    if (const auto found = known.find(order); found != known.end()) return found->second;
    const Expr result = computed(node, order);
    return known_[node][order] = result;
}

Expr Taylor::computed(const Expr& node, int order) {
    const auto of = [&](const Expr& operand) {
        const Expr own = coefficient(operand, order);
        return own.defined() ? own : 0;
    };
    if (std::ranges::none_of(node.operands(),
                             [&](const Expr& x) { return coefficient(x, 1).defined(); }))
        return {};
    // What a choice leaves out must not be multiplied by 0.
    if (node.op() == Op::where)
        return where(node.operand(0), of(node.operand(1)), of(node.operand(2)));
    if (node.op() == Op::zero_at || node.op() == Op::patched)
        return where(node.operand(0), 0, of(node.operand(1)));
    Operands terms;
    if (node.info().family != Family::pointwise) {
        for (const Expr& x : node.operands()) {
            const bool is_fixed =
                !coefficient(x, 1).defined() && node.info().facts.linear != Linear::in_all;
            terms.push_back(is_fixed ? x : convert(of(x), x.type()));
        }
        return rebuild(node, terms);
    }
    for (std::size_t i = 0; i < node.operands().size(); ++i) {
        for (int j = 1; j <= order; ++j) {
            const Expr change = coefficient(node.operand(i), j);
            const Expr rate =
                change.defined() ? coefficient(node.info().slope(node, i), order - j) : change;
            if (rate.defined()) terms.push_back(Number{j, order} * change * rate);
        }
    }
    return terms.empty() ? Expr{} : terms.size() == 1 ? terms[0] : make(Op::add, terms);
}

}  // namespace teq::detail
