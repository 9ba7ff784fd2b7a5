#pragma once

#include <teq/graph.hpp>
#include <teq/simplify.hpp>

namespace teq::opt {

/// `simplify` without `stabilize`, for what has been through that or is only to be read.
TEQ_EXPORT std::vector<Expr> simplify_as_it_is(const Graph& graph, const SimplifyOptions& options);

}  // namespace teq::opt
