// The reduced QR factorisation, by Householder's reflections. Each row of R, with its column of Q,
// is then given the sign that makes its diagonal entry positive, so [[-3], [4]] has the factors
// [[-0.6], [0.8]] and [[5]]. LAPACK sees transposes, so to it this is an LQ factorisation.
#pragma once

#include "arrays.c"

/// Applies I - tau v v^T to the columns after column j. v is 1 on the diagonal of that column, and
/// is stored below it.
static void reflect(int64_t m, int64_t n, int64_t j, real tau, real* a) {
    for (int64_t column = j + 1; column < n; ++column) {
        real along = a[j * n + column];
        for (int64_t i = j + 1; i < m; ++i) along += a[i * n + j] * a[i * n + column];
        along *= tau;
        a[j * n + column] -= along;
        for (int64_t i = j + 1; i < m; ++i) a[i * n + column] -= along * a[i * n + j];
    }
}

/// Turns the m x n matrix a into R, with the vectors of k reflections below it.
static void geqrf(int64_t m, int64_t n, int64_t k, real* a, real* taus) {
#ifdef WITH_LAPACK
    if (k > tiny && m <= max_count && 32 * n <= max_count)
        return (void)LAPACK(gelqf, n, m, a, n, taus, taus + k, 32 * n);
#endif
    for (int64_t j = 0; j < k; ++j) {
        const double top = a[j * n + j];
        double below = 0;
        for (int64_t i = j + 1; i < m; ++i) below = hypot(below, a[i * n + j]);
        taus[j] = 0;
        if (below == 0) continue;
        const double length = copysign(hypot(top, below), top), tau = 1 + top / length;
        for (int64_t i = j + 1; i < m; ++i) a[i * n + j] = (real)(a[i * n + j] / length / tau);
        a[j * n + j] = (real)-length;
        taus[j] = (real)tau;
        reflect(m, n, j, taus[j], a);
    }
}

/// Turns the vectors of k reflections into the first k columns of their product.
static void orgqr(int64_t m, int64_t k, real* q, real* taus) {
#ifdef WITH_LAPACK
    if (k > tiny && m <= max_count)
        return (void)LAPACK(orglq, k, m, k, q, k, taus, taus + k, 32 * k);
#endif
    for (int64_t j = k; j-- > 0;) {
        reflect(m, k, j, taus[j], q);
        for (int64_t i = 0; i < m; ++i) q[i * k + j] = i > j ? 0 - taus[j] * q[i * k + j] : 0;
        q[j * k + j] = 1 - taus[j];
    }
}

/// The m x k matrix q and the k x n matrix r of a = q r, for k = min(m, n). All NaN if a is not
/// finite. `work` has (m + 32)*n + k entries.
static void qr(int64_t m, int64_t n, int64_t k, const real* a, real* q, real* r, real* work) {
    if (!all_finite(m * n, a)) {
        fill(m * k, q, NAN);
        fill(k * n, r, NAN);
        return;
    }
    real* taus = work + m * n;
    copy(m * n, a, work);
    geqrf(m, n, k, work, taus);
    for (int64_t i = 0; i < m; ++i) copy(k, work + i * n, q + i * k);
    orgqr(m, k, q, taus);

    real* signs = taus;
    for (int64_t j = 0; j < k; ++j) signs[j] = work[j * n + j] < 0 ? -1 : 1;
    // Adding 0 leaves no negative zeros.
    for (int64_t i = 0; i < m; ++i)
        for (int64_t j = 0; j < k; ++j) q[i * k + j] = q[i * k + j] * signs[j] + 0;
    for (int64_t i = 0; i < k; ++i)
        for (int64_t j = 0; j < n; ++j) r[i * n + j] = j < i ? 0 : work[i * n + j] * signs[i] + 0;
}
