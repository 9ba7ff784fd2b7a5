#include <algorithm>
#include <string_view>
#include <tuple>

#include "teq/algebra/product.hpp"

namespace teq::algebra {
namespace {

/// The first name that one meets in reading the expression, if it comes soon.
std::string_view leading_name(const Expr& expr) {
    const Expr* next = &expr;
    for (int depth = 0; depth < 8; ++depth) {
        if (next->op() == Op::symbol) return next->attribute<Symbol>().name;
        const auto operands = next->operands();
        const auto first = std::ranges::find_if(operands, &Expr::has_inputs);
        if (first == operands.end()) break;
        next = &*first;
    }
    return "~";
}

int group_of(const Power& factor) {
    const Expr& base = factor.base;
    if (!base.has_inputs() && base.op() != Op::size && base.rank() == 0) return 0;
    if (!factor.exponent.is_integer()) return 4;
    if (base.operands().empty()) return 1;
    if (is_product(base)) return 2;
    if (base.op() == Op::slice || base.op() == Op::pow) return 2;
    return is_sum(base) ? 3 : 5;
}

double degree_of(const Product& term) {
    double degree = 0;
    for (const auto& [base, exponent] : term.factors) {
        if (!base.has_inputs()) continue;
        const std::size_t weight = base.op() == Op::einsum ? base.operands().size() : 1;
        degree += static_cast<double>(weight) * (exponent.sign() > 0 ? exponent.to_double() : 0.01);
    }
    return degree;
}

}  // namespace

std::strong_ordering compare_factors(const Power& a, const Power& b) {
    const auto key = [](const Power& p) {
        return std::tuple{p.base.rank() > 0, group_of(p), info(p.base.op()).place,
                          leading_name(p.base), p.base.hash()};
    };
    return key(a) <=> key(b);
}

std::strong_ordering compare_terms(const Product& a, const Product& b) {
    const double degree_a = degree_of(a);
    const double degree_b = degree_of(b);
    if (degree_a != degree_b)
        return degree_a > degree_b ? std::strong_ordering::less : std::strong_ordering::greater;
    for (std::size_t i = 0; i < std::min(a.factors.size(), b.factors.size()); ++i) {
        const Power& x = a.factors[i];
        const Power& y = b.factors[i];
        if (x.base != y.base) {
            const auto by_name = leading_name(x.base) <=> leading_name(y.base);
            return by_name != 0 ? by_name : compare_factors(x, y);
        }
        if (x.exponent != y.exponent)
            return x.exponent > y.exponent ? std::strong_ordering::less
                                           : std::strong_ordering::greater;
    }
    return b.factors.size() <=> a.factors.size();
}

}  // namespace teq::algebra
