#pragma once

#include <algorithm>
#include <concepts>
#include <limits>

#include <cblas.h>
#include <lapack.h>

#include "eteq/linalg/kernels.hpp"
#include "eteq/linalg/tiny.hpp"

// BLAS and LAPACK for either float type, on row-major matrices. LAPACK sees their transposes.
namespace teq::linalg {

/// Whichever of the two routines works on T.
template <class T>
constexpr auto routine(auto for_float, auto for_double) {
    if constexpr (std::same_as<T, float>)
        return for_float;
    else
        return for_double;
}

/// The most entries that one argument of BLAS can count.
inline constexpr Index max_count = std::numeric_limits<lapack_int>::max();

inline lapack_int narrow(Index n) { return static_cast<lapack_int>(n); }

/// One triangle of a square matrix, or its transpose.
struct Triangle {
    CBLAS_UPLO part;
    CBLAS_DIAG diagonal = CblasNonUnit;
    CBLAS_TRANSPOSE transpose = CblasNoTrans;

    [[nodiscard]] constexpr Triangle transposed() const {
        return {part, diagonal, transpose == CblasTrans ? CblasNoTrans : CblasTrans};
    }
};
inline constexpr Triangle lower{CblasLower};
inline constexpr Triangle unit_lower{CblasLower, CblasUnit};
inline constexpr Triangle unit_upper{CblasUpper, CblasUnit};

/// b = t^-1 b, for an n x k matrix b.
template <class T>
void divide_left(Triangle t, Index n, Index k, const T* a, T* b) {
    const bool flipped = t.transpose == CblasTrans;
    if (std::max(n, k) <= tiny::max_size || k > max_count)
        tiny::divide_left((t.part == CblasLower) != flipped, t.diagonal == CblasUnit,
                          flipped ? 1 : n, flipped ? n : 1, n, k, a, b);
    else if (k == 1)
        routine<T>(cblas_strsv, cblas_dtrsv)(CblasRowMajor, t.part, t.transpose, t.diagonal,
                                             narrow(n), a, narrow(n), b, 1);
    else
        routine<T>(cblas_strsm, cblas_dtrsm)(CblasRowMajor, CblasLeft, t.part, t.transpose,
                                             t.diagonal, narrow(n), narrow(k), 1, a, narrow(n), b,
                                             narrow(k));
}

/// b = b t^-1, for a square b.
inline void divide_right(Triangle t, Index n, const double* a, double* b) {
    cblas_dtrsm(CblasRowMajor, CblasRight, t.part, t.transpose, t.diagonal, narrow(n), narrow(n), 1,
                a, narrow(n), b, narrow(n));
}

/// b = scale l b or scale b l, for a lower triangle l and a block b of one matrix.
template <class T>
void multiply_lower(CBLAS_SIDE side, Index rows, Index columns, T scale, const T* l, T* b,
                    Index stride) {
    routine<T>(cblas_strmm, cblas_dtrmm)(CblasRowMajor, side, CblasLower, CblasNoTrans,
                                         CblasNonUnit, narrow(rows), narrow(columns), scale, l,
                                         narrow(stride), b, narrow(stride));
}

/// Turns the lower triangle of a into its Cholesky factor, and tells whether there is one.
template <class T>
bool potrf(Index size, T* a) {
    if (size <= tiny::max_size) return tiny::potrf(size, a);
    const lapack_int n = narrow(size);
    lapack_int info = 0;
    if constexpr (std::same_as<T, float>)
        LAPACK_spotrf("U", &n, a, &n, &info);
    else
        LAPACK_dpotrf("U", &n, a, &n, &info);
    return info == 0;
}

/// Turns a into a lower and a unit upper triangle, whose product is a with its columns swapped.
template <class T>
void getrf(Index size, T* a, lapack_int* swaps) {
    const lapack_int n = narrow(size);
    lapack_int info = 0;
    if (size <= tiny::max_size)
        tiny::getrf(size, a, swaps);
    else
        routine<T>(LAPACK_sgetrf, LAPACK_dgetrf)(&n, &n, a, &n, swaps, &info);
}

/// Turns a lower triangle l into that of l^T l.
template <class T>
void lauum(Index size, T* l) {
    const lapack_int n = narrow(size);
    lapack_int info = 0;
    if constexpr (std::same_as<T, float>)
        LAPACK_slauum("U", &n, l, &n, &info);
    else
        LAPACK_dlauum("U", &n, l, &n, &info);
}

/// The greatest n for which the next function fits 32 bits.
inline constexpr Index max_syevd_size = 32766;
inline lapack_int syevd_reals(Index n) { return narrow(1 + 6 * n + 2 * n * n); }
inline lapack_int syevd_integers(Index n) { return narrow(3 + 5 * n); }

/// Turns the lower triangle of a into eigenvectors in rows, and tells whether that converged.
template <class T>
bool syevd(Index size, T* a, T* values, T* reals, lapack_int* integers) {
    const lapack_int n = narrow(size);
    const lapack_int real_count = syevd_reals(size);
    const lapack_int integer_count = syevd_integers(size);
    lapack_int info = 0;
    if constexpr (std::same_as<T, float>)
        LAPACK_ssyevd("V", "U", &n, a, &n, values, reals, &real_count, integers, &integer_count,
                      &info);
    else
        LAPACK_dsyevd("V", "U", &n, a, &n, values, reals, &real_count, integers, &integer_count,
                      &info);
    return info == 0;
}

}  // namespace teq::linalg
