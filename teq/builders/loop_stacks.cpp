// What passes from one loop to another. A loop stacks the values of its steps, and its gradient
// reads them row by row. If it reads 2*stack, the product is moved inside it, so that a loop with a
// limit of a million steps does no work for those that it never took.

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/transform.hpp>

#include "teq/builders/loop.hpp"
#include "teq/builders/rows.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::detail {
namespace {

bool is_loop_result(const Expr& node) {
    return node.op() == Op::project && node.operand(0).op() == Op::scan;
}

/// Writes one row of a tensor in terms of the rows of the tensors that it is made from.
class RowFinder {
public:
    Expr row(const Expr& whole, int axis = 0, int depth = 0) {
        constexpr int max_depth = 8;
        const bool is_einsum = whole.op() == Op::einsum;
        const bool is_cheap =
            is_einsum ? whole.operands().size() == 1 : whole.info().family == Family::pointwise;
        const std::vector<int> axes = row_axes(whole, axis);
        if (depth == max_depth || !is_cheap || axes.empty()) return read(move_axis(whole, axis, 0));

        std::vector<Expr> operands;
        for (std::size_t i = 0; const Expr& operand : whole.operands()) {
            const int own = axes[i++];
            // A broadcast operand may have the axis with size 1, which a row does not have.
            const int stretched = is_einsum ? no_axis : axis - whole.rank() + operand.rank();
            operands.push_back(own != no_axis ? row(operand, own, depth + 1)
                               : stretched < 0
                                   ? operand
                                   : reshape(operand, splice(operand.shape(), stretched, 1)));
        }
        if (!is_einsum) return rebuild(whole, operands);
        auto [inputs, output, sizes] = whole.attribute<Contraction>();
        std::erase(inputs[0], output[axis]);
        output.erase(output.begin() + axis);
        return einsum(operands, inputs, output, splice(whole.shape(), axis, 1));
    }

    /// The symbol for a row of a sequence that is taken as it is.
    Expr read(const Expr& sequence) {
        const auto position = std::ranges::find(sequences, sequence) - sequences.begin();
        if (position == std::ssize(sequences)) {
            sequences.push_back(sequence);
            items.push_back(fresh_symbol({sequence.dtype(), splice(sequence.shape(), 0, 1)}));
        }
        return items[position];
    }

    std::vector<Expr> sequences;
    std::vector<Expr> items;
};

}  // namespace

Expr make_scan_by_rows(const StepFunction& step, std::vector<Expr> starts,
                       std::span<const Expr> sequences, const ScanOptions& options) {
    RowFinder finder;
    std::vector<Expr> rows;
    for (const Expr& sequence : sequences) {
        const bool adds_stacks =
            sequence.op() == Op::add && std::ranges::all_of(sequence.operands(), is_stack);
        rows.push_back(options.bounded || adds_stacks ? finder.row(sequence)
                                                      : finder.read(sequence));
    }
    const auto step_on_rows = [&](States states, std::span<const Expr> items) {
        Substitutions given;
        for (std::size_t k = 0; k < items.size(); ++k)
            given.emplace_back(finder.items[k], items[k]);
        return step(states, substitute(rows, given));
    };
    return make_scan(step_on_rows, std::move(starts), finder.sequences, options);
}

bool has_fixed_bound(const Loop& form) {
    const Expr& next = form.body.operand(0);
    return form.reverse ||
           (next.op() == Op::parameter && next.attribute<Parameter>().position == 0);
}

Expr shared_bound(Expr loop) {
    if (!loop.attribute<Loop>().bounded) return {};
    while (has_fixed_bound(loop.attribute<Loop>())) {
        Expr bound = loop.operand(0);
        if (!is_loop_result(bound) || bound.attribute<Position>().value != 0) return bound;
        const auto& source = bound.operand(0).attribute<Loop>();
        if (!source.bounded || source.length != loop.attribute<Loop>().length) return bound;
        loop = bound.operand(0);
    }
    return project(loop, 0);
}

bool is_stack(const Expr& node) {
    return is_loop_result(node) &&
           node.attribute<Position>().value >= node.operand(0).attribute<Loop>().states;
}

std::optional<int> final_state_in(const Expr& loop, int element, const Window& window) {
    const auto& form = loop.attribute<Loop>();
    if (form.bounded || element < 2 * form.states || window.axis != 0 || !window.steps.empty() ||
        window.start != (form.reverse ? 0 : form.length - 1))
        return std::nullopt;
    const auto states = form.body.operands().first(form.states);
    const auto state = std::ranges::find(states, form.body.operand(element - form.states));
    if (state == states.end()) return std::nullopt;
    return static_cast<int>(state - states.begin());
}

ExprSet passed_stacks(const Graph& graph) {
    ExprSet passed;
    for (const Expr& user : graph) {
        if (is_stack(user)) passed.insert(user);
        if (passed.empty()) continue;
        const Loop* form = user.op() == Op::scan ? &user.attribute<Loop>() : nullptr;
        for (int k = 0; const Expr& operand : user.operands()) {
            const bool is_sequence =
                form != nullptr && k >= form->states && k < form->states + form->sequences;
            if (is_stack(operand) &&
                (!is_sequence || shared_bound(user) != shared_bound(operand.operand(0))))
                passed.erase(operand);
            ++k;
        }
    }
    for (const Graph::Index root : graph.roots()) passed.erase(graph[root]);
    return passed;
}

}  // namespace teq::detail
