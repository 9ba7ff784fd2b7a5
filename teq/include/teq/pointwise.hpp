#pragma once

#include <teq/expr.hpp>

// Elementwise functions. Operands broadcast as in NumPy, but only a literal size 1 stretches.
TEQ_BEGIN_EXPORTED_NAMESPACE

inline Expr operator+(const Expr& a, const Expr& b) { return make(Op::add, {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return make(Op::sub, {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return make(Op::mul, {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return make(Op::div, {a, b}); }
inline Expr operator-(const Expr& x) { return make(Op::neg, {x}); }
inline Expr& operator+=(Expr& a, const Expr& b) { return a = a + b; }
inline Expr& operator-=(Expr& a, const Expr& b) { return a = a - b; }
inline Expr& operator*=(Expr& a, const Expr& b) { return a = a * b; }
inline Expr& operator/=(Expr& a, const Expr& b) { return a = a / b; }
inline Expr pow(const Expr& base, const Expr& exponent) { return make(Op::pow, {base, exponent}); }
/// NumPy's `a // b`: the exact quotient, rounded down. Between integers, `a // 0` is 0.
inline Expr floor_divide(const Expr& a, const Expr& b) { return make(Op::floor_divide, {a, b}); }
/// NumPy's `a % b`: what `floor_divide` leaves over, which has the sign of b.
inline Expr mod(const Expr& a, const Expr& b) { return make(Op::mod, {a, b}); }

inline Expr pi() { return make(Op::pi, {}); }
inline Expr infinity() { return Number::infinity(); }

inline Expr sin(const Expr& x) { return make(Op::sin, {x}); }
inline Expr cos(const Expr& x) { return make(Op::cos, {x}); }
inline Expr tan(const Expr& x) { return make(Op::tan, {x}); }
inline Expr asin(const Expr& x) { return make(Op::asin, {x}); }
inline Expr acos(const Expr& x) { return make(Op::acos, {x}); }
inline Expr atan(const Expr& x) { return make(Op::atan, {x}); }
inline Expr sinh(const Expr& x) { return make(Op::sinh, {x}); }
inline Expr cosh(const Expr& x) { return make(Op::cosh, {x}); }
inline Expr tanh(const Expr& x) { return make(Op::tanh, {x}); }
inline Expr asinh(const Expr& x) { return make(Op::asinh, {x}); }
inline Expr acosh(const Expr& x) { return make(Op::acosh, {x}); }
inline Expr atanh(const Expr& x) { return make(Op::atanh, {x}); }
inline Expr exp(const Expr& x) { return make(Op::exp, {x}); }
inline Expr expm1(const Expr& x) { return make(Op::expm1, {x}); }
inline Expr log(const Expr& x) { return make(Op::log, {x}); }
inline Expr log1p(const Expr& x) { return make(Op::log1p, {x}); }
inline Expr log2(const Expr& x) { return make(Op::log2, {x}); }
inline Expr log10(const Expr& x) { return make(Op::log10, {x}); }
inline Expr sqrt(const Expr& x) { return make(Op::sqrt, {x}); }
inline Expr cbrt(const Expr& x) { return make(Op::cbrt, {x}); }
inline Expr abs(const Expr& x) { return make(Op::abs, {x}); }
inline Expr sign(const Expr& x) { return make(Op::sign, {x}); }
inline Expr floor(const Expr& x) { return make(Op::floor, {x}); }
inline Expr ceil(const Expr& x) { return make(Op::ceil, {x}); }
inline Expr erf(const Expr& x) { return make(Op::erf, {x}); }
inline Expr erfc(const Expr& x) { return make(Op::erfc, {x}); }
inline Expr lgamma(const Expr& x) { return make(Op::lgamma, {x}); }
inline Expr digamma(const Expr& x) { return make(Op::digamma, {x}); }
inline Expr polygamma(const Expr& n, const Expr& x) { return make(Op::polygamma, {n, x}); }
inline Expr atan2(const Expr& y, const Expr& x) { return make(Op::atan2, {y, x}); }
inline Expr hypot(const Expr& a, const Expr& b) { return make(Op::hypot, {a, b}); }
/// The nearest integer; halves go to the even one.
inline Expr round(const Expr& x) { return make(Op::round, {x}); }

/// 1/(1 + exp(-x))
inline Expr sigmoid(const Expr& x) { return make(Op::sigmoid, {x}); }
/// log(1 + exp(x))
inline Expr softplus(const Expr& x) { return make(Op::softplus, {x}); }
/// maximum(x, 0), but with slope 0 at 0.
inline Expr relu(const Expr& x) { return make(Op::relu, {x}); }
/// NaN if either is. At a tie each operand gets half the derivative.
inline Expr maximum(const Expr& a, const Expr& b) { return make(Op::maximum, {a, b}); }
inline Expr minimum(const Expr& a, const Expr& b) { return make(Op::minimum, {a, b}); }
inline Expr clip(const Expr& x, const Expr& low, const Expr& high) {
    return minimum(maximum(x, low), high);
}

inline Expr operator<(const Expr& a, const Expr& b) { return make(Op::less, {a, b}); }
inline Expr operator<=(const Expr& a, const Expr& b) { return make(Op::less_equal, {a, b}); }
inline Expr operator>(const Expr& a, const Expr& b) { return make(Op::greater, {a, b}); }
inline Expr operator>=(const Expr& a, const Expr& b) { return make(Op::greater_equal, {a, b}); }
inline Expr equal(const Expr& a, const Expr& b) { return make(Op::equal, {a, b}); }
inline Expr not_equal(const Expr& a, const Expr& b) { return make(Op::not_equal, {a, b}); }
inline Expr operator&(const Expr& a, const Expr& b) { return make(Op::logical_and, {a, b}); }
inline Expr operator|(const Expr& a, const Expr& b) { return make(Op::logical_or, {a, b}); }
inline Expr operator~(const Expr& x) { return make(Op::logical_not, {x}); }

/// The side not taken adds exactly 0 to derivatives, even where it is NaN or infinite.
inline Expr where(const Expr& condition, const Expr& then, const Expr& otherwise) {
    return make(Op::where, {condition, then, otherwise});
}
/// `formula`, but 0 at its singular points, where `condition` holds. Text shows the formula alone.
inline Expr zero_at(const Expr& condition, const Expr& formula) {
    return make(Op::zero_at, {condition, formula});
}
/// x's value, with derivative 0.
inline Expr stop_gradient(const Expr& x) { return make(Op::stop_gradient, {x}); }
/// x as another type, or x itself if it has that type. Conversion to i64 truncates and saturates,
/// and gives the least integer for NaN.
Expr cast(const Expr& x, DType dtype);

/// As in C++ itself, an integer times a floating-point number is real, and so cannot wrap around.
Expr operator*(const Expr& a, std::floating_point auto b) {
    return (a.dtype() == DType::i64 ? cast(a, DType::untyped) : a) * Expr{b};
}
Expr operator*(std::floating_point auto a, const Expr& b) {
    return Expr{a} * (b.dtype() == DType::i64 ? cast(b, DType::untyped) : b);
}

TEQ_END_EXPORTED_NAMESPACE
