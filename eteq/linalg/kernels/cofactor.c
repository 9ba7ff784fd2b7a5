// The cofactor matrix, which is the gradient of the determinant, and its derivatives. They exist at
// singular matrices too: [[1, 2], [2, 4]] has the cofactors [[4, -2], [-2, 1]].
//
// Complete pivoting gives a = L S U, up to permutations, with well-conditioned unit triangles and a
// diagonal S that carries all of a's singularity. As cof(x y) = cof(x) cof(y),
//     cof(a + d) = L^-T cof(S + L^-1 d U^-1) U^-T,
// and at a diagonal matrix the derivatives of cof are sums of small minors.
#pragma once

#include "factors.c"

/// Turns a into L below, S on and U above its diagonal, and returns the sign of the permutations.
/// `order` receives where each of the n rows came from, and then each column.
static double eliminate(int64_t n, double* a, double* order) {
    for (int64_t i = 0; i < n; ++i) order[i] = order[n + i] = (double)i;
    double sign = 1;
    for (int64_t k = 0; k < n; ++k) {
        int64_t p = k, q = k;
        double pivot = a[k * n + k];
        for (int64_t i = k; i < n; ++i) {
            const int64_t j = k + IN_DOUBLE(find_greatest)(n - k, a + i * n + k);
            if (!(fabs(a[i * n + j]) > fabs(pivot))) continue;
            pivot = a[i * n + j];
            p = i;
            q = j;
        }
        if (pivot == 0) break;
        if ((p != k) != (q != k)) sign = -sign;
        IN_DOUBLE(swap)(1, 1, order + k, order + p);
        IN_DOUBLE(swap)(1, 1, order + n + k, order + n + q);
        IN_DOUBLE(swap)(n, 1, a + k * n, a + p * n);
        IN_DOUBLE(swap)(n, n, a + k, a + q);
        for (int64_t i = k + 1; i < n; ++i) {
            const double multiple = a[i * n + k] /= pivot;
            for (int64_t j = k + 1; j < n; ++j) a[i * n + j] -= multiple * a[k * n + j];
        }
        for (int64_t j = k + 1; j < n; ++j) a[k * n + j] /= pivot;
    }
    return sign;
}

/// x = L^-1 x U^-1, or x = L^-T x U^-T.
static void divide_both_sides(bool transposed, int64_t n, const double* lsu, double* x) {
    IN_DOUBLE(divide_triangle)('L', true, transposed, n, n, lsu, x);
#ifdef WITH_LAPACK
    if (n > tiny)
        return cblas_dtrsm(CblasRowMajor, CblasRight, CblasUpper,
                           transposed ? CblasTrans : CblasNoTrans, CblasUnit, n, n, 1, lsu, n, x,
                           n);
#endif
    IN_DOUBLE(transpose)(n, x);
    IN_DOUBLE(divide_triangle)('U', true, !transposed, n, n, lsu, x);
    IN_DOUBLE(transpose)(n, x);
}

/// The derivative of cof at S along k directions, as it is added up.
struct Minors {
    int64_t n, k;
    double *lsu, *directions, *sum;
    /// Room for one minor, and for its order.
    double* block;
    /// A row of the sum, and then one of each direction.
    int64_t* chosen;
};

/// The determinant of the directions' chosen rows, in the chosen columns but one.
static double chosen_minor(const struct Minors* m, int64_t skipped) {
    const int64_t n = m->n, k = m->k, *chosen = m->chosen;
    if (k == 1) return m->directions[chosen[1] * n + chosen[1 - skipped]];
    double* block = m->block;
    for (int64_t d = 0; d < k; ++d)
        for (int64_t j = 0; j < k; ++j)
            block[d * k + j] =
                m->directions[(d * n + chosen[d + 1]) * n + chosen[j < skipped ? j : j + 1]];
    if (k == 2) return block[0] * block[3] - block[1] * block[2];
    double product = eliminate(k, block, block + k * k);
    for (int64_t i = 0; i < k; ++i) product *= block[i * k + i];
    return product;
}

