#pragma once

#include <span>
#include <vector>

#include <teq/expr.hpp>

namespace teq::compiler {

/// Keeps in f64 the states that only add up terms over many steps. Sizes must be literal.
std::vector<Expr> widen_loop_totals(std::span<const Expr> roots);

/// The same values in the ops that `lower` knows. Sizes must be literal.
std::vector<Expr> in_plain_ops(std::span<const Expr> roots);

}  // namespace teq::compiler
