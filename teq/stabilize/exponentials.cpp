// A sum of weighted exponentials is divided by exp(m), where m is its greatest exponent. Any m
// would do, since it cancels; so it is held fixed in derivatives, and left out of the text.
//
// In W @ exp(x), the greatest exponent of a row is that of its entries whose weight is not 0. A
// shift for each row takes an exponential for each weight, so all rows share one unless x is too
// spread.

#include <algorithm>
#include <functional>
#include <optional>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/reduce.hpp>

#include "teq/algebra/term.hpp"
#include "teq/builders/labels.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ops/conditions.hpp"
#include "teq/stabilize/rules.hpp"
#include "teq/stabilize/stabilize.hpp"

namespace teq::stable {
namespace {

/// How many nodes under one logarithm or quotient are looked at.
constexpr int max_visits = 64;

Expr minus_shift(const Expr& x, const Expr& shift) { return make(Op::exp_shift, {x, shift}); }

/// The shift for a greatest exponent. It is 0 at ordinary values, which so round as written.
Expr shift_for(const Expr& peak) {
    const int ordinary = peak.dtype() == DType::f64 ? 64 : 16;
    return where((abs(peak) > ordinary) & (abs(peak) < infinity()), peak, 0);
}

struct Exponentials {
    /// The greatest exponent, in a shape that broadcasts to the sum's.
    Expr peak;
    /// The sum divided by exp(shift).
    std::function<Expr(const Expr& shift)> lowered;
};

Exponentials exponential(const Expr& exponent) {
    return {exponent, [=](const Expr& shift) { return exp(minus_shift(exponent, shift)); }};
}

/// Whether some entry, but for those that are -inf, would underflow beside the greatest.
Expr is_too_spread(const Expr& exponents) {
    const Expr least = min(where(exponents > -infinity(), exponents, infinity()));
    return max(exponents) - least > (exponents.dtype() == DType::f64 ? 600 : 60);
}

/// Where the weight is 0, a term must neither set the shift nor overflow.
Exponentials unless_zero(const Expr& weight, const Exponentials& term) {
    if (weight.op() == Op::constant && !is_zero(weight)) return term;
    const Expr is_absent = equal(weight, 0);
    const Expr peak = where(is_absent, -infinity(), term.peak);
    const Expr least = term.peak - (peak.dtype() == DType::f64 ? 700 : 80);
    return {peak, [=](const Expr& shift) {
                return term.lowered(where(is_absent & (shift < least), least, shift));
            }};
}

/// A tensor that broadcasts to operand i of an einsum, and is uniform along its summed axes, as one
/// that broadcasts to the result.
Expr aligned_with_result(const Expr& x, const Contraction& form, std::size_t i) {
    int unused = static_cast<int>(form.sizes.size());
    Labels from = form.inputs[i];
    for (int axis = 0; axis < x.rank(); ++axis)
        if (x.dim(axis) == 1) from[axis] = unused++;
    Labels to;
    Shape shape;
    for (const int label : form.output) {
        const bool varies = std::ranges::count(from, label) > 0;
        to.push_back(varies ? label : unused++);
        shape.push_back(varies ? form.sizes[label] : 1);
    }
    return einsum({x}, {from}, to, shape);
}

/// Operand i, with these labels, is lowered by its greatest exponent along the summed axes.
Exponentials contracted(const Expr& node, std::size_t i, const Labels& labels,
                        const Exponentials& terms) {
    Contraction form = node.attribute<Contraction>();
    form.inputs[i] = labels;
    const auto with_terms = [=](const Expr& lowered) {
        std::vector<Expr> operands{node.operands().begin(), node.operands().end()};
        Shape shape;
        for (const int label : labels) shape.push_back(form.sizes[label]);
        operands[i] = broadcast_to(lowered, shape);
        return einsum(operands, form.inputs, form.output, node.shape());
    };
    std::vector<int> summed;
    for (int axis = 0; axis < std::ssize(labels); ++axis)
        if (std::ranges::count(form.output, labels[axis]) == 0) summed.push_back(axis);
    Expr greatest = expand_dims(
        terms.peak, detail::consecutive(static_cast<int>(labels.size()) - terms.peak.rank()));
    if (!summed.empty()) greatest = max(greatest, summed, true);

    const Expr peak = aligned_with_result(greatest, form, i);
    return {peak, [=](const Expr& shift) {
                if (shift.rank() == 0) return with_terms(terms.lowered(shift));
                const Expr total = with_terms(terms.lowered(shift_for(greatest)));
                const Expr own = shift_for(peak);
                return shift == own ? total : total * exp(minus_shift(0, shift - own));
            }};
}

/// Reads an expression as a sum of weighted exponentials.
class SumReader {
public:
    explicit SumReader(bool by_row) : by_row_{by_row} {}

