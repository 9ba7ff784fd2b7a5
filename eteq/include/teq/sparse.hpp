#pragma once

#include <cstdint>
#include <vector>

#include <teq/evaluate.hpp>

// Here a tensor counts as the vector of its entries in row-major order, and sizes must be literal.
// Symbols that are `fixed`, such as a mesh's indices, are replaced by their values, which also
// gives the named sizes in their shapes.
TEQ_BEGIN_EXPORTED_NAMESPACE

/// The places of a matrix that may be non-zero, as compressed rows: those of row i are in the
/// ascending columns `indices[starts[i]]` up to, but without, `indices[starts[i + 1]]`.
struct SparsePattern {
    int rows = 0;
    int columns = 0;
    std::vector<int> starts{0};
    std::vector<int> indices{};

    [[nodiscard]] int nonzeros() const { return starts.back(); }
    /// The row of each place, which with `indices` makes the coordinate form.
    [[nodiscard]] std::vector<int> row_indices() const;

    friend bool operator==(const SparsePattern&, const SparsePattern&) = default;
};

struct SparseMatrix {
    SparsePattern pattern;
    /// A vector with one entry for each place, to compile, evaluate or derive like any other.
    Expr values;
    /// How many directional derivatives make up the values.
    int colors = 0;
};

/// Which part of a symmetric matrix to keep. A triangle includes the diagonal.
enum class Triangle : std::uint8_t { both, lower, upper };

/// Where dy/dx can be non-zero, for any values of the symbols.
SparsePattern jacobian_pattern(const Expr& y, const Expr& x, const Bindings& fixed = {});
/// dy/dx, with a row for each entry of y and a column for each of x.
SparseMatrix sparse_jacobian(const Expr& y, const Expr& x, const Bindings& fixed = {});
/// The second derivatives of the scalar y.
SparseMatrix sparse_hessian(const Expr& y, const Expr& x, Triangle triangle = Triangle::both,
                            const Bindings& fixed = {});
/// The second derivative of the scalar y by each entry of x, in x's shape.
Expr hessian_diagonal(const Expr& y, const Expr& x);

TEQ_END_EXPORTED_NAMESPACE
