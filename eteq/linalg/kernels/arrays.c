// Loops over whole arrays, and the product of two matrices.
#pragma once

#include "real.h"

static void fill(int64_t count, real* x, real value) {
    for (int64_t i = 0; i < count; ++i) x[i] = value;
}

static void copy(int64_t count, const real* from, real* to) {
#ifdef WITH_LAPACK
    if (count > tiny) return (void)memcpy(to, from, count * sizeof(real));
#endif
    for (int64_t i = 0; i < count; ++i) to[i] = from[i];
}

static void swap(int64_t count, int64_t stride, real* x, real* y) {
    for (int64_t i = 0; i < count * stride; i += stride) {
        const real kept = x[i];
        x[i] = y[i];
        y[i] = kept;
    }
}

static bool all_finite(int64_t count, const real* x) {
#ifdef WITH_LAPACK
    if (count > tiny * tiny && count <= max_count && isfinite(BLAS(asum)(count, x, 1))) return true;
#endif
    for (int64_t i = 0; i < count; ++i)
        if (!isfinite(x[i])) return false;
    return true;
}

/// The position of the first entry of greatest magnitude.
static int64_t find_greatest(int64_t count, const real* x) {
#ifdef WITH_LAPACK
    if (count > tiny && count <= max_count)
        return (int64_t)either<real>(cblas_isamax, cblas_idamax)(count, x, 1);
#endif
    int64_t top = 0;
    for (int64_t i = 1; i < count; ++i)
        if (fabs(x[i]) > fabs(x[top])) top = i;
    return top;
}

static real greatest_magnitude(int64_t count, const real* x) {
#ifdef WITH_LAPACK
    if (count > tiny * tiny) return fabs(x[find_greatest(count, x)]);
#endif
    real greatest = 0;
    for (int64_t i = 0; i < count; ++i)
        if (fabs(x[i]) > greatest) greatest = (real)fabs(x[i]);
    return greatest;
}

/// Transposes in place. It goes by strips of 32 columns, whose mirror images stay in the cache.
static void transpose(int64_t n, real* a) {
    for (int64_t left = 0; left < n; left += 32)
        for (int64_t i = left; i < n; ++i)
            for (int64_t j = left; j < i && j < left + 32; ++j)
                swap(1, 1, a + i * n + j, a + j * n + i);
}

static void clear_upper(int64_t n, real* a) {
    for (int64_t i = 0; i < n; ++i) fill(n - 1 - i, a + i * n + i + 1, 0);
}

/// c = a b, for an m x k and a k x n matrix, either of which may be stored transposed.
static void gemm(int64_t m, int64_t n, int64_t k, int64_t a_transposed, int64_t b_transposed,
                 const real* a, const real* b, real* c) {
#ifdef WITH_LAPACK
    if (k > tiny)
        return BLAS(gemm)(CblasRowMajor, a_transposed ? CblasTrans : CblasNoTrans,
                          b_transposed ? CblasTrans : CblasNoTrans, m, n, k, 1, a,
                          a_transposed ? m : k, b, b_transposed ? k : n, 0, c, n);
#endif
    fill(m * n, c, 0);
    for (int64_t i = 0; i < m; ++i)
        for (int64_t left = 0; left < n; left += 64)
            for (int64_t l = 0; l < k; ++l) {
                const real weight = a_transposed ? a[l * m + i] : a[i * k + l];
                for (int64_t j = left; j < left + 64 && j < n; ++j)
                    c[i * n + j] += weight * (b_transposed ? b[j * k + l] : b[l * n + j]);
            }
}
