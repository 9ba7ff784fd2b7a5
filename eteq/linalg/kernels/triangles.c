// Making triangular factors, and dividing by them. LAPACK is column-major, so it sees the transpose
// of each matrix: our lower triangle is its upper one, and our swaps of columns are its swaps of
// rows.
#pragma once

#include "arrays.c"

/// Turns the lower triangle of a into its Cholesky factor, and tells whether there is one.
static bool potrf(int64_t n, real* a) {
#ifdef WITH_LAPACK
    if (n > tiny) return LAPACK(potrf, "U", n, a, n);
#endif
    for (int64_t i = 0; i < n; ++i)
        for (int64_t j = 0; j <= i; ++j) {
            real rest = a[i * n + j];
            for (int64_t m = 0; m < j; ++m) rest -= a[i * n + m] * a[j * n + m];
            if (i == j && !(rest > 0)) return false;
            a[i * n + j] = i == j ? (real)sqrt(rest) : rest / a[j * n + j];
        }
    return true;
}

/// Turns a into a lower and a unit upper triangle. Their product is a, after column k has been
/// swapped with column swaps[k] for each k in turn.
static void getrf(int64_t n, real* a, real* swaps) {
#ifdef WITH_LAPACK
    if (n > tiny) {
        LAPACK(getrf, n, n, a, n, reinterpret_cast<lapack_int*>(swaps));
        return positions_as_reals(n, swaps);
    }
#endif
    for (int64_t k = 0; k < n; ++k) {
        real* row = a + k * n;
        const int64_t pivot = k + find_greatest(n - k, row + k);
        swaps[k] = (real)pivot;
        if (pivot != k) swap(n, n, a + k, a + pivot);
        if (row[k] == 0) continue;
        for (int64_t j = k + 1; j < n; ++j) row[j] /= row[k];
        for (int64_t i = k + 1; i < n; ++i)
            for (int64_t j = k + 1; j < n; ++j) a[i * n + j] -= a[i * n + k] * row[j];
    }
}

/// Divides the n x k matrix x from the left by one triangle of a, or by its transpose. `part` is
/// 'L' or 'U', and a `unit` triangle has ones in place of a's diagonal.
static void divide_triangle(char part, bool unit, bool transposed, int64_t n, int64_t k,
                            const real* a, real* x) {
#ifdef WITH_LAPACK
    if ((n > tiny || k > tiny) && k <= max_count) {
        const CBLAS_UPLO half = part == 'L' ? CblasLower : CblasUpper;
        const CBLAS_TRANSPOSE turn = transposed ? CblasTrans : CblasNoTrans;
        const CBLAS_DIAG diagonal = unit ? CblasUnit : CblasNonUnit;
        if (k == 1) return BLAS(trsv)(CblasRowMajor, half, turn, diagonal, n, a, n, x, 1);
        return BLAS(trsm)(CblasRowMajor, CblasLeft, half, turn, diagonal, n, k, 1, a, n, x, k);
    }
#endif
    const bool downwards = (part == 'L') != transposed;
    const int64_t down = transposed ? 1 : n, right = transposed ? n : 1;
    for (int64_t step = 0; step < n; ++step) {
        const int64_t i = downwards ? step : n - 1 - step, first = downwards ? i + 1 : 0;
        for (int64_t j = 0; j < k && !unit; ++j) x[i * k + j] /= a[i * n + i];
        for (int64_t m = first; m < first + n - 1 - step; ++m) {
            const real weight = a[m * down + i * right];
            for (int64_t j = 0; j < k; ++j) x[m * k + j] -= weight * x[i * k + j];
        }
    }
}

/// Inverts a lower triangle in place. Its rows are `stride` apart.
static void invert_lower(int64_t n, int64_t stride, real* l) {
#ifdef WITH_LAPACK
    // Going by halves leaves the work to matrix products.
    if (n > 16) {
        const int64_t half = (n / 2 + 7) / 8 * 8;
        real* below = l + half * stride;
        invert_lower(half, stride, l);
        invert_lower(n - half, stride, below + half);
        BLAS(trmm)(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, n - half,
                   half, -1, l, stride, below, stride);
        return BLAS(trmm)(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit,
                          n - half, half, 1, below + half, stride, below, stride);
    }
#endif
    for (int64_t i = 0; i < n; ++i) {
        real* row = l + i * stride;
        const real reciprocal = 1 / row[i];
        for (int64_t j = 0; j < i; ++j) {
            real sum = 0;
            for (int64_t m = j; m < i; ++m) sum -= row[m] * l[m * stride + j];
            row[j] = sum * reciprocal;
        }
        row[i] = reciprocal;
    }
}

/// Turns a lower triangle l into that of l^T l.
static void lauum(int64_t n, real* l) {
#ifdef WITH_LAPACK
    if (n > tiny) return (void)LAPACK(lauum, "U", n, l, n);
#endif
    for (int64_t i = 0; i < n; ++i) {
        real* row = l + i * n;
        for (int64_t j = 0; j <= i; ++j) row[j] *= row[i];
        for (int64_t m = i + 1; m < n; ++m)
            for (int64_t j = 0; j <= i; ++j) row[j] += l[m * n + i] * l[m * n + j];
    }
}
