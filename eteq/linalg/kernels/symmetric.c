// The Cholesky factor and the eigensystem. Both are of the symmetric part of their matrix, so that
// their derivatives are symmetric: [[4, 3], [1, 5]] is read as [[4, 2], [2, 5]].
#pragma once

#include "triangles.c"

/// Writes the lower triangle of (a + a^T)/2 and zeros above it, and tells whether that is finite.
static bool load_symmetric_part(int64_t n, const real* a, real* part) {
    for (int64_t i = 0; i < n; ++i) part[i * n + i] = a[i * n + i];
    for (int64_t left = 0; left < n; left += 32)
        for (int64_t i = left; i < n; ++i)
            for (int64_t j = left; j < i && j < left + 32; ++j)
                part[i * n + j] = a[i * n + j] / 2 + a[j * n + i] / 2;
    clear_upper(n, part);
    return all_finite(n * n, part);
}

/// The lower factor of (a + a^T)/2; all NaN unless that is positive definite.
static void cholesky(int64_t n, const real* a, real* l) {
    bool exists = load_symmetric_part(n, a, l) && potrf(n, l);
    // A pivot must be more than what rounding leaves of its diagonal entry.
    for (int64_t i = 0; i < n && exists; ++i)
        exists = l[i * n + i] * l[i * n + i] >= 4 * REAL_EPSILON * a[i * n + i];
    if (!exists) fill(n * n, l, NAN);
}

/// hypot(a, b), which takes long and is needed only where the squares leave the range of numbers.
static double radius(double a, double b) {
    const double square = a * a + b * b;
    return square > 1e-290 && square < 1e290 ? sqrt(square) : hypot(a, b);
}

/// Turns x into the v of a reflection I - tau v v^T that maps x to (first, 0, 0, ...). Gives tau.
static double make_reflection(int64_t count, double* x, double* first) {
    double greatest = 0, square = 0;
    for (int64_t i = 1; i < count; ++i) greatest = fabs(x[i]) > greatest ? fabs(x[i]) : greatest;
    *first = x[0];
    if (greatest < DBL_MIN) return 0;
    for (int64_t i = 1; i < count; ++i) square += (x[i] / greatest) * (x[i] / greatest);
    const double head = x[0];
    *first = -copysign(radius(head, greatest * sqrt(square)), head);
    x[0] = 1;
    for (int64_t i = 1; i < count; ++i) x[i] /= head - *first;
    return (*first - head) / *first;
}

/// Householder's reduction a = q^T T q, where T has the diagonal d and e beside it. It overwrites
/// a. `work` has 2*n entries.
static void tridiagonalize(int64_t n, double* a, double* d, double* e, double* q, double* work) {
    double *taus = work, *p = work + n;
    for (int64_t k = 0; k < n; ++k) {
        const int64_t m = n - k - 1;
        double* v = a + k * n + k + 1;
        d[k] = v[-1];
        e[k] = 0;
        taus[k] = m > 0 ? make_reflection(m, v, e + k) : 0;
        if (taus[k] == 0) continue;
        double along = 0;
        for (int64_t j = 0; j < m; ++j) p[j] = 0;
        for (int64_t i = 0; i < m; ++i)
            for (int64_t j = 0; j < m; ++j) p[j] += taus[k] * v[i] * v[(i + 1) * n + j];
        for (int64_t j = 0; j < m; ++j) along += p[j] * v[j];
        for (int64_t j = 0; j < m; ++j) p[j] -= taus[k] * along / 2 * v[j];
        for (int64_t i = 0; i < m; ++i)
            for (int64_t j = 0; j < m; ++j) v[(i + 1) * n + j] -= v[i] * p[j] + p[i] * v[j];
    }
    for (int64_t i = 0; i < n * n; ++i) q[i] = 0;
    for (int64_t k = n; k-- > 0;) {
        const double* v = a + k * n;
        q[k * n + k] = 1;
        for (int64_t i = k + 1; i < n && taus[k] != 0; ++i) {
            double along = 0;
            for (int64_t j = k + 1; j < n; ++j) along += q[i * n + j] * v[j];
            for (int64_t j = k + 1; j < n; ++j) q[i * n + j] -= taus[k] * along * v[j];
        }
    }
}

