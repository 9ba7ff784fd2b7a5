#pragma once

#include <span>
#include <vector>

#include <teq/expr.hpp>

namespace teq::detail {

inline constexpr int no_axis = -1;

/// Whether each row of a node along `axis` is made from the same row of its operands. If so, the
/// result has the axis along which the rows lie in each operand, or `no_axis` for an operand that
/// all rows share. If not, it is empty. For the rows of `A @ B` it is {0, no_axis}.
TEQ_EXPORT std::vector<int> row_axes(const Expr& node, int axis);

/// Such a node on other operands, which have `count` rows.
TEQ_EXPORT Expr with_rows(const Expr& node, int axis, const Dim& count,
                          std::span<const Expr> operands);

}  // namespace teq::detail
