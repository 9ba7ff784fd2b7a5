// One factorisation of a square matrix, and the solutions, inverse and determinant that are read
// from it. Most of the code decides whether the matrix is singular up to rounding, as
// [[0.1, 0.3], [0.3, 0.9]] is, or only badly scaled, as [[1e-200, 0], [0, 1]] is. Both have a tiny
// pivot, so then one typical system is solved, to see whether rounding decides its solution.
#pragma once

#include "triangles.c"

/// The parts of the n*n + 4*n + 3 numbers that `factor` fills.
struct Factors {
    /// L of L L^T; or L and U of the matrix with its columns scaled, if at all, and then swapped.
    real *triangles, *swaps, *scales;
    /// Two vectors to work in.
    real *v, *w;
    real *is_cholesky, *is_scaled;
    /// 1 if the matrix has an inverse, 0 if it is singular, and NaN if it is not finite.
    real* status;
};

static struct Factors factor_parts(int64_t n, real* memory) {
    real *swaps = memory + n * n, *v = swaps + 2 * n, *flags = v + 2 * n;
    const struct Factors parts = {memory, swaps, swaps + n, v, v + n, flags, flags + 1, flags + 2};
    return parts;
}

static void scale_rows(int64_t n, int64_t k, const real* scales, real* x) {
    for (int64_t i = 0; i < n; ++i)
        for (int64_t j = 0; j < k; ++j) x[i * k + j] *= scales[i];
}

/// Divides the n x k matrix x by all that follows L in an LU factorisation.
static void divide_by_rest(int64_t n, int64_t k, real* factors, real* x) {
    const struct Factors f = factor_parts(n, factors);
    divide_triangle('U', true, false, n, k, f.triangles, x);
    for (int64_t i = n; i-- > 0;)
        if ((int64_t)f.swaps[i] != i) swap(k, 1, x + i * k, x + (int64_t)f.swaps[i] * k);
    if (*f.is_scaled != 0) scale_rows(n, k, f.scales, x);
}

/// Divides the n x k matrix x by the factored matrix, or by its transpose.
static void divide(bool transposed, int64_t n, int64_t k, real* factors, real* x) {
    const struct Factors f = factor_parts(n, factors);
    if (*f.status != 1 || n * k == 0) {
        fill(n * k, x, NAN);
    } else if (*f.is_cholesky != 0) {
        divide_triangle('L', false, false, n, k, f.triangles, x);
        divide_triangle('L', false, true, n, k, f.triangles, x);
    } else if (transposed) {
        if (*f.is_scaled != 0) scale_rows(n, k, f.scales, x);
        for (int64_t i = 0; i < n; ++i)
            if ((int64_t)f.swaps[i] != i) swap(k, 1, x + i * k, x + (int64_t)f.swaps[i] * k);
        divide_triangle('U', true, true, n, k, f.triangles, x);
        divide_triangle('L', false, true, n, k, f.triangles, x);
    } else {
        divide_triangle('L', false, false, n, k, f.triangles, x);
        divide_by_rest(n, k, factors, x);
    }
}

/// Entry i of a right side without pattern.
static real right_side(int64_t n, const real* a, int64_t i) {
    const double irregular = 97 * sqrt(2 + 3 * (double)i);
    return (real)((1 + irregular - floor(irregular)) / 2) * greatest_magnitude(n, a + i * n);
}

static double sum_of_magnitudes(int64_t n, const real* row, const real* v) {
    double sum = 0;
    for (int64_t j = 0; j < n; ++j) sum += fabs((double)row[j] * v[j]);
    return sum;
}

/// Whether each equation's residual is as small as rounding its own terms would make it.
static bool solves_accurately(int64_t n, const real* a, real* factors) {
    const struct Factors f = factor_parts(n, factors);
    for (int64_t i = 0; i < n; ++i) f.v[i] = f.w[i] = right_side(n, a, i);
    divide(false, n, 1, factors, f.v);
    for (int64_t i = 0; i < n; ++i) {
        double sum = 0;
        for (int64_t j = 0; j < n; ++j) sum += a[i * n + j] * f.v[j];
        const double allowed = 64 * REAL_EPSILON * sum_of_magnitudes(n, a + i * n, f.v);
        if (!isfinite(f.w[i] - sum) || fabs(f.w[i] - sum) > allowed) return false;
    }
    return true;
}

