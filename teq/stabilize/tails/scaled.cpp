// Products add their exponents. A sum takes the exponent of its largest term, and lowers the others
// by it, so that 3*exp(900) - exp(899) is (3 - exp(-1))*exp(900). A term whose mantissa is 0 never
// sets the exponent, however large its own is.

#include "teq/stabilize/tails/scaled.hpp"

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/algebra/term.hpp"
#include "teq/builders/labels.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/stabilize/passes.hpp"
#include "teq/stabilize/series/coefficients.hpp"

namespace teq::stable {
namespace {

using algebra::contains;

Expr exponent_of(const Scaled& x) { return x.exponent.defined() ? x.exponent : 0; }
bool may_be_zero(const Expr& x) { return uniform_value(x) == nullptr || is_zero(x); }
Expr product(const Expr& a, const Expr& b) { return a == 1 ? b : b == 1 ? a : a * b; }
Expr total(const Expr& a, const Expr& b) { return !a.defined() ? b : !b.defined() ? a : a + b; }

/// a + sign*b, for two exponents. They may be huge and nearly equal, as those of a normal density
/// and its tail are, so like terms are cancelled exactly.
Expr combined(const Expr& a, const Expr& b, int sign, int depth = 0) {
    if (!a.defined() || !b.defined()) return b.defined() && sign < 0 ? -b : total(a, b);
    const Expr plain = sign > 0 ? a + b : a - b;
    for (const Expr* choice : {&a, &b}) {
        if (choice->op() != Op::where || depth > 1) continue;
        const auto with = [&](std::size_t i) {
            return choice == &a ? combined(a.operand(i), b, sign, depth + 1)
                                : combined(a, b.operand(i), sign, depth + 1);
        };
        const auto is_plain = [&](const Expr& x) {
            return algebra::is_sum(x) && (x.operand(0) == a || x.operand(1) == b);
        };
        return is_plain(with(1)) && is_plain(with(2)) ? plain
                                                      : where(choice->operand(0), with(1), with(2));
    }
    Sum sum;
    std::size_t count = 0;
    for (const Expr* part : {&a, &b}) {
        for (const Product& term : Sum::of(*part).terms) {
            Product bare{term.coefficient * (part == &b ? sign : 1)};
            for (const auto& [base, exponent] : term.factors) bare.multiply(unheld(base), exponent);
            add_product(sum, coefficient_of(bare.write()), constant(1));
            ++count;
        }
    }
    return sum.terms.size() + 2 <= count ? cast(sum.write(), plain.dtype()) : plain;
}

/// mantissa*exp(gap). Where the mantissa is 0 the gap may be huge, and the product must still be 0.
Expr lowered(const Expr& mantissa, const Expr& gap) {
    Expr term = product(mantissa, exp(gap));
    if (!may_be_zero(mantissa)) return term;
    const Expr is_absent = equal(mantissa, 0) & (gap > (gap.dtype() == DType::f64 ? 600 : 70));
    return make(Op::patched, {is_absent, term, mantissa, exp(gap)});
}

/// The greatest exponent along the axes, or 0 if that is infinite. Any shift would do, since it
/// cancels, and so it is held fixed.
Expr shift_along(const Expr& exponent, const std::vector<int>& axes) {
    const Expr peak = axes.empty() ? exponent : max(exponent, axes, true);
    return stop_gradient(where(abs(peak) < infinity(), peak, 0));
}

/// x, which broadcasts to axes with the labels `from`, as what broadcasts to those with `to`. It
/// must not vary along any other.
Expr relabelled(const Expr& x, const Labels& from, const Labels& to) {
    int unused = 1000;
    Labels own{from.end() - x.rank(), from.end()};
    for (int axis = 0; axis < x.rank(); ++axis)
        if (x.dim(axis) == 1) own[axis] = unused++;
    Labels output;
    Shape shape;
    for (const int label : to) {
        const auto axis = std::ranges::find(own, label) - own.begin();
        const bool varies = axis < x.rank() && !contains(output, label);
        output.push_back(varies ? label : unused++);
        shape.push_back(varies ? x.dim(static_cast<int>(axis)) : 1);
    }
    return x.rank() == 0 ? x : einsum({x}, {own}, output, shape);
}

std::vector<int> summed_axes(const Labels& labels, const Labels& output) {
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(labels); ++axis)
        if (!contains(output, labels[axis])) axes.push_back(axis);
    return axes;
}

Expr with_rank(const Expr& x, std::size_t rank) {
    return expand_dims(x, detail::consecutive(static_cast<int>(rank) - x.rank()));
}

/// An einsum in which each result has a shift of its own. That takes an exponential for each term.
Scaled contracted_by_row(const Expr& node, std::span<const Scaled> operands) {
    const auto& [inputs, output, sizes] = node.attribute<Contraction>();
    const Labels all = detail::consecutive(static_cast<int>(sizes.size()));
    Scaled term;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const auto& [mantissa, exponent] = operands[i];
        term = times(term, {relabelled(mantissa, inputs[i], all),
                            exponent.defined() ? relabelled(exponent, inputs[i], all) : exponent});
    }
    const Expr present = may_be_zero(term.mantissa)
                             ? where(equal(term.mantissa, 0), -infinity(), term.exponent)
                             : term.exponent;
    const Expr shift = shift_along(with_rank(present, all.size()), summed_axes(all, output));
    const Expr terms = broadcast_to(lowered(term.mantissa, term.exponent - shift), sizes);
    return {einsum({terms}, {all}, output), relabelled(shift, all, output)};
}

