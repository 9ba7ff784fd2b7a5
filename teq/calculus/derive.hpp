#pragma once

#include <teq/derive.hpp>
#include <teq/graph.hpp>
#include <teq/transform.hpp>

#include "teq/calculus/selection.hpp"

namespace teq::detail {

/// The gradients for the targets, given one seed for each of the graph's roots. With `may_skip`, a
/// gradient may pass some nodes by without asking the builder about them. The targets must then be
/// leaves.
std::vector<Expr> sweep(const Graph& graph, std::span<const Expr> seeds,
                        std::span<const Expr> targets, GradientBuilder& builder,
                        bool may_skip = false);

/// What a solve sends back through its matrix, as gradients for the wanted nodes that the matrix is
/// made from. Nothing if that saves little.
std::optional<Substitutions> gradients_by_residual(const Expr& solution, const Expr& for_right_side,
                                                   const Graph::Predicate& is_wanted,
                                                   GradientBuilder& builder);

/// The gradients for all operands of a scan node, as one more loop that runs the other way.
/// It reads and adds to the `selections` that `builder` keeps.
std::vector<Expr> loop_gradients(const Expr& loop, const Expr& upstream, Selections& selections,
                                 GradientBuilder& builder);

/// The gradients for the operands of a call: by its rule for those that it covers, or else by its
/// value for all.
std::vector<Expr> call_gradients(const Expr& call, bool by_rule, const Expr& upstream,
                                 Selections& selections, GradientBuilder& builder);

}  // namespace teq::detail
