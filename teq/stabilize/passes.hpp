#pragma once

#include <functional>

#include <teq/graph.hpp>

// The passes that make a formula right at its corners. They change only what is computed, never
// what is printed, so their forms need not be short.
namespace teq::stable {

/// Is shown each node of a graph, after its operands have been replaced. Gives the node's own
/// replacement, or `Expr{}` for none.
using Pass = std::function<Expr(const Expr&)>;

/// Series where poles and kinks cancel, good for derivatives up to `order` at least. At order 0
/// nothing will be derived.
Pass limits(const Graph& graph, int order);
/// Frees the formula beside a patch of the dummy values that keep it from dividing by 0.
Expr without_dummy_values(const Expr& node);
/// Products of 0 with the logarithm of 0.
Expr zero_weights(const Expr& node);
/// Functions that are flat at an infinite argument, which they then hold fixed.
Pass infinite_arguments(const Graph& graph);
/// Differences from the constants at which functions level off.
Pass complements();
/// Logarithms and ratios of what overflows or underflows.
Pass tails(bool for_slopes);
/// Functions of a symmetric matrix that are written through its eigenvectors.
Pass spectra();

/// What such a held argument was before; anything else as it is.
const Expr& unheld(const Expr& z);

/// A condition that holds only near a corner. Compiled code tests it once for all entries.
inline Expr rarely(const Expr& condition) { return make(Op::rarely, {condition}); }

/// Whether the predicate holds of one of the nodes closest under `node`, or of that itself. The
/// search does not enter nodes for which `is_closed` holds.
bool has_part(const Expr& node, const Graph::Predicate& holds,
              const Graph::Predicate& is_closed = {});

}  // namespace teq::stable
