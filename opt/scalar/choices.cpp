#include <algorithm>
#include <utility>

#include <teq/pointwise.hpp>

#include "opt/rewrite/rewriter.hpp"
#include "opt/scalar/rules.hpp"
#include "teq/algebra/product.hpp"

// What `where` and `zero_at` leave out must stay exactly 0 whatever it multiplies, so nothing but
// a constant moves out of one here.
namespace teq::opt {
namespace {

bool is_masked(const Expr& e) { return e.op() == Op::where && is_zero(e.operand(2)); }

bool are_complements(const Expr& a, const Expr& b) {
    return (a.op() == Op::logical_not && a.operand(0) == b) ||
           (b.op() == Op::logical_not && b.operand(0) == a);
}

/// The two sides of a choice, which a derivative takes apart, rejoin.
Expr join_branches(const Expr& node, Rewriter& rewriter) {
    const auto may_be_masked = [](const Expr& e) { return e.op() == Op::where || is_product(e); };
    if (rewriter.is_hurried(node) || std::ranges::none_of(node.operands(), may_be_masked))
        return {};
    struct Branch {
        Expr mask;
        Expr value;
    };
    const Addends terms = addends_of(node, rewriter.for_length() ? max_merged_width : 2);
    std::vector<Branch> branches;
    for (const auto& [term, sign] : terms) {
        const Product product = is_masked(*term) || !rewriter.for_length()
                                    ? Product{1, {{*term, 1}}}
                                    : Product::of(*term);
        Branch& branch = branches.emplace_back();
        if (product.factors.size() != 1 || product.factors[0].exponent != 1) continue;
        const Expr& masked = product.factors[0].base;
        if (is_masked(masked) && !rewriter.is_shared(masked))
            branch = {masked.operand(0), Expr{sign * product.coefficient} * masked.operand(1)};
    }
    for (std::size_t i = 0; i < branches.size(); ++i) {
        for (std::size_t k = 0; k < i && branches[i].mask.defined(); ++k) {
            const auto& [a, b] = std::tie(branches[k], branches[i]);
            if (!a.mask.defined() || (a.mask != b.mask && !are_complements(a.mask, b.mask)))
                continue;
            Expr total = a.mask == b.mask ? where(a.mask, a.value + b.value, 0)
                                          : where(a.mask, a.value, b.value);
            for (std::size_t other = 0; other < terms.size(); ++other)
                if (other != i && other != k) total += terms[other].sign * *terms[other].value;
            return total;
        }
    }
    return {};
}

Expr drop_negation(const Expr& node, Rewriter& /*rewriter*/) {
    const auto [condition, then, otherwise] = node.operands<3>();
    if (condition.op() != Op::logical_not || is_zero(otherwise)) return {};
    return where(condition.operand(0), otherwise, then);
}

Expr constant_outside_mask(const Expr& node, Rewriter& /*rewriter*/) {
    if (!is_masked(node) || !is_real(node.dtype()) || !is_product(node.operand(1))) return {};
    Product inside = Product::of(node.operand(1));
    const Number scale = std::exchange(inside.coefficient, 1);
    return scale == 1 ? Expr{} : Expr{scale} * where(node.operand(0), inside.write(), 0);
}

Expr relu_where_positive(const Expr& node, Rewriter& /*rewriter*/) {
    const auto [condition, then, otherwise] = node.operands<3>();
    if (condition.op() != Op::greater || !is_zero(condition.operand(1))) return {};
    const Expr& x = condition.operand(0);
    Product inside = Product::of(then);
    const Number exponent = inside.exponent_of(relu(x));
    if (exponent.sign() == 0) return {};
    inside.include(relu(x), -exponent);
    inside.multiply(x, exponent);
    return where(condition, inside.write(), otherwise);
}

Expr constant_on_the_right(const Expr& node, Rewriter& /*rewriter*/) {
    const auto [a, b] = node.operands<2>();
    if (a.has_inputs() || !b.has_inputs()) return {};
    switch (node.op()) {
        case Op::less: return b > a;
        case Op::less_equal: return b >= a;
        case Op::greater: return b < a;
        case Op::greater_equal: return b <= a;
        default: return make(node.op(), {b, a});
    }
}

/// The guard of a singular point goes around the whole product, so that its factors can cancel.
Expr hoist_guard(const Expr& node, Rewriter& /*rewriter*/) {
    const auto operands = node.op() == Op::div ? node.operands().first(1) : node.operands();
    for (std::size_t i = 0; i < operands.size(); ++i) {
        if (operands[i].op() != Op::zero_at) continue;
        const auto [condition, formula] = operands[i].operands<2>();
        if (node.op() == Op::einsum && (condition.rank() > 0)) continue;
        return zero_at(condition, with_operand(node, i, formula));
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

std::vector<Rule> choice_rules() {
    constexpr Use use = Use::for_length;
    const std::vector comparisons{Op::less,          Op::less_equal, Op::greater,
                                  Op::greater_equal, Op::equal,      Op::not_equal};
    return {
        {"join-branches", {Op::add, Op::sub}, join_branches},
        {"drop-negation", {Op::where}, drop_negation},
        {"constant-outside-mask", {Op::where}, constant_outside_mask, use},
        {"relu-where-positive", {Op::where}, relu_where_positive, use},
        {"constant-on-the-right", comparisons, constant_on_the_right, use},
        {"hoist-guard", {Op::mul, Op::div, Op::einsum}, hoist_guard, use},
        {"sign-outside-guard", {Op::zero_at}, sign_outside_guard, use},
        {"merge-guards", {Op::add, Op::sub}, merge_guards, use},
    };
}

}  // namespace teq::opt