/// Pivoting compares entries of a row, which misleads it if columns are in different units.
/// This brings the greatest entry of each column near 1, after that of each row if asked.
static void refactor_scaled(int64_t n, const real* a, bool rows_first, real* factors) {
    const struct Factors f = factor_parts(n, factors);
    real* heights = f.v;
    fill(n, heights, REAL_MIN);
    for (int64_t i = 0; i < n; ++i) {
        const real width = rows_first ? greatest_magnitude(n, a + i * n) : 1;
        for (int64_t j = 0; j < n && width > 0; ++j) {
            const real height = (real)fabs(a[i * n + j]) / width;
            if (height > heights[j]) heights[j] = height;
        }
    }
    for (int64_t j = 0; j < n; ++j) f.scales[j] = (real)ldexp(1.0, -ilogb(heights[j]));
    for (int64_t i = 0; i < n; ++i)
        for (int64_t j = 0; j < n; ++j) f.triangles[i * n + j] = a[i * n + j] * f.scales[j];
    getrf(n, f.triangles, f.swaps);
    *f.is_scaled = 1;
}

/// Whether rounding decides the largest entry of a typical solution v. With w the matching row of
/// a^-1, a relative error e in a[i, j] moves that entry by e w[i] a[i, j] v[j], which does not
/// depend on the units of rows or columns.
static bool rounding_decides_solutions(int64_t n, const real* a, real* factors) {
    real *v = factor_parts(n, factors).v, *w = factor_parts(n, factors).w;
    for (int64_t i = 0; i < n; ++i) v[i] = right_side(n, a, i);
    divide(false, n, 1, factors, v);
    const int64_t top = find_greatest(n, v);
    for (int64_t i = 0; i < n; ++i) w[i] = i == top ? 1 : 0;
    divide(true, n, 1, factors, w);

    // The worst case, in which all errors add up, is Skeel's condition number.
    double condition = 0;
    for (int64_t i = 0; i < n; ++i)
        condition += fabs(w[i]) * (sum_of_magnitudes(n, a + i * n, v) / fabs(v[top]));
    if (!isfinite(condition) || condition * REAL_EPSILON <= 0.25) return false;

    // That overstates the errors of a dense matrix n times, since they add in quadrature. What the
    // factorisation itself has lost shows in one step of iterative refinement.
    double variance = 0;
    long double correction = 0;
    for (int64_t i = 0; i < n; ++i) {
        long double residual = right_side(n, a, i);
        for (int64_t j = 0; j < n; ++j) {
            const long double term = (long double)a[i * n + j] * v[j];
            const double shift = (double)(w[i] * term / v[top]);
            variance += shift * shift;
            residual -= term;
        }
        correction += w[i] * residual / v[top];
    }
    return sqrt(variance) * REAL_EPSILON > 0.2 || fabsl(correction) > 0.5;
}

static bool differ(real x, real y) { return fabs(x - y) > 4 * REAL_EPSILON * fabs(x); }

/// Whether the diagonal is positive and the two triangles agree up to rounding.
static bool may_be_definite(int64_t n, const real* a) {
    for (int64_t i = 0; i < n; ++i)
        if (a[i * n + i] <= 0) return false;
    for (int64_t left = 0; left < n; left += 32)
        for (int64_t i = left; i < n; ++i)
            for (int64_t j = left; j < i && j < left + 32; ++j)
                if (differ(a[i * n + j], a[j * n + i])) return false;
    return true;
}

static real least_pivot(int64_t n, real* factors) {
    const struct Factors f = factor_parts(n, factors);
    real least = INFINITY;
    for (int64_t i = 0; i < n; ++i)
        if (fabs(f.triangles[i * n + i]) < least) least = (real)fabs(f.triangles[i * n + i]);
    return *f.is_cholesky != 0 ? least * least : least;
}

