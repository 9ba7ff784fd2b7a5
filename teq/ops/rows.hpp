#pragma once

#include <vector>

#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

// The op table, one part to a file.
namespace teq::detail {

std::vector<OpInfo> leaf_rows();
std::vector<OpInfo> arithmetic_rows();
std::vector<OpInfo> elementary_rows();
std::vector<OpInfo> piecewise_rows();
std::vector<OpInfo> stable_rows();
std::vector<OpInfo> reduction_rows();
std::vector<OpInfo> movement_rows();
std::vector<OpInfo> linalg_rows();
std::vector<OpInfo> convolution_rows();
std::vector<OpInfo> control_rows();

/// An operand of the product y as a factor of its gradient. Integers would multiply as integers
/// there, and wrap around.
inline Expr as_factor_of(const Expr& y, const Expr& operand) {
    return operand.dtype() == DType::i64 ? cast(operand, y.dtype()) : operand;
}

/// A power of two, and so an exact factor, that brings the squares of some numbers into their
/// type's range; with `direction` -1, its reciprocal. `size` is about the greatest number to the
/// `power`.
Expr range_scale(const Expr& size, int power, int direction = 1);

/// The pullback of `eigh`. If not all eigenvectors are used, `is_used` says which columns are.
Expr eigh_pullback(const Expr& y, const Expr& upstream, const Expr& is_used);
/// How far rounding may have moved the eigenvalues w, with two axes of size 1 after their batch.
Expr eigenvalue_error(const Expr& w);

/// The pullback of an op that is the gradient of a function of operand 0, derived along each of the
/// other operands. Such a derivative is symmetric in its directions.
Expr directional_pullback(const Expr& y, const Expr& upstream, std::size_t i);
/// The same op's textbook form, given that of the plain gradient.
TEQ_EXPORT Expr directional_textbook(const Expr& y,
                                     const std::function<Expr(const Expr&)>& gradient);

}  // namespace teq::detail
