#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "eteq/linalg/blas.hpp"
#include "eteq/linalg/dense.hpp"

namespace teq::linalg {
namespace {

enum class Form : std::uint8_t {
    /// a = L L^T
    cholesky,
    /// a = L U, up to swaps of columns
    lu,
    /// The same for a with its columns multiplied by powers of two
    scaled_lu,
    singular,
    not_finite,
};

/// Below this size LU costs no more than Cholesky, and without square roots it is more often exact.
constexpr Index least_cholesky_size = 9;

/// The greatest magnitude, or NaN if some value is not finite.
template <class T>
T greatest_magnitude(const T* x, Index count) {
    if (count <= tiny::max_size * tiny::max_size || count > max_count) {
        T greatest = 0;
        for (Index i = 0; i < count; ++i) greatest = std::max(greatest, std::abs(x[i]));
        return all_finite(x, count) ? greatest : std::numeric_limits<T>::quiet_NaN();
    }
    const T total = routine<T>(cblas_sasum, cblas_dasum)(narrow(count), x, 1);
    if (!std::isfinite(total) && !all_finite(x, count)) return std::numeric_limits<T>::quiet_NaN();
    return std::abs(x[routine<T>(cblas_isamax, cblas_idamax)(narrow(count), x, 1)]);
}

/// Whether the diagonal is positive and the two triangles agree up to rounding.
template <class T>
bool may_be_definite(Index n, const T* a) {
    const auto differ = [=](Index i, Index j) {
        return std::abs(a[i * n + j] - a[j * n + i]) >
               4 * std::numeric_limits<T>::epsilon() * std::abs(a[i * n + j]);
    };
    for (Index i = 0; i < n; ++i)
        if (a[i * n + i] <= 0 || differ(i, 0)) return false;
    Index differences = 0;
    for_each_below_diagonal(n, [&](Index i, Index j) { differences += differ(i, j) ? 1 : 0; });
    return differences == 0;
}

/// Inverts a lower triangle in place, by halves, which leaves the work to matrix products.
template <class T>
void invert_lower(Index n, T* l, Index stride) {
    if (n > 16) {
        const Index half = (n / 2 + 7) / 8 * 8;
        T* below = l + half * stride;
        invert_lower(half, l, stride);
        invert_lower(n - half, below + half, stride);
        multiply_lower<T>(CblasRight, n - half, half, -1, l, below, stride);
        multiply_lower<T>(CblasLeft, n - half, half, 1, below + half, below, stride);
        return;
    }
    for (Index i = 0; i < n; ++i) {
        T* row = l + i * stride;
        const T reciprocal = 1 / row[i];
        for (Index j = 0; j < i; ++j) {
            T sum = 0;
            for (Index m = j; m < i; ++m) sum -= row[m] * l[m * stride + j];
            row[j] = sum * reciprocal;
        }
        row[i] = reciprocal;
    }
}

/// A number as fraction * 2^exponent, so that a long product neither overflows nor underflows.
struct WideProduct {
    double fraction = 1;
    int exponent = 0;

    void multiply(double factor) {
        if (std::isnormal(fraction * factor)) {
            fraction *= factor;
            return;
        }
        int first = 0;
        int second = 0;
        fraction = std::frexp(fraction, &first) * std::frexp(factor, &second);
        exponent += first + second;
    }
    [[nodiscard]] double value() const { return std::ldexp(fraction, exponent); }
    [[nodiscard]] double log_magnitude() const {
        return std::log(std::abs(fraction)) + exponent * std::numbers::ln2;
    }
};

/// A view of the memory that `Kernels::factor` fills.
template <class T>
class Factors {
public:
    Factors(Index n, const void* memory) : n_{n}, memory_{memory} {}

    [[nodiscard]] std::size_t bytes() const { return memory_.used(); }

    void compute(const T* a) {
        *form_ = Form::lu;
        if (n_ == 0) return;
        const T greatest = greatest_magnitude(a, n_ * n_);
        if (std::isnan(greatest)) {
            *form_ = Form::not_finite;
            return;
        }
        if (n_ >= least_cholesky_size && may_be_definite(n_, a) && potrf(n_, load(a)))
            *form_ = Form::cholesky;
        else
            getrf(n_, load(a), swaps_);

        // Pivots far above rounding errors settle it. Otherwise a is singular or badly scaled.
        if (least_pivot() > greatest * (std::same_as<T, float> ? T{5e-3F} : T{1e-5F})) return;
        for (const bool rows_first : {false, true})
            if (*form_ != Form::cholesky && !solves_accurately(a)) refactor_scaled(a, rows_first);
        if (least_pivot() == 0 || rounding_decides_solutions(a)) *form_ = Form::singular;
    }

