#include "tests/corners/real.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace teq::test {
namespace {

// Below this, erfc is 1 - erf, which loses up to 37 digits. Above, the fraction converges fast.
constexpr int series_limit = 9;

const Real& root_pi() {
    static const Real value = sqrt(4 * atan(Real{1}));
    return value;
}

// Turns the pair (x, y) by the angle with cosine c and sine s.
void turn(Real& x, Real& y, const Real& c, const Real& s) {
    const Real old_x = x;
    x = c * x - s * y;
    y = s * old_x + c * y;
}

// One step of Jacobi's method, which makes the entry (p, q) zero.
void annihilate(Reals& a, Reals& vectors, int n, int p, int q) {
    const Real gap = (a[q * n + q] - a[p * n + p]) / 2;
    const Real radius = sqrt(gap * gap + a[p * n + q] * a[p * n + q]);
    const Real tangent = a[p * n + q] / (gap < 0 ? gap - radius : gap + radius);
    const Real c = 1 / sqrt(1 + tangent * tangent), s = tangent * c;
    for (int k = 0; k < n; ++k) turn(a[k * n + p], a[k * n + q], c, s);
    for (int k = 0; k < n; ++k) turn(a[p * n + k], a[q * n + k], c, s);
    for (int k = 0; k < n; ++k) turn(vectors[k * n + p], vectors[k * n + q], c, s);
}

}  // namespace

// The series 2/sqrt(pi) exp(-x^2) (x + 2 x^3/3 + 4 x^5/(3*5) + ...), whose terms have one sign.
Real precise_erf(const Real& x) {
    if (abs(x) >= series_limit) return 1 - precise_erfc(x);
    const Real ratio = 2 * x * x;
    Real total = x, term = x;
    for (unsigned k = 3; abs(term) > abs(total) * std::numeric_limits<Real>::epsilon(); k += 2) {
        term = term * ratio / k;
        total += term;
    }
    return 2 * total * exp(-x * x) / root_pi();
}

// Laplace's continued fraction exp(-x^2)/sqrt(pi)/(x + (1/2)/(x + (2/2)/(x + (3/2)/(x + ...)))).
Real precise_erfc(const Real& x) {
    if (abs(x) < series_limit) return 1 - precise_erf(x);
    if (x < 0) return 2 - precise_erfc(-x);
    if (isinf(x)) return 0;
    // The fraction is kept as above/below, since a division costs as much as many products.
    Real above = x, below = 1;
    for (unsigned k = x < 100 ? 500 : 100; k > 0; --k) {
        below = x * above + below * k / 2;
        std::swap(above, below);
    }
    return exp(-x * x) * below / (above * root_pi());
}

Reals precise_eigh(const Reals& matrix, int n) {
    Reals a(matrix.size()), vectors(matrix.size());
    Real size = 0;
    for (int i = 0; i < n; ++i) {
        for (int j = 0; j < n; ++j) a[i * n + j] = (matrix[i * n + j] + matrix[j * n + i]) / 2;
        vectors[i * n + i] = 1;
    }
    for (const Real& entry : a) size += abs(entry);

    const Real negligible = size * std::numeric_limits<Real>::epsilon();
    for (bool turned = true; std::exchange(turned, false);)
        for (int p = 0; p < n; ++p)
            for (int q = p + 1; q < n; ++q)
                if (abs(a[p * n + q]) > negligible) {
                    annihilate(a, vectors, n, p, q);
                    turned = true;
                }

    std::vector<int> order(n);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int i, int j) { return a[i * n + i] < a[j * n + j]; });
    Reals result;
    for (const int k : order) result.push_back(a[k * n + k]);
    for (int i = 0; i < n; ++i)
        for (const int k : order) result.push_back(vectors[i * n + k]);
    return result;
}

}  // namespace teq::test
