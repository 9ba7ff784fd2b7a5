// Finds the axes that are better left whole, to become the lanes of vectors. An axis of a node is
// linked to an axis of its operand if each row is made from the same row, and a batch is a set of
// linked axes. A long axis is always one. A short one is one if nearly all of its nodes treat their
// rows alike. That holds of the 7 seeds of a Jacobian, but not of the 3 coordinates of a point,
// which every cross product takes apart.

#include "eteq/compiler/scalarize/batches.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include "opt/order/order.hpp"
#include "teq/builders/rows.hpp"

namespace teq::compiler {
namespace {

/// A set of linked axes.
struct Linked {
    std::int64_t count = 0;
    std::vector<std::pair<Graph::Index, int>> axes;
    /// The entries of all its nodes.
    std::int64_t weight = 0;
    /// How many of its axes some user takes apart.
    std::size_t taken_apart = 0;
};

std::vector<Linked> link_axes(const Graph& graph, const std::vector<bool>& candidates) {
    std::vector<std::size_t> first{0};
    for (const Expr& node : graph) first.push_back(first.back() + node.rank());
    boost::disjoint_sets_with_storage<> sets{first.back()};
    std::vector<bool> is_taken_apart(first.back());
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        if (!candidates[node]) continue;
        const auto operands = graph.operands(node);
        Few<std::size_t> passed;
        for (int axis = 0; axis < graph[node].rank(); ++axis)
            for (std::size_t i = 0; const int own : detail::row_axes(graph[node], axis))
                if (const Graph::Index operand = operands[i++];
                    own != detail::no_axis && candidates[operand]) {
                    passed.push_back(first[operand] + own);
                    sets.union_set(first[node] + axis, passed.back());
                }
        for (const Graph::Index operand : operands)
            for (std::size_t axis = first[operand]; axis < first[operand + 1]; ++axis)
                if (std::ranges::count(passed, axis) == 0) is_taken_apart[axis] = true;
    }

    std::vector<Linked> all;
    boost::unordered_flat_map<std::size_t, std::size_t> places;
    for (Graph::Index node = 0; node < graph.size(); ++node)
        for (int axis = 0; candidates[node] && axis < graph[node].rank(); ++axis) {
            if (graph[node].dim(axis) == 1) continue;
            const auto [place, is_new] =
                places.try_emplace(sets.find_set(first[node] + axis), all.size());
            Linked& linked = is_new ? all.emplace_back() : all[place->second];
            linked.count = graph[node].dim(axis).value();
            linked.axes.emplace_back(node, axis);
            linked.weight += order::size_of(graph[node]);
            linked.taken_apart += is_taken_apart[first[node] + axis] ? 1 : 0;
        }
    return all;
}

}  // namespace

Batches find_batches(const Graph& graph, const std::vector<bool>& candidates) {
    std::vector<Linked> all = link_axes(graph, candidates);
    std::ranges::stable_sort(all, std::greater{}, [](const Linked& linked) {
        return std::pair{linked.count > max_moved_axis, linked.weight};
    });
    Batches batches{std::vector<Rows>(graph.size()), {}};
    for (const Linked& linked : all) {
        const auto is_free = [&](const auto& axis) {
            return batches.rows[axis.first].batch == none;
        };
        // Each axis that is taken apart costs a trip through memory.
        constexpr std::size_t nodes_for_each_trip = 6;
        const bool is_uniform =
            (linked.taken_apart + 1) * nodes_for_each_trip <= linked.axes.size();
        if (linked.count <= max_split_axis &&
            !(is_uniform && std::ranges::all_of(linked.axes, is_free)))
            continue;
        for (const auto& [node, axis] : linked.axes)
            if (batches.rows[node].batch == none)
                batches.rows[node] = {static_cast<Batch>(batches.counts.size()), axis};
        batches.counts.push_back(linked.count);
    }
    return batches;
}

}  // namespace teq::compiler
