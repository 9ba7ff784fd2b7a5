#pragma once

#include "eteq/compiler/scalarize/entries.hpp"
#include "eteq/compiler/scalarize/scalarized.hpp"
#include "eteq/reference/value.hpp"

namespace teq::compiler {

/// Gives the entries of the nodes that are not at hand as scalars.
class Memory {
public:
    /// `real` is the type of untyped values.
    Memory(const Graph& graph, DType real);

    [[nodiscard]] DType concrete(DType dtype) const {
        return dtype == DType::untyped ? real_ : dtype;
    }
    [[nodiscard]] DType dtype_of(const Expr& node) const { return concrete(node.dtype()); }
    /// Whether the node's numbers are known while compiling.
    [[nodiscard]] bool is_fixed(Graph::Index node) const { return is_fixed_[node]; }

    /// The entries of one of the node's rows.
    Entries entries(Scalarized& into, Graph::Index node, const Rows& rows);

private:
    Entry entry(Scalarized& into, Load load, Batch batch);
    std::span<const double> numbers(Graph::Index node);

    const Graph& graph_;
    DType real_;
    std::vector<bool> is_fixed_;
    boost::unordered_flat_map<Graph::Index, reference::Value> values_;
};

}  // namespace teq::compiler
