// The gradient of a loop is a loop that runs the other way. Each of its steps reads the state that
// the forward step began with, and sweeps that step's body. For h -> h*x[k] it carries the gradient
// g of h, and gives g*h for x[k] and g*x[k] for the step before.

#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/builders/labels.hpp"
#include "teq/builders/loop.hpp"
#include "teq/calculus/adjoint.hpp"
#include "teq/calculus/derive.hpp"
#include "teq/graph/above.hpp"
#include "teq/ops/conditions.hpp"

namespace teq::detail {
namespace {

/// Gives a final state the gradient of an output's last row, which spares a stack of zeros.
Expr with_last_rows_as_states(const Expr& loop, const Expr& upstream) {
    std::vector<Expr> gradients;
    for (int k = 0; k < std::ssize(loop.type().elements); ++k) {
        Expr gradient = project(upstream, k);
        if (const auto state = gradient.op() == Op::unslice
                                   ? final_state_in(loop, k, gradient.attribute<Window>())
                                   : std::nullopt) {
            Expr& total = gradients[*state];
            total = is_zero(total) ? gradient.operand(0) : total + gradient.operand(0);
            gradient = zeros_of(gradient.type());
        }
        gradients.push_back(std::move(gradient));
    }
    return tuple(gradients);
}

/// For each operand of a loop, whether a gradient can reach it. A state that only the condition
/// reads, such as an error estimate, then adds nothing even where its slope is infinite.
std::vector<bool> reached_operands(const Expr& loop, const Expr& upstream) {
    const auto& form = loop.attribute<Loop>();
    const Graph body{form.body.operands()};
    std::vector<bool> reached(loop.operands().size());
    std::vector<bool> seen(body.size());
    std::vector<Graph::Index> waiting;
    const auto reach = [&](int k) {
        reached[k] = true;
        if (k < form.states) waiting.push_back(body.roots()[k]);
    };
    for (int k = 0; k < std::ssize(loop.type().elements); ++k) {
        if (!is_real(loop.type().elements[k].dtype) || is_zero(project(upstream, k))) continue;
        if (k < 2 * form.states)
            reach(k % form.states);
        else
            waiting.push_back(body.roots()[k - form.states]);
    }
    while (!waiting.empty()) {
        const Graph::Index node = waiting.back();
        waiting.pop_back();
        const Expr& expr = body[node];
        if (seen[node] || expr.op() == Op::stop_gradient ||
            !(is_real(expr.dtype()) || expr.dtype() == DType::tuple))
            continue;
        seen[node] = true;
        if (expr.op() == Op::parameter) reach(expr.attribute<Parameter>().position);
        std::ranges::copy(body.operands(node), std::back_inserter(waiting));
    }
    return reached;
}

/// A batch of independent systems may run as one loop, along the first axis of its states. These
/// are the lanes of which some result is selected; undefined if all may be.
Expr selected_lanes(const Expr& loop, const Expr& upstream, const Selections& selections) {
    const int states = loop.attribute<Loop>().states;
    Expr lanes;
    for (int k = 0; k < std::ssize(loop.type().elements); ++k) {
        const Expr gradient = project(upstream, k);
        if (is_zero(gradient)) continue;
        const int axis = k < states ? 0 : 1;
        const Selection own =
            gradient.rank() > axis ? selections.of_leading_axes(gradient, axis + 1) : Selection{};
        if (!own || own.mask.dim(axis) == 1) return {};
        if (lanes.defined() && lanes.dim(0) != own.mask.dim(axis)) return {};
        lanes = either(lanes, axis == 0 ? own.mask : any(own.mask, 0));
    }
    return lanes;
}

/// Whether a gradient's selection is just `lanes`, along its first axis.
bool keeps_lanes(const Expr& gradient, const Selection& selection, const Expr& lanes) {
    if (!selection || gradient.rank() == 0) return false;
    Expr mask = aligned_mask(selection, gradient.rank());
    if (mask.dim(0) != lanes.dim(0)) return false;
    while (mask != lanes && mask.op() == Op::einsum && mask.operands().size() == 1 &&
           element_count(mask.shape()) == lanes.dim(0))
        mask = Expr{mask.operand(0)};
    return mask == lanes;
}

/// Builds the backward loop. Its states are any bound, the gradients of the forward states, the
/// running totals for the captures, and which of the captures' entries a step has selected. It
/// reads the recorded states, the sequences, and the gradients of all that was stacked. Its outputs
/// are the gradients of the sequences, and then their selections.
class BackwardLoop {
public:
    /// The steps for which `idle` holds add exactly nothing, and so do the lanes outside `lanes`.
    /// Either may be undefined.
    BackwardLoop(const Expr& loop, const Expr& upstream, const Expr& idle, Expr lanes,
                 Selections& selections, GradientBuilder& builder)
        : loop_{loop},
          form_{loop.attribute<Loop>()},
          upstream_{upstream},
          idle_{idle},
          lanes_{std::move(lanes)},
          selections_{selections},
          builder_{builder},
          types_{parameter_types(loop)},
          reached_{reached_operands(loop, upstream)} {}

