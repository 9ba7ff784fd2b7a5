#pragma once

#include <teq/compile.hpp>

#include "eteq/compiler/ir/plan.hpp"

namespace teq::compiler {

/// A function whose inputs are symbols.
struct Source {
    std::vector<Expr> inputs;
    std::vector<Expr> outputs;
    double simplify_seconds = 0;
};

/// Replaces each input that is not a symbol by one, and checks that the outputs need no others.
Source make_source(std::vector<Expr> inputs, std::vector<Expr> outputs);

/// Binds the sizes, simplifies if asked, and leaves only the ops that `lower` knows.
Source prepare(const Source& function, const CompileOptions& options, const Target& target);

// Two of its steps.

/// Keeps in f64 the states that only add up terms over many steps. Sizes must be literal.
std::vector<Expr> widen_loop_totals(std::span<const Expr> roots);

/// The same values in the ops that `lower` knows. Sizes must be literal.
std::vector<Expr> in_plain_ops(std::span<const Expr> roots);

}  // namespace teq::compiler
