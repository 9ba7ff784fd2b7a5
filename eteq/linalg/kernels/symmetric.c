// The Cholesky factor and the eigensystem. Both are of the symmetric part of their matrix, so that
// their derivatives are symmetric: [[4, 3], [1, 5]] is read as [[4, 2], [2, 5]].
#pragma once

#include "triangles.c"

/// Writes the lower triangle of (a + a^T)/2 and zeros above it, and tells whether that is finite.
static bool load_symmetric_part(int64_t n, const real* a, real* part) {
    for (int64_t i = 0; i < n; ++i) part[i * n + i] = a[i * n + i];
    for (int64_t left = 0; left < n; left += 32)
        for (int64_t i = left; i < n; ++i)
            for (int64_t j = left; j < i && j < left + 32; ++j)
                part[i * n + j] = a[i * n + j] / 2 + a[j * n + i] / 2;
    clear_upper(n, part);
    return all_finite(n * n, part);
}

/// The lower factor of (a + a^T)/2; all NaN unless that is positive definite.
static void cholesky(int64_t n, const real* a, real* l) {
    bool exists = load_symmetric_part(n, a, l) && potrf(n, l);
    // A pivot must be more than what rounding leaves of its diagonal entry.
    for (int64_t i = 0; i < n && exists; ++i)
        exists = l[i * n + i] * l[i * n + i] >= 4 * REAL_EPSILON * a[i * n + i];
    if (!exists) fill(n * n, l, NAN);
}

static void rotate(int64_t n, int64_t stride, double c, double s, double* x, double* y) {
    for (int64_t i = 0; i < n * stride; i += stride) {
        const double kept = x[i];
        x[i] = c * kept - s * y[i];
        y[i] = s * kept + c * y[i];
    }
}

/// One sweep of Jacobi's method, which rotates d towards a diagonal matrix, and the rows of v
/// along with it. Tells whether anything was left to do.
static bool jacobi_sweep(int64_t n, double* d, double* v) {
    bool has_rotated = false;
    for (int64_t p = 0; p < n; ++p)
        for (int64_t q = p + 1; q < n; ++q) {
            const double pp = d[p * n + p], qq = d[q * n + q], pq = d[p * n + q];
            if (fabs(pq) <= DBL_EPSILON * sqrt(fabs(pp)) * sqrt(fabs(qq))) continue;
            const double cot = (qq / 2 - pp / 2) / pq, t = 1 / (cot + copysign(hypot(cot, 1), cot));
            const double c = 1 / hypot(t, 1);
            rotate(n, n, c, t * c, d + p, d + q);
            rotate(n, 1, c, t * c, d + p * n, d + q * n);
            rotate(n, 1, c, t * c, v + p * n, v + q * n);
            d[p * n + p] = pp - t * pq;
            d[q * n + q] = qq + t * pq;
            d[p * n + q] = d[q * n + p] = 0;
            has_rotated = true;
        }
    return has_rotated;
}

/// Turns the lower triangle of a into eigenvectors in rows, and tells whether that converged.
static bool syevd(int64_t n, real* a, real* values, double* work) {
#ifdef WITH_LAPACK
    const int64_t reals = 2 * n * n + 6 * n + 1, integers = 5 * n + 3;
    if (n > 1)
        return LAPACK(syevd, "V", "U", n, a, n, values, reinterpret_cast<real*>(work), reals,
                      reinterpret_cast<lapack_int*>(work + reals), integers);
#endif
    double *d = work, *v = work + n * n;
    for (int64_t i = 0; i < n; ++i)
        for (int64_t j = 0; j < n; ++j) {
            d[i * n + j] = a[j < i ? i * n + j : j * n + i];
            v[i * n + j] = i == j ? 1 : 0;
        }
    for (int sweeps = 1; jacobi_sweep(n, d, v); ++sweeps)
        if (sweeps == 100) return false;
    for (int64_t p = 0; p < n; ++p) {
        int64_t rank = 0;
        for (int64_t q = 0; q < n; ++q)
            if (q < p ? d[q * n + q] <= d[p * n + p] : d[q * n + q] < d[p * n + p]) ++rank;
        values[rank] = (real)d[p * n + p];
        for (int64_t j = 0; j < n; ++j) a[rank * n + j] = (real)v[p * n + j];
    }
    return true;
}

/// Makes the largest entry positive. Among entries equal up to rounding, the first decides.
static void orient(int64_t n, real* vector) {
    const real enough = greatest_magnitude(n, vector) * (1 - (real)sqrt(REAL_EPSILON));
    int64_t first = 0;
    while (fabs(vector[first]) < enough) ++first;
    if (vector[first] < 0)
        for (int64_t i = 0; i < n; ++i) vector[i] = 0 - vector[i];
}

/// The ascending eigenvalues of (a + a^T)/2, and its eigenvectors in columns, each with its largest
/// entry positive. All NaN if a is not finite. `work` has 2*n*n + 11*n + 4 entries.
static void eigh(int64_t n, const real* a, real* values, real* vectors, double* work) {
    if (load_symmetric_part(n, a, vectors) && syevd(n, vectors, values, work)) {
        for (int64_t i = 0; i < n; ++i) orient(n, vectors + i * n);
        transpose(n, vectors);
    } else {
        fill(n, values, NAN);
        fill(n * n, vectors, NAN);
    }
}
