#pragma once

#include <vector>

#include <teq/linalg.hpp>

namespace teq::stable {

/// A function of one number, which may have further arguments that stay fixed along the spectrum.
struct ScalarFunction {
    /// In terms of the scalar parameters 0, for the eigenvalue, and 1, 2, ... for the others.
    Expr formula;
    std::vector<Expr> arguments;
};

/// V @ diag(f(w)) @ V.T, as an op whose derivatives of every order hold at repeated eigenvalues.
/// `system` is that of the matrix `a`, and the arguments have the shape of its batch.
Expr matrix_function(const Expr& a, const Eigensystem& system, const ScalarFunction& f);

}  // namespace teq::stable
