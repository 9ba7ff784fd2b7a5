// Nodes refer to values by name, and a subgraph may use any name of the graphs around it. So an If
// depends on more than its one input. Sorting and pruning both go by `names_used`, which finds the
// rest.

#include "eteq/onnx/file/structure.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>

#include <teq/error.hpp>

namespace teq::onnx {
namespace {

std::vector<const NodeGraph*> subgraphs_of(const Node& node) {
    std::vector<const NodeGraph*> graphs;
    for (const auto& [name, attribute] : node.attributes)
        if (const auto* graph = std::get_if<std::shared_ptr<const NodeGraph>>(&attribute))
            graphs.push_back(graph->get());
    return graphs;
}

void collect_own_names(const NodeGraph& graph, NameSet& names) {
    for (const ValueInfo& input : graph.inputs) names.insert(input.name);
    for (const Array& initializer : graph.initializers) names.insert(initializer.name);
    for (const Node& node : graph.nodes) names.insert(node.outputs.begin(), node.outputs.end());
}

/// Removes the stacked outputs of a Loop that nothing uses, since each takes memory at every step.
void drop_unused_stacks(Node& loop, const std::unordered_set<std::string>& used) {
    const auto found = loop.attributes.find("body");
    auto* attribute = found == loop.attributes.end()
                          ? nullptr
                          : std::get_if<std::shared_ptr<const NodeGraph>>(&found->second);
    if (attribute == nullptr || loop.inputs.size() < 2 ||
        (*attribute)->outputs.size() != loop.outputs.size() + 1)
        return;
    NodeGraph body = **attribute;
    for (auto k = std::ssize(loop.outputs); k-- > std::ssize(loop.inputs) - 2;) {
        if (used.contains(loop.outputs[k])) continue;
        loop.outputs.erase(loop.outputs.begin() + k);
        body.outputs.erase(body.outputs.begin() + k + 1);
    }
    *attribute = std::make_shared<const NodeGraph>(std::move(body));
}

}  // namespace

std::string describe(const Node& node) {
    const std::string op = node.domain.empty() ? node.op : node.domain + '.' + node.op;
    if (node.name.empty() && !node.outputs.empty())
        return fmt::format("the {} node that gives '{}'", op, node.outputs.front());
    return fmt::format("node '{}' ({})", node.name, op);
}

bool has_subgraphs(const Node& node) { return !subgraphs_of(node).empty(); }

std::size_t node_count(const Node& node) {
    std::size_t count = 1;
    for (const NodeGraph* graph : subgraphs_of(node))
        for (const Node& inner : graph->nodes) count += node_count(inner);
    return count;
}

std::vector<std::string> names_used(const Node& node) {
    std::vector<std::string> names = node.inputs;
    for (const NodeGraph* graph : subgraphs_of(node)) {
        NameSet seen;
        collect_own_names(*graph, seen);
        const auto use = [&](const std::string& name) {
            if (seen.insert(name).second) names.push_back(name);
        };
        for (const Node& inner : graph->nodes) std::ranges::for_each(names_used(inner), use);
        for (const ValueInfo& output : graph->outputs) use(output.name);
    }
    std::erase(names, "");
    return names;
}

void collect_names(const NodeGraph& graph, NameSet& names) {
    collect_own_names(graph, names);
    for (const Node& node : graph.nodes)
        for (const NodeGraph* inner : subgraphs_of(node)) collect_names(*inner, names);
}

void sort_nodes(NodeGraph& graph) {
    std::unordered_map<std::string, std::size_t> producers;
    for (std::size_t k = 0; k < graph.nodes.size(); ++k)
        for (const std::string& output : graph.nodes[k].outputs)
            if (!output.empty() && !producers.emplace(output, k).second)
                throw ValueError{fmt::format("{}: the value '{}' is defined twice",
                                             describe(graph.nodes[k]), output)};

    enum class State : std::uint8_t { waiting, open, placed };
    std::vector<State> states(graph.nodes.size());
    std::vector<Node> sorted;
    std::vector<std::pair<std::size_t, std::vector<std::string>>> path;
    const auto open = [&](std::size_t k) {
        if (states[k] == State::open)
            throw ValueError{describe(graph.nodes[k]) + ": it is part of a cycle"};
        if (states[k] == State::placed) return;
        states[k] = State::open;
        path.emplace_back(k, names_used(graph.nodes[k]));
    };
    for (std::size_t first = 0; first < graph.nodes.size(); ++first)
        for (open(first); !path.empty();) {
            auto& [k, pending] = path.back();
            if (pending.empty()) {
                states[k] = State::placed;
                sorted.push_back(std::move(graph.nodes[k]));
                path.pop_back();
                continue;
            }
            const auto producer = producers.find(pending.back());
            pending.pop_back();
            if (producer != producers.end()) open(producer->second);
        }
    graph.nodes = std::move(sorted);
}

void drop_unused(NodeGraph& graph) {
    std::unordered_set<std::string> used;
    for (const ValueInfo& output : graph.outputs) used.insert(output.name);
    const auto is_used = [&](const std::string& name) { return used.contains(name); };
    std::vector<Node> kept;
    for (Node& node : std::views::reverse(graph.nodes)) {
        if (std::ranges::none_of(node.outputs, is_used)) continue;
        if (node.op == "Loop") drop_unused_stacks(node, used);
        for (std::string& name : names_used(node)) used.insert(std::move(name));
        kept.push_back(std::move(node));
    }
    std::ranges::reverse(kept);
    graph.nodes = std::move(kept);
    std::erase_if(graph.initializers, [&](const Array& array) { return !is_used(array.name); });
}

}  // namespace teq::onnx
