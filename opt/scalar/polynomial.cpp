// Polynomials in several variables, with the exact division and greatest common divisors that
// cancelling needs: that of x^2 - y^2 and x^2 + x*y is x + y.

#include "opt/scalar/polynomial.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace teq::opt {
namespace {

using Monomial = Polynomial::Monomial;
using Coefficients = std::map<int, Polynomial>;

constexpr int max_exponent = 8000;
constexpr std::size_t max_coefficient_bits = 256;
constexpr int max_gcd_steps = 200;

Monomial combined(const Monomial& a, const Monomial& b, int sign) {
    Monomial result;
    int greatest = 0;
    for (std::size_t v = 0; v < result.size(); ++v) {
        result[v] = static_cast<std::int16_t>(a[v] + sign * b[v]);
        greatest = std::max(greatest, std::abs(result[v]));
    }
    if (greatest > max_exponent) throw OverBudget{};
    return result;
}

/// The polynomial as one in a single variable: the coefficient of each of its powers.
Coefficients by_powers_of(std::size_t variable, const Polynomial& p) {
    Coefficients coefficients;
    for (const auto& [monomial, coefficient] : p.terms()) {
        Monomial rest = monomial;
        rest[variable] = 0;
        coefficients[monomial[variable]].add(Polynomial{coefficient, rest});
    }
    return coefficients;
}

bool occurs(std::size_t variable, const Polynomial& p) {
    return std::ranges::any_of(p.terms(), [&](const auto& t) { return t.first[variable] != 0; });
}

/// Euclid's algorithm, one variable at a time, with primitive pseudo-remainders.
class Euclid {
public:
    Polynomial gcd(Polynomial a, Polynomial b) {
        if (a.size() == 1 || b.size() == 1) return Polynomial{1};
        if (a == b) return a;
        std::size_t v = 0;
        while (!occurs(v, a)) ++v;
        const Polynomial content_a = content(v, a);
        const Polynomial content_b = content(v, b);
        const Polynomial common = gcd(content_a, content_b);
        a = quotient(a, content_a);
        b = quotient(b, content_b);
        while (b.size() > 1) {
            const Polynomial rest = remainder(v, a, b).primitive();
            a = std::exchange(b, rest.size() == 0 ? rest : quotient(rest, content(v, rest)));
        }
        return b.size() == 0 ? common * a : common;
    }

    /// The part of p in which the variable does not occur.
    Polynomial content(std::size_t variable, const Polynomial& p) {
        const Coefficients coefficients = by_powers_of(variable, p);
        if (std::ranges::any_of(coefficients, [](auto& c) { return c.second.size() == 1; }))
            return Polynomial{1};
        Polynomial common;
        for (const auto& [power, coefficient] : coefficients) {
            spend();
            common =
                common.size() == 0 ? coefficient.primitive() : gcd(common, coefficient.primitive());
        }
        return common;
    }

    static Polynomial quotient(const Polynomial& a, const Polynomial& b) {
        std::optional<Polynomial> exact = a.divided_by(b);
        if (!exact) throw OverBudget{};
        return std::move(*exact);
    }

private:
    void spend() {
        if (--steps_left_ < 0) throw OverBudget{};
    }

    Polynomial remainder(std::size_t variable, Polynomial a, const Polynomial& b) {
        const auto [degree, lead] = *by_powers_of(variable, b).rbegin();
        while (a.size() > 0) {
            const auto [own_degree, own_lead] = *by_powers_of(variable, a).rbegin();
            if (own_degree < degree) break;
            spend();
            Monomial shift{};
            shift[variable] = static_cast<std::int16_t>(own_degree - degree);
            a = a * lead;
            a.add(b * own_lead, -1, shift);
        }
        return a;
    }

