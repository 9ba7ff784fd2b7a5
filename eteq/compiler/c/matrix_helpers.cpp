#include <array>

#include "eteq/compiler/c/helpers.hpp"

// These keep the promises of eteq/linalg/kernels.hpp. Their memory is sized in workspaces.cpp.
namespace teq::c_source {
namespace {

constexpr auto matrix_helper_table = std::to_array<Helper>({
    {"fill", R"(
static void @fill(int64_t n, $real* x, $real value) {
    for (int64_t i = 0; i < n; ++i) x[i] = value;
}
)"},
    {"greatest", R"(
/* The greatest magnitude, or NaN if some number is not finite. */
static double @greatest(int64_t n, const $real* x) {
    double greatest = 0;
    for (int64_t i = 0; i < n; ++i) {
        if (!isfinite(x[i])) return NAN;
        if (fabs(x[i]) > greatest) greatest = fabs(x[i]);
    }
    return greatest;
}
)"},
    {"swap", R"(
static void @swap(int64_t n, int64_t stride, $real* x, $real* y) {
    for (int64_t i = 0; i < n*stride; i += stride) {
        const $real kept = x[i];
        x[i] = y[i];
        y[i] = kept;
    }
}
)"},
    {"gemm", R"(
/* c = a b, for an m x k and a k x n matrix, either of which may be stored transposed. */
static void @gemm(int64_t m, int64_t n, int64_t k, int a_transposed, int b_transposed,
        const $real* a, const $real* b, $real* c) {
    @fill(m*n, c, 0);
    for (int64_t i = 0; i < m; ++i)
        for (int64_t first = 0; first < n; first += 64)
            for (int64_t l = 0; l < k; ++l) {
                const $real factor = a_transposed ? a[l*m + i] : a[i*k + l];
                for (int64_t j = first; j < first + 64 && j < n; ++j)
                    c[i*n + j] += factor*(b_transposed ? b[j*k + l] : b[l*n + j]);
            }
}
)"},
    {"lu", R"(
/* Factors a, with its columns scaled and swapped, into L U, and returns the least pivot. `lu` holds
 * both triangles, n swaps, n scales, two spare vectors, and last 1 if a is invertible. */
static double @lu(int64_t n, const $real* a, $real* lu) {
    $real *swaps = lu + n*n, *scales = swaps + n;
    double least = HUGE_VAL;
    for (int64_t i = 0; i < n*n; ++i) lu[i] = a[i]*scales[i%n];
    for (int64_t k = 0; k < n; ++k) {
        $real* row = lu + k*n;
        int64_t pivot = k;
        for (int64_t j = k + 1; j < n; ++j)
            if (fabs(row[j]) > fabs(row[pivot])) pivot = j;
        swaps[k] = ($real)pivot;
        @swap(n, n, lu + k, lu + pivot);
        least = fmin(least, fabs(row[k]));
        if (row[k] == 0) continue;
        for (int64_t j = k + 1; j < n; ++j) row[j] /= row[k];
        for (int64_t i = k + 1; i < n; ++i)
            for (int64_t j = k + 1; j < n; ++j) lu[i*n + j] -= lu[i*n + k]*row[j];
    }
    return least;
}
)"},
    {"divide", R"(
/* Divides the n x k matrix x by a factored matrix, or by its transpose. NaN if that is singular. */
static void @divide(int64_t n, int64_t k, const $real* lu, int transposed, $real* x) {
    const $real *swaps = lu + n*n, *scales = swaps + n;
    const int64_t down = transposed ? 1 : n, right = transposed ? n : 1;
    if (lu[n*n + 4*n] != 1) @fill(n*k, x, NAN);
    if (transposed) {
        for (int64_t i = 0; i < n*k; ++i) x[i] *= scales[i/k];
        for (int64_t i = 0; i < n; ++i) @swap(k, 1, x + i*k, x + (int64_t)swaps[i]*k);
    }
    for (int64_t i = 0; i < n; ++i) {
        for (int64_t m = 0; m < i; ++m)
            for (int64_t j = 0; j < k; ++j) x[i*k + j] -= lu[i*down + m*right]*x[m*k + j];
        for (int64_t j = 0; j < k && !transposed; ++j) x[i*k + j] /= lu[i*n + i];
    }
    for (int64_t i = n; i-- > 0;) {
        for (int64_t m = i + 1; m < n; ++m)
            for (int64_t j = 0; j < k; ++j) x[i*k + j] -= lu[i*down + m*right]*x[m*k + j];
        for (int64_t j = 0; j < k && transposed; ++j) x[i*k + j] /= lu[i*n + i];
    }
    if (!transposed) {
        for (int64_t i = n; i-- > 0;) @swap(k, 1, x + i*k, x + (int64_t)swaps[i]*k);
        for (int64_t i = 0; i < n*k; ++i) x[i] *= scales[i/k];
    }
}
)"},
    {"right_side", R"(
/* Entry i of a right side without pattern. */
static $real @right_side(int64_t n, const $real* a, int64_t i) {
    return ($real)((1 + fmod(97*sqrt(2.0 + 3*i), 1))/2*@greatest(n, a + i*n));
}
)"},
    {"probe", R"(
/* Solves a v = b for that right side, and tells whether only rounding is left over. */
static int @probe(int64_t n, const $real* a, const $real* lu, $real* v, $real* b) {
    for (int64_t i = 0; i < n; ++i) v[i] = b[i] = @right_side(n, a, i);
    @divide(n, 1, lu, 0, v);
    for (int64_t i = 0; i < n; ++i) {
        double sum = 0, size = 0;
        for (int64_t j = 0; j < n; ++j) {
            sum += (double)a[i*n + j]*v[j];
            size += fabs((double)a[i*n + j]*v[j]);
        }
        if (!isfinite(sum) || fabs(b[i] - sum) > 64*$EPSILON*size) return 0;
    }
    return 1;
}
)"},
    {"factor", R"(
/* Factors a, and ends `lu` with 0 if a is singular up to rounding, or NaN if it is not finite. */
static void @factor(int64_t n, const $real* a, $real* lu) {
    $real *scales = lu + n*n + n, *v = scales + n, *w = v + n, *state = w + n;
    const double greatest = @greatest(n*n, a);
    @fill(n, scales, 1);
    *state = isnan(greatest) ? NAN : 1;
    double least = @lu(n, a, lu);
    if (isnan(greatest) || least > greatest*cbrt($EPSILON)) return;

    /* A small pivot may only mean that columns, or rows too, are in different units. */
    for (int by_rows = 0; by_rows < 2 && !@probe(n, a, lu, v, w); ++by_rows) {
        @fill(n, scales, $MIN);
        for (int64_t i = 0; i < n; ++i) {
            const double width = by_rows ? @greatest(n, a + i*n) : 1;
            for (int64_t j = 0; j < n; ++j)
                scales[j] = ($real)fmax(scales[j], fabs(a[i*n + j])/width);
        }
        for (int64_t j = 0; j < n; ++j) scales[j] = ($real)ldexp(1.0, -ilogb(scales[j]));
        least = @lu(n, a, lu);
    }

    /* How far the largest entry of a typical solution v moves if a's entries are rounded, at worst
     * and in quadrature, and in one step of iterative refinement. */
    int64_t top = 0;
    double worst = 0, variance = 0;
    long double correction = 0;
    @probe(n, a, lu, v, w);
    for (int64_t i = 0; i < n; ++i)
        if (fabs(v[i]) > fabs(v[top])) top = i;
    for (int64_t i = 0; i < n; ++i) w[i] = i == top;
    @divide(n, 1, lu, 1, w);
    for (int64_t i = 0; i < n; ++i) {
        long double residual = @right_side(n, a, i);
        for (int64_t j = 0; j < n; ++j) {
            const long double term = (long double)a[i*n + j]*v[j];
            const double shift = (double)(w[i]*term/v[top])*$EPSILON;
            worst += fabs(shift);
            variance += shift*shift;
            residual -= term;
        }
        correction += w[i]*residual/v[top];
    }
    if (least == 0 || (isfinite(worst) && worst > 0.25 &&
            (sqrt(variance) > 0.2 || fabs((double)correction) > 0.5)))
        *state = 0;
}
)"},
    {"solve", R"(
static void @solve(int64_t n, int64_t k, const $real* lu, const $real* b, $real* x) {
    for (int64_t i = 0; i < n*k; ++i) x[i] = b[i];
    @divide(n, k, lu, 0, x);
}
)"},
    {"solve_transposed", R"(
static void @solve_transposed(int64_t n, int64_t k, const $real* lu, const $real* b,
        $real* x) {
    for (int64_t i = 0; i < n*k; ++i) x[i] = b[i];
    @divide(n, k, lu, 1, x);
}
)"},
    {"inverse", R"(
static void @inverse(int64_t n, const $real* lu, $real* result) {
    for (int64_t i = 0; i < n*n; ++i) result[i] = i%(n + 1) == 0;
    @divide(n, n, lu, 0, result);
}
)"},
    {"wide_det", R"(
/* The determinant divided by 2^exponent, so that it neither overflows nor underflows. */
static double @wide_det(int64_t n, const $real* lu, int* exponent) {
    const $real *swaps = lu + n*n, *scales = swaps + n, state = lu[n*n + 4*n];
    double fraction = state;
    for (int64_t i = 0; i < n && state == 1; ++i) {
        int first = 0, second = 0;
        const double pivot = frexp(lu[i*n + i], &first);
        fraction = 2*frexp(fraction*(swaps[i] == i ? pivot : -pivot), &second);
        *exponent += first + second - 1 - ilogb(scales[i]);
    }
    return fraction;
}
)"},
    {"det", R"(
static void @det(int64_t n, const $real* lu, $real* result) {
    int exponent = 0;
    const double fraction = @wide_det(n, lu, &exponent);
    *result = ($real)ldexp(fraction, exponent);
}
)"},
    {"logdet", R"(
static void @logdet(int64_t n, const $real* lu, $real* result) {
    int exponent = 0;
    const double size = fabs(@wide_det(n, lu, &exponent)), whole = ldexp(size, exponent);
    *result = ($real)(isnormal(whole) ? log(whole) : log(size) + exponent*log(2.0));
}
)"},
    {"cholesky", R"(
/* The lower factor of (a + a^T)/2; all NaN unless that is positive definite. */
static void @cholesky(int64_t n, const $real* a, $real* l) {
    @fill(n*n, l, 0);
    for (int64_t i = 0; i < n; ++i)
        for (int64_t j = 0; j <= i; ++j) {
            $real rest = i == j ? a[i*n + i] : a[i*n + j]/2 + a[j*n + i]/2;
            for (int64_t m = 0; m < j; ++m) rest -= l[i*n + m]*l[j*n + m];
            if (i == j && !(rest > 0 && rest > 4*$EPSILON*a[i*n + i])) {
                @fill(n*n, l, NAN);
                return;
            }
            l[i*n + j] = i == j ? ($real)sqrt(rest) : rest/l[j*n + j];
        }
}
)"},
    {"rotate", R"(
static void @rotate(int64_t n, int64_t stride, double c, double s, double* x, double* y) {
    for (int64_t i = 0; i < n*stride; i += stride) {
        const double kept = x[i];
        x[i] = c*kept - s*y[i];
        y[i] = s*kept + c*y[i];
    }
}
)"},
    {"eigh", R"(
/* The ascending eigenvalues of (a + a^T)/2 by Jacobi's method, and its eigenvectors in columns, each
 * with its largest entry positive. All NaN if a is not finite. */
static void @eigh(int64_t n, const $real* a, $real* values, $real* vectors, double* work) {
    double *d = work, *v = work + n*n;
    int settled = 0;
    for (int64_t i = 0; i < n*n; ++i) {
        d[i] = a[i]/2.0 + a[i%n*n + i/n]/2.0;
        v[i] = i%(n + 1) == 0;
    }
    for (int sweep = 0; sweep < 100 && !settled && !isnan(@greatest(n*n, a)); ++sweep) {
        settled = 1;
        for (int64_t p = 0; p < n; ++p)
            for (int64_t q = p + 1; q < n; ++q) {
                const double pp = d[p*n + p], qq = d[q*n + q], pq = d[p*n + q];
                if (fabs(pq) <= DBL_EPSILON*sqrt(fabs(pp))*sqrt(fabs(qq))) continue;
                const double cot = (qq/2 - pp/2)/pq, t = 1/(cot + copysign(hypot(cot, 1), cot));
                const double c = 1/hypot(t, 1);
                @rotate(n, n, c, t*c, d + p, d + q);
                @rotate(n, 1, c, t*c, d + p*n, d + q*n);
                @rotate(n, 1, c, t*c, v + p*n, v + q*n);
                d[p*n + p] = pp - t*pq;
                d[q*n + q] = qq + t*pq;
                d[p*n + q] = d[q*n + p] = 0;
                settled = 0;
            }
    }
    @fill(n, values, NAN);
    @fill(n*n, vectors, NAN);
    for (int64_t p = 0; p < n && settled; ++p) {
        const double* vector = v + p*n;
        int64_t rank = 0, top = 0;
        double largest = 0;
        for (int64_t q = 0; q < n; ++q) {
            rank += q < p ? d[q*n + q] <= d[p*n + p] : d[q*n + q] < d[p*n + p];
            largest = fmax(largest, fabs(vector[q]));
        }
        while (fabs(vector[top]) < largest*(1 - sqrt($EPSILON))) ++top;
        values[rank] = ($real)d[p*n + p];
        for (int64_t i = 0; i < n; ++i)
            vectors[i*n + rank] = ($real)(vector[top] < 0 ? 0 - vector[i] : vector[i]);
    }
}
)"},
    {"exchange", R"(
/* Swaps row k with row p and column k with column q, in each of `count` matrices. */
static void @exchange(int64_t n, int64_t count, int64_t k, int64_t p, int64_t q, double* a) {
    for (; count-- > 0; a += n*n) {
        for (int64_t j = 0; j < n; ++j) {
            const double kept = a[k*n + j];
            a[k*n + j] = a[p*n + j];
            a[p*n + j] = kept;
        }
        for (int64_t i = 0; i < n; ++i) {
            const double kept = a[i*n + k];
            a[i*n + k] = a[i*n + q];
            a[i*n + q] = kept;
        }
    }
}
)"},
    {"eliminate", R"(
/* Turns a into L below, S on and U above its diagonal, by complete pivoting. The `count` - 1 matrices
 * after it are permuted along. Returns the sign of the permutations. */
static double @eliminate(int64_t n, int64_t count, double* a) {
    double sign = 1;
    for (int64_t k = 0; k < n; ++k) {
        int64_t top = k*n + k;
        for (int64_t i = k; i < n; ++i)
            for (int64_t j = k; j < n; ++j)
                if (fabs(a[i*n + j]) > fabs(a[top])) top = i*n + j;
        const double pivot = a[top];
        if (pivot == 0) break;
        if ((top/n != k) != (top%n != k)) sign = -sign;
        @exchange(n, count, k, top/n, top%n, a);
        for (int64_t i = k + 1; i < n; ++i) {
            a[i*n + k] /= pivot;
            for (int64_t j = k + 1; j < n; ++j) a[i*n + j] -= a[i*n + k]*a[k*n + j];
        }
        for (int64_t j = k + 1; j < n; ++j) a[k*n + j] /= pivot;
    }
    return sign;
}
)"},
    {"add_minors", R"(
/* The cofactor's derivative at the diagonal matrix S, which k directions follow: in all ways, gives
 * the sum and each direction a row. The other rows add their `product` of S, and `zeros`. */
static void @add_minors(int64_t n, int64_t k, const double* s, int64_t depth,
        long double product, int64_t zeros, double* sum) {
    double *rows = sum + n*n, *block = rows + k + 1;
    if (zeros > k + 1 - depth) return;
    for (int64_t row = 0; row < n && depth <= k; ++row) {
        const double entry = s[row*n + row];
        int64_t before = 0;
        rows[depth] = (double)row;
        while (rows[before] != row) ++before;
        if (before == depth)
            @add_minors(n, k, s, depth + 1, entry == 0 ? product : product/entry,
                    zeros - (entry == 0), sum);
    }
    for (int64_t skipped = 0; skipped <= k && depth > k; ++skipped) {
        for (int64_t d = 1; d <= k; ++d)
            for (int64_t j = 0; j < k; ++j)
                block[(d - 1)*k + j] = s[(int64_t)((d*n + rows[d])*n + rows[j + (j >= skipped)])];
        long double term = (skipped%2 == 0 ? product : -product)*@eliminate(k, 1, block);
        for (int64_t j = 0; j < k; ++j) term *= block[j*k + j];
        sum[(int64_t)(rows[0]*n + rows[skipped])] += (double)term;
    }
}
)"},
    {"cofactor", R"(
/* The gradient of det(a), derived along the k directions that follow a. It is right for singular
 * matrices too, since a = L S U gives cof(a + d) = L^-T cof(S + L^-1 d U^-1) U^-T. */
static void @cofactor(int64_t n, int64_t k, const $real* a, $real* result, double* f) {
    double *places = f + (k + 1)*n*n, *sum = places + n*n;
    @fill(n*n, result, k >= n ? 0 : NAN);
    for (int i = 0; i < 4 && n == 2 && k < n; ++i)
        result[i] = i%3 == 0 ? a[4*k + 3 - i] : 0 - a[4*k + 3 - i];
    if (k >= n || n == 2 || isnan(@greatest(n*n, a))) return;

    for (int64_t i = 0; i < (k + 1)*n*n; ++i) f[i] = a[i];
    for (int64_t i = 0; i < n*n; ++i) {
        places[i] = (double)i;
        sum[i] = 0;
    }
    long double product = @eliminate(n, k + 2, f);
    int64_t rank = 0;
    for (; rank < n && f[rank*n + rank] != 0; ++rank) product *= f[rank*n + rank];
    for (double* d = f + n*n; d < places; d += n*n)
        for (int64_t m = 0; m < n; ++m)
            for (int64_t i = m + 1; i < n; ++i) {
                for (int64_t j = 0; j < n; ++j) d[i*n + j] -= f[i*n + m]*d[m*n + j];
                for (int64_t j = 0; j < n; ++j) d[j*n + i] -= f[m*n + i]*d[j*n + m];
            }
    @add_minors(n, k, f, 0, product, n - rank, sum);
    for (int64_t m = n; m-- > 0;)
        for (int64_t i = m + 1; i < n; ++i) {
            for (int64_t j = 0; j < n; ++j) sum[m*n + j] -= f[i*n + m]*sum[i*n + j];
            for (int64_t j = 0; j < n; ++j) sum[j*n + m] -= f[m*n + i]*sum[j*n + i];
        }
    for (int64_t i = 0; i < n*n; ++i) result[(int64_t)places[i]] = ($real)(sum[i] + 0.0);
}
)"},
});

}  // namespace

std::span<const Helper> matrix_helpers() { return matrix_helper_table; }

}  // namespace teq::c_source
