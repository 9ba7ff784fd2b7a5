// Takes exponents out of a formula: exp(x) is 1 with the exponent x, and sigmoid(x) is 1 with
// -softplus(-x), from its row. The arithmetic above them is then done on such pairs.

#include "teq/stabilize/tails/reader.hpp"

#include <teq/movement.hpp>
#include <teq/reduce.hpp>

#include "teq/ir/lists.hpp"
#include "teq/stabilize/names/rules.hpp"

namespace teq::stable {

Scaled ScaledReader::scaled(const Expr& node) {
    if (!ranges_.known(node)) return {node};
    if (const auto done = scaled_.find(node); done != scaled_.end()) return done->second;
    return scaled_[node] = scale(ranges_.original(node));
}

Scaled ScaledReader::scale(const Expr& node) {
    const OpInfo& row = node.info();
    if (node.op() == Op::patched) return scaled(node.operand(1));
    if (row.logarithm && !row.tail) return {1, row.logarithm(node)};
    if (row.tail || starts_as_identity(node)) {
        const auto [mantissa, exponent] = row.tail ? row.tail(node) : std::array<Expr, 2>{node, 0};
        if (!ranges_.known(node.operand(0)).underflows || !starts_as_identity(node))
            return {mantissa, exponent};
        const Scaled x = scaled(node.operand(0));
        const Expr is_tiny = abs(node.operand(0)) < two_to(node.dtype() == DType::f64 ? -200 : -30);
        return {where(is_tiny, x.mantissa, mantissa), where(is_tiny, x.exponent, exponent)};
    }
    const std::vector<Scaled> parts =
        mapped(node.operands(), [&](const Expr& x) { return scaled(x); });
    Scaled result = parts[0];
    switch (node.op()) {
        case Op::neg: return {-result.mantissa, result.exponent};
        case Op::sub: return plus(result, {-parts[1].mantissa, parts[1].exponent});
        case Op::div: return over(result, parts[1]);
        case Op::sqrt: return power(result, Number{1, 2});
        case Op::pow: {
            const Expr& p = node.operand(1);
            if (finite_constant(p) != nullptr && finite_constant(p)->magnitude() <= 16)
                return power(result, p);
            return times(scaled_power(result.mantissa, p), power({1, result.exponent}, p));
        }
        case Op::add:
        case Op::mul:
            for (const Scaled& part : std::span{parts}.subspan(1))
                result = node.op() == Op::add ? plus(result, part) : times(result, part);
            return result;
        default: return applied(node, parts, at_any_cost_);
    }
}

Scaled ScaledReader::exponential(const Expr& z) {
    if (!ranges_.holds_log(z)) return {1, z};
    if (const auto done = exponentials_.find(z); done != exponentials_.end()) return done->second;
    const Expr node = ranges_.original(z);
    const auto of = [&](const Expr& x) { return is_real(x.dtype()) ? exponential(x) : Scaled{x}; };
    Scaled result;
    if (const Expr x = log_argument(node); x.defined()) {
        result = balanced(node.op() == Op::log ? scaled(x) : plus({1}, scaled(node.operand(0))));
    } else if (node.op() == Op::sub) {
        result = over(of(node.operand(0)), {1, node.operand(1)});
    } else if (node.op() == Op::add) {
        for (const Expr& term : node.operands()) result = times(result, of(term));
    } else if (is_product(node)) {
        const auto [scale, rest] = Multiple{node};
        result = power(of(rest), scale.write());
    } else if (only_moves(node)) {
        result = applied(node, mapped(node.operands(), of), at_any_cost_);
    } else {
        result = over_axes(node);
    }
    if (!result.exponent.defined()) result.exponent = cast(0, z.dtype());
    return exponentials_[z] = result;
}

Scaled ScaledReader::over_axes(const Expr& node) {
    const Expr& z = node.operand(0);
    const auto& axes = node.attribute<Along>().axes;
    const Expr total = sum(z, axes);
    Scaled result = exponential(z);
    if (total.op() == Op::einsum) result = applied(total, std::array{result}, at_any_cost_);
    if (node.op() == Op::logsumexp) return result;
    const auto kept = [&](const Expr& part) {
        return expand_dims(broadcast_to(part, total.shape()), axes);
    };
    return over(exponential(z), {kept(result.mantissa), kept(result.exponent)});
}

}  // namespace teq::stable
