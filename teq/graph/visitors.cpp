#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include <teq/attribute.hpp>
#include <teq/error.hpp>
#include <teq/graph.hpp>

namespace teq {

PathFinder::PathFinder(const Graph& graph, std::span<const Expr> targets) : on_path_(graph.size()) {
    for (const Expr& target : targets)
        if (const auto node = graph.find(target)) on_path_[*node] = 1;
    graph.accept(*this);
}

void PathFinder::visit_leaf(const Graph& /*graph*/, Graph::Index /*node*/) {}

void PathFinder::visit_functor(const Graph& graph, Graph::Index node) {
    for (const Graph::Index operand : graph.operands(node)) on_path_[node] |= on_path_[operand];
}

GraphStat::GraphStat(const Graph& graph) : heights_(graph.size()) { graph.accept(*this); }

void GraphStat::visit_leaf(const Graph& /*graph*/, Graph::Index /*node*/) {}

void GraphStat::visit_functor(const Graph& graph, Graph::Index node) {
    Height height{.least = std::numeric_limits<std::uint32_t>::max()};
    for (const Graph::Index operand : graph.operands(node)) {
        height.least = std::min(height.least, heights_[operand].least + 1);
        height.greatest = std::max(height.greatest, heights_[operand].greatest + 1);
    }
    heights_[node] = height;
}

std::vector<Expr> free_symbols(std::span<const Expr> roots) {
    std::vector<Expr> symbols;
    for (const Expr& node : Graph{roots})
        if (node.op() == Op::symbol) symbols.push_back(node);

    const auto identity = [](const Expr& symbol) {
        return std::tie(symbol.attribute<Symbol>().name, symbol.attribute<Symbol>().serial);
    };
    std::ranges::sort(symbols, {}, identity);
    if (const auto clash = std::ranges::adjacent_find(symbols, {}, identity);
        clash != symbols.end()) {
        const auto spell = [](const Expr& symbol) {
            return to_string(symbol.type()) +
                   (symbol.attribute<Symbol>().symmetric ? " symmetric" : "");
        };
        if (clash[0].attribute<Symbol>().data != clash[1].attribute<Symbol>().data)
            throw ValueError{"two different variables are named " +
                             clash->attribute<Symbol>().name};
        throw ShapeError{fmt::format("the name {} is used with two types, {} and {}",
                                     clash->attribute<Symbol>().name, spell(clash[0]),
                                     spell(clash[1]))};
    }
    return symbols;
}

}  // namespace teq
