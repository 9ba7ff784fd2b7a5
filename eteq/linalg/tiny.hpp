#pragma once

#include <cmath>
#include <utility>

#include "eteq/linalg/kernels.hpp"

// Plain loops for matrices so small that a call of BLAS or LAPACK costs more than the arithmetic.
// Each stands in for the function of the same name in blas.hpp.
namespace teq::linalg::tiny {

inline constexpr Index max_size = 6;

/// Entry (i, j) of the triangle is a[i*down + j*right].
template <class T>
void divide_left(bool lower, bool unit, Index down, Index right, Index n, Index k, const T* a,
                 T* b) {
    for (Index step = 0; step < n; ++step) {
        const Index i = lower ? step : n - 1 - step;
        for (Index column = 0; column < k; ++column) {
            T rest = b[i * k + column];
            for (Index j = lower ? 0 : i + 1; j < (lower ? i : n); ++j)
                rest -= a[i * down + j * right] * b[j * k + column];
            b[i * k + column] = unit ? rest : rest / a[i * n + i];
        }
    }
}

template <class T>
bool potrf(Index n, T* a) {
    for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j <= i; ++j) {
            T rest = a[i * n + j];
            for (Index m = 0; m < j; ++m) rest -= a[i * n + m] * a[j * n + m];
            if (i == j && !(rest > 0)) return false;
            a[i * n + j] = i == j ? std::sqrt(rest) : rest / a[j * n + j];
        }
    }
    return true;
}

template <class T, class Swap>
void getrf(Index n, T* a, Swap* swaps) {
    for (Index k = 0; k < n; ++k) {
        T* row = a + k * n;
        Index pivot = k;
        for (Index j = k + 1; j < n; ++j)
            if (std::abs(row[j]) > std::abs(row[pivot])) pivot = j;
        swaps[k] = static_cast<Swap>(pivot + 1);
        for (Index i = 0; i < n && pivot != k; ++i) std::swap(a[i * n + k], a[i * n + pivot]);
        for (Index j = k + 1; j < n && row[k] != 0; ++j) {
            row[j] /= row[k];
            for (Index i = k + 1; i < n; ++i) a[i * n + j] -= a[i * n + k] * row[j];
        }
    }
}

}  // namespace teq::linalg::tiny
