#include <algorithm>
#include <utility>

#include <teq/pointwise.hpp>

#include "opt/algebra/product.hpp"
#include "opt/algebra/rules.hpp"
#include "opt/rewrite/rewriter.hpp"

namespace teq::opt {
namespace {

Expr collect_factors(const Expr& node, Rewriter& /*rewriter*/) {
    if (!is_real(node.dtype()) || (node.op() == Op::neg && is_sum(node.operand(0)))) return {};
    return Product::of(node).write();
}

Expr collect_terms(const Expr& node, Rewriter& /*rewriter*/) {
    if (!is_real(node.dtype()) || (node.op() == Op::neg && !is_sum(node.operand(0)))) return {};
    return Sum::of(node).write();
}

/// x^a*x^b is x^(a + b), and exp(a)*exp(b) is exp(a + b) where the exponents collect.
Expr add_exponents(const Expr& node, Rewriter& /*rewriter*/) {
    if (!is_real(node.dtype())) return {};
    Product product = Product::of(node);
    for (const Power& first : product.factors) {
        const Op op = first.base.op();
        if ((op != Op::pow && op != Op::exp) || !first.exponent.is_integer()) continue;
        const Expr& own = first.base.operands().back();
        for (const Power& other : product.factors) {
            if (&other == &first) continue;
            const Expr& base = first.base.operand(0);
            Expr added;
            if (op == Op::pow && other.base == base) added = other.exponent;
            if (other.base.op() == op && other.exponent.is_integer()) {
                const Expr& theirs = other.base.operands().back();
                if (op == Op::pow ? other.base.operand(0) == base
                                  : Product::of(own).has_factors_of(Product::of(theirs)))
                    added = Expr{other.exponent} * theirs;
            }
            if (!added.defined()) continue;
            const Expr exponent = Expr{first.exponent} * own + added;
            Product merged = product;
            merged.include(first.base, -first.exponent);
            merged.include(other.base, -other.exponent);
            return merged.write() * (op == Op::pow ? pow(base, exponent) : exp(exponent));
        }
    }
    return {};
}

/// The guard of a singular point goes around the whole product, so that its factors can cancel.
Expr hoist_guard(const Expr& node, Rewriter& /*rewriter*/) {
    const auto operands = node.op() == Op::div ? node.operands().first(1) : node.operands();
    for (std::size_t i = 0; i < operands.size(); ++i) {
        if (operands[i].op() != Op::zero_at) continue;
        const auto [condition, formula] = operands[i].operands<2>();
        if (node.op() == Op::einsum && (condition.rank() > 0)) continue;
        std::vector<Expr> inner{node.operands().begin(), node.operands().end()};
        inner[i] = formula;
        return zero_at(condition, rebuild(node, inner));
    }
    return {};
}

Expr sign_outside_guard(const Expr& node, Rewriter& /*rewriter*/) {
    const auto [condition, formula] = node.operands<2>();
    return formula.op() == Op::neg ? -zero_at(condition, formula.operand(0)) : Expr{};
}

Expr merge_guards(const Expr& node, Rewriter& /*rewriter*/) {
    const auto is_guarded = [](const Product& term) {
        return term.factors.size() == 1 && term.factors[0].base.op() == Op::zero_at &&
               term.factors[0].exponent == 1;
    };
    const auto may_be_guarded = [](const Expr& e) { return e.op() == Op::zero_at; };
    if (std::ranges::none_of(node.operands(), may_be_guarded)) return {};
    Sum sum = Sum::of(node);
    for (auto a = sum.terms.begin(); a != sum.terms.end(); ++a) {
        for (auto b = a + 1; b != sum.terms.end() && is_guarded(*a); ++b) {
            const auto [condition, formula] = a->factors[0].base.operands<2>();
            if (!is_guarded(*b) || b->factors[0].base.operand(0) != condition) continue;
            const Expr total = Expr{a->coefficient} * formula +
                               Expr{b->coefficient} * b->factors[0].base.operand(1);
            *a = {1, {{zero_at(condition, total), 1}}};
            sum.terms.erase(b);
            return sum.write();
        }
    }
    return {};
}

}  // namespace

std::vector<Rule> normal_form_rules() {
    constexpr Use use = Use::for_length;
    return {
        {"collect-factors", {Op::mul, Op::div, Op::neg, Op::pow, Op::sqrt}, collect_factors, use},
        {"collect-terms", {Op::add, Op::sub, Op::neg}, collect_terms, use},
        {"add-exponents", {Op::mul, Op::div}, add_exponents, use},
        {"hoist-guard", {Op::mul, Op::div, Op::einsum}, hoist_guard, use},
        {"sign-outside-guard", {Op::zero_at}, sign_outside_guard, use},
        {"merge-guards", {Op::add, Op::sub}, merge_guards, use},
    };
}

}  // namespace teq::opt