    std::optional<Exponentials> read(const Expr& x) {
        visits_left_ = max_visits;
        std::optional<Exponentials> sum = visit(x);
        return is_shifted_ ? std::nullopt : sum;
    }

    /// Where the shifts that rows have shared are not good enough; undefined if they shared none.
    [[nodiscard]] const Expr& too_spread() const { return too_spread_; }

private:
    /// Whether all rows of the weights use one shift. If so, notes where that is not good enough.
    bool shares_shift(const Exponentials& term) {
        if (by_row_ || !term.peak.has_inputs()) return false;
        if (term.peak.rank() > 0)
            too_spread_ = detail::either(too_spread_, is_too_spread(term.peak));
        return true;
    }

    Exponentials weighted(const Expr& weight, const Exponentials& term) {
        Exponentials own = unless_zero(weight, term);
        return own.peak.shape() != term.peak.shape() && shares_shift(term) ? term : own;
    }

    std::optional<Exponentials> visit(const Expr& x) {
        if (--visits_left_ < 0 || !x.has_inputs()) return {};
        switch (x.op()) {
            case Op::exp:
                is_shifted_ |= x.operand(0).op() == Op::exp_shift;
                if (!is_real(x.operand(0).dtype())) return {};
                return exponential(x.operand(0));
            case Op::add:
            case Op::sub: return visit_sum(x);
            case Op::neg:
            case Op::mul:
            case Op::div: return visit_product(x);
            case Op::pow: return visit_power(x);
            case Op::einsum: return visit_einsum(x);
            default: return {};
        }
    }

    std::optional<Exponentials> visit_sum(const Expr& x) {
        if (std::ssize(x.operands()) > visits_left_ || detail::is_perturbation(x.operands().back()))
            return {};
        std::vector<Exponentials> terms;
        for (std::size_t i = 0; i < x.operands().size(); ++i) {
            std::optional<Exponentials> term = visit(x.operand(i));
            if (!term) continue;
            terms.resize(x.operands().size());
            terms[i] = std::move(*term);
        }
        if (terms.empty()) return {};
        Expr peak;
        for (std::size_t i = 0; i < terms.size(); ++i) {
            if (!terms[i].peak.defined()) {
                const Expr& plain = x.operand(i);
                const Exponentials one = unless_zero(plain, exponential(0));
                terms[i] = {one.peak,
                            [=](const Expr& shift) { return plain * one.lowered(shift); }};
            }
            peak = i == 0 ? terms[i].peak : maximum(peak, terms[i].peak);
        }
        return Exponentials{peak, [=](const Expr& shift) {
                                Operands lowered;
                                for (const auto& term : terms)
                                    lowered.push_back(term.lowered(shift));
                                return rebuild(x, lowered);
                            }};
    }

    std::optional<Exponentials> visit_product(const Expr& x) {
        const auto factors = x.op() == Op::div ? x.operands().first(1) : x.operands();
        for (std::size_t i = 0; i < factors.size() && visits_left_ > 0; ++i) {
            std::optional<Exponentials> term = visit(factors[i]);
            if (!term) continue;
            for (std::size_t k = 0; k < factors.size(); ++k)
                if (k != i) term = weighted(factors[k], *term);
            return Exponentials{term->peak, [=](const Expr& shift) {
                                    return with_operand(x, i, term->lowered(shift));
                                }};
        }
        return {};
    }

