// Turns a plan's steps into loop IR. A kernel becomes a nest of loops or, if it is tiny, plain
// scalar code. A Repeat becomes a loop or, if it has tasks, a routine that threads run. 2*x gives
//
//     for 0 <= v2 < 8:
//       v4: f64x4 = x[8*v2]
//       v6: f64x4 = v4 * 2
//       ...
//       out0[8*v2] = v6

#include "eteq/compiler/emit/emit.hpp"

#include "eteq/compiler/emit/loop_nest.hpp"
#include "eteq/compiler/schedule/tile.hpp"

namespace teq::compiler {
namespace {

class StepEmitter {
public:
    StepEmitter(const Plan& plan, Program& program)
        : plan_{plan}, builder_{program}, scope_(plan.variables) {}

    void emit_all() {
        for (const Step& step : plan_.steps) {
            emit(step);
            builder_.allow_break();
        }
        builder_.finish();
    }

private:
    void emit(const Step& step) {
        const auto* kernel = std::get_if<Kernel>(&step);
        if (kernel != nullptr && kernel->is_bundle)
            emit_bundle(plan_, *kernel, scope_, builder_);
        else if (kernel != nullptr)
            emit_kernel(plan_, *kernel, suits_scalars(*kernel), scope_, builder_);
        else if (const auto* call = std::get_if<Call>(&step))
            emit_call(*call);
        else
            emit_repeat(std::get<Repeat>(step));
    }

    static bool is_piecewise(const Kernel& kernel) {
        return std::ranges::any_of(kernel.formula, &Operation::is_condition);
    }

    /// Scalars win on tiny tensors with structure: their zeros and ones fold away, and they pass
    /// from kernel to kernel in registers. Maths functions are cheaper by the vector even so.
    [[nodiscard]] bool suits_scalars(const Kernel& kernel) const {
        if (kernel.points() == 1) return true;
        if (!plan_.target.unrolls || !is_tiny(kernel)) return false;
        const auto calls_function = [](const Operation& operation) {
            return operation.op != nullptr && operation.op->facts.cost >= Facts::function_cost;
        };
        if (std::ranges::any_of(kernel.formula, calls_function)) return false;
        const auto at_hand = [&](const Access* load) {
            return builder_.holds_scalars_of(plan_.storage(load->buffer));
        };
        return is_piecewise(kernel) || std::ranges::any_of(kernel.loads(), at_hand) ||
               (kernel.loads().empty() && kernel.points() % lanes_of(kernel, plan_.target) != 0) ||
               std::ranges::all_of(kernel.axes, [](const Axis& axis) { return axis.size <= 3; });
    }

    [[nodiscard]] Pointer pointer_to(const Access& access) const {
        return {plan_.storage(access.buffer), in_scope(plan_.address(access), scope_)};
    }

    void emit_call(const Call& call) {
        Invoke invoke{call, {}};
        for (const auto* accesses : {&call.inputs, &call.outputs})
            for (const Access& access : *accesses) invoke.pointers.push_back(pointer_to(access));
        builder_.invoke(std::move(invoke));
    }

    /// One element of a carried state, and the local variable that holds it.
    struct Register {
        Carried state;
        std::int64_t offset;
        int local;
    };
    using Registers = std::span<const Register>;

    void emit_repeat(const Repeat& repeat) {
        std::vector<Register> registers;
        for (const Carried& state : repeat.carried)
            for (std::int64_t k = 0; k < plan_.buffers[state.outside].size(); ++k)
                registers.push_back(
                    {state, k,
                     builder_.declare(builder_.load(plan_.storage(state.outside), k, 1))});
        if (repeat.bound)
            emit_bounded(repeat, *repeat.bound, registers);
        else
            emit_counted(repeat, registers);
        for (const auto& [state, offset, local] : registers)
            builder_.store(plan_.storage(state.outside), offset, builder_.read(local));
    }