    /// Nothing, if the lanes turn out not to be independent.
    std::optional<std::vector<Expr>> gradients() {
        std::vector<Expr> starts;
        if (form_.bounded) starts.push_back(shared_bound(loop_));
        std::vector<Expr> sequences;
        for (int k = 0; k < std::ssize(types_); ++k) {
            if (reached_[k] && !is_item(k))
                starts.push_back(
                    cast(k < form_.states ? project(upstream_, k) : zeros_of(types_[k]),
                         types_[k].dtype));
            if (k < form_.states) sequences.push_back(project(loop_, form_.states + k));
            if (is_item(k)) sequences.push_back(loop_.operand(k));
        }
        for (int k = form_.states + form_.sequences; k < std::ssize(types_); ++k)
            if (needs_selection(k)) starts.push_back(cast(0, DType::boolean));
        for (const Expr& stacked : stacked_gradients())
            if (!is_zero(stacked)) sequences.push_back(stacked);
        if (idle_.defined()) sequences.push_back(idle_);

        // The gradient of a running total never changes. It is read from outside, not carried,
        // since a further derivative would record it at every step.
        std::vector<bool> is_constant(starts.size());
        const auto advance = [&](States totals, std::span<const Expr> items) {
            Step next = step(totals, items);
            Substitutions constants;
            for (std::size_t k = form_.bounded ? 1 : 0; k < totals.size(); ++k) {
                is_constant[k] = next.states[k] == totals[k];
                if (is_constant[k])
                    constants.emplace_back(totals[k], broadcast_to(starts[k], totals[k].shape()));
            }
            if (constants.empty()) return next;
            return Step{substitute(next.states, constants), substitute(next.outputs, constants)};
        };
        const Expr backward = make_scan_by_rows(advance, starts, sequences,
                                                {form_.length, !form_.reverse, form_.bounded});
        if (lanes_mix_) return std::nullopt;
        std::vector<Expr> gradients(types_.size());
        int state = form_.bounded ? 1 : 0;
        int output = 2 * static_cast<int>(starts.size());
        for (int k = 0; k < std::ssize(types_); ++k) {
            if (!reached_[k]) continue;
            const int element = is_item(k) ? output++ : state++;
            gradients[k] =
                !is_item(k) && is_constant[element] ? starts[element] : project(backward, element);
        }
        for (int k = 0; k < std::ssize(types_); ++k) {
            if (!needs_selection(k)) continue;
            const int element = is_item(k) ? output : state;
            const Expr mask = varies_[k] ? project(backward, element) : masks_[k];
            selections_.note(gradients[k], {is_item(k) ? in_busy_rows(mask, k) : mask});
            if (is_item(k) && varies_[k]) ++output;
            if (is_capture(k)) ++state;
        }
        return gradients;
    }

private:
    [[nodiscard]] bool is_capture(int k) const { return k >= form_.states + form_.sequences; }
    [[nodiscard]] bool is_item(int k) const { return k >= form_.states && !is_capture(k); }

    /// A selection matters only to a gradient that goes on through some formula. The rows of a
    /// bounded loop get none, since working on it would take the time of all steps up to the limit.
    [[nodiscard]] bool needs_selection(int k) const {
        const Expr& operand = loop_.operand(k);
        return reached_[k] && !(form_.bounded && is_item(k)) &&
               (operand.op() != Op::symbol || operand.has_fresh_symbols());
    }

    [[nodiscard]] Expr in_busy_rows(const Expr& mask, int k) const {
        if (!idle_.defined()) return mask;
        const auto rank = static_cast<int>(types_[k].shape.size());
        return both(mask, expand_dims(negation(idle_), consecutive(rank, 1)));
    }

    [[nodiscard]] std::vector<Expr> stacked_gradients() const {
        std::vector<Expr> stacked;
        for (int k = form_.states; k < std::ssize(loop_.type().elements); ++k)
            stacked.push_back(project(upstream_, k));
        return stacked;
    }