/// Factors a by Cholesky if it is symmetric positive definite, and otherwise by pivoted LU.
static void factor(int64_t n, const real* a, real* factors) {
    const struct Factors f = factor_parts(n, factors);
    *f.is_cholesky = *f.is_scaled = 0;
    *f.status = all_finite(n * n, a) ? 1 : NAN;
    if (*f.status != 1) return;

    // Below 9 rows LU costs no more, and without square roots it is more often exact.
    if (n >= 9 && may_be_definite(n, a)) {
        copy(n * n, a, f.triangles);
        *f.is_cholesky = potrf(n, f.triangles) ? 1 : 0;
    }
    if (*f.is_cholesky == 0) {
        copy(n * n, a, f.triangles);
        getrf(n, f.triangles, f.swaps);
    }

    // Pivots far above rounding errors settle it. Otherwise a is singular or badly scaled.
    const real margin = sizeof(real) == 4 ? 5e-3F : 1e-5F;
    if (least_pivot(n, factors) > margin * greatest_magnitude(n * n, a)) return;
    for (int attempt = 0; attempt < 2 && *f.is_cholesky == 0; ++attempt)
        if (!solves_accurately(n, a, factors)) refactor_scaled(n, a, attempt == 1, factors);
    if (least_pivot(n, factors) == 0 || rounding_decides_solutions(n, a, factors)) *f.status = 0;
}

/// The n x k solution of a x = b. All NaN if a is singular up to rounding.
static void solve(int64_t n, int64_t k, real* factors, const real* b, real* x) {
    copy(n * k, b, x);
    divide(false, n, k, factors, x);
}

/// The n x k solution of a^T x = b. All NaN if a is singular up to rounding.
static void solve_transposed(int64_t n, int64_t k, real* factors, const real* b, real* x) {
    copy(n * k, b, x);
    divide(true, n, k, factors, x);
}

/// All NaN if the matrix is singular up to rounding.
static void inverse(int64_t n, real* factors, real* x) {
    const struct Factors f = factor_parts(n, factors);
    if (*f.status != 1) {
        fill(n * n, x, NAN);
        return;
    }
    copy(n * n, f.triangles, x);
    invert_lower(n, n, x);
    if (*f.is_cholesky == 0) {
        clear_upper(n, x);
        divide_by_rest(n, n, factors, x);
        return;
    }
    lauum(n, x);
    for (int64_t left = 0; left < n; left += 32)
        for (int64_t i = left; i < n; ++i)
            for (int64_t j = left; j < i && j < left + 32; ++j) x[j * n + i] = x[i * n + j];
}

/// x y, with powers of two moved into the exponent if it would overflow or underflow.
static double wide_product(double x, double y, int* exponent) {
    if (isnormal(x * y)) return x * y;
    int first = 0, second = 0;
    const double fraction = frexp(x, &first) * frexp(y, &second);
    *exponent += first + second;
    return fraction;
}

/// The determinant divided by 2^exponent.
static double wide_det(int64_t n, real* factors, int* exponent) {
    const struct Factors f = factor_parts(n, factors);
    double fraction = *f.status;
    for (int64_t i = 0; i < n && *f.status == 1; ++i) {
        fraction = wide_product(fraction, f.triangles[i * n + i], exponent);
        if (*f.is_cholesky != 0)
            fraction = wide_product(fraction, f.triangles[i * n + i], exponent);
        else if ((int64_t)f.swaps[i] != i)
            fraction = -fraction;
        if (*f.is_scaled != 0) *exponent -= ilogb(f.scales[i]);
    }
    return fraction;
}

/// 0 if the matrix is singular up to rounding.
static void det(int64_t n, real* factors, real* result) {
    int exponent = 0;
    const double fraction = wide_det(n, factors, &exponent);
    *result = (real)(exponent == 0 ? fraction : ldexp(fraction, exponent));
}

/// The logarithm of the determinant's magnitude; -inf if the matrix is singular up to rounding.
static void logdet(int64_t n, real* factors, real* result) {
    int exponent = 0;
    const double fraction = wide_det(n, factors, &exponent);
    *result = (real)(log(fabs(fraction)) + exponent * log(2.0));
}
