#pragma once

#include "eteq/compiler/scalarize/scalarized.hpp"

namespace teq::compiler {

/// Takes apart the parts of a graph that run faster as scalars. `real` is the type of untyped
/// values, and the nodes that are `sensitive` must round as they are written.
Scalarized scalarize(const Graph& graph, const std::vector<bool>& sensitive, DType real);

}  // namespace teq::compiler
