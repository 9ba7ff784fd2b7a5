#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

Expr tuple(std::span<const Expr> elements);
/// One element of a tuple.
Expr project(const Expr& tuple, int position);

/// The successive states `step(state, x)` for each x along the first axis of `xs`, stacked.
/// The graph does not grow with the length.
Expr scan(const std::function<Expr(const Expr& state, const Expr& x)>& step, const Expr& start,
          const Expr& xs);

/// What one step gives, or a whole loop: then the states are final and the outputs stacked.
struct Step {
    std::vector<Expr> states;
    std::vector<Expr> outputs{};
};
using StepFunction = std::function<Step(std::span<const Expr> states, std::span<const Expr> items)>;

struct ScanOptions {
    /// The number of steps; needed only without sequences.
    std::optional<Dim> length{};
    /// Runs from the last position to the first. Outputs are stacked in the sequences' order.
    bool reverse = false;
    /// Runs only the positions below the first state, as `Loop` describes.
    bool bounded = false;
};

/// A loop over several states and sequences. `step` is called on symbols, to build the body.
Step scan(const StepFunction& step, std::vector<Expr> starts, std::vector<Expr> sequences,
          const ScanOptions& options = {});

struct WhileOptions {
    /// The most steps that may be taken.
    Dim limit = 100'000;
    /// Whether a loop that reaches its limit ends there. Otherwise that is a LimitError.
    bool stop_at_limit = false;
};
using States = std::span<const Expr>;

/// The states after repeating `step` for as long as `condition`, a scalar, holds of them.
/// Derivatives are those of the steps that were taken.
std::vector<Expr> while_loop(const std::function<Expr(States)>& condition,
                             const std::function<std::vector<Expr>(States)>& step,
                             std::vector<Expr> starts, const WhileOptions& options = {});

/// The body of a scan node, with its parameters replaced by `arguments`, one for each operand.
Step apply_body(const Expr& loop, std::span<const Expr> arguments);

/// Drops the states, outputs and operands of loops that nothing under `roots` uses.
std::vector<Expr> prune_loops(std::span<const Expr> roots);

TEQ_END_EXPORTED_NAMESPACE