    std::optional<Exponentials> visit_power(const Expr& x) {
        const Expr& exponent = x.operand(1);
        const Number* value = finite_constant(exponent);
        const auto base = value != nullptr && *value > 0 ? visit(x.operand(0)) : std::nullopt;
        if (!base) return {};
        return Exponentials{exponent * base->peak, [=](const Expr& shift) {
                                return pow(base->lowered(shift / exponent), exponent);
                            }};
    }

    std::optional<Exponentials> visit_einsum(const Expr& x) {
        const auto& form = x.attribute<Contraction>();
        for (std::size_t i = 0; i < form.inputs.size(); ++i)
            if (const auto terms = visit(x.operand(i)))
                if (!has_repeats(form.inputs[i]) && !has_repeats(form.output))
                    return weighted_contraction(x, i, *terms);
        return {};
    }

    Exponentials weighted_contraction(const Expr& x, std::size_t i, Exponentials terms) {
        const auto& form = x.attribute<Contraction>();
        Labels labels = form.inputs[i];
        for (std::size_t k = 0; k < form.inputs.size(); ++k) {
            const Labels& own = form.inputs[k];
            Labels rows = own;
            std::erase_if(rows, [&](int label) { return std::ranges::count(labels, label) > 0; });
            if (k == i || rows.size() == own.size() || has_repeats(own)) continue;
            if (!rows.empty() && shares_shift(terms)) continue;
            labels = detail::joined(rows, labels);
            const Expr weight = einsum({x.operand(k)}, {own}, labels, Shape(labels.size(), 1));
            terms = weighted(weight, terms);
        }
        return contracted(x, i, labels, terms);
    }

    bool by_row_;
    Expr too_spread_;
    int visits_left_ = max_visits;
    /// Whether the sum is stable already.
    bool is_shifted_ = false;
};

/// The form with shared shifts, or with one for each row where that is needed.
template <class Form>
Expr shifted_form(const Form& form) {
    SumReader shared{false};
    Expr quick = form(shared);
    if (!quick.defined() || !shared.too_spread().defined()) return quick;
    SumReader by_row{true};
    return where(make(Op::rarely, {shared.too_spread()}), form(by_row), quick);
}

Expr log_of_exponentials(const Expr& node) {
    return shifted_form([&](SumReader& reader) -> Expr {
        const auto sum = reader.read(node.operand(0));
        if (!sum) return {};
        const Expr shift = shift_for(sum->peak);
        return minus_shift(log(sum->lowered(shift)), -shift);
    });
}

Expr ratio_of_exponentials(const Expr& top, const Expr& bottom) {
    return shifted_form([&](SumReader& reader) -> Expr {
        const auto below = top.has_inputs() ? reader.read(bottom) : std::nullopt;
        const auto above = below ? reader.read(top) : std::nullopt;
        if (!above) return {};
        const Expr shift = shift_for(below->peak);
        return above->lowered(shift) / below->lowered(shift);
    });
}

}  // namespace

std::vector<Rule> exponential_rules() {
    return {{"log-of-exponentials", {Op::log}, log_of_exponentials},
            quotient_rule("ratio-of-exponentials", ratio_of_exponentials),
            quotient_rule("over-one-plus-exp", over_one_plus_exp)};
}

// Where overflow makes the node 0 it is marked as constant, or its slope would be 0*inf. As a
// shift, the condition drops out of the short form.
Expr flat_beyond_overflow(const Expr& node) {
    const Expr& large = node.operands().back();
    if (!properties(large).grows_fast) return {};
    return zero_at(equal(abs(minus_shift(0, large)), infinity()) & equal(node, 0), node);
}

}  // namespace teq::stable
