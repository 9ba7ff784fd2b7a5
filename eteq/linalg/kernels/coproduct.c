// The gradient of a product, and its derivatives: that of [2, 0, 5] is [0, 10, 0].
//
// With one variable t per direction d, the result at i is the coefficient of the product of all t
// in the product, over j != i, of x[j] + sum(t d[j]). That is a prefix times a suffix, and each is
// kept as one coefficient per subset of the t. Nothing is divided, so zeros need no care.
#pragma once

#include "arrays.c"

static int64_t subset_size(int64_t subset) {
    int64_t size = 0;
    for (; subset != 0; subset &= subset - 1) ++size;
    return size;
}

/// Multiplies a product of `count` factors by x[0] + t1*x[n] + ... + tk*x[k*n]. Subsets of more
/// variables than there are factors are skipped, since 0 times an infinity is not 0.
static void extend_product(int64_t n, int64_t k, int64_t count, const real* x, const double* from,
                           double* to) {
    for (int64_t subset = (int64_t)1 << k; subset-- > 0;) {
        const int64_t size = subset_size(subset);
        double sum = size <= count ? from[subset] * x[0] : 0;
        for (int64_t d = 0; d < k && size <= count + 1; ++d)
            if ((subset >> d & 1) != 0) sum += from[subset - ((int64_t)1 << d)] * x[(d + 1) * n];
        to[subset] = sum;
    }
}

static void plain_coproduct(int64_t n, const real* x, real* result, double* prefixes) {
    double product = 1;
    for (int64_t i = 0; i < n; ++i) {
        prefixes[i] = product;
        product *= x[i];
    }
    product = 1;
    for (int64_t i = n; i-- > 0;) {
        result[i] = (real)(prefixes[i] * product);
        product *= x[i];
    }
}

static void derived_coproduct(int64_t n, int64_t k, const real* x, real* result, double* prefixes) {
    const int64_t subsets = (int64_t)1 << k;
    double* suffix = prefixes + n * subsets;
    for (int64_t s = 0; s < subsets; ++s) prefixes[s] = suffix[s] = s == 0 ? 1 : 0;
    for (int64_t i = 0; i + 1 < n; ++i)
        extend_product(n, k, i, x + i, prefixes + i * subsets, prefixes + (i + 1) * subsets);
    for (int64_t i = n; i-- > 0;) {
        double sum = 0;
        for (int64_t s = 0; s < subsets; ++s) {
            const int64_t size = subset_size(s);
            if (size <= i && k - size < n - i)
                sum += prefixes[i * subsets + s] * suffix[subsets - 1 - s];
        }
        result[i] = (real)sum;
        extend_product(n, k, n - 1 - i, x + i, suffix, suffix);
    }
}

/// The gradient of the product of n numbers, derived along the k directions that follow them in
/// memory. If k < n, `work` has (n + 1)*2^k entries.
static void coproduct(int64_t n, int64_t k, const real* x, real* result, double* work) {
    if (k >= n)
        fill(n, result, 0);
    else if (k == 0)
        plain_coproduct(n, x, result, work);
    else
        derived_coproduct(n, k, x, result, work);
}
