#pragma once

#include "eteq/compiler/scalarize/scalar_graph.hpp"

namespace teq::compiler {

/// An axis longer than the first is never taken apart into entries. If the entries are only moved,
/// as by a reshape, the limit is the second.
inline constexpr std::int64_t max_split_axis = 64;
inline constexpr std::int64_t max_moved_axis = 1024;

/// The axis of a node that stays whole, if any, and the batch that it belongs to.
struct Rows {
    Batch batch = none;
    int axis = none;

    friend bool operator==(const Rows&, const Rows&) = default;
};

struct Batches {
    /// For each node.
    std::vector<Rows> rows;
    /// For each batch, how many rows it has.
    std::vector<std::int64_t> counts;
};

/// Chooses the batches among the `candidates`, which are nodes that could be taken apart.
Batches find_batches(const Graph& graph, const std::vector<bool>& candidates);

}  // namespace teq::compiler