    /// The gradient for each argument of one step, with its selection in `masks_`.
    std::vector<Expr> sweep_step(std::span<const Expr> arguments, std::span<const Expr> totals,
                                 std::span<const Expr> rows) {
        const Step forward = apply_body(loop_, arguments);
        std::vector<Expr> roots;
        std::vector<Expr> seeds;
        for (int k = 0; k < form_.states; ++k) {
            if (!reached_[k]) continue;
            seeds.push_back(totals[roots.size()]);
            roots.push_back(forward.states[k]);
        }
        auto row = rows.begin();
        for (int k = 0; const Expr& stacked : stacked_gradients()) {
            if (!is_zero(stacked)) {
                roots.push_back(k < form_.states ? arguments[k]
                                                 : forward.outputs[k - form_.states]);
                seeds.push_back(*row++);
            }
            ++k;
        }
        for (const Expr& seed : seeds) {
            lanes_mix_ |= lanes_.defined() && (seed.rank() == 0 || seed.dim(0) != lanes_.dim(0));
            if (lanes_.defined() && !lanes_mix_)
                selections_.note(seed, {expand_dims(lanes_, consecutive(seed.rank() - 1, 1))});
        }

        std::vector<Expr> gradients =
            sweep(graph_above(roots, arguments), seeds, arguments, builder_);
        masks_.assign(types_.size(), {});
        for (int k = 0; k < std::ssize(types_); ++k) {
            if (!reached_[k] || is_zero(gradients[k])) continue;
            const Selection selection = selections_.of(gradients[k]);
            if (k < form_.states && lanes_.defined())
                lanes_mix_ |= !keeps_lanes(gradients[k], selection, lanes_);
            if (selection && needs_selection(k) && (k >= form_.states || lanes_.defined()))
                masks_[k] = aligned_mask(selection, gradients[k].rank());
        }
        return gradients;
    }

    Step step(std::span<const Expr> totals, std::span<const Expr> items) {
        // An item may come as a formula, and two may be one, but each needs a gradient of its own.
        const int varying = form_.states + form_.sequences;
        std::vector<Expr> arguments;
        Substitutions values;
        for (int k = 0; k < std::ssize(types_); ++k) {
            arguments.push_back(fresh_symbol(types_[k]));
            values.emplace_back(arguments.back(), k < varying ? items[k] : loop_.operand(k));
        }
        Step backward;
        if (form_.bounded) backward.states.push_back(totals.front());
        std::vector<Expr> gradients = substitute(
            sweep_step(arguments, totals.subspan(backward.states.size()), items.subspan(varying)),
            values);
        if (idle_.defined())
            for (Expr& gradient : gradients) gradient = zero_at(items.back(), gradient);

        for (int k = 0; k < std::ssize(types_); ++k) {
            if (!reached_[k]) continue;
            if (is_item(k))
                backward.outputs.push_back(gradients[k]);
            else
                backward.states.push_back(k < form_.states
                                              ? gradients[k]
                                              : totals[backward.states.size()] + gradients[k]);
        }
        carry_selections(values, totals, idle_.defined() ? negation(items.back()) : Expr{},
                         backward);
        return backward;
    }

    /// A mask that is the same at every step can be used outside the loop as it is.
    void carry_selections(const Substitutions& values, std::span<const Expr> totals,
                          const Expr& is_busy, Step& backward) {
        varies_.assign(types_.size(), false);
        std::vector<Expr> per_step;
        for (int k = 0; k < form_.states + form_.sequences; ++k)
            per_step.push_back(values[k].first);
        for (int k = form_.states; k < std::ssize(types_); ++k) {
            if (masks_[k].defined()) {
                const Graph graph = graph_above({&masks_[k], 1}, per_step);
                varies_[k] = PathFinder{graph, per_step}.on_path(graph.roots().front());
                masks_[k] = substitute(masks_[k], values);
            }
            if (is_item(k) && varies_[k]) backward.outputs.push_back(masks_[k]);
            if (!is_capture(k) || !needs_selection(k)) continue;
            const Expr& so_far = totals[backward.states.size()];
            backward.states.push_back(varies_[k] ? so_far | both(masks_[k], is_busy) : so_far);
        }
    }

    const Expr& loop_;
    const Loop& form_;
    const Expr& upstream_;
    const Expr& idle_;
    Expr lanes_;
    Selections& selections_;
    GradientBuilder& builder_;
    std::vector<Type> types_;
    std::vector<bool> reached_;
    /// For each operand, the selection of one step's gradient, and whether it depends on the step.
    std::vector<Expr> masks_;
    std::vector<bool> varies_;
    bool lanes_mix_ = false;
};

}  // namespace

std::vector<Expr> loop_gradients(const Expr& loop, const Expr& upstream, Selections& selections,
                                 GradientBuilder& builder) {
    const Expr idle = selections.idle_steps(loop, upstream);
    const Expr shortened = with_last_rows_as_states(loop, upstream);
    const auto gradients_for = [&](const Expr& lanes) {
        return BackwardLoop{loop, shortened, idle, lanes, selections, builder}.gradients();
    };
    if (const Expr lanes = selected_lanes(loop, shortened, selections); lanes.defined())
        if (auto gradients = gradients_for(lanes)) return std::move(*gradients);
    return gradients_for({}).value();
}

}  // namespace teq::detail
