#pragma once

#include <span>

#include <teq/expr.hpp>

// Arithmetic on numbers that are out of a float's range, kept as a mantissa and an exponent.
namespace teq::stable {

/// mantissa*exp(exponent). The mantissa carries the sign, and may be 0. Either may have a smaller
/// shape than the whole, and an undefined exponent is 0.
struct Scaled {
    Expr mantissa = 1;
    Expr exponent{};

    [[nodiscard]] Expr value() const;
    [[nodiscard]] Expr logarithm() const;
};

inline Expr two_to(int exponent) { return *Number{2}.power(exponent); }

Scaled times(const Scaled& a, const Scaled& b);
Scaled over(const Scaled& a, const Scaled& b);
Scaled power(const Scaled& base, const Expr& exponent);
Scaled plus(const Scaled& a, const Scaled& b);

/// The same, with the mantissa's present size in the exponent. It is still linear in the mantissa.
Scaled balanced(const Scaled& x);
/// A power of what is not scaled, whose size goes into the exponent.
Scaled scaled_power(const Expr& base, const Expr& exponent);
/// The node's op on scaled operands: an einsum, a running sum, `prod`, `where` or a movement. With
/// `at_any_cost`, no quicker way is tried first.
Scaled applied(const Expr& node, std::span<const Scaled> operands, bool at_any_cost);

}  // namespace teq::stable
