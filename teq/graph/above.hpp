#pragma once

#include <algorithm>

#include <teq/graph.hpp>

#include "teq/ir/expr_map.hpp"

namespace teq::detail {

/// The graph of `roots`, without descending where none of the `sought` nodes can be. This keeps a
/// pass over a function's body from walking everything that the body refers to.
template <class Range>
Graph graph_above(std::span<const Expr> roots, const Range& sought) {
    if (std::ranges::all_of(sought, &Expr::has_fresh_symbols))
        return Graph{roots, [](const Expr& node) { return !node.has_fresh_symbols(); }};
    return Graph{roots};
}

/// Stabilises what is about to be put into the graph, if parts of that count as stabilised already.
void stabilize_for(const Graph& graph, ExprMap<Expr>& replacements);

}  // namespace teq::detail
