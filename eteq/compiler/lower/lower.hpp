#pragma once

#include <functional>
#include <span>

#include "eteq/compiler/ir/plan.hpp"
#include "eteq/compiler/lower/prepare.hpp"
#include "teq/ir/expr_map.hpp"

namespace teq::compiler {

/// Chooses what to store, and fuses everything else into the kernels that store it.
Plan lower(const Source& source, const Target& target);

// Graphs and loops hold each other, and so their lowerings call each other.

/// Where each symbol or parameter is.
using Given = std::function<Access(const Expr&)>;

/// The steps that leave each root of a function or a loop's body at its destination.
/// `sensitive` says that the roots must round as written.
std::vector<Step> lower_graph(Plan& plan, std::span<const Expr> roots, Given given,
                              std::span<const Access> destinations, bool sensitive = false);

/// What a loop needs to know of the graph around it.
struct Surroundings {
    /// The elements of tuples that are used, and the stacks that only loops of the same bound read.
    const ExprSet& projected;
    const ExprSet& passed;
    /// Whether its results must round as written.
    bool sensitive;
    /// Where operand k is, if it is stored.
    std::function<Access(int k)> place_of;
    /// Adds the steps that write operand k to a place.
    std::function<void(int k, const Access&)> write;
    /// Where a node should be computed: at its destination if it is a root, or in a new buffer.
    std::function<Access(const Expr&)> place_for;
};

/// If the node is the result of an "if" that replaces a value without reading it, that value.
Expr overwritten_start(const Expr& node);

/// Adds the steps of a scan node, and returns where each element of its tuple is.
std::vector<Access> lower_loop(const Expr& loop, Plan& plan, std::vector<Step>& steps,
                               const Surroundings& around);

}  // namespace teq::compiler
