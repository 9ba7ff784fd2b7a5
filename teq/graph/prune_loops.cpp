#include <algorithm>

#include <teq/loop.hpp>
#include <teq/transform.hpp>

#include "teq/ir/expr_map.hpp"

namespace teq {
namespace {

using Flags = std::vector<bool>;

/// What is left of one loop.
struct PrunedLoop {
    Loop loop;
    Flags keeps_operand;
    /// For each element of the old result, whether the new one has it.
    Flags keeps_element;
};

int count_kept(const Flags& flags, int before) {
    return static_cast<int>(std::count(flags.begin(), flags.begin() + before, true));
}

PrunedLoop prune_loop(const Expr& node, const Flags& used) {
    Loop loop = node.attribute<Loop>();
    const int states = loop.states;
    Flags keeps_result(used.begin() + states, used.end());
    for (int k = 0; k < states; ++k) keeps_result[k] = keeps_result[k] || used[k];
    if (loop.bounded) keeps_result[0] = true;

    // A state that a kept result reads is kept too, and may read further ones.
    Flags keeps_operand(node.operands().size());
    std::vector<Expr> results;
    do {
        results.clear();
        for (int k = 0; k < std::ssize(keeps_result); ++k) {
            if (k < states)
                keeps_result[k] = keeps_operand[k] = keeps_result[k] || keeps_operand[k];
            if (keeps_result[k]) results.push_back(loop.body.operand(k));
        }
        results = prune_loops(results);
        for (const Expr& part : Graph{results})
            if (part.op() == Op::parameter)
                keeps_operand[part.attribute<Parameter>().position] = true;
    } while (
        !std::equal(keeps_result.begin(), keeps_result.begin() + states, keeps_operand.begin()));

    loop.body =
        tuple(transform(Graph{results}, [&](const Expr& part, std::span<const Expr> operands) {
            if (part.op() != Op::parameter) return rebuild(part, operands);
            const int position = count_kept(keeps_operand, part.attribute<Parameter>().position);
            return make(Op::parameter, {}, Parameter{position, part.type()});
        }));
    loop.states = count_kept(keeps_operand, states);
    loop.sequences = count_kept(keeps_operand, states + loop.sequences) - loop.states;
    Flags keeps_element(keeps_result.begin(), keeps_result.begin() + states);
    keeps_element.insert(keeps_element.end(), keeps_result.begin(), keeps_result.end());
    return {std::move(loop), std::move(keeps_operand), std::move(keeps_element)};
}

/// From the roots down, decides what each loop keeps and which nodes that leaves in use.
ExprMap<PrunedLoop> plan_pruning(const Graph& graph, Flags& live) {
    ExprMap<Flags> used;
    const auto use = [&](Graph::Index node, const Expr* user) {
        live[node] = true;
        if (graph[node].op() != Op::scan) return;
        Flags& elements =
            used.try_emplace(graph[node], graph[node].type().elements.size()).first->second;
        if (user == nullptr)
            elements.assign(elements.size(), true);
        else
            elements[user->attribute<Position>().value] = true;
    };
    for (const Graph::Index root : graph.roots()) use(root, nullptr);

    ExprMap<PrunedLoop> plans;
    for (Graph::Index node = graph.size(); node-- > 0;) {
        if (!live[node]) continue;
        const Expr& expr = graph[node];
        const PrunedLoop* plan =
            expr.op() == Op::scan ? &(plans[expr] = prune_loop(expr, used[expr])) : nullptr;
        for (std::size_t i = 0; i < expr.operands().size(); ++i)
            if (plan == nullptr || plan->keeps_operand[i]) use(graph.operands(node)[i], &expr);
    }
    return plans;
}

}  // namespace

std::vector<Expr> prune_loops(std::span<const Expr> roots) {
    const Graph graph{roots};
    Flags live(graph.size());
    const ExprMap<PrunedLoop> plans = plan_pruning(graph, live);
    if (plans.empty()) return {roots.begin(), roots.end()};

    Graph::Index next = 0;
    return transform(graph, [&](const Expr& node, std::span<const Expr> operands) -> Expr {
        if (!live[next++]) return {};
        if (node.op() == Op::scan) {
            const PrunedLoop& plan = plans.at(node);
            Operands kept;
            for (std::size_t i = 0; i < operands.size(); ++i)
                if (plan.keeps_operand[i]) kept.push_back(operands[i]);
            return make(Op::scan, kept, plan.loop);
        }
        if (node.op() == Op::project && node.operand(0).op() == Op::scan)
            return project(operands[0], count_kept(plans.at(node.operand(0)).keeps_element,
                                                   node.attribute<Position>().value));
        return rebuild(node, operands);
    });
}

}  // namespace teq
