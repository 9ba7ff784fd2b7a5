#pragma once

#include <string_view>
#include <vector>

#include <teq/attribute.hpp>

// Matrix functions act on the last two axes; any before them are a batch.
TEQ_BEGIN_EXPORTED_NAMESPACE

/// NumPy's einsum, as in `einsum("ij,jk->ik", {a, b})`. The output may also repeat a label.
Expr einsum(std::string_view subscripts, const std::vector<Expr>& operands);
/// The same with integer labels of the caller's choosing. `shape`, the result's, is needed only
/// if some label occurs in the output alone.
Expr einsum(const std::vector<Expr>& operands, std::vector<Labels> inputs, Labels output,
            const Shape& shape = {});

/// NumPy's `a @ b`.
Expr matmul(const Expr& a, const Expr& b);
/// NumPy's dot: sums over a's last axis and b's last but one.
Expr dot(const Expr& a, const Expr& b);
/// The matrix a[i]*b[j] of the flattened operands.
Expr outer(const Expr& a, const Expr& b);
Expr cross(const Expr& a, const Expr& b);
/// Swaps the last two axes.
Expr matrix_transpose(const Expr& a);
Expr trace(const Expr& a);
/// The diagonal of a square matrix, or the diagonal matrix of a vector.
Expr diag(const Expr& x);
Expr eye(const Dim& n);
/// Zeroes what lies above the k-th diagonal.
Expr tril(const Expr& a, int k = 0);
/// Zeroes what lies below the k-th diagonal.
Expr triu(const Expr& a, int k = 0);

/// All NaN if the matrix is singular.
Expr inv(const Expr& a);
/// Its derivatives are right at singular matrices too.
Expr det(const Expr& a);
/// log(abs(det(a))), without overflow.
Expr logdet(const Expr& a);
/// The x of a @ x = b, for a vector or matrix b. All NaN if a is singular.
Expr solve(const Expr& a, const Expr& b);
/// The lower triangular L with L @ L.T = (a + a.T)/2. All NaN unless that is positive definite.
Expr cholesky(const Expr& a);

struct Eigensystem {
    /// Ascending.
    Expr values;
    /// In columns, each of length 1 and with its largest entry positive.
    Expr vectors;
};
/// The eigensystem of (a + a.T)/2. Where eigenvalues repeat, derivatives are right for any function
/// that treats the equal ones alike, such as V @ diag(f(w)) @ V.T. Through one vector alone they
/// are NaN.
Eigensystem eigh(const Expr& a);

struct QrFactors {
    /// [m, k], with orthonormal columns.
    Expr q;
    /// [k, n], upper triangular, and not negative on its diagonal.
    Expr r;
};
/// The reduced factors a = q @ r of an [m, n] matrix, with k = min(m, n). They are unique, and have
/// derivatives, where the first k columns of a are independent.
QrFactors qr(const Expr& a);

TEQ_END_EXPORTED_NAMESPACE
