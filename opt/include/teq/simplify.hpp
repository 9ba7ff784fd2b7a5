#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include <teq/expr.hpp>

namespace teq {

/// What the simplifier minimises.
enum class Goal : std::uint8_t {
    /// The length of the printed formula.
    length,
    /// The arithmetic needed to evaluate it.
    work,
};

struct SimplifyOptions {
    Goal goal = Goal::length;
    /// Told of each rewrite that was applied.
    std::function<void(std::string_view rule, const Expr& before, const Expr& after)> on_step{};
};

/// An equal expression of the same type in a simpler form. It may have a value where the original
/// had none, but changes no finite value beyond rounding and brings in no cancellation.
Expr simplify(const Expr& root, const SimplifyOptions& options = {});
/// Simplifies several expressions together, so that they keep what they share.
std::vector<Expr> simplify(const std::vector<Expr>& roots, const SimplifyOptions& options = {});

}  // namespace teq