    int steps_left_ = max_gcd_steps;
};

/// A proper factor of p, or a constant.
Polynomial some_factor(const Polynomial& p) {
    if (p.size() < 3) return Polynomial{1};
    Euclid euclid;
    std::optional<std::size_t> curved;
    bool may_repeat = true;
    for (std::size_t v = 0; v < Polynomial::max_variables; ++v) {
        if (!occurs(v, p)) continue;
        if (Polynomial content = euclid.content(v, p); content.size() > 1) return content;
        // With no content, every factor has every variable, so a square has three powers of each.
        may_repeat = may_repeat && by_powers_of(v, p).size() > 2;
        curved = v;
    }
    if (!curved || !may_repeat) return Polynomial{1};
    Polynomial slope;
    for (const auto& [monomial, coefficient] : p.terms())
        slope.add(Polynomial{coefficient * monomial[*curved], monomial});
    return euclid.gcd(p, slope.primitive());
}

}  // namespace

Polynomial::Polynomial(const Number& coefficient, const Monomial& monomial) {
    if (coefficient.sign() != 0) terms_.emplace(monomial, coefficient);
}

void Polynomial::add(const Polynomial& other, const Number& coefficient, const Monomial& monomial) {
    for (const auto& [powers, own] : other.terms_) {
        const auto entry = terms_.try_emplace(combined(powers, monomial, 1)).first;
        entry->second = entry->second + own * coefficient;
        if (entry->second.bits() > max_coefficient_bits) throw OverBudget{};
        if (entry->second.sign() == 0) terms_.erase(entry);
    }
    if (terms_.size() > max_terms) throw OverBudget{};
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
    if (a.size() * b.size() > 4 * Polynomial::max_terms) throw OverBudget{};
    Polynomial product;
    for (const auto& [monomial, coefficient] : a.terms_) product.add(b, coefficient, monomial);
    return product;
}

Polynomial Polynomial::unit() const {
    if (terms_.empty()) return Polynomial{1};
    auto [lowest, lead] = *terms_.begin();
    Monomial least = lowest;
    Number common = lead.magnitude();
    for (const auto& [monomial, coefficient] : terms_) {
        common = gcd(common, coefficient);
        for (std::size_t v = 0; v < max_variables; ++v) least[v] = std::min(least[v], monomial[v]);
    }
    return Polynomial{lead.sign() * common, least};
}

Polynomial Polynomial::primitive() const {
    const auto [monomial, coefficient] = *unit().terms_.begin();
    Polynomial result;
    result.add(*this, 1 / coefficient, combined({}, monomial, -1));
    return result;
}

std::optional<Polynomial> Polynomial::divided_by(const Polynomial& divisor) const {
    const auto& [lead, lead_coefficient] = *divisor.terms_.begin();
    Polynomial rest = *this;
    Polynomial quotient;
    while (!rest.terms_.empty()) {
        const Monomial shift = combined(rest.terms_.begin()->first, lead, -1);
        const Number scale = rest.terms_.begin()->second / lead_coefficient;
        if (std::ranges::min(shift) < 0 || !scale.is_integer()) return std::nullopt;
        quotient.add(Polynomial{scale, shift});
        rest.add(divisor, -scale, shift);
    }
    return quotient;
}

Polynomial gcd(const Polynomial& a, const Polynomial& b) { return Euclid{}.gcd(a, b); }

std::vector<Polynomial> factors_of(const Polynomial& p) {
    std::vector<Polynomial> found;
    std::vector<Polynomial> pending{p};
    while (!pending.empty()) {
        Polynomial next = std::move(pending.back());
        pending.pop_back();
        Polynomial factor{1};
        try {
            factor = some_factor(next);
        } catch (const OverBudget&) {  // NOLINT(bugprone-empty-catch): it then stays whole.
        }
        if (factor.size() > 1) {
            pending.push_back(Euclid::quotient(next, factor));
            pending.push_back(std::move(factor));
        } else if (next.size() > 1) {
            found.push_back(std::move(next));
        }
    }
    return found;
}

}  // namespace teq::opt
