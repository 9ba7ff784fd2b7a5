// Joins two loops where each step of the second reads only what the same step of the first gave.
// The forward derivative of a scan is such a pair: one loop records the states, and another carries
// the tangents along them. Joined, they carry both, and nothing is recorded.

#include <algorithm>

#include <teq/transform.hpp>

#include "opt/order/order.hpp"
#include "teq/builders/loop.hpp"
#include "teq/ir/lists.hpp"

namespace teq::order {
namespace {

bool is_stack_of(const Expr& node, const Expr& loop) {
    return detail::is_stack(node) && node.operand(0) == loop;
}

/// Whether each step of `second` needs no more of `first` than the same step gives.
bool can_keep_pace(const Graph& graph, const Expr& first, const Expr& second) {
    const auto& form = second.attribute<Loop>();
    if (form.reverse != first.attribute<Loop>().reverse ||
        detail::shared_bound(first) != detail::shared_bound(second))
        return false;
    if (form.bounded) {
        // The second bound is dropped, so nothing may read it along the way.
        const Graph body{form.body.operands()};
        const Expr bound = make(Op::parameter, {}, Parameter{0, second.operand(0).type()});
        if (form.body.operand(0) != bound || body.use_counts()[body.roots()[0]] > 1 ||
            graph.find(project(second, form.states)))
            return false;
    }
    const PathFinder on_first{graph, {&first, 1}};
    for (int k = form.bounded ? 1 : 0; k < std::ssize(second.operands()); ++k) {
        const bool is_sequence = k >= form.states && k < form.states + form.sequences;
        if (on_first.on_path(*graph.find(second.operand(k))) &&
            !(is_sequence && is_stack_of(second.operand(k), first)))
            return false;
    }
    return true;
}

/// The loop, if any, whose recorded states `second` reads and with which it can keep pace.
Expr leader_of(const Graph& graph, const Expr& second) {
    const auto& form = second.attribute<Loop>();
    Expr refused;
    for (const Expr& sequence : second.operands().subspan(form.states, form.sequences)) {
        if (!detail::is_stack(sequence) || sequence.operand(0) == refused) continue;
        const Expr& first = sequence.operand(0);
        if (sequence.attribute<Position>().value >= 2 * first.attribute<Loop>().states) continue;
        if (can_keep_pace(graph, first, second)) return first;
        refused = first;
    }
    return {};
}

/// One loop with the states of both, and what stands in it for each result of the two.
Substitutions fused_results(const Expr& first, const Expr& second) {
    const auto& a = first.attribute<Loop>();
    const auto& b = second.attribute<Loop>();
    const int dropped = b.bounded ? 1 : 0;
    const auto b_sequences = second.operands().subspan(b.states, b.sequences);

    std::vector<Expr> starts{first.operands().begin(), first.operands().begin() + a.states};
    append(starts, second.operands().first(b.states).subspan(dropped));
    std::vector<Expr> sequences;
    append(sequences, first.operands().subspan(a.states, a.sequences));
    std::ranges::copy_if(b_sequences, std::back_inserter(sequences),
                         [&](const Expr& sequence) { return !is_stack_of(sequence, first); });

    const auto step = [&](States states, std::span<const Expr> items) {
        Step both = detail::run_step(first, states.first(a.states), items.first(a.sequences));
        std::vector<Expr> b_states{states.begin(), states.begin() + dropped};
        append(b_states, states.subspan(a.states));
        std::vector<Expr> b_items;
        for (auto item = items.begin() + a.sequences; const Expr& sequence : b_sequences) {
            if (!is_stack_of(sequence, first)) {
                b_items.push_back(*item++);
                continue;
            }
            const int k = sequence.attribute<Position>().value - a.states;
            b_items.push_back(k < a.states ? states[k] : both.outputs[k - a.states]);
        }
        const Step next = detail::run_step(second, b_states, b_items);
        append(both.states, std::span{next.states}.subspan(dropped));
        append(both.outputs, next.outputs);
        return both;
    };
    const auto states = static_cast<int>(starts.size());
    const Expr fused = detail::make_scan(step, starts, sequences, detail::options_of(a));

    Substitutions results;
    int output = 2 * states;
    for (const Expr& loop : {first, second}) {
        const int own = loop.attribute<Loop>().states;
        for (int k = 0; k < own; ++k) {
            const int state = loop == first || k < dropped ? k : a.states + k - dropped;
            results.emplace_back(project(loop, k), project(fused, state));
            results.emplace_back(project(loop, own + k), project(fused, states + state));
        }
        for (int k = 2 * own; k < std::ssize(loop.type().elements); ++k)
            results.emplace_back(project(loop, k), project(fused, output++));
    }
    return results;
}

/// The roots with one pair of loops fused; nothing if there is no such pair.
std::optional<std::vector<Expr>> fuse_one_pair(std::span<const Expr> roots) {
    const Graph graph{roots};
    for (const Expr& node : graph)
        if (node.op() == Op::scan)
            if (const Expr first = leader_of(graph, node); first.defined())
                return substitute(roots, fused_results(first, node));
    return std::nullopt;
}

}  // namespace

std::vector<Expr> fuse_loops(std::span<const Expr> roots) {
    std::vector<Expr> results{roots.begin(), roots.end()};
    while (auto fused = fuse_one_pair(results)) results = std::move(*fused);
    // Outer loops go first, since that brings together the inner ones.
    return transform(Graph{results}, [](const Expr& node, std::span<const Expr> operands) {
        return with_body(rebuild(node, operands), fuse_loops);
    });
}

}  // namespace teq::order
