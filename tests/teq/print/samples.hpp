#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <teq/evaluate.hpp>
#include <teq/expr.hpp>

namespace teq::samples {

/// Declares the tensors that the printers' tests use. Other names are scalars.
inline constexpr std::string_view declarations =
    "A: [m, n]; B: [n, k]; C: [k, m]; W: [m, n]; Q: [n, n]; R: [n, n]; S: [n, n] symmetric; "
    "x: [n]; y: [n]; b: [m]; d: [m]; v: [3]; T: [p, m, n]; U: [p, n, k]; V: [p, m, n]; "
    "X: [2, 4, 6, 6]; K: [2, 4, 3, 3]\n";

/// The root of a program that may use those declarations.
Expr read(std::string_view program);

/// Programs that together use every op, and its first and second derivatives.
std::vector<Expr> every_op();
/// Seeded einsums of all forms, with diagonals, broadcasts, inverses and symmetric operands.
std::vector<Expr> random_einsums(int count);

/// Values for the named sizes, and seeded values for the symbols of `root`.
inline const Sizes sizes{{"m", 3}, {"n", 4}, {"k", 2}, {"p", 2}};
Bindings values_for(const Expr& root);

}  // namespace teq::samples