/// One implicit QL step with Wilkinson's shift, on the rows from `top` to `bottom` of a tridiagonal
/// matrix. Its rotations turn the rows of q too.
static void ql_step(int64_t n, int64_t top, int64_t bottom, double* d, double* e, double* q) {
    const double half_gap = (d[top + 1] - d[top]) / 2;
    const double shift =
        d[top] - e[top] * (e[top] / (half_gap + copysign(radius(half_gap, e[top]), half_gap)));
    // Each rotation moves `bulge`, the one entry outside the band, a row further up.
    double pivot = d[bottom] - shift, bulge = e[bottom - 1];
    for (int64_t i = bottom; i-- > top;) {
        const double r = radius(pivot, bulge);
        const double c = r > 0 ? pivot / r : 1, s = r > 0 ? bulge / r : 0;
        const double mixed = (d[i] - d[i + 1]) * s + 2 * c * e[i];
        if (i + 1 < bottom) e[i + 1] = r;
        d[i] -= s * mixed;
        d[i + 1] += s * mixed;
        pivot = e[i] = c * mixed - e[i];
        if (i > top) {
            bulge = s * e[i - 1];
            e[i - 1] *= c;
        }
        for (double *x = q + i * n, *end = x + n; x < end; ++x) {
            const double upper = x[0];
            x[0] = c * upper - s * x[n];
            x[n] = s * upper + c * x[n];
        }
    }
}

/// Makes a tridiagonal matrix diagonal, and tells whether that converged.
static bool diagonalize(int64_t n, double* d, double* e, double* q) {
    for (int64_t top = 0, steps = 0; top + 1 < n;) {
        int64_t bottom = top;
        while (bottom + 1 < n &&
               fabs(e[bottom]) >
                   DBL_EPSILON / 2 * (fabs(d[bottom]) + fabs(d[bottom + 1])) + DBL_MIN)
            ++bottom;
        e[bottom] = 0;
        if (bottom == top)
            ++top;
        else if (++steps > 30 * n)
            return false;
        else
            ql_step(n, top, bottom, d, e, q);
    }
    return true;
}

/// Turns the lower triangle of a into eigenvectors in rows, and tells whether that converged.
static bool syevd(int64_t n, real* a, real* values, double* work) {
#ifdef WITH_LAPACK
    const int64_t reals = 2 * n * n + 6 * n + 1, integers = 5 * n + 3;
    if (n > 32)
        return LAPACK(syevd, "V", "U", n, a, n, values, reinterpret_cast<real*>(work), reals,
                      reinterpret_cast<lapack_int*>(work + reals), integers);
#endif
    double *whole = work, *q = whole + n * n, *d = q + n * n, *e = d + n;
    // A power of two brings the matrix near 1, so that no sum overflows and no entry is subnormal.
    const double greatest = greatest_magnitude(n * n, a);
    const double scale = greatest > 1e150 ? 0x1p-500 : greatest < 1e-150 ? 0x1p600 : 1;
    for (int64_t i = 0; i < n; ++i)
        for (int64_t j = 0; j <= i; ++j) whole[i * n + j] = whole[j * n + i] = scale * a[i * n + j];
    tridiagonalize(n, whole, d, e, q, e + n);
    if (!diagonalize(n, d, e, q)) return false;
    for (int64_t p = 0; p < n; ++p) {
        int64_t rank = 0;
        for (int64_t k = 0; k < n; ++k) rank += k < p ? d[k] <= d[p] : d[k] < d[p];
        values[rank] = (real)(d[p] / scale);
        for (int64_t j = 0; j < n; ++j) a[rank * n + j] = (real)q[p * n + j];
    }
    return true;
}

/// Makes the largest entry positive. Among entries equal up to rounding, the first decides.
static void orient(int64_t n, real* vector) {
    const real enough = greatest_magnitude(n, vector) * (1 - (real)sqrt(REAL_EPSILON));
    int64_t first = 0;
    while (fabs(vector[first]) < enough) ++first;
    if (vector[first] < 0)
        for (int64_t i = 0; i < n; ++i) vector[i] = 0 - vector[i];
}

/// The ascending eigenvalues of (a + a^T)/2, and its eigenvectors in columns, each with its largest
/// entry positive. All NaN if a is not finite. `work` has 2*n*n + 11*n + 4 entries.
static void eigh(int64_t n, const real* a, real* values, real* vectors, double* work) {
    if (load_symmetric_part(n, a, vectors) && syevd(n, vectors, values, work)) {
        for (int64_t i = 0; i < n; ++i) orient(n, vectors + i * n);
        transpose(n, vectors);
    } else {
        fill(n, values, NAN);
        fill(n * n, vectors, NAN);
    }
}
