#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include <teq/number.hpp>

namespace teq::opt {

/// Thrown when polynomial arithmetic passes its fixed limits; the attempt is then given up.
struct OverBudget {};

/// A sparse polynomial with rational coefficients. Exponents may be negative.
class Polynomial {
public:
    static constexpr std::size_t max_variables = 24;
    static constexpr std::size_t max_terms = 400;

    using Monomial = std::array<std::int16_t, max_variables>;
    /// In falling lexicographic order, so the leading term is first.
    using Terms = std::map<Monomial, Number, std::greater<>>;

    Polynomial() = default;
    explicit Polynomial(const Number& coefficient, const Monomial& monomial = {});

    [[nodiscard]] const Terms& terms() const { return terms_; }
    [[nodiscard]] std::size_t size() const { return terms_.size(); }

    /// Adds coefficient*monomial*other.
    void add(const Polynomial& other, const Number& coefficient = 1, const Monomial& monomial = {});
    friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
    friend bool operator==(const Polynomial&, const Polynomial&) = default;

    /// The one term that leaves the polynomial primitive: with whole, coprime coefficients, a
    /// positive leading one, and each variable's least exponent 0.
    [[nodiscard]] Polynomial unit() const;
    [[nodiscard]] Polynomial primitive() const;
    /// The exact quotient of two primitive polynomials, if there is one.
    [[nodiscard]] std::optional<Polynomial> divided_by(const Polynomial& divisor) const;

private:
    Terms terms_;
};

/// The greatest common divisor of two primitive polynomials.
Polynomial gcd(const Polynomial& a, const Polynomial& b);
/// Factors of a primitive polynomial: those that lack some variable, and repeated ones.
std::vector<Polynomial> factors_of(const Polynomial& p);

}  // namespace teq::opt
