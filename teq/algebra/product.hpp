#pragma once

#include <compare>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "teq/algebra/kinds.hpp"

// The normal forms of elementwise arithmetic. They are views: read from an expression, changed, and
// written back in the one order that it is printed in. Shapes follow from broadcasting.
TEQ_BEGIN_EXPORTED_NAMESPACE
namespace algebra {

/// A sum or product with more parts than this is not merged into another, which keeps time linear.
inline constexpr std::size_t max_merged_width = 32;

struct Power {
    Expr base;
    Number exponent;

    /// A root or a power with a constant exponent, as it is written; anything else to the power 1.
    static Power of(const Expr& expr);
    [[nodiscard]] Expr write() const;

    friend bool operator==(const Power&, const Power&) = default;
};

/// The y of y^2 or y*y; else undefined.
Expr squared_base(const Expr& expr);

/// A coefficient times powers of distinct bases.
struct Product {
    Number coefficient = 1;
    boost::container::small_vector<Power, 4> factors{};

    static Product of(const Expr& expr);
    /// The same, but constants stay factors, and the base of each power stays whole, as do the
    /// bases of `kept`. So (x/y)^12 does not become a quotient of powers that may overflow.
    static Product as_written(const Expr& expr, const Product& kept);

    /// Multiplies by expr^exponent, taking products and powers apart where that is valid.
    void multiply(const Expr& expr, const Number& exponent = 1, int depth = 0);
    void multiply(const Product& other, const Number& exponent = 1);
    /// Multiplies by base^exponent, leaving the base whole.
    void include(const Expr& base, const Number& exponent);

    [[nodiscard]] Number exponent_of(const Expr& base) const;
    [[nodiscard]] bool has_factors_of(const Product& other) const;
    [[nodiscard]] bool is_one() const { return factors.empty() && coefficient == 1; }

    void sort();
    /// As in `-2*x*y^2/(3*z)`, with the sign outermost.
    [[nodiscard]] Expr write() const;
};

/// Products, no two of which differ in their coefficients alone.
struct Sum {
    std::vector<Product> terms;

    static Sum of(const Expr& expr);

    /// Adds scale*expr, taking sums apart.
    void add(const Expr& expr, const Number& scale = 1);
    void add(Product term);

    /// As in `x^2 - 2*x + 1`, with a positive term first if there is one.
    [[nodiscard]] Expr write() const;
};

/// A term as it stands in a sum, which must outlive it.
struct Addend {
    const Expr* value;
    int sign;

    friend bool operator==(Addend a, Addend b) { return *a.value == *b.value && a.sign == b.sign; }
};
using Addends = boost::container::small_vector<Addend, 8>;

/// The terms of a sum in their written order; none if there are more than `most`.
Addends addends_of(const Expr& sum, std::size_t most = max_merged_width);
/// Whether two sums add up to zero, as x - y and y - x do.
bool are_opposite(const Expr& a, const Expr& b);
/// -sum, with the sign taken inside.
Expr negated_sum(const Expr& sum);

/// The order in which factors are written: constants, names, sums, then functions.
std::strong_ordering compare_factors(const Power& a, const Power& b);
/// The order of the terms of a sum, whose factors are sorted: by falling degree, then by name.
std::strong_ordering compare_terms(const Product& a, const Product& b);

}  // namespace algebra
TEQ_END_EXPORTED_NAMESPACE
