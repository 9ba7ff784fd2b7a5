#pragma once

#include <vector>

#include <teq/graph.hpp>

namespace teq::opt {

/// Whether the op rounds a real number to a whole one, as `floor` and `%` do.
bool quantizes(const Expr& node);

/// For each node, whether the last bit of its value can change a result by more than rounding. Such
/// a node must be computed just as it is written. With `roots_too`, that is so of the roots.
TEQ_EXPORT std::vector<bool> find_sensitive(const Graph& graph, bool roots_too = false);

/// Whether a product stays in range when this factor of it is applied earlier or later.
bool is_modest(const Number& factor);

}  // namespace teq::opt