/// An einsum in which each operand is shifted by itself, as in W @ exp(x - max(x)).
Scaled contracted_by_operand(const Expr& node, std::span<const Scaled> operands) {
    const auto& [inputs, output, sizes] = node.attribute<Contraction>();
    Operands factors;
    Expr exponent;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        Expr factor = operands[i].mantissa;
        if (const Expr& own = operands[i].exponent; own.defined()) {
            const std::vector<int> axes = summed_axes(inputs[i], output);
            const Expr shift =
                axes.empty() ? own : shift_along(with_rank(own, inputs[i].size()), axes);
            if (!axes.empty()) factor = product(factor, exp(own - shift));
            exponent = total(exponent, relabelled(shift, inputs[i], output));
        }
        factors.push_back(broadcast_to(factor, node.operand(i).shape()));
    }
    return {rebuild(node, factors), exponent};
}

/// `quick`, unless its shifts have lowered some entry so far that it may have lost terms.
Scaled unless_lost(const Scaled& quick, const Scaled& careful, bool at_any_cost) {
    if (at_any_cost) return careful;
    const Expr least = two_to(quick.mantissa.dtype() == DType::f64 ? -300 : -30);
    const Expr is_lost = rarely(any(~(abs(quick.mantissa) > least)));
    return {where(is_lost, careful.mantissa, quick.mantissa),
            where(is_lost, careful.exponent, quick.exponent)};
}

Scaled contracted(const Expr& node, std::span<const Scaled> operands, bool at_any_cost) {
    if (!algebra::is_contraction(node)) return contracted_by_operand(node, operands);
    const auto is_scaled = [](const Scaled& x) { return x.exponent.defined(); };
    Scaled quick = contracted_by_operand(node, operands);
    const bool is_plain_sum = operands.size() == 1 && !may_be_zero(operands[0].mantissa);
    return is_plain_sum || std::ranges::none_of(operands, is_scaled)
               ? quick
               : unless_lost(quick, contracted_by_row(node, operands), at_any_cost);
}

Scaled running_sum(const Expr& node, const Scaled& x, bool at_any_cost) {
    const int axis = node.attribute<Along>().axes[0];
    const Expr exponent = convert(x.exponent, node.type());
    const Expr shift = shift_along(exponent, {axis});
    const auto step = [](std::span<const Expr> sum, std::span<const Expr> term) {
        const auto [m, e] = plus({sum[0], sum[1]}, {term[0], term[1]});
        return Step{{m, e}, {m, e}};
    };
    const Expr zero = cast(0, node.dtype());
    const std::vector<Expr> rows =
        scan(step, {zero, zero - infinity()},
             {move_axis(convert(x.mantissa, node.type()), axis, 0), move_axis(exponent, axis, 0)},
             {.reverse = node.op() == Op::reverse_cumsum})
            .outputs;
    return unless_lost({with_operand(node, 0, product(x.mantissa, exp(exponent - shift))), shift},
                       {move_axis(rows[0], 0, axis), move_axis(rows[1], 0, axis)}, at_any_cost);
}

