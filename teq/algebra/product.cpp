// Reads a product as a coefficient and powers, and writes it back: -y*x*sqrt(x)/(2*y^3) is -1/2
// times x^(3/2) and y^-2. A root is never spread over a product, since its factors may be negative.

#include "teq/algebra/product.hpp"

#include <algorithm>
#include <utility>

#include <teq/pointwise.hpp>

#include "teq/algebra/analysis.hpp"
#include "teq/ir/expr_map.hpp"

namespace teq::algebra {
namespace {

constexpr int max_product_depth = 12;

bool is_all_negative(const Expr& sum) {
    const Addends terms = addends_of(sum);
    return !terms.empty() && std::ranges::all_of(terms, [](Addend term) { return term.sign < 0; });
}

Expr multiplied(const Operands& factors) {
    if (factors.empty()) return 1;
    return factors.size() == 1 ? factors[0] : make(Op::mul, factors);
}

/// 9.81*m reads better than 981*m/100, but 3*x/2 better than 1.5*x.
bool reads_as_decimal(const Number& value, bool has_denominator) {
    const Number denominator = value.denominator();
    if (denominator < 10) return false;
    if (denominator <= 100 && (has_denominator || value.numerator() == 1)) return false;
    return (denominator / 5).is_integer() && value.to_decimal().has_value();
}

/// Trades whole powers with the coefficient: sqrt(2)/2 is 1/sqrt(2), and 2^(3/2) is 2*sqrt(2).
void reduce_radical(const Number& base, Number& exponent, Number& coefficient) {
    if (!base.is_integer() || base <= 1) return;
    Number whole = exponent.rounded_down();
    const std::optional<Number> power = base.power(whole);
    if (!power || !is_tame(coefficient * *power)) return;
    coefficient = coefficient * *power;
    exponent = exponent - whole;
    if ((coefficient.denominator() / base).is_integer()) {
        coefficient = coefficient * base;
        exponent = exponent - 1;
    }
}

void include_as_written(Product& product, const Expr& expr, const Product& kept, int sign,
                        int depth) {
    if (!is_product(expr) || kept.exponent_of(expr) != 0 || depth > max_product_depth / 2) {
        const auto [base, exponent] = Power::of(expr);
        return product.include(base, exponent * sign);
    }
    if (expr.op() == Op::neg) product.coefficient = -product.coefficient;
    for (const Expr& operand : expr.operands()) {
        const bool divides = expr.op() == Op::div && &operand == &expr.operand(1);
        include_as_written(product, operand, kept, divides ? -sign : sign, depth + 1);
    }
}

}  // namespace

Power Power::of(const Expr& expr) {
    if (expr.op() == Op::sqrt) return {expr.operand(0), {1, 2}};
    const Number* exponent = expr.op() == Op::pow ? finite_constant(expr.operand(1)) : nullptr;
    return exponent != nullptr ? Power{expr.operand(0), *exponent} : Power{expr, 1};
}

Expr Power::write() const {
    if (exponent == 1) return base;
    return exponent == Number{1, 2} ? sqrt(base) : pow(base, exponent);
}

Expr squared_base(const Expr& expr) {
    const bool is_square = expr.op() == Op::mul
                               ? expr.operands().size() == 2 && expr.operand(0) == expr.operand(1)
                               : expr.op() == Op::pow && Power::of(expr).exponent == 2;
    return is_square ? expr.operand(0) : Expr{};
}

Product Product::of(const Expr& expr) {
    Product product;
    product.multiply(expr);
    return product;
}

Product Product::as_written(const Expr& expr, const Product& kept) {
    Product product;
    include_as_written(product, expr, kept, 1, 0);
    return product;
}

void Product::multiply(const Expr& expr, const Number& exponent, int depth) {
    if (const Number* value = finite_constant(expr)) {
        const std::optional<Number> power = exponent == 1 ? *value : value->power(exponent);
        if (power) {
            Number scaled = coefficient * *power;
            if (is_tame(scaled)) {
                coefficient = std::move(scaled);
                return;
            }
        }
    }
    if (depth > max_product_depth || expr.operands().empty() || !is_real(expr.dtype()))
        return include(expr, exponent);

    const bool whole = exponent.is_integer();
    switch (expr.op()) {
        case Op::neg:
            if (!whole) break;
            if (!is_even(exponent)) coefficient = -coefficient;
            return multiply(expr.operand(0), exponent, depth + 1);
        case Op::mul:
            if (!whole || (depth > 0 && expr.operands().size() > max_merged_width)) break;
            for (const Expr& operand : expr.operands()) multiply(operand, exponent, depth + 1);
            return;
        case Op::div:
            if (!whole && expr.operand(0) != 1) break;
            multiply(expr.operand(0), exponent, depth + 1);
            return multiply(expr.operand(1), -exponent, depth + 1);
        case Op::sqrt:
        case Op::pow: {
            const auto [base, inner] = Power::of(expr);
            if (base == expr || !is_tame(inner * exponent)) break;
            // An even power forgets the sign, which a root of it must not bring back.
            const bool forgets_sign = !whole && is_even(inner) && !is_nonnegative(base);
            return multiply(forgets_sign ? abs(base) : base, inner * exponent, depth + 1);
        }
        case Op::abs:
            if (is_even(exponent)) return multiply(expr.operand(0), exponent, depth + 1);
            break;
        case Op::add:
        case Op::sub:
            if (!whole || !is_all_negative(expr)) break;
            if (!is_even(exponent)) coefficient = -coefficient;
            return include(negated_sum(expr), exponent);
        default: break;
    }
    include(expr, exponent);
}

void Product::multiply(const Product& other, const Number& exponent) {
    if (exponent == 1 && is_tame(coefficient * other.coefficient))
        coefficient = coefficient * other.coefficient;
    else
        multiply(Expr{other.coefficient}, exponent);
    for (const Power& factor : other.factors) include(factor.base, factor.exponent * exponent);
}

void Product::include(const Expr& base, const Number& exponent) {
    if (exponent.sign() == 0) return;
    auto same = std::ranges::find(factors, base, &Power::base);
    if (same == factors.end() && is_sum(base)) {
        same = std::ranges::find_if(factors, [&](const Power& other) {
            return is_sum(other.base) && (exponent.is_integer() || other.exponent.is_integer()) &&
                   are_opposite(base, other.base);
        });
        if (same != factors.end()) {
            // Only the one with a whole exponent can change its sign.
            if (!is_even(exponent.is_integer() ? exponent : same->exponent))
                coefficient = -coefficient;
            if (!exponent.is_integer()) same->base = base;
        }
    }
    if (same == factors.end()) {
        factors.push_back({base, exponent});
        return;
    }
    same->exponent = same->exponent + exponent;
    if (same->exponent.sign() == 0) factors.erase(same);
}

Number Product::exponent_of(const Expr& base) const {
    const auto found = std::ranges::find(factors, base, &Power::base);
    return found == factors.end() ? Number{} : found->exponent;
}

bool Product::has_factors_of(const Product& other) const {
    return std::is_permutation(factors.begin(), factors.end(), other.factors.begin(),
                               other.factors.end());
}

void Product::sort() {
    std::ranges::sort(factors,
                      [](const Power& a, const Power& b) { return compare_factors(a, b) < 0; });
}

Expr Product::write() const {
    if (factors.empty() || coefficient.sign() == 0) return coefficient;
    Product sorted = *this;
    sorted.sort();
    Number scale = coefficient.magnitude();
    Operands above;
    Operands below;
    for (auto& [base, exponent] : sorted.factors) {
        if (const Number* value = finite_constant(base); value != nullptr && !exponent.is_integer())
            reduce_radical(*value, exponent, scale);
        (exponent.sign() > 0 ? above : below).push_back(Power{base, exponent.magnitude()}.write());
    }
    if (scale.is_integer() || reads_as_decimal(scale, !below.empty())) {
        if (scale != 1) above.insert(above.begin(), scale);
    } else {
        if (scale.numerator() != 1) above.insert(above.begin(), scale.numerator());
        below.insert(below.begin(), scale.denominator());
    }
    const Expr value = below.empty() ? multiplied(above) : multiplied(above) / multiplied(below);
    return coefficient.sign() < 0 ? -value : value;
}

}  // namespace teq::algebra
