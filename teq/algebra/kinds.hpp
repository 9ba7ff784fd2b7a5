#pragma once

#include <teq/op_table.hpp>

namespace teq::algebra {

inline bool is_sum(const Expr& e) { return e.op() == Op::add || e.op() == Op::sub; }
inline bool is_product(const Expr& e) {
    return e.op() == Op::mul || e.op() == Op::div || e.op() == Op::neg;
}
inline bool is_arithmetic(const Expr& e) { return is_sum(e) || is_product(e); }

/// The operands in each of which the node is linear while the others are fixed.
inline std::span<const Expr> linear_operands(const Expr& e) {
    switch (e.info().facts.linear) {
        case Linear::in_first: return e.operands().first(1);
        case Linear::in_last: return e.operands().last(1);
        case Linear::in_each: return e.operands();
        default: return {};
    }
}

/// The value of a finite constant; else null.
inline const Number* finite_constant(const Expr& e) {
    if (e.op() != Op::constant) return nullptr;
    const auto& value = e.attribute<Number>();
    return value.is_finite() ? &value : nullptr;
}

/// Whether a folded constant stays within the range of a double, however it is later combined.
inline bool is_tame(const Number& value) { return value.is_finite() && value.bits() <= 1000; }

inline bool is_even(const Number& value) { return (value / 2).is_integer(); }

/// 1 if the node is even in its first operand, -1 if it is odd, and else 0. Powers count too.
inline int parity_of(const Expr& e) {
    const Number* exponent = e.op() == Op::pow ? finite_constant(e.operand(1)) : nullptr;
    if (exponent == nullptr || !exponent->is_integer()) return e.info().facts.parity;
    return is_even(*exponent) ? 1 : -1;
}

}  // namespace teq::algebra
