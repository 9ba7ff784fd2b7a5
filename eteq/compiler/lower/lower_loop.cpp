// Turns a scan into a Repeat around its lowered body, and decides where each state lives. A tiny
// one stays in registers. Any other is a row of a buffer, so that no step has to copy it:
//
//     repeat i0 < 50:
//       for i2 < 16:
//         t5[i0 + 1, i2] = tanh(t5[i0, i2] + u[i0, i2])

#include <teq/loop.hpp>

#include "eteq/compiler/lower/lower.hpp"
#include "eteq/compiler/lower/storage.hpp"
#include "teq/builders/labels.hpp"
#include "teq/builders/loop.hpp"

namespace teq::compiler {
namespace {

/// The tensor at `place`, of `rank` axes, from its row `row` on. Indexed with one axis fewer, it is
/// that row.
Access from_row(const Access& place, int rank, const Affine& row) {
    Index offsets(rank);
    offsets.front() = row;
    return place.at(offsets);
}

class LoopLowering {
public:
    LoopLowering(const Expr& loop, Plan& plan, std::vector<Step>& steps, const Surroundings& around)
        : loop_{loop},
          form_{loop.attribute<Loop>()},
          plan_{plan},
          steps_{steps},
          around_{around},
          repeat_{.counter = plan.new_variable(),
                  .count = form_.length.value(),
                  .steps = {},
                  .parity = plan.new_variable(),
                  .is_independent = form_.states == 0} {}

    std::vector<Access> run() && {
        if (form_.bounded)
            repeat_.bound = {{}, {}, plan_.new_buffer(DType::i64, {}), plan_.new_variable()};
        row_ = !form_.reverse  ? Affine::of(repeat_.counter)
               : repeat_.bound ? Affine::of(repeat_.bound->backwards)
                               : repeat_.count - 1 - Affine::of(repeat_.counter);
        elements_.resize(loop_.type().elements.size());
        for (int k = 0; k < form_.states; ++k) {
            if (overwritten_start(project(loop_, k)).defined() &&
                !around_.projected.contains(project(loop_, form_.states + k)))
                overwrite_state(k);
            else if (suits_registers(form_.body.operand(k)))
                carry_state(k);
            else
                place_state(k);
        }
        for (int k = 0; k < std::ssize(form_.body.operands()); ++k) place_stack(k);
        for (int k = form_.states; k < std::ssize(loop_.operands()); ++k) {
            const Access place = around_.place_of(k);
            arguments_.push_back(k < form_.states + form_.sequences
                                     ? from_row(place, loop_.operand(k).rank(), row_)
                                     : place);
        }
        if (repeat_.bound) {
            repeat_.bound->first = around_.place_of(0);
            if (!detail::has_fixed_bound(form_)) repeat_.bound->next = destinations_[0];
            elements_[0] = repeat_.bound->taken;
        }

        const auto argument = [&](const Expr& parameter) {
            return arguments_[parameter.attribute<Parameter>().position];
        };
        repeat_.steps = lower_graph(plan_, roots_, argument, destinations_, around_.sensitive);
        steps_.emplace_back(std::move(repeat_));
        std::ranges::move(closing_, std::back_inserter(steps_));
        return std::move(elements_);
    }

private:
    /// Kernels over such a tensor are written in scalars.
    [[nodiscard]] bool suits_registers(const Expr& state) const {
        if (!plan_.target.unrolls) return size_of(state) == 1;
        return size_of(state) <= 9 &&
               std::ranges::all_of(state.shape(), [](const Dim& dim) { return dim.value() <= 3; });
    }

    void carry_state(int k) {
        const Expr& next = form_.body.operand(k);
        elements_[k] = plan_.row_major_buffer_for(next);
        around_.write(k, elements_[k]);
        arguments_.push_back(plan_.row_major_buffer_for(next));
        roots_.push_back(next);
        destinations_.push_back(plan_.row_major_buffer_for(next));
        repeat_.carried.push_back(
            {elements_[k].buffer, arguments_.back().buffer, destinations_.back().buffer});
    }

    void overwrite_state(int k) {
        elements_[k] = around_.place_for(project(loop_, k));
        around_.write(k, elements_[k]);
        arguments_.push_back(elements_[k]);
        roots_.push_back(form_.body.operand(k));
        destinations_.push_back(elements_[k]);
    }

