#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "eteq/linalg/blas.hpp"
#include "eteq/linalg/dense.hpp"

// Complete pivoting gives a = L S U, up to permutations, with well-conditioned unit triangles and a
// diagonal S that carries all of a's singularity. As cof(x y) = cof(x) cof(y),
//     cof(a + d) = L^-T cof(S + L^-1 d U^-1) U^-T,
// and at a diagonal matrix the derivatives of cof are sums of small minors.
namespace teq::linalg {
namespace {

struct Elimination {
    Index rank = 0;
    double sign = 1;
};

/// Turns a into L below, S on and U above its diagonal, and swaps `rows` and `columns` along.
Elimination eliminate_completely(Index n, double* a, Index* rows, Index* columns) {
    std::iota(rows, rows + n, Index{0});
    std::iota(columns, columns + n, Index{0});
    Elimination result;
    for (Index& k = result.rank; k < n; ++k) {
        Index p = k;
        Index q = k;
        for (Index i = k; i < n; ++i) {
            const Index j = k + static_cast<Index>(cblas_idamax(narrow(n - k), a + i * n + k, 1));
            if (std::abs(a[i * n + j]) > std::abs(a[p * n + q])) {
                p = i;
                q = j;
            }
        }
        const double pivot = a[p * n + q];
        if (pivot == 0) break;
        if ((p != k) != (q != k)) result.sign = -result.sign;
        std::swap(rows[k], rows[p]);
        std::swap(columns[k], columns[q]);
        for (Index j = 0; j < n; ++j) std::swap(a[k * n + j], a[p * n + j]);
        for (Index i = 0; i < n; ++i) std::swap(a[i * n + k], a[i * n + q]);
        for (Index i = k + 1; i < n; ++i) {
            const double multiple = a[i * n + k] /= pivot;
            for (Index j = k + 1; j < n; ++j) a[i * n + j] -= multiple * a[k * n + j];
        }
        for (Index j = k + 1; j < n; ++j) a[k * n + j] /= pivot;
    }
    return result;
}

/// The cofactor's derivative along k directions, for any matrix, in double.
class GeneralCofactor {
public:
    GeneralCofactor(Index n, Index k, const void* memory) : n_{n}, k_{k}, memory_{memory} {}

    [[nodiscard]] std::size_t bytes() const { return memory_.used(); }

    template <class T>
    void compute(const T* const* operands, T* result) {
        std::copy_n(operands[0], n_ * n_, factors_);
        const auto [rank, sign] = eliminate_completely(n_, factors_, rows_, columns_);
        for (Index d = 0; d < k_; ++d) {
            double* direction = directions_ + d * n_ * n_;
            for_each_entry(
                [&](Index at, Index original) { direction[at] = operands[d + 1][original]; });
            divide_left(unit_lower, n_, n_, factors_, direction);
            divide_right(unit_upper, n_, factors_, direction);
        }

        long double product = sign;
        for (Index i = 0; i < rank; ++i) product *= factors_[i * n_ + i];
        std::fill_n(sum_, n_ * n_, 0.0);
        choose(0, product, n_ - rank);

        divide_left(unit_lower.transposed(), n_, n_, factors_, sum_);
        divide_right(unit_upper.transposed(), n_, factors_, sum_);
        for_each_entry(
            [&](Index at, Index original) { result[original] = static_cast<T>(sum_[at] + 0.0); });
    }

private:
    template <class Visit>
    void for_each_entry(Visit visit) const {
        for (Index i = 0; i < n_; ++i)
            for (Index j = 0; j < n_; ++j) visit(i * n_ + j, rows_[i] * n_ + columns_[j]);
    }

