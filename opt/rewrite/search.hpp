#pragma once

#include <span>
#include <vector>

#include "opt/rewrite/rewriter.hpp"

namespace teq::opt {

/// Tries each of the `trials` on each part of the settled roots, and keeps what makes the whole
/// print shorter, until nothing does or a fixed number of steps is spent.
std::vector<Expr> shorten(std::vector<Expr> roots, const RuleSet& trials, Rewriter& rewriter,
                          const StepListener& on_step);

/// The first of the candidates that print shortest once settled; undefined if there are none.
Expr shortest(std::span<const Expr> candidates, Rewriter& rewriter);

}  // namespace teq::opt
