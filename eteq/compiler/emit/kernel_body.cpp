#include "eteq/compiler/emit/kernel_body.hpp"

namespace teq::compiler {

Affine bound(const Affine& index, const Scope& scope) {
    Affine total = index.offset();
    for (const auto& [variable, coefficient] : index.terms())
        total.add(scope[variable].value, coefficient);
    return total;
}

void KernelBody::write(ValueId value) {
    const BufferId buffer = plan_.storage(kernel_.output.buffer);
    const int width = lane_step(kernel_.output) == 1 ? lanes_ : 1;
    for (int lane = 0; lane < lanes_; lane += width) {
        const Affine place = address(kernel_.output, lane);
        ValueId stored =
            builder_.convert(builder_.part(value, lane, width), plan_.buffers[buffer].dtype);
        if (kernel_.accumulates)
            stored = builder_.combine(kernel_.combine, builder_.load(buffer, place, width), stored);
        builder_.store(buffer, place, builder_.splat(stored, width));
    }
}

ValueId KernelBody::term(TermId id) {
    if (values_[id] == none) values_[id] = evaluate(kernel_.terms[id]);
    return values_[id];
}

ValueId KernelBody::evaluate(const Term& formula) {
    switch (formula.kind) {
        case Term::Kind::constant: return builder_.constant(formula.number, formula.dtype);
        case Term::Kind::position: return position(formula.affine);
        case Term::Kind::nonnegative:
        case Term::Kind::vanishes: return condition(formula);
        case Term::Kind::load: return load(formula);
        case Term::Kind::convert: return builder_.convert(term(formula.operands[0]), formula.dtype);
        case Term::Kind::check: {
            const ValueId indices = term(formula.operands[0]);
            Few<ValueId> checked;
            for (int lane = 0; lane < builder_[indices].lanes; ++lane)
                checked.push_back(builder_.check(builder_.part(indices, lane, 1), formula.number));
            return builder_.join(checked);
        }
        case Term::Kind::apply: break;
    }
    // A long sum is a long chain of first operands, which must not become as deep a recursion.
    Few<TermId> chain;
    for (TermId id = formula.operands[0]; values_[id] == none && kernel_.terms[id].op == formula.op;
         id = kernel_.terms[id].operands[0])
        chain.push_back(id);
    std::for_each(chain.rbegin(), chain.rend(), [this](TermId id) { term(id); });

    if (formula.op->op == Op::where)
        if (const auto holds = builder_.number(term(formula.operands[0])))
            return term(formula.operands[*holds != 0 ? 1 : 2]);
    Few<ValueId> operands;
    for (const TermId operand : formula.operands) operands.push_back(term(operand));
    return builder_.apply(*formula.op, formula.dtype, std::move(operands), formula.may_fuse);
}

ValueId KernelBody::position(const Affine& index) {
    return builder_.position(bound(index, scope_), lanes_, index.coefficient(kernel_.vector_axis));
}

ValueId KernelBody::condition(const Term& formula) {
    const auto [least, greatest] =
        formula.affine.bounds([&](Variable variable) { return scope_[variable].interval; });
    const bool is_equality = formula.kind == Term::Kind::vanishes;
    if (greatest < 0 || (is_equality && least > 0)) return builder_.constant(0, DType::boolean);
    if (!is_equality && least >= 0) return builder_.constant(1, DType::boolean);
    return builder_.apply(info(is_equality ? Op::equal : Op::greater_equal), DType::boolean,
                          {position(formula.affine), builder_.position(0)});
}

ValueId KernelBody::load(const Term& formula) {
    const BufferId buffer = plan_.storage(formula.access.buffer);
    const ValueId guard = formula.operands.empty() ? none : term(formula.operands[0]);
    if (guard != none && builder_.number(guard) == 0) return builder_.constant(0, formula.dtype);
    const auto step = lane_step(formula.access);
    if (step == 1) return builder_.load(buffer, address(formula.access, 0), lanes_, guard);
    if (step == 0 && (guard == none || builder_.number(guard) || builder_[guard].lanes == 1))
        return builder_.load(buffer, address(formula.access, 0), 1, guard);
    Few<ValueId> lanes;
    for (int lane = 0; lane < lanes_; ++lane)
        lanes.push_back(builder_.load(buffer, address(formula.access, lane), 1,
                                      guard == none ? none : builder_.part(guard, lane, 1)));
    return builder_.join(lanes);
}

Affine KernelBody::address(const Access& access, int lane) {
    const Affine direct = plan_.address(access);
    Affine total = bound(direct, scope_) + lane * direct.coefficient(kernel_.vector_axis);
    if (access.indirect != none)
        total.add(builder_.affine(builder_.part(term(access.indirect), lane, 1)),
                  plan_.buffers[access.buffer].strides[access.indirect_dimension]);
    return total;
}

std::optional<std::int64_t> KernelBody::lane_step(const Access& access) {
    if (access.indirect != none && builder_[term(access.indirect)].lanes > 1) return std::nullopt;
    return plan_.stride(access, kernel_.vector_axis);
}

}  // namespace teq::compiler
