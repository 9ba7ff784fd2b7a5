#pragma once

#include "eteq/compiler/scalarize/batches.hpp"

namespace teq::compiler {

/// An entry of a node that goes to memory.
struct StoredEntry {
    Graph::Index node;
    /// Its place among the entries of one row, in row-major order.
    std::size_t offset;
    ScalarId value;
    /// The value is stored for each row of this batch, or else for this one row.
    Batch batch = none;
    std::int64_t row = 0;
};

/// A graph in which some nodes have been taken apart into scalars.
struct Scalarized {
    struct Node {
        bool is_split = false;
        /// Of a split node, whether something needs it in memory. Of another, whether scalars load
        /// it.
        bool is_read = false;
        int row_axis = none;
        /// Each round computes whole nodes first, then single scalars, and then those of batches.
        int round = 0;
    };

    std::vector<Node> nodes;
    /// For each batch, how many rows it has.
    std::vector<std::int64_t> counts{};
    ScalarGraph scalars{};
    std::vector<StoredEntry> stores{};
};

}  // namespace teq::compiler
