#pragma once

#include <utility>

#include <teq/attribute.hpp>
#include <teq/error.hpp>
#include <teq/graph.hpp>
#include <teq/loop.hpp>
#include <teq/transform.hpp>

#include "teq/ir/expr_map.hpp"

namespace teq::detail {

/// Turns the `symbols` in `results` into parameters, and whatever else depends on inputs, but not
/// on them, into further `operands`. That also moves invariant work out of a loop.
Expr close_body(std::span<const Expr> results, std::span<const Expr> symbols,
                std::vector<Expr>& operands);

/// The scan node itself, with the whole tuple that `Loop` describes.
TEQ_EXPORT Expr make_scan(const StepFunction& step, std::vector<Expr> starts,
                          std::vector<Expr> sequences, const ScanOptions& options);

/// Like `make_scan`, but a sequence that is made row by row from others is computed inside the
/// loop, where that spares a pass over steps that never run or keeps two loops next to each other.
Expr make_scan_by_rows(const StepFunction& step, std::vector<Expr> starts,
                       std::span<const Expr> sequences, const ScanOptions& options);

/// A loop or `vmap` whose step is being built, and the sequences that the step has asked for.
struct LoopInProgress {
    LoopInProgress(Dim steps, bool is_bounded) : length{std::move(steps)}, bounded{is_bounded} {}
    LoopInProgress(const LoopInProgress&) = delete;
    LoopInProgress& operator=(const LoopInProgress&) = delete;
    ~LoopInProgress() { innermost = outer; }

    static inline thread_local LoopInProgress* innermost = nullptr;

    Dim length;
    bool bounded;
    /// The symbol for each one's entry, and the sequence.
    Substitutions sequences;
    LoopInProgress* outer = std::exchange(innermost, this);
};

/// For what must be new at each step, such as a random draw. `make` is given the lengths of the
/// loops whose steps this thread is building, outermost first, and returns the values for all their
/// steps. The result is that of the current step. Throws UnsupportedError inside a bounded loop.
TEQ_EXPORT Expr for_each_step(const std::function<Expr(Shape lengths)>& make);

/// The options that give a loop of the same form.
inline ScanOptions options_of(const Loop& form) {
    return {form.length, form.reverse, form.bounded};
}

/// For each operand of a scan node, the type of the parameter that stands for it.
TEQ_EXPORT std::vector<Type> parameter_types(const Expr& loop);

/// The operands of a loop, with these states and items in place of its starts and sequences.
std::vector<Expr> step_arguments(States operands, States states, States items);
/// One step of a scan node on its own captures.
TEQ_EXPORT Step run_step(const Expr& loop, std::span<const Expr> states,
                         std::span<const Expr> items);

/// The same loop with f64 for each state that only adds up terms, as the gradient of a capture
/// does. In f32 such a total would stop growing after many steps.
TEQ_EXPORT Loop with_wide_totals(Loop form);

/// Whether a bounded loop's number of steps is settled before it starts.
TEQ_EXPORT bool has_fixed_bound(const Loop& form);

/// A bound with which a loop of the same length runs the same positions as this one. Loops that
/// follow one another give the same expression. Undefined if the loop is not bounded.
TEQ_EXPORT Expr shared_bound(Expr loop);

/// What both evaluators throw for a bound above a loop's length.
TEQ_EXPORT LimitError limit_reached(std::int64_t limit);

/// Whether this is one of the stacks in a loop's result.
TEQ_EXPORT bool is_stack(const Expr& node);

/// If the window picks from this element of a loop's result just what a state ends as, as in
/// `scan(step, start, xs)[-1]`, the number of that state.
TEQ_EXPORT std::optional<int> final_state_in(const Expr& loop, int element, const Window& window);

/// The stacks that are read only as sequences, by loops that run the same positions.
TEQ_EXPORT ExprSet passed_stacks(const Graph& graph);

}  // namespace teq::detail
