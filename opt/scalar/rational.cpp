// Expands, cancels and factors by way of polynomials. Whatever is not arithmetic counts as a
// variable, so (sin(x)^2 - 1)/(sin(x) + 1) is (s^2 - 1)/(s + 1), and cancels to sin(x) - 1.

#include "opt/scalar/rational.hpp"

#include <algorithm>
#include <utility>

#include "opt/rewrite/rewriter.hpp"
#include "opt/scalar/polynomial.hpp"

namespace teq::opt {
namespace {

/// Exponents are counted in twelfths, so that square, cube and fourth roots are whole.
constexpr int grain = 12;
constexpr int max_sum_nesting = 12;
constexpr std::size_t max_ring_steps = 2500;
/// A long polynomial of higher degree loses too many digits when it is evaluated term by term.
constexpr int max_written_degree = 10;
constexpr std::size_t max_terms_for_gcd = 12;

/// Converts between expressions and polynomials in whatever is not multiplied out.
class Ring {
public:
    Ring(int max_power, Rewriter& rewriter) : max_power_{max_power}, rewriter_{rewriter} {}

    Polynomial polynomial_of(const Expr& expr) {
        if (const auto known = expansions_.find(expr); known != expansions_.end())
            return known->second;
        if (++nesting_ > max_sum_nesting) throw OverBudget{};
        Polynomial total;
        for (const Product& term : Sum::of(expr).terms) {
            // A sum kept whole within a sum has a constant that must not be merged.
            if (is_sum(expr) && term.factors.size() == 1 && term.coefficient.magnitude() == 1 &&
                term.factors[0].exponent == 1 && is_sum(term.factors[0].base))
                throw OverBudget{};
            spend(2);
            total.add(polynomial_of(term));
        }
        --nesting_;
        expansions_.emplace(expr, total);
        if (is_sum(expr)) sums_.push_back(expr);
        return total;
    }

    [[nodiscard]] Expr written(const Polynomial& p) const {
        const auto is_high = [](const auto& term) {
            return std::ranges::max(term.first) > max_written_degree * grain;
        };
        if (p.size() > 4 && std::ranges::any_of(p.terms(), is_high)) throw OverBudget{};
        return sum_of(p).write();
    }

    [[nodiscard]] Sum sum_of(const Polynomial& p) const {
        Sum sum;
        for (const auto& [monomial, coefficient] : p.terms()) {
            Product& term = sum.terms.emplace_back(Product{coefficient});
            for (std::size_t v = 0; v < variables_.size(); ++v)
                if (monomial[v] != 0) term.multiply(variables_[v], Number{monomial[v], grain});
        }
        return sum;
    }

    /// The sum as a product. Factors that are sums seen before keep their form, unless that has
    /// fractions and `plain` is set.
    Product factors_of_sum(const Expr& sum, bool plain) {
        Polynomial p = polynomial_of(sum);
        Product result;
        do {
            if (p.size() == 0) return {0};
            result.multiply(sum_of(p.unit()).terms[0]);
            p = p.primitive();
        } while (multiply_out_denominators(p));

        std::vector<Polynomial> parts{p};
        for (const Expr& other : std::vector{sums_}) {
            if (other == sum) continue;
            const Polynomial& whole = expansions_.at(other);
            if (whole.size() < 2) continue;
            spend(parts[0].size() + whole.size());
            const Polynomial divisor = whole.primitive();
            const Product unit = sum_of(whole.unit()).terms[0];
            if (plain && !unit.factors.empty()) continue;
            while (std::optional<Polynomial> quotient = parts[0].divided_by(divisor)) {
                parts[0] = std::move(*quotient);
                result.include(other, 1);
                result.multiply(unit, -1);
            }
            if (!plain || std::max(parts[0].size(), divisor.size()) > max_terms_for_gcd) continue;
            spend(parts[0].size() * divisor.size());
            if (const Polynomial common = gcd(parts[0], divisor); common.size() > 1) {
                parts[0] = parts[0].divided_by(common).value();
                parts.push_back(common);
            }
        }
        for (const Polynomial& part : parts) {
            spend(part.size() * part.size());
            for (const Polynomial& factor : factors_of(part)) result.multiply(written(factor));
        }
        return result;
    }

private:
    Polynomial polynomial_of(const Product& term) {
        Polynomial::Monomial monomial{};
        Polynomial product{1};
        for (const auto& [base, exponent] : term.factors) {
            const auto twelfths = (exponent * grain).to_integer();
            if (!twelfths || exponent.magnitude() > any_power)
                monomial[variable(Product{1, {{base, exponent}}}.write())] = grain;
            else if (is_sum(base) && exponent.is_integer() && exponent > 0 &&
                     exponent <= max_power_)
                product = times_power(std::move(product), polynomial_of(base), *twelfths / grain);
            else
                monomial[variable(base)] = static_cast<std::int16_t>(*twelfths);
        }
        Polynomial scaled;
        scaled.add(product, term.coefficient, monomial);
        return scaled;
    }

