#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include <teq/expr.hpp>
#include <teq/reduce.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

Expr zeros(const Shape& shape);
Expr ones(const Shape& shape);
/// The i64 vector 0, 1, ..., n - 1, which is empty if n is negative.
Expr arange(const Dim& n);

/// The same entries in row-major order. One size may be -1, meaning whatever is left.
Expr reshape(const Expr& x, Shape shape);
/// Axis k of the result is axis `order[k]` of x. By default the axes are reversed.
Expr transpose(const Expr& x, std::vector<int> order = {});
/// Moves one axis to another place and keeps the order of the rest.
Expr move_axis(const Expr& x, int from, int to);
Expr broadcast_to(const Expr& x, const Shape& shape);
/// x, broadcast and cast to `type`.
Expr convert(const Expr& x, const Type& type);
/// The transpose of broadcasting: sums over the axes along which `shape` stretches to x's.
Expr sum_to(const Expr& x, const Shape& shape);
/// Adds axes of size 1, at these positions of the result.
Expr expand_dims(const Expr& x, const Axes& axes);

/// Joins tensors along an axis that they have.
Expr concat(const std::vector<Expr>& parts, int axis = 0);
/// Joins tensors, broadcast to one shape, along a new axis.
Expr stack(const std::vector<Expr>& parts, int axis = 0);
/// Puts `before` and `after` copies of the scalar `fill` around x along an axis.
Expr pad(const Expr& x, int axis, const Dim& before, const Dim& after, const Expr& fill = 0);

/// Python's `start:stop:step`, which is cut short at the ends of the axis.
struct Slice {
    std::optional<Dim> start{};
    std::optional<Dim> stop{};
    std::int64_t step = 1;
};
/// Python's `None`.
struct NewAxis {};
/// Python's `...`.
struct Ellipsis {};
/// One subscript: a position, a slice, a new axis, all remaining axes, or an i64 tensor.
using Subscript = std::variant<Dim, Slice, NewAxis, Ellipsis, Expr>;

/// NumPy's `x[...]`. What it leaves out adds exactly 0 to derivatives.
Expr index(const Expr& x, const std::vector<Subscript>& subscripts);
/// `x[start:stop:step]` along one axis.
Expr slice(const Expr& x, int axis, const Slice& range);
/// Replaces `axis` by two: the position of each window that fits, and the place within it.
Expr windows(const Expr& x, int axis, const Dim& size, std::int64_t stride = 1,
             std::int64_t dilation = 1);

/// Replaces `axis` by the axes of the i64 `indices`, the first `batch` of which x shares.
Expr gather(const Expr& x, const Expr& indices, int axis = 0, int batch = 0);
/// The transpose of `gather`: adds each update into zeros whose `axis` has the given size.
Expr scatter_add(const Expr& updates, const Expr& indices, const Dim& size, int axis = 0,
                 int batch = 0);

TEQ_END_EXPORTED_NAMESPACE
