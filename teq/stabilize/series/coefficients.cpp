#include "teq/stabilize/series/coefficients.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <teq/pointwise.hpp>

#include "teq/algebra/term.hpp"
#include "teq/ir/lists.hpp"
#include "teq/stabilize/passes.hpp"

namespace teq::stable {
namespace {

using namespace algebra;

/// Multiplies by a root of a positive number, prime by prime, so that sqrt(20) is 2*sqrt(5).
void multiply_by_root(Product& product, const Number& radicand, const Number& exponent) {
    Number rest = radicand;
    for (const int prime : {2, 3, 5, 7, 11, 13}) {
        for (; (rest.numerator() / prime).is_integer(); rest = rest / prime)
            product.include(prime, exponent);
        for (; (rest.denominator() / prime).is_integer(); rest = rest * prime)
            product.include(prime, -exponent);
    }
    if (rest != 1) product.include(rest, exponent);
}

/// Multiplies out the whole powers of roots, so that equal terms look alike: sqrt(x*y)^3 is
/// x*y*sqrt(x*y), and abs(x)^2 is x^2.
Product normalized(const Product& term) {
    Product result{term.coefficient};
    for (const auto& [base, exponent] : term.factors) {
        const bool opens = base.op() == Op::constant || base.op() == Op::pow || is_product(base);
        const Number whole = base.op() == Op::abs ? 2 * (exponent / 2).rounded_down()
                             : opens              ? exponent.rounded_down()
                                                  : 0;
        if (whole != 0) result.multiply(base, whole);
        result.include(base, exponent - whole);
    }
    return result;
}

/// The number in a coefficient that is 0, 1, -1 or a multiple of pi, where functions are simple.
std::optional<double> simple_point(const Sum& a) {
    if (is_zero(a)) return 0;
    const auto& [coefficient, factors] = a.terms.front();
    if (a.terms.size() > 1 || factors.size() > 1) return {};
    if (factors.empty() && coefficient.magnitude() == 1) return coefficient.to_double();
    if (!factors.empty() && factors[0] == Power{pi(), 1} && coefficient.bits() < 6)
        return coefficient.to_double() * std::numbers::pi;
    return {};
}

/// An angle less the whole turns among its terms, be they numbers or rounded.
Sum within_one_turn(const Sum& angle) {
    Sum rest;
    for (Product term : angle.terms) {
        const auto is_whole = [](const Power& factor) {
            return factor.exponent == 1 && (factor.base == pi() || factor.base.op() == Op::round);
        };
        if (term.exponent_of(pi()) == 1 && std::ranges::all_of(term.factors, is_whole))
            term.coefficient = term.coefficient - 2 * (term.coefficient / 2).rounded_down();
        rest.add(std::move(term));
    }
    return rest;
}

/// The value of a formula when its variables, and its parts that are not analytic, are given
/// arbitrary numbers of about this size.
double sample(const Expr& x, double size, int depth = 0) {
    if (x.op() == Op::constant) return x.attribute<Number>().to_double();
    if (x.op() == Op::pi) return std::numbers::pi;
    const OpInfo& row = x.info();
    const bool is_analytic = row.value && x.op() != Op::custom && x.op() != Op::stop_gradient &&
                             !row.facts.is_stand_in &&
                             (!row.integer_value || is_arithmetic(x) || x.op() == Op::pow);
    if (!is_analytic || depth > 6 || x.operands().size() > 8) {
        const std::uint64_t bits =
            (x.hash() + static_cast<std::uint64_t>(std::abs(size) * 64)) * 0x9e3779b97f4a7c15U;
        return (size < 0 && (bits >> 40U) % 4 == 0 ? -size : size) *
               (1 + static_cast<double>(bits >> 44U) * 0x1p-20);
    }
    return row.value(mapped(x.operands(),
                            [&](const Expr& operand) { return sample(operand, size, depth + 1); }));
}

}  // namespace

bool is_identically_zero(const Sum& a) {
    if (a.terms.size() < 2 || a.terms.size() > 8) return is_zero(a);
    int agreed = 0;
    for (const double size : {0.37, 0.11, 1.3, 3.1, -0.29, -0.61, -1.7, -2.9}) {
        double total = 0;
        double least = HUGE_VAL;
        for (const auto& [coefficient, factors] : a.terms) {
            double term = coefficient.to_double();
            for (const auto& [base, exponent] : factors)
                term *= std::pow(sample(base, size), exponent.to_double());
            total += term;
            least = std::min(least, std::abs(term));
        }
        if (!std::isfinite(total) || least == 0) continue;
        if (std::abs(total) > 1e-11 * least) return false;
        ++agreed;
    }
    return agreed >= 2;
}

Sum constant(const Number& value) {
    Sum sum;
    sum.add(Product{value});
    return sum;
}

std::optional<Number> number_in(const Sum& a) {
    if (is_zero(a)) return 0;
    if (a.terms.size() > 1 || !a.terms[0].factors.empty()) return {};
    return a.terms[0].coefficient;
}

Sum coefficient_of(const Expr& x) {
    const Product read = Product::of(x);
    Product term{read.coefficient};
    for (const auto& [base, exponent] : read.factors) {
        const Number* value = finite_constant(base);
        if (value != nullptr && *value > 0 && !exponent.is_integer()) {
            multiply_by_root(term, *value, exponent);
            continue;
        }
        term.include(base, exponent);
    }
    Sum sum;
    sum.add(normalized(term));
    return sum;
}

Product times(Product a, const Product& b, const Number& exponent) {
    a.multiply(b, exponent);
    return normalized(a);
}

void add_product(Sum& total, const Sum& a, const Sum& b, const Number& scale) {
    for (const Product& left : a.terms) {
        for (const Product& right : b.terms) {
            Product term = times(left, right, 1);
            term.coefficient = term.coefficient * scale;
            total.add(std::move(term));
        }
    }
}

Sum times(const Sum& a, const Sum& b, const Number& scale) {
    Sum total;
    add_product(total, a, b, scale);
    return total;
}

Sum power(const Sum& a, const Number& exponent) {
    Product base = a.terms.size() == 1 ? a.terms[0] : Product{1, {{a.write(), 1}}};
    if (exponent.is_integer()) return {{times({}, base, exponent)}};
    Product root;
    multiply_by_root(root, base.coefficient.magnitude(), exponent);
    base.coefficient = base.coefficient.sign();
    root.multiply(base.write(), exponent);
    return {{normalized(root)}};
}

bool may_vanish(const Sum& a) {
    const auto is_suspect = [&](const Power& factor) {
        const Expr& x = factor.base;
        if (x.op() == Op::log) return is_contraction(x.operand(0)) || is_sum(x.operand(0));
        if (is_wave(x) && factor.exponent > 0)
            return a.terms.size() == 1 && has_part(x, [](const Expr& y) { return y == pi(); });
        return a.terms.size() == 2 && (x.op() == Op::abs || is_contraction(x));
    };
    return std::ranges::any_of(a.terms, [&](const Product& term) {
        return std::ranges::any_of(term.factors, is_suspect);
    });
}

Expr has_vanished(const Sum& a, DType dtype) {
    // A logarithm near 0 is as inexact as 1 is, and a lone sine as its angle.
    Product size{a.terms[0].coefficient};
    for (const auto& [base, exponent] : a.terms[0].factors)
        if (base.op() != Op::log)
            size.include(
                is_wave(base) && a.terms.size() == 1 && exponent > 0 ? base.operand(0) / 16 : base,
                exponent);
    return abs(a.write()) <=
           abs(size.write()) / (dtype == DType::f64 ? 100'000'000'000'000 : 1'000'000);
}

std::optional<Sum> value_at(const Expr& node, std::span<const Sum> operands) {
    std::vector<double> point;
    for (const Sum& operand : operands)
        if (const auto x = simple_point(is_wave(node) ? within_one_turn(operand) : operand))
            point.push_back(*x);
    if (point.size() == operands.size()) {
        const double value = node.info().value(point);
        if (!std::isfinite(value) || std::abs(value) > 1e12) return {};
        for (const bool of_pi : {false, true}) {
            const double quarters = 4 * value / (of_pi ? std::numbers::pi : 1);
            if (std::abs(quarters - std::round(quarters)) > 1e-13) continue;
            const Expr exact = Number{std::llround(quarters), 4};
            return coefficient_of(of_pi ? exact * pi() : exact);
        }
    }
    return coefficient_of(rebuild(node, mapped(operands, &Sum::write)));
}

}  // namespace teq::stable
