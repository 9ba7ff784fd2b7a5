// Writes one value of loop IR as a C expression that means the same and draws no warning. Where C's
// own operator would not, it is put otherwise: a + b on integers, which must wrap around, becomes
// (int64_t)((uint64_t)a + (uint64_t)b), and a % b calls a helper.

#include "eteq/compiler/c/expression.hpp"

#include <fmt/format.h>

#include "teq/ir/lists.hpp"

namespace teq::c_source {
namespace {

Text logical_text(const Text& a, std::string_view word, const Text& b) {
    // Compilers ask for brackets wherever && and || meet.
    const auto side = [&](const Text& x) {
        const bool mixes = x.code.find(word == "&&" ? "||" : "&&") != std::string::npos;
        return x.within(mixes ? Binding::comparison : Binding::logical);
    };
    return {fmt::format("{} {} {}", side(a), word, side(b)), Binding::logical};
}

Text opposite(const Text& x) { return {'!' + x.within(Binding::prefix), Binding::prefix}; }

/// The plain form would draw a warning in some cases, which are therefore put otherwise.
Text comparison_text(const OpInfo& op, DType dtype, const Text& a, const Text& b) {
    const auto side = [](const Text& x) {
        return x.within(x.code.starts_with('!') ? Binding::atom : Binding::sum);
    };
    const auto plain = [&](const Text& left, const Text& right) {
        return Text{fmt::format("{} {} {}", side(left), op.spelling.infix, side(right)),
                    Binding::comparison};
    };
    if (a.code == b.code && !is_real(dtype)) return plain(difference_of(a, b), {"0"});
    if (dtype != DType::boolean) return plain(a, b);
    switch (op.op) {
        case Op::less: return logical_text(opposite(a), "&&", b);
        case Op::less_equal: return logical_text(opposite(a), "||", b);
        case Op::greater: return logical_text(a, "&&", opposite(b));
        case Op::greater_equal: return logical_text(a, "||", opposite(b));
        default: return plain(a, b);
    }
}

Text arithmetic_text(Op op, const std::vector<Text>& x) {
    if (op == Op::neg) return negative(x[0]);
    if (op == Op::mul) return product_of(x[0], x[1]);
    return op == Op::add ? sum_of(x[0], x[1]) : difference_of(x[0], x[1]);
}

}  // namespace

Text Expressions::of(compiler::ValueId id) const {
    using Code = compiler::Value::Code;
    if (!identifiers_.values[id].empty()) return {identifiers_.values[id]};
    const compiler::Value& value = program_.values[id];
    switch (value.code) {
        case Code::constant:
            return value.dtype == DType::i64 ? integer_text(value.affine.offset())
                                             : number_text(value.number, value.dtype);
        case Code::position: return index(value.affine);
        case Code::read: return {identifiers_.locals[value.slot]};
        case Code::convert: return converted(value.operands[0], value.dtype);
        case Code::apply: return applied(value);
        case Code::load: {
            Text loaded{element(value.slot, value.affine)};
            if (value.operands.empty()) return loaded;
            return choice_of(of(value.operands[0]), loaded, number_text(0, value.dtype));
        }
        default: refuse_op("on vectors");
    }
}

std::string Expressions::element(compiler::BufferId buffer, const compiler::Affine& address) const {
    return fmt::format("{}[{}]", identifiers_.buffers[buffer], index(address).code);
}

std::string Expressions::pointer(const compiler::Pointer& pointer) const {
    return pointer.address == 0 ? identifiers_.buffers[pointer.buffer]
                                : '&' + element(pointer.buffer, pointer.address);
}

Text Expressions::index(const compiler::Affine& affine) const {
    auto by_stride = affine.terms();
    std::ranges::sort(by_stride, {}, [](const auto& term) {
        return std::pair{-std::abs(term.second), term.first};
    });
    std::vector<Text> terms;
    for (const auto& [variable, coefficient] : by_stride) {
        const Text term = std::abs(coefficient) == 1
                              ? of(variable)
                              : product_of({std::to_string(std::abs(coefficient))}, of(variable));
        terms.push_back(coefficient < 0 ? negative(term) : term);
    }
    if (terms.empty() || affine.offset() != 0) terms.push_back({std::to_string(affine.offset())});
    Text total = terms.front();
    for (const Text& term : std::span{terms}.subspan(1)) total = sum_of(total, term);
    return total;
}

Text Expressions::converted(compiler::ValueId id, DType dtype) const {
    const DType source = program_.values[id].dtype;
    if (dtype == DType::boolean)
        return comparison_text(info(Op::not_equal), source, of(id), number_text(0, source));
    if (dtype == DType::i64 && is_real(source))
        return {fmt::format("{}({})", helpers_.use("to_integer", source), of(id).code)};
    return cast_to(dtype, of(id));
}

Text Expressions::applied(const compiler::Value& value) const {
    std::vector<Text> x = mapped(value.operands, [&](compiler::ValueId id) { return of(id); });
    const compiler::Value& first = program_.values[value.operands.front()];
    const compiler::Value& last = program_.values[value.operands.back()];
    const bool ends_in_integer =
        last.code == compiler::Value::Code::constant && last.dtype == DType::i64;
    switch (value.op->op) {
        case Op::add:
        case Op::sub:
        case Op::mul:
        case Op::neg:
            if (value.dtype != DType::i64) return arithmetic_text(value.op->op, x);
            // In C only unsigned arithmetic may wrap around.
            for (Text& operand : x)
                operand = {"(uint64_t)" + operand.within(Binding::prefix), Binding::prefix};
            return cast_to(DType::i64, arithmetic_text(value.op->op, x));
        case Op::div: return quotient_of(x[0], x[1]);
        case Op::logical_and: return logical_text(x[0], "&&", x[1]);
        case Op::logical_or: return logical_text(x[0], "||", x[1]);
        case Op::logical_not: return opposite(x[0]);
        case Op::where:
            // Between two literals the choice would be a mere int.
            return choice_of(x[0], x[1], ends_in_integer ? cast_to(DType::i64, x[2]) : x[2]);
        case Op::less:
        case Op::less_equal:
        case Op::greater:
        case Op::greater_equal:
        case Op::equal:
        case Op::not_equal: return comparison_text(*value.op, first.dtype, x[0], x[1]);
        case Op::floor:
        case Op::ceil:
        case Op::round: return is_real(value.dtype) ? called(value, x) : x[0];
        case Op::mod:
            if (first.code == compiler::Value::Code::counter && ends_in_integer && last.number > 0)
                return {x[0].code + '%' + x[1].code, Binding::sum};
            return called(value, x);
        case Op::custom: refuse_op(value.op->name);
        default: return called(value, x);
    }
}

Text Expressions::called(const compiler::Value& value, const std::vector<Text>& x) const {
    const OpInfo& op = *value.op;
    std::string call;
    if (!is_real(value.dtype))
        call = helpers_.use("integer_" + op.name, value.dtype);
    else if (op.spelling.libm.empty())
        call = helpers_.use(op.name, value.dtype);
    else
        call = fmt::format("{}{}", op.spelling.libm, value.dtype == DType::f32 ? "f" : "");
    for (const Text& operand : x) call += (&operand == x.data() ? "(" : ", ") + operand.code;
    return {call + ')'};
}

}  // namespace teq::c_source
