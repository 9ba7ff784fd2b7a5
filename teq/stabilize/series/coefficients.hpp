#pragma once

#include <optional>
#include <span>

#include "teq/algebra/product.hpp"

// The coefficients of a series: polynomials with exact numbers, in whatever parts of the formula do
// not depend on the series' variable. Only one that is 0 for all values of those counts as 0.
namespace teq::stable {

using algebra::Product;
using algebra::Sum;

inline bool is_wave(const Expr& x) { return x.op() == Op::sin || x.op() == Op::cos; }
inline bool is_zero(const Sum& a) { return a.terms.empty(); }
/// The same by any identity of analytic functions, as for exp(-x) - 1/exp(x). It is tested at
/// several fixed points, where the terms must cancel to within rounding.
bool is_identically_zero(const Sum& a);
Sum constant(const Number& value);
/// The value of a coefficient that is just a number.
std::optional<Number> number_in(const Sum& a);

/// An expression as a coefficient of one term. Sums stay whole, so that their powers do not cancel.
Sum coefficient_of(const Expr& x);
/// total += scale*a*b
void add_product(Sum& total, const Sum& a, const Sum& b, const Number& scale = 1);
Sum times(const Sum& a, const Sum& b, const Number& scale = 1);
Sum power(const Sum& a, const Number& exponent);
/// a*b^exponent, for a whole exponent.
Product times(Product a, const Product& b, const Number& exponent);

/// Whether a coefficient is of a kind that is 0 for many values of its parameters: 1 - sum(p) for
/// any distribution p, abs(b) - b for any positive b, or sin(n*pi) for any whole n.
bool may_vanish(const Sum& a);
/// Where a coefficient is 0 but for rounding.
Expr has_vanished(const Sum& a, DType dtype);

/// The node's op on these coefficients, exactly where that is known, as for cos(0) and acos(-1).
/// There is none if it is infinite or NaN.
std::optional<Sum> value_at(const Expr& node, std::span<const Sum> operands);

}  // namespace teq::stable