    /// Goes through all ways to give the result and each direction a row of its own. The other rows
    /// add their entries of S: `product` of those that are not 0, and `zeros` that are.
    void choose(Index depth, long double product, Index zeros) {
        if (zeros > k_ + 1 - depth) return;
        if (depth == k_ + 1) {
            for (Index skipped = 0; skipped <= k_; ++skipped)
                sum_[chosen_[0] * n_ + chosen_[skipped]] +=
                    static_cast<double>((skipped % 2 == 0 ? product : -product) * minor(skipped));
            return;
        }
        for (Index row = 0; row < n_; ++row) {
            if (std::find(chosen_, chosen_ + depth, row) != chosen_ + depth) continue;
            chosen_[depth] = row;
            if (const double entry = factors_[row * n_ + row]; entry == 0)
                choose(depth + 1, product, zeros - 1);
            else
                choose(depth + 1, product / entry, zeros);
        }
    }

    /// The determinant of the directions' chosen rows, in the chosen columns but one.
    double minor(Index skipped) {
        for (Index d = 0; d < k_; ++d)
            for (Index j = 0; j < k_; ++j)
                minor_[d * k_ + j] =
                    directions_[(d * n_ + chosen_[d + 1]) * n_ + chosen_[j < skipped ? j : j + 1]];
        if (k_ == 1) return minor_[0];
        if (k_ == 2) return minor_[0] * minor_[3] - minor_[1] * minor_[2];
        double product = eliminate_completely(k_, minor_, minor_order_, minor_order_ + k_).sign;
        for (Index i = 0; i < k_; ++i) product *= minor_[i * k_ + i];
        return product;
    }

    Index n_;
    Index k_;
    Workspace memory_;
    double* factors_ = memory_.take<double>(n_ * n_);
    double* directions_ = memory_.take<double>(k_ * n_ * n_);
    double* sum_ = memory_.take<double>(n_ * n_);
    double* minor_ = memory_.take<double>(k_ * k_);
    Index* rows_ = memory_.take<Index>(n_);
    Index* columns_ = memory_.take<Index>(n_);
    Index* chosen_ = memory_.take<Index>(k_ + 1);
    Index* minor_order_ = memory_.take<Index>(2 * k_);
};

/// det(a) inv(a)^T, which is accurate even if a is ill-conditioned. False if it does not exist.
template <class T>
bool cofactor_from_inverse(Index n, const T* a, T* result, void* work) {
    T det = 0;
    Kernels<T>::factor(n, a, work);
    Kernels<T>::det(n, work, &det);
    if (!std::isnormal(det)) return false;
    Kernels<T>::inverse(n, work, result);
    transpose_in_place(n, result);
    for (Index i = 0; i < n * n; ++i) result[i] = result[i] * det + 0;
    return all_finite(result, n * n);
}

}  // namespace

template <class T>
void Kernels<T>::cofactor(Index n, Index k, const T* const* operands, T* result,
                          void* work) noexcept {
    const T* a = operands[0];
    if (k >= n) {
        std::fill_n(result, n * n, T{0});
    } else if (n == 2) {
        // This cofactor is linear, so its derivative is the direction's own.
        const T* m = operands[k];
        std::ranges::copy(std::array<T, 4>{m[3], 0 - m[2], 0 - m[1], m[0]}, result);
    } else if (!all_finite(a, n * n)) {
        fill_nan(result, n * n);
    } else if (k > 0 || !cofactor_from_inverse(n, a, result, work)) {
        GeneralCofactor{n, k, work}.compute(operands, result);
    }
}

template <class T>
std::size_t Kernels<T>::cofactor_bytes(Index n, Index k) noexcept {
    return std::max(factor_bytes(n), GeneralCofactor{n, k, nullptr}.bytes());
}

template void Kernels<float>::cofactor(Index, Index, const float* const*, float*, void*) noexcept;
template std::size_t Kernels<float>::cofactor_bytes(Index, Index) noexcept;
template void Kernels<double>::cofactor(Index, Index, const double* const*, double*,
                                        void*) noexcept;
template std::size_t Kernels<double>::cofactor_bytes(Index, Index) noexcept;

}  // namespace teq::linalg
