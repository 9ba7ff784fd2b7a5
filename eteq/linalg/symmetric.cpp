#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/linalg/blas.hpp"
#include "eteq/linalg/dense.hpp"

namespace teq::linalg {
namespace {

/// Writes the lower triangle of (a + a^T)/2 and zeros above it, and tells whether that is finite.
template <class T>
bool load_symmetric_part(Index n, const T* a, T* result) {
    for (Index i = 0; i < n; ++i) result[i * n + i] = a[i * n + i];
    for_each_below_diagonal(
        n, [=](Index i, Index j) { result[i * n + j] = a[i * n + j] / 2 + a[j * n + i] / 2; });
    clear_upper(n, result);
    return all_finite(result, n * n);
}

/// Whether some pivot is no more than what rounding leaves of its diagonal entry.
template <class T>
bool has_vanishing_pivot(Index n, const T* a, const T* l) {
    for (Index i = 0; i < n; ++i)
        if (l[i * n + i] * l[i * n + i] < 4 * std::numeric_limits<T>::epsilon() * a[i * n + i])
            return true;
    return false;
}

/// Makes the largest entry positive. Among entries equal up to rounding, the first decides.
template <class T>
void orient(Index n, T* vector) {
    T largest = 0;
    for (Index i = 0; i < n; ++i) largest = std::max(largest, std::abs(vector[i]));
    const T enough = largest * (1 - std::sqrt(std::numeric_limits<T>::epsilon()));
    if (*std::find_if(vector, vector + n, [=](T x) { return std::abs(x) >= enough; }) < 0)
        for (Index i = 0; i < n; ++i) vector[i] = 0 - vector[i];
}

template <class T>
struct EighWork {
    Index n;
    Workspace memory;
    T* reals = memory.take<T>(syevd_reals(n));
    lapack_int* integers = memory.take<lapack_int>(syevd_integers(n));
};

}  // namespace

template <class T>
void Kernels<T>::cholesky(Index n, const T* a, T* result) noexcept {
    if (n == 0) return;
    if (!load_symmetric_part(n, a, result) || !potrf(n, result) ||
        has_vanishing_pivot(n, a, result))
        fill_nan(result, n * n);
}

template <class T>
void Kernels<T>::eigh(Index n, const T* a, T* values, T* vectors, void* work) noexcept {
    if (n == 0) return;
    const EighWork<T> parts{n, Workspace{work}};
    if (!load_symmetric_part(n, a, vectors) ||
        !syevd(n, vectors, values, parts.reals, parts.integers)) {
        fill_nan(values, n);
        fill_nan(vectors, n * n);
        return;
    }
    for (Index i = 0; i < n; ++i) orient(n, vectors + i * n);
    transpose_in_place(n, vectors);
}

template <class T>
std::size_t Kernels<T>::eigh_bytes(Index n) {
    if (n > max_syevd_size)
        throw LimitError{fmt::format("eigh takes matrices of up to {} rows, but this one has {}",
                                     max_syevd_size, n)};
    return EighWork<T>{n, Workspace{nullptr}}.memory.used();
}

template void Kernels<float>::cholesky(Index, const float*, float*) noexcept;
template void Kernels<float>::eigh(Index, const float*, float*, float*, void*) noexcept;
template std::size_t Kernels<float>::eigh_bytes(Index);
template void Kernels<double>::cholesky(Index, const double*, double*) noexcept;
template void Kernels<double>::eigh(Index, const double*, double*, double*, void*) noexcept;
template std::size_t Kernels<double>::eigh_bytes(Index);

}  // namespace teq::linalg
