#pragma once

#include <cstdint>

#include <teq/rewrite.hpp>

namespace teq::opt {

/// A bit for each function that the node's arithmetic is made of, to rule out matches quickly.
std::uint64_t functions_in(const Expr& node);

/// The node with the equation's left side replaced by its right; undefined if it does not occur.
Expr apply_equation(const Rule& rule, const Expr& node, Rewriter& rewriter);

}  // namespace teq::opt
