// The moves that the search tries on sums and products, such as pulling the common factor out of
// a*x + a*y, or turning -(a - b)*c into (b - a)*c. Each offers its shortest candidate.

#include <algorithm>
#include <array>
#include <utility>

#include <teq/pointwise.hpp>

#include "opt/rewrite/search.hpp"
#include "opt/scalar/rational.hpp"
#include "opt/scalar/rules.hpp"
#include "teq/algebra/insertion_sort.hpp"

namespace teq::opt {
namespace {

constexpr std::size_t max_groupings = 6;

bool is_whole_sum(const Power& p) { return is_sum(p.base) && p.exponent.is_integer(); }

/// Whether a sum occurs among the factors of the node or of one of its terms.
bool has_inner_sum(const Expr& node) {
    return std::ranges::any_of(Sum::of(node).terms, [](const Product& term) {
        return std::ranges::any_of(term.factors, [](const Power& p) { return is_sum(p.base); });
    });
}

template <int max_power>
Expr expand_node(const Expr& node, Rewriter& rewriter) {
    return is_real(node.dtype()) && has_inner_sum(node) ? expanded(node, max_power, rewriter)
                                                        : Expr{};
}

/// The term with its sums turned the way they are in `model`, so that (x - y) meets (y - x).
Product turned_like(const Product& model, const Product& term) {
    Product turned;
    for (const Power& factor : model.factors)
        if (is_sum(factor.base)) turned.factors.push_back({factor.base, 0});
    if (turned.factors.empty()) return term;
    turned.multiply(term);
    const auto unused = std::ranges::remove(turned.factors, Number{}, &Power::exponent);
    turned.factors.erase(unused.begin(), unused.end());
    return turned;
}

/// Makes zero_at(c, f) the factors of f and the marker zero_at(c, 1), which settle back into it.
void look_through_guard(Product& term) {
    if (term.factors.size() != 1 || term.factors[0].base.op() != Op::zero_at ||
        term.factors[0].exponent != 1)
        return;
    const Expr guarded = term.factors[0].base;
    term.factors[0].base = zero_at(guarded.operand(0), 1);
    term.multiply(guarded.operand(1));
}

/// Writes x^a as x*x^(a - 1) where another term has x^(a - 1), so that they have it in common.
void lower_symbolic_powers(Sum& sum, Rewriter& rewriter) {
    std::vector<Expr> powers;
    for (const Product& term : sum.terms) {
        for (const auto& [base, exponent] : term.factors) {
            if (base.op() == Op::zero_at) return;
            if (base.op() == Op::pow && exponent == 1 && powers.size() < max_groupings)
                powers.push_back(base);
        }
    }
    for (const Expr& low : powers) {
        for (const Expr& high : powers) {
            if (low == high || low.operand(0) != high.operand(0)) continue;
            const Expr gap = rewriter.settle_quietly(high.operand(1) - low.operand(1));
            const Number* steps = finite_constant(gap);
            if (steps == nullptr || !steps->is_integer() || steps->sign() <= 0) continue;
            for (Product& term : sum.terms) {
                if (term.exponent_of(high) != 1) continue;
                term.include(high, -1);
                term.include(low, 1);
                term.multiply(low.operand(0), *steps);
            }
        }
    }
}

/// The powers that all the terms have, each to the degree that they all have it.
Product common_powers(std::span<const Product> terms) {
    Product common;
    for (const auto& [base, exponent] : terms.front().factors) {
        Number least = exponent;
        for (const Product& term : terms) {
            const Number own = term.exponent_of(base);
            if (own.sign() != least.sign()) least = 0;
            if (own.magnitude() < least.magnitude()) least = own;
        }
        common.include(base, least);
    }
    return common;
}

/// The sum with the common factor of the chosen terms pulled out of them.
template <class Chooser>
void add_grouping(const Sum& sum, const Chooser& is_chosen, std::vector<Expr>& candidates) {
    Sum others;
    std::vector<Product> chosen;
    for (const Product& term : sum.terms) (is_chosen(term) ? chosen : others.terms).push_back(term);
    if (chosen.size() < 2) return;
    Product common = common_powers(chosen);
    // Outside its guard a singular factor would be singular, unless some term has it unguarded.
    const auto is_guarded = [](const Product& p) {
        return std::ranges::any_of(p.factors,
                                   [](const Power& f) { return f.base.op() == Op::zero_at; });
    };
    if (std::ranges::all_of(chosen, is_guarded) && !is_guarded(common)) return;
    Number content = chosen.front().coefficient.magnitude();
    for (const Product& term : chosen) content = gcd(content, term.coefficient);
    const auto is_content = [&](const Product& t) { return t.coefficient.magnitude() == content; };
    if (content.is_integer() || std::ranges::any_of(chosen, is_content))
        common.coefficient = content;
    if (common.is_one()) return;

    Sum inner;
    for (Product& term : chosen) {
        term.multiply(common, -1);
        inner.add(term.write());
    }
    common.multiply(inner.write());
    others.add(std::move(common));
    candidates.push_back(others.write());
}

Expr pull_common_factor(const Expr& node, Rewriter& rewriter) {
    if (!is_real(node.dtype())) return {};
    Sum sum = Sum::of(node);
    std::ranges::for_each(sum.terms, look_through_guard);
    lower_symbolic_powers(sum, rewriter);
    for (std::size_t i = 0; i < sum.terms.size(); ++i)
        for (std::size_t k = 0; k < i; ++k) sum.terms[i] = turned_like(sum.terms[k], sum.terms[i]);

    std::vector<std::pair<std::ptrdiff_t, Power>> repeated;
    const auto has = [](const Power& factor) {
        return [&](const Product& term) {
            return term.exponent_of(factor.base).sign() == factor.exponent.sign();
        };
    };
    for (const Product& term : sum.terms) {
        for (const Power& factor : term.factors) {
            const auto count = std::ranges::count_if(sum.terms, has(factor));
            if (count > 1 && &*std::ranges::find_if(sum.terms, has(factor)) == &term)
                repeated.emplace_back(-count, factor);
        }
    }
    insertion_sort(repeated, {}, [](const auto& entry) { return entry.first; });
    repeated.resize(std::min(repeated.size(), max_groupings));

    std::vector<Expr> candidates;
    add_grouping(sum, [](const Product&) { return true; }, candidates);
    for (const auto& [count, factor] : repeated)
        if (-count < std::ssize(sum.terms)) add_grouping(sum, has(factor), candidates);
    for (const Product& first : sum.terms) {
        const Number scale = first.coefficient.magnitude();
        const auto same = [&](const Product& t) { return t.coefficient.magnitude() == scale; };
        if (scale != 1 && candidates.size() < 2 * max_groupings)
            add_grouping(sum, same, candidates);
    }
    return shortest(candidates, rewriter);
}

/// Moves one factor into a sum where it cancels: c^2*(1 - v^2/c^2) is c^2 - v^2.
Expr push_factor_inside(const Expr& node, Rewriter& rewriter) {
    if (!is_real(node.dtype())) return {};
    const Product product = Product::of(node);
    std::vector<Expr> candidates;
    for (const Power& target : product.factors) {
        if (!is_whole_sum(target)) continue;
        const Sum sum = Sum::of(target.base);
        const auto offer = [&](const Product& moved) {
            Sum scaled = sum;
            for (Product& term : scaled.terms) term.multiply(moved);
            Product rest = product;
            rest.include(target.base, -target.exponent);
            rest.multiply(moved, -target.exponent);
            rest.multiply(scaled.write(), target.exponent);
            candidates.push_back(rest.write());
        };
        for (const auto& [base, exponent] : product.factors) {
            const Number share = exponent / target.exponent;
            if (base == target.base || (!share.is_integer() && target.exponent.magnitude() != 1))
                continue;
            // A fraction within a denominator would be singular where the whole is not.
            if (share.sign() < 0 && target.exponent.sign() < 0) continue;
            if (std::ranges::any_of(sum.terms, [&, &base = base](const Product& term) {
                    return term.exponent_of(base).sign() != 0;
                }))
                offer({1, {{base, share}}});
        }
        const auto share = product.coefficient.magnitude().power(1 / target.exponent);
        if (share && *share != 1) offer({*share});
    }
    return shortest(candidates, rewriter);
}

/// Trades a whole power of a radicand with the other factors: y/sqrt(x*y) is sqrt(x*y)/x.
Expr shift_radical(const Expr& node, Rewriter& rewriter) {
    if (!is_real(node.dtype())) return {};
    const Product product = Product::of(node);
    std::vector<Expr> candidates;
    for (const auto& [base, exponent] : product.factors) {
        if (exponent.is_integer() || !is_product(base)) continue;
        const Product radicand = Product::of(base);
        for (const int shift : {1, -1}) {
            Product shifted = product;
            shifted.include(base, shift);
            shifted.multiply(radicand, -shift);
            // Where the radicand may be 0, nothing new may divide.
            const bool divides = std::ranges::any_of(shifted.factors, [&](const Power& p) {
                return p.exponent.sign() < 0 && product.exponent_of(p.base).sign() >= 0;
            });
            if (exponent.sign() < 0 || !divides) candidates.push_back(shifted.write());
        }
    }
    return shortest(candidates, rewriter);
}

/// -expr with no sign in front, by turning a difference inside it round; undefined if none can be.
Expr negated_within(const Expr& expr, int depth) {
    if (is_sum(expr)) {
        const auto is_negative = [](Addend term) { return term.sign < 0; };
        return std::ranges::any_of(addends_of(expr), is_negative) ? negated_sum(expr) : Expr{};
    }
    if (depth == 0) return {};
    std::span<const Expr> odd_in = expr.op() == Op::div ? expr.operands() : linear_operands(expr);
    if (parity_of(expr) < 0) odd_in = expr.operands().first(1);
    for (const Expr& operand : odd_in)
        if (const Expr negated = negated_within(operand, depth - 1); negated.defined())
            return with_operand(expr, &operand - expr.operands().data(), negated);
    return {};
}

Expr turn_difference(const Expr& node, Rewriter& rewriter) {
    if (!is_real(node.dtype())) return {};
    const Product product = Product::of(node);
    std::vector<Expr> candidates;
    for (std::size_t i = 0; i < product.factors.size(); ++i) {
        const auto& [base, exponent] = product.factors[i];
        const Expr negated = exponent.is_integer() ? negated_within(base, 4) : Expr{};
        if (!negated.defined()) continue;
        Product turned = product;
        turned.factors[i].base = negated;
        if (!is_even(exponent)) turned.coefficient = -turned.coefficient;
        candidates.push_back(turned.write());
    }
    return shortest(candidates, rewriter);
}

template <int max_power, bool denominators>
Expr cancel_node(const Expr& node, Rewriter& rewriter) {
    if (!is_real(node.dtype())) return {};
    if (!is_sum(node) && std::ranges::none_of(Product::of(node).factors, is_whole_sum)) return {};
    const Expr result = factored(node, max_power, denominators, rewriter);
    // Which way round a new difference comes out is chance.
    const Expr turned =
        result.defined() && result.op() == Op::neg ? turn_difference(result, rewriter) : Expr{};
    return turned.defined() ? shortest(std::array{result, turned}, rewriter) : result;
}

}  // namespace

std::vector<Rule> rearranging_rules() {
    constexpr Use use = Use::if_shorter;
    const std::vector sums{Op::add, Op::sub};
    const std::vector products{Op::mul, Op::div, Op::neg, Op::pow};
    const std::vector both{Op::add, Op::sub, Op::mul, Op::div, Op::neg, Op::pow};
    return {
        {"turn-difference", products, turn_difference, use},
        {"common-factor", sums, pull_common_factor, use},
        {"cancel", both, cancel_node<any_power, false>, use},
        {"cancel-keeping-powers", both, cancel_node<1, false>, use},
        {"factor", both, cancel_node<any_power, true>, use},
        {"common-denominator", sums, cancel_node<0, false>, use},
        {"expand", both, expand_node<any_power>, use},
        {"expand-keeping-powers", both, expand_node<1>, use},
        {"factor-inside", products, push_factor_inside, use},
        {"shift-radical", products, shift_radical, use},
    };
}

}  // namespace teq::opt
