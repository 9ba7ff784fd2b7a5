#include "teq/calculus/targets.hpp"

#include <algorithm>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/graph/above.hpp"
#include "teq/ir/expr_map.hpp"

namespace teq::detail {
namespace {

/// Whether each entry of the result is an entry of an operand. A broadcast makes new ones.
bool only_selects(const Expr& node) {
    if (node.op() != Op::einsum)
        return node.info().family == Family::movement && node.op() != Op::unslice &&
               node.op() != Op::scatter_add;
    const auto& [inputs, output, sizes] = node.attribute<Contraction>();
    for (int label = 0; label < std::ssize(sizes); ++label)
        if (sizes[label] != 1 &&
            (std::ranges::count(output, label) != 1 || std::ranges::count(inputs[0], label) == 0))
            return false;
    return inputs.size() == 1;
}

/// The graph of a selection, down to what it selects from and to its indices.
Graph selection_graph(const Expr& target) {
    return Graph{target,
                 [](const Expr& node) { return !is_real(node.dtype()) || !only_selects(node); }};
}

}  // namespace

std::vector<Expr> selected_variables(const Expr& target) {
    if (target.op() == Op::symbol) return {target};
    const Graph graph = selection_graph(target);
    std::vector<Expr> variables;
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        if (!graph.operands(node).empty() || !is_real(graph[node].dtype())) continue;
        if (graph[node].op() != Op::symbol) return {};
        variables.push_back(graph[node]);
    }
    return variables;
}

Expr select_from(const Expr& target, const Substitutions& values) {
    const ExprMap<Expr> given{values.begin(), values.end()};
    return transform(selection_graph(target),
                     [&](const Expr& node, std::span<const Expr> operands) {
                         const auto value = given.find(node);
                         return value != given.end() ? value->second : rebuild(node, operands);
                     })
        .front();
}

void require_present(const Graph& graph, const Expr& target) {
    if (!graph.find(target))
        throw ValueError{
            "the target does not occur in the formula, and is not made of entries of variables",
            "write the formula in terms of the target, or derive by its variables"};
}

Isolated::Isolated(const Expr& root, const Expr& target) : Isolated{root, target, target.shape()} {}

Isolated::Isolated(const Expr& root, const Expr& target, const Shape& shape)
    : x{fresh_symbol({target.dtype(), shape})}, back{{x, reshape(target, shape)}} {
    const Expr moved = reshape(x, target.shape());
    const std::vector<Expr> variables = selected_variables(target);
    if (variables.empty()) require_present(graph_above({&root, 1}, std::span{&target, 1}), target);
    if (variables.empty() || target.op() == Op::symbol) {
        y = substitute(root, {{reshape(target, shape), x}, {target, moved}});
        return;
    }
    // Each variable takes its share of how far x is from the target.
    const std::vector<Expr> shares = vjp({target}, variables, {moved - target});
    Substitutions shifted;
    for (std::size_t k = 0; k < variables.size(); ++k) {
        shifted.emplace_back(variables[k], variables[k] + shares[k]);
        back.emplace_back(shifted.back().second, variables[k]);
    }
    y = substitute(root, shifted);
}

}  // namespace teq::detail
