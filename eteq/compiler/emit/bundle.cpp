// Writes a bundle, whose formula may have thousands of operations, just once. If its rows do not
// fill the last vector, that one starts earlier and does some of them again: 20 rows in vectors of
// 8 start at 0, 8 and 12. Without rows, neighbouring calls of one function share a vector.

#include <map>

#include "eteq/compiler/emit/kernel_body.hpp"
#include "eteq/compiler/schedule/tile.hpp"

namespace teq::compiler {
namespace {

/// How many operations, from `first` on, call one function on operands that came before.
int count_calls(const Kernel& kernel, OperationId first, int most) {
    const Operation& call = kernel.formula[first];
    if (call.op == nullptr || call.op->facts.cost < Facts::function_cost) return 1;
    int count = 0;
    for (const Operation& next : std::span{kernel.formula}.subspan(first)) {
        if (count == most || next.op != call.op || next.dtype != call.dtype ||
            std::ranges::max(next.operands) >= first)
            break;
        ++count;
    }
    return count;
}

/// Collects the single numbers that go to the function's outputs, to store neighbours as one vector
/// where they are constants or lanes of vectors. That also transposes a Jacobian's rows.
class Stores {
public:
    Stores(const Plan& plan, Builder& builder) : plan_{plan}, builder_{builder} {}

    void add(BufferId buffer, const Affine& address, ValueId value) {
        const Value::Code code = builder_[value].code;
        if (plan_.target.vector_bytes > 0 && plan_.buffers[buffer].kind == Buffer::Kind::output &&
            builder_[value].lanes == 1 && address.is_constant() &&
            (code == Value::Code::constant || code == Value::Code::part))
            waiting_[{buffer, address.offset()}] = value;
        else
            builder_.store(buffer, address, value);
    }

    void finish() {
        for (auto next = waiting_.begin(); next != waiting_.end();) {
            const auto [buffer, first] = next->first;
            const auto most = plan_.target.vector_bytes /
                              std::max<std::size_t>(element_bytes(plan_.buffers[buffer].dtype), 4);
            Few<ValueId> run;
            for (; next != waiting_.end() && run.size() < most &&
                   next->first == std::pair{buffer, first + std::ssize(run)};
                 ++next)
                run.push_back(next->second);
            builder_.store(buffer, first, builder_.join(run));
        }
    }

private:
    const Plan& plan_;
    Builder& builder_;
    std::map<std::pair<BufferId, std::int64_t>, ValueId> waiting_;
};

void emit_rows(const Plan& plan, const Kernel& kernel, const Scope& scope, Builder& builder,
               int lanes) {
    KernelBody body{plan, kernel, scope, builder, lanes};
    Stores stores{plan, builder};
    const auto write = [&](OperationId value, const Access& output) {
        body.write(body.value_of(value), output, std::bind_front(&Stores::add, &stores));
    };
    const int most_calls = kernel.axes.empty() ? lanes_of(kernel, plan.target) : 1;
    auto next = kernel.other_writes.begin();
    for (OperationId id = 0; id < std::ssize(kernel.formula);) {
        const int count = count_calls(kernel, id, most_calls);
        if (count > 1)
            body.call_together(id, count);
        else if (kernel.formula[id].kind == Operation::Kind::apply)
            body.value_of(id);
        for (id += count; next != kernel.other_writes.end() && next->value < id; ++next)
            write(next->value, next->output);
    }
    write(kernel.value, kernel.output);
    stores.finish();
}

}  // namespace

void emit_bundle(const Plan& plan, Kernel kernel, Scope& scope, Builder& builder) {
    if (kernel.axes.empty()) {
        kernel.vector_axis = none;
        emit_rows(plan, kernel, scope, builder, 1);
        return;
    }
    const Axis rows = kernel.axes.front();
    const int lanes = lanes_of(kernel, plan.target);
    kernel.vector_axis = rows.variable;
    if (lanes > 1 && rows.size <= std::int64_t{2} * lanes) {
        scope[rows.variable] = {0, {0, rows.size - 1}};
        emit_rows(plan, kernel, scope, builder, static_cast<int>(rows.size));
        return;
    }
    const auto vector = [&](const Affine& counter) {
        Affine start = counter * lanes;
        if (rows.size % lanes != 0)
            start = builder.affine(builder.combine(Op::minimum, builder.position(start),
                                                   builder.position(rows.size - lanes)));
        scope[rows.variable] = {start, {0, rows.size - 1}};
        emit_rows(plan, kernel, scope, builder, lanes);
    };
    builder.loop(builder.position(0), builder.position((rows.size + lanes - 1) / lanes), vector);
}

}  // namespace teq::compiler
