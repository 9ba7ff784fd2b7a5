#include <algorithm>
#include <bit>

#include "eteq/linalg/dense.hpp"

// With one variable t per direction d, the result at i is the coefficient of the product of all t
// in the product, over j != i, of x[j] + sum(t d[j]). That is a prefix times a suffix, and each is
// kept as one coefficient per subset of the t. Nothing is divided, so zeros need no care.
namespace teq::linalg {
namespace {

int subset_size(Index subset) { return std::popcount(static_cast<std::uint64_t>(subset)); }

/// Multiplies a product of `factors` factors by one more, which is read from `operands` at `at`.
/// Subsets of more variables than there are factors are skipped: 0 times an infinity is not 0.
template <class T>
void extend_product(Index k, Index factors, const T* const* operands, Index at, const double* from,
                    double* to) {
    for (Index subset = Index{1} << k; subset-- > 0;) {
        const int size = subset_size(subset);
        double sum = size <= factors ? from[subset] * operands[0][at] : 0;
        for (Index d = 0; d < k && size <= factors + 1; ++d)
            if (const Index bit = Index{1} << d; (subset & bit) != 0)
                sum += from[subset ^ bit] * operands[d + 1][at];
        to[subset] = sum;
    }
}

template <class T>
void plain_coproduct(Index n, const T* x, Index stride, T* result, double* prefixes) {
    double product = 1;
    for (Index i = 0; i < n; ++i) {
        prefixes[i] = product;
        product *= x[i * stride];
    }
    product = 1;
    for (Index i = n; i-- > 0;) {
        result[i * stride] = static_cast<T>(prefixes[i] * product);
        product *= x[i * stride];
    }
}

}  // namespace

template <class T>
void Kernels<T>::coproduct(Index n, Index k, const T* const* operands, Index offset, Index stride,
                           T* result, void* work) noexcept {
    auto* prefixes = static_cast<double*>(work);
    if (k >= n) {
        for (Index i = 0; i < n; ++i) result[offset + i * stride] = 0;
        return;
    }
    if (k == 0) {
        plain_coproduct(n, operands[0] + offset, stride, result + offset, prefixes);
        return;
    }

    const Index subsets = Index{1} << k;
    double* suffix = prefixes + n * subsets;
    for (double* one : {prefixes, suffix}) {
        std::fill_n(one, subsets, 0.0);
        one[0] = 1;
    }
    for (Index i = 0; i + 1 < n; ++i)
        extend_product(k, i, operands, offset + i * stride, prefixes + i * subsets,
                       prefixes + (i + 1) * subsets);
    for (Index i = n; i-- > 0;) {
        double sum = 0;
        for (Index subset = 0; subset < subsets; ++subset)
            if (const int size = subset_size(subset); size <= i && k - size <= n - 1 - i)
                sum += prefixes[i * subsets + subset] * suffix[subsets - 1 - subset];
        result[offset + i * stride] = static_cast<T>(sum);
        extend_product(k, n - 1 - i, operands, offset + i * stride, suffix, suffix);
    }
}

template <class T>
std::size_t Kernels<T>::coproduct_bytes(Index n, Index k) noexcept {
    if (k >= n) return 0;
    // A size that no machine has is as good as a larger one, and does not wrap around.
    return static_cast<std::size_t>(std::min(
        std::ldexp(static_cast<double>(n + 1) * sizeof(double), static_cast<int>(k)), 0x1p60));
}

template void Kernels<float>::coproduct(Index, Index, const float* const*, Index, Index, float*,
                                        void*) noexcept;
template std::size_t Kernels<float>::coproduct_bytes(Index, Index) noexcept;
template void Kernels<double>::coproduct(Index, Index, const double* const*, Index, Index, double*,
                                         void*) noexcept;
template std::size_t Kernels<double>::coproduct_bytes(Index, Index) noexcept;

}  // namespace teq::linalg
