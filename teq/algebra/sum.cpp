// Reads a sum as products with distinct factors, and writes it back in one fixed order, so that
// 1 - (x - x*x) - x becomes x^2 - 2*x + 1. Constants of very different sizes are not merged, since
// (1 - p) + 1e-20 would lose the smaller.

#include <algorithm>
#include <utility>

#include <teq/pointwise.hpp>

#include "teq/algebra/insertion_sort.hpp"
#include "teq/algebra/product.hpp"

namespace teq::algebra {
namespace {

/// The constant term of a sum, or the value of a constant; else 0.
Number constant_term(const Expr& expr) {
    for (const auto& [term, sign] : addends_of(expr))
        if (const Number* value = finite_constant(*term)) return *value;
    return 0;
}

/// Whether adding the two would round the smaller away, as folding (1 - p) + 1e-20 would.
bool would_swamp(const Number& a, const Number& b) {
    if (a.sign() == 0 || b.sign() == 0) return false;
    const Number ratio = (a / b).magnitude();
    constexpr int limit = 1 << 16;
    return ratio > limit || ratio * limit < 1;
}

void add_operands(Sum& sum, const Expr& node, const Number& scale) {
    const auto operands = node.operands();
    Number constant;
    for (const Expr& operand : operands) {
        const Number own = constant_term(operand);
        if (would_swamp(constant, own)) {
            for (std::size_t i = 0; i < operands.size(); ++i) {
                Product term{node.op() == Op::sub && i == 1 ? -scale : scale};
                term.multiply(operands[i]);
                sum.add(std::move(term));
            }
            return;
        }
        if (own.sign() != 0) constant = own;
    }
    for (std::size_t i = 0; i < operands.size(); ++i)
        sum.add(operands[i], node.op() == Op::sub && i == 1 ? -scale : scale);
}

}  // namespace

Sum Sum::of(const Expr& expr) {
    Sum sum;
    if (is_sum(expr))
        add_operands(sum, expr, 1);
    else
        sum.add(expr);
    return sum;
}

void Sum::add(const Expr& expr, const Number& scale) {
    const auto is_merged = [](const Expr& e) {
        return is_sum(e) && is_real(e.dtype()) && !addends_of(e).empty();
    };
    if (is_merged(expr)) return add_operands(*this, expr, scale);
    if (expr.op() == Op::neg && is_merged(expr.operand(0)))
        return add_operands(*this, expr.operand(0), -scale);
    Product term{scale};
    term.multiply(expr);
    add(std::move(term));
}

void Sum::add(Product term) {
    if (term.coefficient.sign() == 0) return;
    const auto like = std::ranges::find_if(terms, [&](const Product& other) {
        return other.has_factors_of(term) && is_tame(other.coefficient + term.coefficient);
    });
    if (like == terms.end()) {
        terms.push_back(std::move(term));
        return;
    }
    like->coefficient = like->coefficient + term.coefficient;
    if (like->coefficient.sign() == 0) terms.erase(like);
}

Expr Sum::write() const {
    if (terms.empty()) return 0;
    std::vector<Product> sorted = terms;
    for (Product& term : sorted) term.sort();
    insertion_sort(sorted,
                   [](const Product& a, const Product& b) { return compare_terms(a, b) < 0; });
    const auto positive =
        std::ranges::find_if(sorted, [](const Product& p) { return p.coefficient.sign() > 0; });
    if (positive != sorted.end()) std::rotate(sorted.begin(), positive, positive + 1);

    Expr total = sorted.front().write();
    for (Product& term : std::span{sorted}.subspan(1)) {
        const Op op = term.coefficient.sign() > 0 ? Op::add : Op::sub;
        term.coefficient = term.coefficient.magnitude();
        total = make(op, {total, term.write()});
    }
    return total;
}

Addends addends_of(const Expr& sum, std::size_t most) {
    Addends found;
    Addends pending{{&sum, 1}};
    while (!pending.empty()) {
        const auto [next, sign] = pending.back();
        pending.pop_back();
        const auto operands = next->operands();
        if (next->op() == Op::neg && operands[0].op() != Op::neg) {
            pending.push_back({operands.data(), -sign});
        } else if (is_sum(*next)) {
            if (found.size() + pending.size() + operands.size() > most) return {};
            for (std::size_t i = operands.size(); i-- > 0;)
                pending.push_back({&operands[i], next->op() == Op::sub && i == 1 ? -sign : sign});
        } else {
            found.push_back({next, sign});
        }
    }
    return found;
}

bool are_opposite(const Expr& a, const Expr& b) {
    // Most pairs fail at once, by a's last term not being among b's.
    const Expr& last = a.operands().back();
    const Expr* rest = &b;
    for (std::size_t i = 0;
         i < max_merged_width && is_sum(*rest) && rest->operands().back() != last; ++i)
        rest = &rest->operand(0);
    if (!is_sum(*rest) && *rest != last && (rest->op() != Op::neg || rest->operand(0) != last))
        return false;

    const Addends ours = addends_of(a);
    Addends theirs = addends_of(b);
    for (Addend& term : theirs) term.sign = -term.sign;
    return !ours.empty() &&
           std::is_permutation(ours.begin(), ours.end(), theirs.begin(), theirs.end());
}

Expr negated_sum(const Expr& sum) {
    Addends terms = addends_of(sum);
    if (terms.empty()) return -sum;
    const auto negative = std::ranges::find(terms, -1, &Addend::sign);
    if (negative != terms.end()) std::rotate(terms.begin(), negative, negative + 1);
    Expr total = terms[0].sign < 0 ? *terms[0].value : -*terms[0].value;
    for (const auto& [value, sign] : std::span{terms.data(), terms.size()}.subspan(1))
        total = sign < 0 ? total + *value : total - *value;
    return total;
}

}  // namespace teq::algebra
