#pragma once

#include <span>
#include <vector>

#include "opt/rewrite/rewriter.hpp"

namespace teq::opt {

/// Tries each of the `trials` on each part of the settled roots, and keeps what makes the whole
/// print shorter, until nothing does or a fixed number of steps is spent.
std::vector<Expr> shorten(std::vector<Expr> roots, const RuleSet& trials, Rewriter& rewriter,
                          const StepListener& on_step);

// These two leave the normal form, so they come last. Each changes nothing unless it is shorter.

/// Brings back powers of products as they were `written`, such as (x/s)^2.
std::vector<Expr> restore_powers(std::vector<Expr> roots, const Graph& written);
/// Keeps the longest product that several have in common as one node, for the printer to name.
std::vector<Expr> share_product(const std::vector<Expr>& roots);

/// Whether each node is more than a piece of a longer sum or product; with `denominators`, those
/// count as whole.
std::vector<bool> whole_parts(const Graph& graph, bool denominators);

/// The first of the candidates that print shortest once settled; undefined if there are none.
Expr shortest(std::span<const Expr> candidates, Rewriter& rewriter);

}  // namespace teq::opt
