// Writes a kernel's formula as loop IR, for one point or for one vector of neighbouring points. A
// load becomes a vector load if the lanes lie side by side, a scalar load if they all read one
// element, and otherwise one load for each lane. A condition whose outcome the loops' ranges
// settle, such as i - 1 >= 0 in a loop that starts at 1, becomes a constant.

#include "eteq/compiler/emit/kernel_body.hpp"

namespace teq::compiler {

using Kind = Operation::Kind;

Affine in_scope(const Affine& index, const Scope& scope) {
    Affine total = index.offset();
    for (const auto& [variable, coefficient] : index.terms())
        total.add(scope[variable].value, coefficient);
    return total;
}

void KernelBody::write(ValueId value, const Access& output,
                       const std::function<void(BufferId, const Affine&, ValueId)>& store) {
    const BufferId buffer = plan_.storage(output.buffer);
    const int width = lane_step(output) == 1 ? lanes_ : 1;
    for (int lane = 0; lane < lanes_; lane += width) {
        const Affine place = address(output, lane);
        ValueId stored =
            builder_.convert(builder_.part(value, lane, width), plan_.buffers[buffer].dtype);
        if (kernel_.accumulates)
            stored = builder_.combine(kernel_.combine, builder_.load(buffer, place, width), stored);
        store(buffer, place, builder_.splat(stored, width));
    }
}

ValueId KernelBody::value_of(OperationId id) {
    if (values_[id] == none) values_[id] = evaluate(kernel_.formula[id]);
    return values_[id];
}

void KernelBody::call_together(OperationId first, int count) {
    const Operation& call = kernel_.formula[first];
    Few<ValueId> operands;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
        Few<ValueId> lanes;
        for (int k = 0; k < count; ++k)
            lanes.push_back(value_of(kernel_.formula[first + k].operands[i]));
        operands.push_back(builder_.join(lanes));
    }
    const ValueId results = builder_.apply(*call.op, call.dtype, std::move(operands));
    for (int k = 0; k < count; ++k) values_[first + k] = builder_.part(results, k, 1);
}

ValueId KernelBody::evaluate(const Operation& operation) {
    switch (operation.kind) {
        case Kind::constant: return builder_.constant(operation.number, operation.dtype);
        case Kind::position: return position(operation.affine);
        case Kind::nonnegative:
        case Kind::vanishes: return condition(operation);
        case Kind::load: return load(operation);
        case Kind::convert:
            return builder_.convert(value_of(operation.operands[0]), operation.dtype);
        case Kind::check: return builder_.check(value_of(operation.operands[0]), operation.number);
        case Kind::apply: break;
    }
    // A long sum is a long chain of first operands, which must not become as deep a recursion.
    Few<OperationId> chain;
    for (OperationId id = operation.operands[0];
         values_[id] == none && kernel_.formula[id].op == operation.op;
         id = kernel_.formula[id].operands[0])
        chain.push_back(id);
    std::for_each(chain.rbegin(), chain.rend(), [this](OperationId id) { value_of(id); });

    if (operation.op->op == Op::where)
        if (const auto holds = builder_.number(value_of(operation.operands[0])))
            return value_of(operation.operands[*holds != 0 ? 1 : 2]);
    Few<ValueId> operands;
    for (const OperationId operand : operation.operands) operands.push_back(value_of(operand));
    return builder_.apply(*operation.op, operation.dtype, std::move(operands), operation.may_fuse);
}

ValueId KernelBody::position(const Affine& index) {
    return builder_.position(in_scope(index, scope_), lanes_,
                             index.coefficient(kernel_.vector_axis));
}

ValueId KernelBody::condition(const Operation& operation) {
    const auto [least, greatest] =
        operation.affine.bounds([&](Variable variable) { return scope_[variable].interval; });
    const bool is_equality = operation.kind == Kind::vanishes;
    if (greatest < 0 || (is_equality && least > 0)) return builder_.constant(0, DType::boolean);
    if (!is_equality && least >= 0) return builder_.constant(1, DType::boolean);
    return builder_.apply(info(is_equality ? Op::equal : Op::greater_equal), DType::boolean,
                          {position(operation.affine), builder_.position(0)});
}

ValueId KernelBody::load(const Operation& operation) {
    const BufferId buffer = plan_.storage(operation.access.buffer);
    const ValueId guard = operation.operands.empty() ? none : value_of(operation.operands[0]);
    if (guard != none && builder_.number(guard) == 0) return builder_.constant(0, operation.dtype);
    const auto step = lane_step(operation.access);
    if (step == 1) return builder_.load(buffer, address(operation.access, 0), lanes_, guard);
    if (step == 0 && (guard == none || builder_.number(guard) || builder_[guard].lanes == 1))
        return builder_.load(buffer, address(operation.access, 0), 1, guard);
    Few<ValueId> lanes;
    for (int lane = 0; lane < lanes_; ++lane)
        lanes.push_back(builder_.load(buffer, address(operation.access, lane), 1,
                                      guard == none ? none : builder_.part(guard, lane, 1)));
    return builder_.join(lanes);
}

Affine KernelBody::address(const Access& access, int lane) {
    const Affine direct = plan_.address(access);
    Affine total = in_scope(direct, scope_) + lane * direct.coefficient(kernel_.vector_axis);
    if (access.indirect != none)
        total.add(builder_.affine(builder_.part(value_of(access.indirect), lane, 1)),
                  plan_.buffers[access.buffer].strides[access.indirect_dimension]);
    return total;
}

std::optional<std::int64_t> KernelBody::lane_step(const Access& access) {
    if (access.indirect != none && builder_[value_of(access.indirect)].lanes > 1)
        return std::nullopt;
    return plan_.stride(access, kernel_.vector_axis);
}

}  // namespace teq::compiler