    /// Carried states are stored to the buffers that the steps read. The builder hands the stored
    /// values straight to those readers, so the stores are later removed as dead.
    void emit_iteration(const Repeat& repeat, const Affine& counter, Registers registers) {
        for (const auto& [state, offset, local] : registers)
            builder_.store(state.current, offset, builder_.read(local));
        scope_[repeat.counter] = {counter, {0, repeat.count - 1}};
        if (repeat.parity != none) {
            const ValueId parity =
                builder_.combine(Op::mod, builder_.position(counter), builder_.position(2));
            scope_[repeat.parity] = {builder_.affine(parity), {0, 1}};
        }
        const std::size_t outer = loop_variables_.size();
        for (const Variable variable : {repeat.counter, repeat.parity, repeat.task,
                                        repeat.bound ? repeat.bound->backwards : none})
            if (variable != none) loop_variables_.push_back(variable);
        std::span steps{repeat.steps};
        emit_until_long(steps);
        while (!steps.empty()) emit_outlined(steps);
        loop_variables_.resize(outer);
        for (const auto& [state, offset, local] : registers)
            builder_.assign(local, builder_.load(state.next, offset, 1));
    }

    /// Emits the first steps, and leaves the rest.
    void emit_until_long(std::span<const Step>& steps) {
        for (; !steps.empty() && !(plan_.target.outlines && builder_.is_long());
             steps = steps.subspan(1))
            emit(steps.front());
    }

    /// The same in a routine of their own, to which the loops' variables pass through memory.
    void emit_outlined(std::span<const Step>& steps) {
        const BufferId passed = builder_.new_integers(std::ssize(loop_variables_));
        std::vector<Affine> outside;
        for (const Variable variable : loop_variables_) {
            builder_.store(passed, std::ssize(outside), builder_.position(scope_[variable].value));
            outside.push_back(scope_[variable].value);
        }
        builder_.outline([&] {
            for (std::int64_t k = 0; k < std::ssize(outside); ++k)
                if (!outside[k].is_constant())
                    scope_[loop_variables_[k]].value = builder_.affine(builder_.load(passed, k, 1));
            emit_until_long(steps);
        });
        for (std::size_t k = 0; k < outside.size(); ++k)
            scope_[loop_variables_[k]].value = outside[k];
    }

    void emit_bounded(const Repeat& repeat, const Bound& ending, Registers registers) {
        const auto load = [&](const Access& place) {
            const auto [buffer, address] = pointer_to(place);
            return builder_.load(buffer, address, 1);
        };
        const ValueId zero = builder_.position(0);
        ValueId first = load(ending.first);
        if (!ending.next) {
            builder_.limit(first, repeat.count);
            first = builder_.combine(Op::maximum, first, zero);
        }
        builder_.store(ending.taken.buffer, 0, ending.next ? zero : first);

        const int current = builder_.declare(first);
        const auto iteration = [&](const Affine& counter) {
            scope_[ending.backwards] = {builder_.affine(first) - 1 - counter,
                                        {0, repeat.count - 1}};
            emit_iteration(repeat, counter, registers);
            if (!ending.next) return;
            builder_.store(ending.taken.buffer, 0, builder_.position(counter + 1));
            builder_.assign(current, load(*ending.next));
        };
        if (repeat.count > 0)
            builder_.loop(zero, builder_.position(repeat.count), iteration, current);
        if (ending.next) builder_.limit(builder_.read(current), repeat.count);
    }

    void emit_counted(const Repeat& repeat, Registers registers) {
        const auto iteration = [&](const Affine& counter) {
            emit_iteration(repeat, counter, registers);
        };
        if (repeat.task != none) scope_[repeat.task] = {};
        if (repeat.count <= 1) {
            if (repeat.count == 1) iteration(0);
            return;
        }
        if (repeat.tasks == 1) {
            builder_.loop(builder_.position(0), builder_.position(repeat.count), iteration);
            return;
        }
        builder_.spawn(repeat.tasks, [&](const Affine& task) {
            scope_[repeat.task] = {task, {0, repeat.tasks - 1}};
            // The first tasks take one more each, to use up the remainder.
            const auto start_of = [&](const Affine& number) {
                const ValueId extra =
                    builder_.combine(Op::minimum, builder_.position(number),
                                     builder_.position(repeat.count % repeat.tasks));
                return builder_.position(number * (repeat.count / repeat.tasks) +
                                         builder_.affine(extra));
            };
            builder_.loop(start_of(task), start_of(task + 1), iteration);
        });
    }

    const Plan& plan_;
    Builder builder_;
    Scope scope_;
    /// The variables of the loops around the current step.
    std::vector<Variable> loop_variables_;
};

}  // namespace

Program emit_loops(const Plan& plan) {
    Program program{plan.buffers};
    StepEmitter{plan, program}.emit_all();
    return program;
}

}  // namespace teq::compiler