/// Goes through all ways to give the sum and each direction a row of its own. The other rows add
/// their entries of S: `product` of those that are not 0, and `zeros` that are.
static void add_minors(const struct Minors* m, int64_t depth, long double product, int64_t zeros) {
    if (zeros > m->k + 1 - depth) return;
    if (depth > m->k) {
        for (int64_t skipped = 0; skipped <= m->k; ++skipped)
            m->sum[m->chosen[0] * m->n + m->chosen[skipped]] +=
                (double)((skipped % 2 == 0 ? product : -product) * chosen_minor(m, skipped));
        return;
    }
    for (int64_t row = 0; row < m->n; ++row) {
        int64_t earlier = 0;
        while (earlier < depth && m->chosen[earlier] != row) ++earlier;
        if (earlier < depth) continue;
        m->chosen[depth] = row;
        const double entry = m->lsu[row * m->n + row];
        if (entry == 0)
            add_minors(m, depth + 1, product, zeros - 1);
        else
            add_minors(m, depth + 1, product / entry, zeros);
    }
}

/// The cofactor's derivative for any finite matrix. It works in double.
static void cofactor_from_minors(int64_t n, int64_t k, const real* a, real* result, double* work,
                                 int64_t* chosen) {
    double *sum = work + (k + 1) * n * n, *rows = sum + n * n, *columns = rows + n;
    const struct Minors m = {n, k, work, work + n * n, sum, columns + n, chosen};
    for (int64_t i = 0; i < n * n; ++i) m.lsu[i] = a[i];
    long double product = eliminate(n, m.lsu, rows);
    int64_t rank = 0;
    for (; rank < n && m.lsu[rank * n + rank] != 0; ++rank) product *= m.lsu[rank * n + rank];

    for (int64_t d = 1; d <= k; ++d) {
        double* direction = work + d * n * n;
        for (int64_t i = 0; i < n; ++i)
            for (int64_t j = 0; j < n; ++j)
                direction[i * n + j] = a[(d * n + (int64_t)rows[i]) * n + (int64_t)columns[j]];
        divide_both_sides(false, n, m.lsu, direction);
    }
    IN_DOUBLE(fill)(n * n, sum, 0);
    add_minors(&m, 0, product, n - rank);
    divide_both_sides(true, n, m.lsu, sum);
    for (int64_t i = 0; i < n; ++i)
        for (int64_t j = 0; j < n; ++j)
            result[(int64_t)rows[i] * n + (int64_t)columns[j]] = (real)(sum[i * n + j] + 0.0);
}

/// det(a) inv(a)^T, which is accurate even if a is ill-conditioned. Tells whether that exists.
static bool cofactor_from_inverse(int64_t n, const real* a, real* result, real* factors) {
    real determinant = 0;
    factor(n, a, factors);
    det(n, factors, &determinant);
    if (!isnormal(determinant)) return false;
    inverse(n, factors, result);
    transpose(n, result);
    for (int64_t i = 0; i < n * n; ++i) result[i] = result[i] * determinant + 0;
    return all_finite(n * n, result);
}

/// The gradient of det(a), derived along the k directions that follow a in memory. `work` has
/// (k + 2)*(n*n + k) + 2*n entries, and `chosen` has k + 1.
static void cofactor(int64_t n, int64_t k, const real* a, real* result, real* factors, double* work,
                     int64_t* chosen) {
    if (k >= n) {
        fill(n * n, result, 0);
    } else if (n == 2) {
        // This cofactor is linear, so its derivative is the direction's own.
        const real *m = a + 4 * k, entries[] = {m[3], 0 - m[2], 0 - m[1], m[0]};
        copy(4, entries, result);
    } else if (!all_finite(n * n, a)) {
        fill(n * n, result, NAN);
    } else if (k > 0 || !cofactor_from_inverse(n, a, result, factors)) {
        cofactor_from_minors(n, k, a, result, work, chosen);
    }
}
