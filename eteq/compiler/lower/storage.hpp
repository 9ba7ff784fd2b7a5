#pragma once

#include <vector>

#include <teq/graph.hpp>

#include "eteq/compiler/ir/nodes.hpp"
#include "eteq/compiler/scalarize/scalarize.hpp"

namespace teq::compiler {

/// How a node is computed.
enum class Method : std::uint8_t {
    /// It is there already: an input, a literal, or an element of a tuple.
    given,
    /// Each element is a formula in its operands' elements.
    formula,
    /// Each element combines more elements than are worth writing out.
    reduction,
    /// It is found by running over its operand and placing each element.
    scatter,
    /// Its parts are written one after another.
    parts,
    /// It needs its operands in memory, whole.
    whole,
};

Method method_of(const Expr& node);
/// Whether the node is arange(n)[i], which checks the indices i and counts them from the start.
bool is_index_check(const Expr& node);
/// Whether the indices are known to lie from 0 to below `size`.
bool is_checked(const Expr& indices, const Dim& size);

/// For each node, whether it goes to memory. The others are computed where they are used.
std::vector<bool> choose_stored(const Graph& graph, std::span<const Scalarized::Node> scalarized);

}  // namespace teq::compiler