    /// x = a^-1 x or x = a^-T x, for an n x k matrix x.
    void divide(bool transposed, Index k, T* x) const {
        if (n_ == 0 || k == 0) return;
        if (!invertible()) {
            fill_nan(x, n_ * k);
        } else if (*form_ == Form::cholesky) {
            divide_left(lower, n_, k, triangles_, x);
            divide_left(lower.transposed(), n_, k, triangles_, x);
        } else if (transposed) {
            scale_rows(k, x);
            for (Index i = 0; i < n_; ++i) swap_row(i, k, x);
            divide_left(unit_upper.transposed(), n_, k, triangles_, x);
            divide_left(lower.transposed(), n_, k, triangles_, x);
        } else {
            divide_left(lower, n_, k, triangles_, x);
            divide_by_rest(k, x);
        }
    }

    void invert(T* x) const {
        if (n_ == 0 || !invertible()) {
            fill_nan(x, n_ * n_);
            return;
        }
        std::copy_n(triangles_, n_ * n_, x);
        invert_lower(n_, x, n_);
        if (*form_ == Form::cholesky) {
            lauum(n_, x);
            for_each_below_diagonal(n_,
                                    [=, n = n_](Index i, Index j) { x[j * n + i] = x[i * n + j]; });
        } else {
            clear_upper(n_, x);
            divide_by_rest(n_, x);
        }
    }

    [[nodiscard]] WideProduct determinant() const {
        if (*form_ == Form::singular) return {0};
        if (*form_ == Form::not_finite) return {std::numeric_limits<double>::quiet_NaN()};
        WideProduct product;
        for (Index i = 0; i < n_; ++i) {
            product.multiply(diagonal(i));
            if (*form_ == Form::cholesky)
                product.multiply(diagonal(i));
            else if (swaps_[i] != i + 1)
                product.multiply(-1);
            if (*form_ == Form::scaled_lu) product.exponent -= exponents_[i];
        }
        return product;
    }

private:
    [[nodiscard]] bool invertible() const { return *form_ < Form::singular; }
    [[nodiscard]] T diagonal(Index i) const { return triangles_[i * n_ + i]; }

    T* load(const T* a) {
        std::copy_n(a, n_ * n_, triangles_);
        return triangles_;
    }

    [[nodiscard]] T least_pivot() const {
        T least = std::numeric_limits<T>::max();
        for (Index i = 0; i < n_; ++i) least = std::min(least, std::abs(diagonal(i)));
        return *form_ == Form::cholesky ? least * least : least;
    }

    void swap_row(Index i, Index k, T* x) const {
        if (swaps_[i] != i + 1)
            std::swap_ranges(x + i * k, x + (i + 1) * k, x + (swaps_[i] - 1) * k);
    }

    void scale_rows(Index k, T* x) const {
        if (*form_ != Form::scaled_lu) return;
        for (Index i = 0; i < n_; ++i)
            for (Index j = 0; j < k; ++j) x[i * k + j] = std::ldexp(x[i * k + j], exponents_[i]);
    }

    /// Divides by all that follows L in an LU form.
    void divide_by_rest(Index k, T* x) const {
        divide_left(unit_upper, n_, k, triangles_, x);
        for (Index i = n_; i-- > 0;) swap_row(i, k, x);
        scale_rows(k, x);
    }

    /// Pivoting compares entries of a row, which misleads it if columns are in different units.
    /// This brings the greatest entry of each column near 1, after that of each row if asked.
    void refactor_scaled(const T* a, bool rows_first) {
        T* heights = probe_;
        std::fill_n(heights, n_, std::numeric_limits<T>::min());
        for (Index i = 0; i < n_; ++i) {
            const T width = rows_first ? greatest_magnitude(a + i * n_, n_) : 1;
            for (Index j = 0; j < n_ && width > 0; ++j)
                heights[j] = std::max(heights[j], std::abs(a[i * n_ + j]) / width);
        }
        for (Index j = 0; j < n_; ++j) {
            exponents_[j] = -std::ilogb(heights[j]);
            heights[j] = std::ldexp(T{1}, exponents_[j]);
        }
        for (Index i = 0; i < n_; ++i)
            for (Index j = 0; j < n_; ++j) triangles_[i * n_ + j] = a[i * n_ + j] * heights[j];
        getrf(n_, triangles_, swaps_);
        *form_ = Form::scaled_lu;
    }

    /// Entry i of a right side without pattern.
    [[nodiscard]] T right_side(const T* a, Index i) const {
        const double irregular = 97 * std::sqrt(2 + 3 * static_cast<double>(i));
        return static_cast<T>((1 + irregular - std::floor(irregular)) / 2) *
               greatest_magnitude(a + i * n_, n_);
    }

    /// Solves a v = b for that right side, and returns v and b.
    std::pair<T*, T*> probe(const T* a) {
        T* v = probe_;
        T* b = probe_ + n_;
        for (Index i = 0; i < n_; ++i) v[i] = b[i] = right_side(a, i);
        divide(false, 1, v);
        return {v, b};
    }

    [[nodiscard]] double sum_of_magnitudes(const T* row, const T* v) const {
        double sum = 0;
        for (Index j = 0; j < n_; ++j) sum += std::abs(double{row[j]} * v[j]);
        return sum;
    }

