#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>

#include "teq/calculus/stable_forms.hpp"

namespace teq::stable {
namespace {

/// The y of 1 + y or y + 1.
Expr beside_one(const Expr& x) {
    if (!is_pair(x, Op::add)) return {};
    if (is_number(x.operand(0), 1)) return x.operand(1);
    return is_number(x.operand(1), 1) ? x.operand(0) : Expr{};
}

Expr opposite(const Expr& x) { return x.op() == Op::neg ? x.operand(0) : -x; }

/// The a, b, ... of a short sum exp(a) + exp(b) + ..., where 1 counts as exp(0); or else nothing.
std::vector<Expr> exponents(const Expr& x) {
    constexpr std::size_t max_terms = 16;
    if (x.op() != Op::add) return {};
    std::vector<Expr> found;
    for (std::vector<Expr> waiting{x}; !waiting.empty();) {
        const Expr term = std::move(waiting.back());
        waiting.pop_back();
        if (term.op() == Op::add && found.size() + waiting.size() < max_terms)
            waiting.insert(waiting.end(), term.operands().rbegin(), term.operands().rend());
        else if (term.op() == Op::exp || is_number(term, 1))
            found.push_back(term.op() == Op::exp ? term.operand(0) : Expr{0});
        else
            return {};
    }
    return std::ranges::any_of(found, &Expr::has_inputs) ? found : std::vector<Expr>{};
}

/// tanh(x) or its reciprocal, if top/bottom spells it with sinh and cosh or with exponentials.
Expr hyperbolic_ratio(const Expr& top, const Expr& bottom) {
    if (top.op() == Op::sinh && under(Op::cosh, bottom) == top.operand(0))
        return tanh(top.operand(0));
    if (top.op() == Op::cosh && under(Op::sinh, bottom) == top.operand(0))
        return 1 / tanh(top.operand(0));
    if (top.op() != Op::sub || top.operand(0).op() != Op::exp || !is_pair(bottom, Op::add))
        return {};
    const Expr& x = top.operand(0).operand(0);
    const bool matches = under(Op::exp, top.operand(1)) == opposite(x) &&
                         std::ranges::is_permutation(top.operands(), bottom.operands());
    return matches ? tanh(x) : Expr{};
}

/// log(x) for a function x whose logarithm has an op.
Expr log_of_function(const Expr& x) {
    const auto apply = [](Op op, const Expr& z) { return z.defined() ? make(op, {z}) : Expr{}; };
    switch (x.op()) {
        case Op::cosh: return apply(Op::log_cosh, x.operand(0));
        case Op::erfc: return apply(Op::log_erfc, x.operand(0));
        case Op::expm1: return apply(Op::log_expm1, x.operand(0));
        case Op::sub:
            if (is_number(x.operand(0), 1))
                return apply(Op::log1m_exp, under(Op::exp, x.operand(1)));
            return is_number(x.operand(1), 1) ? apply(Op::log_expm1, under(Op::exp, x.operand(0)))
                                              : Expr{};
        default: {
            const Expr z = under(Op::erf, beside_one(x));
            return z.defined() ? apply(Op::log_erfc, opposite(z)) : Expr{};
        }
    }
}

/// The same for a multiple of one, as in log(2*cosh(x)) and log((1 + erf(x))/2).
Expr named_logarithm(const Expr& x) {
    const auto [rest, divides, scale] = Multiple{x};
    Expr form = log_of_function(rest);
    if (!form.defined() || scale == nullptr) return form;
    return divides ? form - log(*scale) : form + log(*scale);
}

/// The entry of a softmax that exp(z)/bottom spells.
Expr share_of_sum(const Expr& top, const Expr& bottom) {
    if (const auto all = exponents(bottom); std::ranges::count(all, top.operand(0)) > 0) {
        const auto own = std::ranges::find(all, top.operand(0)) - all.begin();
        if (all.size() > 2) return softmax(stack(all), 0)[own];
        return sigmoid(is_number(all[1 - own], 0) ? all[own] : all[own] - all[1 - own]);
    }
    const Summed summed{bottom};
    // Without keepdims, the sums line up with their terms only if they ran over the leading axes.
    if (summed.terms == top &&
        (bottom.rank() == top.rank() || summed.axes.back() + 1 == std::ssize(summed.axes)))
        return softmax(top.operand(0), summed.axes);
    return {};
}

}  // namespace

Summed::Summed(const Expr& x) {
    const auto is_unary_einsum = [](const Expr& y) {
        return y.op() == Op::einsum && y.operands().size() == 1;
    };
    if (!is_unary_einsum(x)) return;
    const bool kept = x.rank() > x.operand(0).rank() && is_unary_einsum(x.operand(0));
    const Expr& total = kept ? x.operand(0) : x;
    const auto& form = total.attribute<Contraction>();
    for (int axis = 0; axis < total.operand(0).rank(); ++axis)
        if (std::ranges::count(form.output, form.inputs[0][axis]) == 0) axes.push_back(axis);
    if (!axes.empty() && sum(total.operand(0), axes, kept) == x) terms = total.operand(0);
}

Expr logarithm(const Expr& x) {
    switch (x.op()) {
        case Op::exp: return x.operand(0);
        case Op::det: return make(Op::log_given_magnitude, {logdet(x.operand(0)), x});
        case Op::softmax: return log_softmax(x.operand(0), x.attribute<Along>().axes);
        case Op::sigmoid: return -softplus(opposite(x.operand(0)));
        case Op::abs:
            return x.operand(0).op() == Op::det ? logdet(x.operand(0).operand(0)) : Expr{};
        case Op::tanh_slope: return -2 * make(Op::log_cosh, {x.operand(0)});
        default: break;
    }
    // An entry of log(softmax(z)) is as often written log(softmax(z)[k]).
    if ((x.op() == Op::slice || x.op() == Op::gather) && x.operand(0).op() == Op::softmax) {
        std::vector<Expr> operands{x.operands().begin(), x.operands().end()};
        operands[0] = logarithm(operands[0]);
        return rebuild(x, operands);
    }
    if (const Expr named = named_logarithm(x); named.defined()) return named;
    if (const Expr z = under(Op::exp, beside_one(x)); z.defined()) return softplus(z);
    if (const auto all = exponents(x); !all.empty()) return logsumexp(stack(all), 0);
    const bool is_mean = is_divided_by_count(x);
    const Expr& total = is_mean ? x.operand(0) : x;
    if (const Summed summed{total}; under(Op::exp, summed.terms).defined()) {
        const Expr stable =
            logsumexp(summed.terms.operand(0), summed.axes, total.rank() == summed.terms.rank());
        return is_mean ? stable - log(x.operand(1)) : stable;
    }
    return log_of_exponentials(x);
}

Expr quotient(const Expr& top, const Expr& bottom) {
    Expr form = top.op() == Op::exp ? share_of_sum(top, bottom) : hyperbolic_ratio(top, bottom);
    if (!form.defined()) form = ratio_of_exponentials(top, bottom);
    const Expr z = under(Op::exp, beside_one(bottom));
    if (form.defined() || !z.defined()) return form;
    return is_number(top, 1) ? sigmoid(opposite(z)) : top * sigmoid(opposite(z));
}

Expr difference(const Expr& a, const Expr& b) {
    if (!is_number(a, 1)) return {};
    if (b.op() == Op::sigmoid) return sigmoid(opposite(b.operand(0)));
    if (b.op() == Op::erf) return erfc(b.operand(0));
    const Expr x = under(Op::tanh, squared_base(b));
    return x.defined() ? make(Op::tanh_slope, {x}) : Expr{};
}

}  // namespace teq::stable
