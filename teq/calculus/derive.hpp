#pragma once

#include <teq/derive.hpp>
#include <teq/graph.hpp>

#include "teq/calculus/selection.hpp"

namespace teq::detail {

/// The gradients for the targets, given one seed for each of the graph's roots.
std::vector<Expr> sweep(const Graph& graph, std::span<const Expr> seeds,
                        std::span<const Expr> targets, GradientBuilder& builder);

/// The gradients for all operands of a scan node, as one more loop that runs the other way.
/// It reads and adds to the `selections` that `builder` keeps.
std::vector<Expr> loop_gradients(const Expr& loop, const Expr& upstream, Selections& selections,
                                 GradientBuilder& builder);

/// The gradients for the operands of a call: by its rule for those that it covers, or else by its
/// value for all.
std::vector<Expr> call_gradients(const Expr& call, bool by_rule, const Expr& upstream,
                                 Selections& selections, GradientBuilder& builder);

}  // namespace teq::detail