    /// Whether each equation's residual is as small as rounding its own terms would make it.
    bool solves_accurately(const T* a) {
        const auto [v, b] = probe(a);
        for (Index i = 0; i < n_; ++i) {
            const T* row = a + i * n_;
            const double residual = b[i] - std::inner_product(row, row + n_, v, 0.0);
            const double allowed =
                64 * std::numeric_limits<T>::epsilon() * sum_of_magnitudes(row, v);
            if (!std::isfinite(residual) || std::abs(residual) > allowed) return false;
        }
        return true;
    }

    /// Whether rounding decides the largest entry of a typical solution v. With w the matching row
    /// of the inverse, a relative error e in a[i, j] moves that entry by e w[i] a[i, j] v[j], which
    /// does not depend on the units of rows or columns.
    bool rounding_decides_solutions(const T* a) {
        const auto [v, w] = probe(a);
        const T* largest =
            std::max_element(v, v + n_, [](T x, T y) { return std::abs(x) < std::abs(y); });
        std::fill_n(w, n_, T{0});
        w[largest - v] = 1;
        divide(true, 1, w);

        // The worst case, in which all errors add up, is Skeel's condition number.
        constexpr double epsilon = std::numeric_limits<T>::epsilon();
        double condition = 0;
        for (Index i = 0; i < n_; ++i)
            condition += std::abs(w[i]) * (sum_of_magnitudes(a + i * n_, v) / std::abs(*largest));
        if (!std::isfinite(condition) || condition * epsilon <= 0.25) return false;

        // That overstates the errors of a dense matrix n times, since they add in quadrature. What
        // the factorisation itself has lost shows in one step of iterative refinement.
        double variance = 0;
        long double correction = 0;
        for (Index i = 0; i < n_; ++i) {
            long double residual = right_side(a, i);
            for (Index j = 0; j < n_; ++j) {
                const long double term = static_cast<long double>(a[i * n_ + j]) * v[j];
                const auto shift = static_cast<double>(w[i] * term / *largest);
                variance += shift * shift;
                residual -= term;
            }
            correction += w[i] * residual / *largest;
        }
        return std::sqrt(variance) * epsilon > 0.2 || std::abs(correction) > 0.5;
    }

    Index n_;
    Workspace memory_;
    T* triangles_ = memory_.take<T>(n_ * n_);
    T* probe_ = memory_.take<T>(2 * n_);
    lapack_int* swaps_ = memory_.take<lapack_int>(n_);
    int* exponents_ = memory_.take<int>(n_);
    Form* form_ = memory_.take<Form>(1);
};

}  // namespace

template <class T>
void Kernels<T>::factor(Index n, const T* a, void* factors) noexcept {
    Factors<T>{n, factors}.compute(a);
}

template <class T>
std::size_t Kernels<T>::factor_bytes(Index n) noexcept {
    return Factors<T>{n, nullptr}.bytes();
}

template <class T>
void Kernels<T>::solve(Index n, Index k, const void* factors, const T* b, T* x) noexcept {
    std::copy_n(b, n * k, x);
    Factors<T>{n, factors}.divide(false, k, x);
}

template <class T>
void Kernels<T>::solve_transposed(Index n, Index k, const void* factors, const T* b,
                                  T* x) noexcept {
    std::copy_n(b, n * k, x);
    Factors<T>{n, factors}.divide(true, k, x);
}

template <class T>
void Kernels<T>::inverse(Index n, const void* factors, T* result) noexcept {
    Factors<T>{n, factors}.invert(result);
}

template <class T>
void Kernels<T>::det(Index n, const void* factors, T* result) noexcept {
    *result = static_cast<T>(Factors<T>{n, factors}.determinant().value());
}

template <class T>
void Kernels<T>::logdet(Index n, const void* factors, T* result) noexcept {
    *result = static_cast<T>(Factors<T>{n, factors}.determinant().log_magnitude());
}

template void Kernels<float>::factor(Index, const float*, void*) noexcept;
template std::size_t Kernels<float>::factor_bytes(Index) noexcept;
template void Kernels<float>::solve(Index, Index, const void*, const float*, float*) noexcept;
template void Kernels<float>::solve_transposed(Index, Index, const void*, const float*,
                                               float*) noexcept;
template void Kernels<float>::inverse(Index, const void*, float*) noexcept;
template void Kernels<float>::det(Index, const void*, float*) noexcept;
template void Kernels<float>::logdet(Index, const void*, float*) noexcept;
template void Kernels<double>::factor(Index, const double*, void*) noexcept;
template std::size_t Kernels<double>::factor_bytes(Index) noexcept;
template void Kernels<double>::solve(Index, Index, const void*, const double*, double*) noexcept;
template void Kernels<double>::solve_transposed(Index, Index, const void*, const double*,
                                                double*) noexcept;
template void Kernels<double>::inverse(Index, const void*, double*) noexcept;
template void Kernels<double>::det(Index, const void*, double*) noexcept;
template void Kernels<double>::logdet(Index, const void*, double*) noexcept;

}  // namespace teq::linalg