    /// Any other state lives in the rows of one buffer: one row for each step if its history is
    /// wanted, and otherwise two that take turns. So no step copies it.
    void place_state(int k) {
        const std::span<const Expr> results = form_.body.operands();
        const Expr& next = results[k];
        const Expr history = project(loop_, form_.states + k);
        const bool recorded = form_.bounded
                                  ? !form_.reverse && around_.passed.contains(history)
                                  : around_.projected.contains(history) ||
                                        std::ranges::count(results.subspan(form_.states), next) > 0;
        const std::int64_t length = repeat_.count;
        const Access rows = plan_.new_buffer(
            next.dtype(), detail::joined({recorded ? length + 1 : 2}, extents(next.shape())),
            history);
        const auto at = [&](const Affine& row) { return from_row(rows, next.rank() + 1, row); };
        const std::int64_t before = form_.reverse ? 1 : 0;
        const Affine parity = Affine::of(repeat_.parity);

        around_.write(k, at(recorded ? before * length : 0));
        arguments_.push_back(at(recorded ? row_ + before : parity));
        roots_.push_back(next);
        destinations_.push_back(at(recorded ? row_ + (1 - before) : 1 - parity));
        if (recorded) elements_[form_.states + k] = at(before);
        if (repeat_.bound) {
            elements_[k] = plan_.buffer_for(next);
            if (k > 0 && size_of(next) > 0 && around_.projected.contains(project(loop_, k)))
                closing_.emplace_back(copy_row(rows, repeat_.bound->taken, recorded, elements_[k]));
            return;
        }
        elements_[k] = at(recorded ? (1 - before) * length : length % 2);
        for (std::size_t j = form_.states; j < results.size(); ++j)
            if (results[j] == next) elements_[form_.states + j] = at(1 - before);
    }

    /// Copies the row in which a state is after `taken` steps.
    Kernel copy_row(const Access& rows, const Access& taken, bool recorded, const Access& to) {
        Kernel kernel{.formula = {plan_.load(taken)}};
        if (!recorded) {
            kernel.formula.push_back(
                {.kind = Operation::Kind::constant, .dtype = DType::i64, .number = 2});
            kernel.formula.push_back({Operation::Kind::apply, DType::i64, {0, 1}, &info(Op::mod)});
        }
        const Index index = plan_.new_axes(kernel, plan_.buffers[to.buffer].extents);
        Access from = rows.at(index);
        kernel.value = static_cast<OperationId>(kernel.formula.size());
        from.indirect = kernel.value - 1;
        kernel.formula.push_back(plan_.load(from));
        kernel.output = to.at(index);
        return kernel;
    }

    /// Gives stack k its own buffer, if it is wanted and is not a state's rows. The rows that a
    /// bounded loop does not reach are cleared only if something may read them.
    void place_stack(int k) {
        const Expr stack = project(loop_, form_.states + k);
        Access& place = elements_[form_.states + k];
        if (place.buffer != none || !around_.projected.contains(stack)) return;
        place = plan_.buffer_for(stack);
        if (form_.bounded && !around_.passed.contains(stack) && size_of(stack) > 0)
            steps_.emplace_back(plan_.fill(place, extents(stack.shape()), 0));
        const Expr& result = form_.body.operand(k);
        roots_.push_back(k < form_.states ? make(Op::parameter, {}, Parameter{k, result.type()})
                                          : result);
        destinations_.push_back(from_row(place, stack.rank(), row_));
    }

    const Expr& loop_;
    const Loop& form_;
    Plan& plan_;
    std::vector<Step>& steps_;
    const Surroundings& around_;
    Repeat repeat_;
    /// The position of the step that is running.
    Affine row_;
    /// Where each element of the result is.
    std::vector<Access> elements_;
    /// Where the body reads each parameter.
    std::vector<Access> arguments_;
    /// What the body computes, and where it leaves each.
    std::vector<Expr> roots_;
    std::vector<Access> destinations_;
    /// What follows the last step.
    std::vector<Step> closing_;
};

}  // namespace

Expr overwritten_start(const Expr& node) {
    if (node.op() != Op::project || node.operand(0).op() != Op::scan) return {};
    const Loop& form = node.operand(0).attribute<Loop>();
    const int k = node.attribute<Position>().value;
    const auto reads = [k](const Expr& part) {
        return part.op() == Op::parameter && part.attribute<Parameter>().position == k;
    };
    if (form.length != 1 || k >= form.states || (form.bounded && k == 0) ||
        std::ranges::any_of(Graph{form.body}, reads))
        return {};
    return node.operand(0).operand(k);
}

std::vector<Access> lower_loop(const Expr& loop, Plan& plan, std::vector<Step>& steps,
                               const Surroundings& around) {
    return LoopLowering{loop, plan, steps, around}.run();
}

}  // namespace teq::compiler
