#include <array>

#include "eteq/compiler/c/helpers.hpp"

namespace teq::c_source {
namespace {

constexpr auto scalar_helper_table = std::to_array<Helper>({
    {"maximum", R"(
/* Unlike fmax, this passes a NaN on. */
static $real @maximum($real a, $real b) { return a > b || isnan(a) ? a : b; }
)"},
    {"minimum", R"(
/* Unlike fmin, this passes a NaN on. */
static $real @minimum($real a, $real b) { return a < b || isnan(a) ? a : b; }
)"},
    {"mod", R"(
/* The remainder with the sign of b. */
static $real @mod($real a, $real b) {
    const $real rest = ($real)fmod(a, b);
    if (rest == 0) return ($real)copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}
)"},
    {"integer_maximum", R"(
static int64_t @integer_maximum(int64_t a, int64_t b) { return a > b ? a : b; }
)"},
    {"integer_minimum", R"(
static int64_t @integer_minimum(int64_t a, int64_t b) { return a < b ? a : b; }
)"},
    {"integer_abs", R"(
static int64_t @integer_abs(int64_t a) { return a < 0 ? (int64_t)-(uint64_t)a : a; }
)"},
    {"integer_floor_divide", R"(
/* The quotient rounded down, or 0 if b is. */
static int64_t @integer_floor_divide(int64_t a, int64_t b) {
    if (b == 0 || b == -1) return (int64_t)((uint64_t)a*(uint64_t)b);
    return a/b - (a%b != 0 && (a < 0) != (b < 0));
}
)"},
    {"integer_mod", R"(
/* The remainder with the sign of b, or 0 if b is. */
static int64_t @integer_mod(int64_t a, int64_t b) {
    const int64_t rest = b == 0 || b == -1 ? 0 : a%b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
)"},
    {"to_integer", R"(
/* A cast that is defined for every number. */
static int64_t @to_integer(double x) {
    if (fabs(x) < 9223372036854775808.0) return (int64_t)x;
    return x > 0 ? INT64_MAX : INT64_MIN;
}
)"},
    {"psi", R"(
/* The n-th derivative of digamma: by reflection to x > 0, by recurrence to a large y, and there by
 * the Euler-Maclaurin series. */
static double @psi(double n, double x) {
    static const double bernoulli[] = {1.0/6, -1.0/30, 1.0/42, -1.0/30, 5.0/66, -691.0/2730, 7.0/6};
    const double sign = fmod(n, 2) == 0 ? -1 : 1;
    if (!(n >= 0 && n <= 1000 && n == floor(n) && x > -HUGE_VAL)) return NAN;
    if (x == HUGE_VAL) return n == 0 ? x : 0;
    if (x == 0) return sign*HUGE_VAL;
    if (x < 0 && x == floor(x)) return sign > 0 ? HUGE_VAL : NAN;
    if (x < 0)
        return @psi(n, x - floor(x)) + sign*@psi(n, ceil(x) - x)
               - sign*@psi(n, 1 - x);

    double y = x, sum = 0, scale = sign;
    for (; y < 16 + 2*n; y += 1) sum += pow(x/y, n)/y;
    double tail = (n == 0 ? -log(y) : 1/n) + 0.5/y, factor = (n + 1)/(2*y*y);
    for (int k = 1; k <= 7; ++k) {
        tail += bernoulli[k - 1]*factor;
        factor *= (n + 2*k)*(n + 2*k + 1)/((2*k + 1)*(2*k + 2)*y*y);
    }
    for (int k = 1; k <= n; ++k) scale *= k/x;
    return scale*(sum + pow(x/y, n)*tail);
}
)"},
    {"digamma", R"(
static $real @digamma($real x) { return ($real)@psi(0, x); }
)"},
    {"polygamma", R"(
static $real @polygamma($real n, $real x) { return ($real)@psi(n, x); }
)"},
    {"coproduct_step", R"(
/* Multiplies a product of `count` factors by x[0] + t1*x[n] + ... + tk*x[k*n]. It has a coefficient
 * for each subset of the t. Those that must be 0 are skipped, since 0 times an infinity is not. */
static void @coproduct_step(int64_t n, int64_t k, int64_t count, const $real* x,
        const double* from, double* to) {
    for (int64_t subset = (int64_t)1 << k; subset-- > 0;) {
        const int64_t size = @subset_size(subset);
        double sum = size <= count ? from[subset]*x[0] : 0;
        for (int64_t d = 0; d < k && size <= count + 1; ++d)
            if (subset >> d & 1) sum += from[subset - ((int64_t)1 << d)]*x[(d + 1)*n];
        to[subset] = sum;
    }
}
)"},
    {"subset_size", R"(
static int64_t @subset_size(int64_t subset) {
    int64_t size = 0;
    for (; subset != 0; subset >>= 1) size += subset & 1;
    return size;
}
)"},
    {"coproduct", R"(
/* The gradient of the product of n numbers, derived along the k directions that follow them. Each
 * entry is a prefix times a suffix, so nothing is divided and zeros need no care. */
static void @coproduct(int64_t n, int64_t k, const $real* x, $real* result, double* work) {
    for (int64_t i = 0; i < n; ++i) result[i] = 0;
    if (k >= n) return;
    const int64_t subsets = (int64_t)1 << k;
    double* suffix = work + n*subsets;
    for (int64_t s = 0; s < subsets; ++s) work[s] = suffix[s] = s == 0;
    for (int64_t i = 0; i + 1 < n; ++i)
        @coproduct_step(n, k, i, x + i, work + i*subsets, work + (i + 1)*subsets);
    for (int64_t i = n; i-- > 0;) {
        double sum = 0;
        for (int64_t s = 0; s < subsets; ++s) {
            const int64_t size = @subset_size(s);
            if (size <= i && k - size < n - i) sum += work[i*subsets + s]*suffix[subsets - 1 - s];
        }
        result[i] = ($real)sum;
        @coproduct_step(n, k, n - 1 - i, x + i, suffix, suffix);
    }
}
)"},
});

}  // namespace

std::span<const Helper> scalar_helpers() { return scalar_helper_table; }

}  // namespace teq::c_source
