#pragma once

#include <cstddef>
#include <cstdint>

namespace teq::linalg {

using Index = std::int64_t;

/// The stack that the kernels and BLAS need, on one thread and on several. OpenBLAS's threaded
/// LU recurses, with half a MiB of job records in each frame.
inline constexpr std::size_t serial_stack_bytes = std::size_t{128} << 10U;
inline constexpr std::size_t threaded_stack_bytes = std::size_t{6} << 20U;

/// The stack for arrays of this many entries at any thread count. OpenBLAS shares out none so
/// small.
constexpr std::size_t stack_bytes(Index entries) {
    return entries <= 64 ? serial_stack_bytes : threaded_stack_bytes;
}

/// The linear algebra of both evaluators, for float and double, on one row-major n x n matrix at a
/// time. Nothing allocates or throws, and no output may overlap an input. `factors` and `work` are
/// the caller's memory, aligned for double, of the size that the matching `_bytes` function gives.
template <class T>
struct Kernels {
    /// Factors a for the four functions below: by Cholesky if it is symmetric positive definite,
    /// and otherwise by pivoted LU. They only read the factors, so one set serves them all.
    static void factor(Index n, const T* a, void* factors) noexcept;
    static std::size_t factor_bytes(Index n) noexcept;

    /// The n x k solution of a x = b, or of a^T x = b. All NaN if a is singular up to rounding.
    static void solve(Index n, Index k, const void* factors, const T* b, T* x) noexcept;
    static void solve_transposed(Index n, Index k, const void* factors, const T* b, T* x) noexcept;
    /// All NaN if a is singular up to rounding.
    static void inverse(Index n, const void* factors, T* result) noexcept;
    /// 0 if a is singular up to rounding.
    static void det(Index n, const void* factors, T* result) noexcept;
    /// log(abs(det(a))); -inf if a is singular up to rounding.
    static void logdet(Index n, const void* factors, T* result) noexcept;

    /// The lower factor of (a + a^T)/2; all NaN unless that is positive definite.
    static void cholesky(Index n, const T* a, T* result) noexcept;

    /// The ascending eigenvalues of (a + a^T)/2, and its eigenvectors in columns, each with its
    /// largest entry positive. All NaN if a is not finite.
    static void eigh(Index n, const T* a, T* values, T* vectors, void* work) noexcept;
    /// The one function that throws: a LimitError, if LAPACK cannot count the work in 32 bits.
    static std::size_t eigh_bytes(Index n);

    /// The gradient of det(a), derived along k directions. `operands` holds a, then the directions.
    static void cofactor(Index n, Index k, const T* const* operands, T* result,
                         void* work) noexcept;
    static std::size_t cofactor_bytes(Index n, Index k) noexcept;

    /// The gradient of prod(x) for n numbers, derived along k directions, which follow x in
    /// `operands`. Each vector starts at `offset` and has its entries `stride` apart.
    static void coproduct(Index n, Index k, const T* const* operands, Index offset, Index stride,
                          T* result, void* work) noexcept;
    static std::size_t coproduct_bytes(Index n, Index k) noexcept;
};

}  // namespace teq::linalg