    Polynomial times_power(Polynomial p, const Polynomial& base, std::int64_t exponent) {
        for (std::int64_t i = 0; i < exponent; ++i) {
            spend(1 + p.size() * base.size() / 2);
            p = p * base;
        }
        return p;
    }

    void spend(std::size_t steps) {
        rewriter_.spend(steps);
        steps_ += steps;
        if (steps_ > max_ring_steps) throw OverBudget{};
    }

    std::size_t variable(const Expr& base) {
        const auto found = std::ranges::find(variables_, base);
        if (found != variables_.end()) return found - variables_.begin();
        if (variables_.size() == Polynomial::max_variables) throw OverBudget{};
        variables_.push_back(base);
        return variables_.size() - 1;
    }

    /// Over a common denominator, sums that were denominators or radicands have whole powers in
    /// the numerator. Multiplies out those of one of them, if there are any.
    bool multiply_out_denominators(Polynomial& p) {
        for (std::size_t v = 0; v < variables_.size(); ++v) {
            const Expr base = variables_[v];
            if (!is_arithmetic(base) && finite_constant(base) == nullptr) continue;
            if (base.op() == Op::div && base.operand(0) == 1) continue;
            int highest = 0;
            for (const auto& term : p.terms()) highest = std::max(highest, term.first[v] / grain);
            if (highest == 0 || highest > max_power_) continue;

            const Polynomial value = polynomial_of(base);
            Polynomial result;
            for (const auto& [monomial, coefficient] : p.terms()) {
                Polynomial::Monomial rest = monomial;
                rest[v] %= grain;
                result.add(times_power(Polynomial{coefficient, rest}, value, monomial[v] / grain));
            }
            p = std::move(result);
            return true;
        }
        return false;
    }

    int max_power_;
    Rewriter& rewriter_;
    std::size_t steps_ = 0;
    int nesting_ = 0;

    std::vector<Expr> variables_;
    std::vector<Expr> sums_;
    ExprMap<Polynomial> expansions_;
};

Product with_sums_factored(const Product& product, Ring& ring, bool denominators) {
    for (const Power& factor : product.factors)
        if (is_sum(factor.base)) ring.polynomial_of(factor.base);
    Product result{product.coefficient};
    for (const auto& [base, exponent] : product.factors) {
        if (is_sum(base) && exponent.is_integer() && (denominators || exponent > 0))
            result.multiply(ring.factors_of_sum(base, denominators), exponent);
        else
            result.include(base, exponent);
    }
    return result;
}

}  // namespace

Expr expanded(const Expr& node, int max_power, Rewriter& rewriter) {
    try {
        Ring ring{max_power, rewriter};
        return ring.written(ring.polynomial_of(node));
    } catch (const OverBudget&) {
        return {};
    }
}

Expr factored(const Expr& node, int max_power, bool denominators, Rewriter& rewriter) {
    try {
        Ring ring{max_power, rewriter};
        const Product above = with_sums_factored(Product::of(node), ring, false);
        return (denominators ? with_sums_factored(above, ring, true) : above).write();
    } catch (const OverBudget&) {
        return {};
    }
}

}  // namespace teq::opt
