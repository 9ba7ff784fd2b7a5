// The pointwise ops that libm lacks, for exported C. Each has its name in the op table, after
// `integer_` if it is for i64. They follow the rules of the kernels, but are not in the library.

#include "eteq/linalg/kernels/real.h"

/// Unlike fmax, this passes a NaN on.
static real maximum(real a, real b) { return a > b || isnan(a) ? a : b; }

/// Unlike fmin, this passes a NaN on.
static real minimum(real a, real b) { return a < b || isnan(a) ? a : b; }

/// The remainder with the sign of b.
static real mod(real a, real b) {
    const real rest = (real)fmod(a, b);
    if (rest == 0) return (real)copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t integer_maximum(int64_t a, int64_t b) { return a > b ? a : b; }

static int64_t integer_minimum(int64_t a, int64_t b) { return a < b ? a : b; }

static int64_t integer_abs(int64_t a) { return a < 0 ? (int64_t)-(uint64_t)a : a; }

/// The quotient rounded down, or 0 if b is.
static int64_t integer_floor_divide(int64_t a, int64_t b) {
    if (b == 0 || b == -1) return (int64_t)((uint64_t)a * (uint64_t)b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/// The remainder with the sign of b, or 0 if b is.
static int64_t integer_mod(int64_t a, int64_t b) {
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/// A cast that is defined for every number.
static int64_t to_integer(double x) {
    if (fabs(x) < 9223372036854775808.0) return (int64_t)x;
    return x > 0 ? INT64_MAX : INT64_MIN;
}

/// The n-th derivative of digamma: by reflection to x > 0, by recurrence to a large y, and there by
/// the Euler-Maclaurin series.
static double psi(double n, double x) {
    static const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                       5.0 / 66, -691.0 / 2730, 7.0 / 6};
    const double sign = fmod(n, 2) == 0 ? -1 : 1;
    if (!(n >= 0 && n <= 1000 && n == floor(n) && x > -HUGE_VAL)) return NAN;
    if (x == HUGE_VAL) return n == 0 ? x : 0;
    if (x == 0) return sign * HUGE_VAL;
    if (x < 0 && x == floor(x)) return sign > 0 ? HUGE_VAL : NAN;
    if (x < 0) return psi(n, x - floor(x)) + sign * psi(n, ceil(x) - x) - sign * psi(n, 1 - x);

    double y = x, sum = 0, scale = sign;
    for (; y < 16 + 2 * n; y += 1) sum += pow(x / y, n) / y;
    double tail = (n == 0 ? -log(y) : 1 / n) + 0.5 / y, factor = (n + 1) / (2 * y * y);
    for (int k = 1; k <= 7; ++k) {
        tail += bernoulli[k - 1] * factor;
        factor *= (n + 2 * k) * (n + 2 * k + 1) / ((2 * k + 1) * (2 * k + 2) * y * y);
    }
    for (int k = 1; k <= n; ++k) scale *= k / x;
    return scale * (sum + pow(x / y, n) * tail);
}

static real digamma(real x) { return (real)psi(0, x); }

static real polygamma(real n, real x) { return (real)psi(n, x); }
