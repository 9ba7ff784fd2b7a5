
#include <teq/pointwise.hpp>

#include "opt/rewrite/rewriter.hpp"
#include "opt/scalar/rules.hpp"
#include "teq/algebra/product.hpp"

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

}  // namespace

std::vector<Rule> normal_form_rules() {
    constexpr Use use = Use::for_length;
    return {
        {"collect-factors", {Op::mul, Op::div, Op::neg, Op::pow, Op::sqrt}, collect_factors, use},
        {"collect-terms", {Op::add, Op::sub, Op::neg}, collect_terms, use},
        {"add-exponents", {Op::mul, Op::div}, add_exponents, use},
    };
}

}  // namespace teq::opt
