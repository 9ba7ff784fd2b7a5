#include <algorithm>
#include <utility>

#include <teq/pointwise.hpp>

#include "opt/algebra/product.hpp"
#include "opt/algebra/stable_order.hpp"

namespace teq::opt {
namespace {

struct SumOutline {
    std::size_t width = 0;
    Number constant{};
};

/// Counts a sum's terms, but only just past the widest that is merged.
SumOutline outline_of(const Expr& sum) {
    SumOutline outline;
    boost::container::small_vector<const Expr*, 16> pending{&sum};
    while (!pending.empty() && outline.width + pending.size() <= max_merged_width) {
        const Expr& next = *pending.back();
        pending.pop_back();
        if (is_sum(next)) {
            for (const Expr& operand : next.operands()) pending.push_back(&operand);
            continue;
        }
        ++outline.width;
        if (const Number* value = finite_constant(next)) outline.constant = *value;
    }
    outline.width += pending.size();
    return outline;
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
        const Number own = outline_of(operand).constant;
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
        return is_sum(e) && is_real(e.dtype()) && outline_of(e).width <= max_merged_width;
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
    sort_stably(sorted, [](const Product& a, const Product& b) { return compare_terms(a, b) < 0; });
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

bool are_opposite(const Expr& a, const Expr& b) {
    const std::size_t width = outline_of(a).width;
    if (width > max_merged_width || width != outline_of(b).width) return false;
    Sum total = Sum::of(a);
    total.add(b);
    return total.terms.empty();
}

Expr negated_sum(const Expr& sum) {
    Sum negated = Sum::of(sum);
    for (Product& term : negated.terms) term.coefficient = -term.coefficient;
    return negated.write();
}

}  // namespace teq::opt