/// The same, with a mantissa that is 1 or -1. A zero stays in it, where derivatives are right.
Scaled with_unit_mantissa(const Scaled& x) {
    if (x.mantissa == 1) return x;
    const Expr is_absent = equal(x.mantissa, 0);
    return {where(is_absent, x.mantissa, sign(x.mantissa)),
            total(x.exponent, where(is_absent, 0, log(abs(x.mantissa))))};
}

}  // namespace

Expr Scaled::value() const {
    return exponent.defined() ? product(mantissa, exp(exponent)) : mantissa;
}

Expr Scaled::logarithm() const {
    return mantissa == 1 ? exponent_of(*this) : total(log(mantissa), exponent);
}

Scaled times(const Scaled& a, const Scaled& b) {
    return {product(a.mantissa, b.mantissa), combined(a.exponent, b.exponent, 1)};
}

Scaled over(const Scaled& a, const Scaled& b) {
    return {b.mantissa == 1 ? a.mantissa : a.mantissa / b.mantissa,
            combined(a.exponent, b.exponent, -1)};
}

Scaled power(const Scaled& base, const Expr& exponent) {
    return {base.mantissa == 1 ? base.mantissa : pow(base.mantissa, exponent),
            base.exponent.defined() ? exponent * base.exponent : Expr{}};
}

Scaled balanced(const Scaled& x) {
    const Expr size = stop_gradient(where(equal(x.mantissa, 0), 1, abs(x.mantissa)));
    return {x.mantissa / size, total(x.exponent, log(size))};
}

Scaled scaled_power(const Expr& base, const Expr& exponent) {
    return power(with_unit_mantissa({base}), exponent);
}

// The exponent is that of the larger term itself, and not a fixed shift. So the derivatives of
// log(2 + exp(x)) are those of x + log(1 + 2*exp(-x)), in which nothing cancels.
Scaled plus(const Scaled& a, const Scaled& b) {
    if (!a.exponent.defined() && !b.exponent.defined()) return {a.mantissa + b.mantissa};
    Expr gap = over(b, a).exponent;
    if (a.exponent.defined() && b.exponent.defined())
        gap = where(equal(a.exponent, b.exponent) & equal(abs(a.exponent), infinity()), 0, gap);
    const Number* left = uniform_value(a.mantissa);
    const Number* right = uniform_value(b.mantissa);
    const bool are_fixed = !may_be_zero(a.mantissa) && !may_be_zero(b.mantissa);
    const Expr b_leads =
        are_fixed ? gap > log(Expr{(*left / *right).magnitude()})
                  : equal(a.mantissa, 0) | (abs(a.mantissa) < abs(b.mantissa) * exp(gap));
    const Expr lesser = where(b_leads, a.mantissa, b.mantissa);
    const Expr below = where(b_leads, -gap, gap);
    return {where(b_leads, b.mantissa, a.mantissa) +
                (are_fixed ? lesser * exp(below) : lowered(lesser, below)),
            where(b_leads, exponent_of(b), exponent_of(a))};
}

Scaled applied(const Expr& node, std::span<const Scaled> operands, bool at_any_cost) {
    if (node.op() == Op::einsum) return contracted(node, operands, at_any_cost);
    if (node.op() == Op::cumsum || node.op() == Op::reverse_cumsum)
        return running_sum(node, operands[0], at_any_cost);
    const auto whole = [&](const Expr& part, std::size_t i) {
        return broadcast_to(part, node.operand(i).shape());
    };
    if (node.op() == Op::prod) {
        const Scaled factor = with_unit_mantissa(operands[0]);
        return {factor.mantissa == 1 ? factor.mantissa
                                     : with_operand(node, 0, whole(factor.mantissa, 0)),
                sum(whole(factor.exponent, 0), node.attribute<Along>().axes)};
    }
    Operands mantissas;
    Operands exponents;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const bool is_data = is_real(node.operand(i).dtype());
        mantissas.push_back(whole(operands[i].mantissa, i));
        exponents.push_back(is_data ? whole(exponent_of(operands[i]), i) : node.operand(i));
    }
    return {rebuild(node, mantissas), rebuild(node, exponents)};
}

}  // namespace teq::stable
