#pragma once

#include <span>
#include <string>
#include <string_view>

#include <teq/error.hpp>
#include <teq/op_table.hpp>

// What the type rules of several ops share.
namespace teq::detail {

using Args = std::span<const Expr>;

/// The operands' common element type.
DType common_dtype(Args operands);
/// The same for arithmetic, in which booleans count as numbers.
DType arithmetic_dtype(Args operands);
/// The same for a function that leaves the integers.
DType real_dtype(Args operands);
/// The type that a node's operands are converted to: its own, unless it compares them.
TEQ_EXPORT DType working_dtype(const Expr& node);

/// The shape to which all operands broadcast.
TEQ_EXPORT Shape broadcast_shape(std::string_view function, Args operands);

/// "A is [m, n]" for a symbol, or else `role` in place of the name.
std::string describe(const Expr& operand, std::string_view role);
/// "f needs `requirement`, but A is [m, n] and b is [k]", for one or two operands.
TEQ_EXPORT ShapeError misfit(std::string_view function, std::string_view requirement, Args operands,
                             std::string hint = {});

void require_equal_shapes(const OpInfo& row, Args operands);
/// Requires ascending axes within the rank.
void require_axes(const OpInfo& row, const std::vector<int>& axes, int rank);

/// `shape` with `count` sizes, from `axis` on, replaced by `sizes`.
TEQ_EXPORT Shape splice(Shape shape, int axis, std::size_t count, std::span<const Dim> sizes = {});

}  // namespace teq::detail
