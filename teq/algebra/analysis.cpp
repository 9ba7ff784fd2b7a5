// The one analysis that rules consult. A node's properties follow from its op's row and from those
// of its operands: 1 + x^2/exp(y) is never negative, since x^2 and exp(y) are not. Nodes never
// change, so the result is kept in the node, and no depth is too great.

#include "teq/algebra/analysis.hpp"

#include <algorithm>
#include <bit>

#include <teq/op_table.hpp>

#include "teq/algebra/product.hpp"
#include "teq/algebra/term.hpp"

namespace teq::algebra {
namespace {

std::atomic<std::uint8_t>& slot_of(const Expr& expr) {
    return static_cast<const detail::Node*>(expr.address())->properties;
}

Properties known(const Expr& expr) {
    return std::bit_cast<Properties>(slot_of(expr).load(std::memory_order_relaxed));
}

/// The operands on whose properties a node's own depend.
std::span<const Expr> parts_of(const Expr& e) {
    if (e.op() == Op::pow || e.op() == Op::sqrt) return e.operands();
    return is_arithmetic(e) || e.op() == Op::einsum ? e.operands() : std::span<const Expr>{};
}

/// 1 if no entry is negative, else -1 if none is positive, and else 0.
int known_sign(const Expr& e) {
    return known(e).never_negative ? 1 : known(e).never_positive ? -1 : 0;
}

int sign_of(const Expr& e) {
    if (const Number* value = finite_constant(e)) return value->sign() < 0 ? -1 : 1;
    // Arithmetic on integers wraps around.
    if (e.dtype() == DType::i64 && !parts_of(e).empty()) return 0;
    if (e.op() == Op::size) return e.attribute<Dim>().is_never_negative() ? 1 : 0;
    if (e.op() == Op::pow || squared_base(e).defined()) {
        const Number exponent = e.op() == Op::pow ? Power::of(e).exponent : 2;
        return is_even(exponent) || !exponent.is_integer() || known_sign(e.operand(0)) > 0 ? 1 : 0;
    }
    if (is_sum(e)) {
        const int first = known_sign(e.operand(0));
        const int others = e.op() == Op::sub ? -first : first;
        const auto agrees = [&](const Expr& term) { return known_sign(term) == others; };
        return std::ranges::all_of(e.operands().subspan(1), agrees) ? first : 0;
    }
    if (!is_product(e) && e.op() != Op::einsum) return e.info().facts.never_negative ? 1 : 0;
    if (e.op() == Op::einsum && e.operands().size() == 2 && e.operand(0) == e.operand(1) &&
        e.attribute<Contraction>().inputs[0] == e.attribute<Contraction>().inputs[1])
        return 1;
    int sign = e.op() == Op::neg ? -1 : 1;
    for (const Expr& factor : e.operands()) sign *= known_sign(factor);
    return sign;
}

bool grows_fast(const Expr& e) {
    if (e.info().facts.grows_fast) return e.has_inputs();
    return e.op() != Op::einsum &&
           std::ranges::any_of(parts_of(e), [](const Expr& x) { return known(x).grows_fast; });
}

bool is_spread(const Expr& e) { return e.op() == Op::einsum && !is_contraction(e); }

Properties analyse(const Expr& e) {
    const int sign = sign_of(e);
    Properties found{sign > 0, sign < 0, grows_fast(e)};
    found.has_root = e.op() == Op::cbrt || !Power::of(e).exponent.is_integer();
    if (e.op() == Op::einsum) {
        const auto is_smaller = [&](const Expr& x) { return x.rank() < e.rank(); };
        found.has_diagonal = has_repeats(e.attribute<Contraction>().output);
        found.is_outer_product = is_spread(e) && std::ranges::all_of(e.operands(), is_smaller);
    }
    if (!is_product(e)) return found;
    found.is_outer_product = true;
    for (const Expr& factor : e.operands()) {
        const Properties own = known(factor);
        const bool divides = e.op() == Op::div && &factor == &e.operand(1);
        const bool broadcasts = factor.shape() != e.shape();
        found.has_root |= own.has_root;
        found.has_diagonal |= own.has_diagonal && !divides;
        found.has_structure |=
            factor.rank() > 0 && (broadcasts || is_spread(factor) || own.has_structure);
        found.is_outer_product &= broadcasts || own.is_outer_product;
    }
    return found;
}

}  // namespace

Properties properties(const Expr& expr) {
    if (known(expr).is_analysed) return known(expr);
    boost::container::small_vector<const Expr*, 16> waiting{&expr};
    while (!waiting.empty()) {
        const Expr& node = *waiting.back();
        const std::size_t count = waiting.size();
        for (const Expr& part : parts_of(node))
            if (!known(part).is_analysed) waiting.push_back(&part);
        if (waiting.size() > count) continue;
        // Threads that meet here store the same thing.
        slot_of(node).store(std::bit_cast<std::uint8_t>(analyse(node)), std::memory_order_relaxed);
        waiting.pop_back();
    }
    return known(expr);
}

}  // namespace teq::algebra
