#include <algorithm>

#include <fmt/format.h>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/builders/labels.hpp"
#include "teq/ir/fit.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/convolution.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq {
namespace {

int resolve_axis(int axis, int rank, std::string_view function) {
    return Axes{axis}.resolve(rank, function).front();
}

Shape without_unit_axes(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

/// A reshape that only adds or drops axes of size 1, as the einsum that algebra can see through.
Expr regroup_unit_axes(const Expr& x, const Shape& shape) {
    Labels output;
    int axis = 0;
    for (const Dim& size : shape) {
        while (size != 1 && x.dim(axis) == 1) ++axis;
        const bool matches = axis < x.rank() && x.dim(axis) == size;
        output.push_back(matches ? axis++ : x.rank() + static_cast<int>(output.size()));
    }
    return einsum({x}, {detail::consecutive(x.rank())}, std::move(output), shape);
}

/// The size that makes `count` entries when it is multiplied by `others`, if there is one.
std::optional<Dim> size_left(const Dim& count, const Dim& others) {
    if (auto exact = count.divided_exactly(others)) return exact;
    auto usual = count.unclamped().divided_exactly(others.unclamped());
    return usual && others.literal() ? count.divided_down(others.value()) : usual;
}

/// The labels of a shape that stretches to `whole`, whose own count up from 0. Each axis that
/// stretches gets a new label. Nothing, if the shapes do not fit.
std::optional<Labels> labels_within(const Shape& part, const Shape& whole) {
    if (part.size() > whole.size()) return std::nullopt;
    const auto rank = static_cast<int>(whole.size());
    Labels labels;
    for (int label = rank - static_cast<int>(part.size()); const Dim& size : part) {
        if (size != whole[label] && size != 1) return std::nullopt;
        labels.push_back(size == whole[label] ? label : label + rank);
        ++label;
    }
    return labels;
}

Expr as_indices(const Expr& indices) {
    if (indices.dtype() == DType::boolean)
        throw ShapeError{"a mask cannot be an index, since the result's size would depend on it",
                         "use where(mask, x, 0)"};
    return indices.dtype() == DType::untyped ? cast(indices, DType::i64) : indices;
}

}  // namespace

Expr cast(const Expr& x, DType dtype) {
    return x.dtype() == dtype ? x : make(Op::cast, {x}, dtype);
}

Expr zeros(const Shape& shape) { return broadcast_to(0, shape); }
Expr ones(const Shape& shape) { return broadcast_to(1, shape); }
Expr arange(const Dim& n) { return make(Op::iota, {}, n.at_least(0)); }

Expr reshape(const Expr& x, Shape shape) {
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
        const std::string wanted = to_string(shape);
        *open = 1;
        const auto rest = size_left(element_count(x.shape()), element_count(shape));
        if (!rest || std::ranges::count(shape, -1) > 0)
            throw detail::misfit("reshape", "entries that fill " + wanted + " in one way", {&x, 1});
        *open = *rest;
    }
    if (without_unit_axes(shape) == without_unit_axes(x.shape()))
        return regroup_unit_axes(x, shape);
    return make(Op::reshape, {x}, std::move(shape));
}

Expr transpose(const Expr& x, std::vector<int> order) {
    const Labels axes = detail::consecutive(x.rank());
    if (order.empty()) order.assign(axes.rbegin(), axes.rend());
    if (Axes{order}.resolve(x.rank(), "transpose") != axes)
        throw detail::misfit("transpose", fmt::format("{} axes", order.size()), {&x, 1});
    for (int& axis : order) axis = (axis + x.rank()) % x.rank();
    return einsum({x}, {axes}, std::move(order));
}

Expr move_axis(const Expr& x, int from, int to) {
    from = resolve_axis(from, x.rank(), "move_axis");
    Labels order = detail::consecutive(x.rank());
    std::erase(order, from);
    order.insert(order.begin() + resolve_axis(to, x.rank(), "move_axis"), from);
    return transpose(x, std::move(order));
}

Expr broadcast_to(const Expr& x, const Shape& shape) {
    if (x.shape() == shape) return x;
    const Expr fitting = detail::fitted(x, shape);
    const std::optional<Labels> input = labels_within(fitting.shape(), shape);
    if (!input)
        throw detail::misfit("broadcast_to", "a shape that stretches to " + to_string(shape),
                             {&x, 1});
    return einsum({fitting}, {*input}, detail::consecutive(static_cast<int>(shape.size())), shape);
}

Expr convert(const Expr& x, const Type& type) {
    return cast(broadcast_to(x, type.shape), type.dtype);
}

Expr sum_to(const Expr& x, const Shape& shape) {
    if (x.shape() == shape) return x;
    const std::optional<Labels> output = labels_within(shape, x.shape());
    if (!output)
        throw detail::misfit("sum_to", "a shape that " + to_string(shape) + " stretches to",
                             {&x, 1});
    return einsum({x}, {detail::consecutive(x.rank())}, *output, shape);
}

Expr expand_dims(const Expr& x, const Axes& axes) {
    const int rank = x.rank() + axes.count(x.rank());
    Labels output = detail::consecutive(x.rank());
    Shape shape = x.shape();
    for (const int axis : axes.resolve(rank, "expand_dims")) {
        output.insert(output.begin() + axis, rank + axis);
        shape.insert(shape.begin() + axis, 1);
    }
    return einsum({x}, {detail::consecutive(x.rank())}, std::move(output), shape);
}

Expr concat(const std::vector<Expr>& parts, int axis) {
    if (parts.empty()) throw ShapeError{"concat needs at least one part"};
    axis = resolve_axis(axis, parts[0].rank(), "concat");
    std::vector<Expr> alike = parts;
    for (Expr& part : alike)
        for (int other = 0; other < parts[0].rank(); ++other)
            if (other != axis) part = detail::fitted(part, other, parts[0].dim(other));
    return make(Op::concat, alike, Along{{axis}});
}

Expr stack(const std::vector<Expr>& parts, int axis) {
    const Shape shape = detail::broadcast_shape("stack", parts);
    const std::vector<Expr> stretched =
        mapped(parts, [&](const Expr& part) { return broadcast_to(part, shape); });
    return make(Op::stack, stretched,
                Along{{resolve_axis(axis, static_cast<int>(shape.size()) + 1, "stack")}});
}

Expr pad(const Expr& x, int axis, const Dim& before, const Dim& after, const Expr& fill) {
    axis = resolve_axis(axis, x.rank(), "pad");
    if (before.literal().value_or(0) < 0 || after.literal().value_or(0) < 0)
        throw ShapeError{"pad needs amounts of 0 or more"};
    if (before == 0 && after == 0) return x;
    if (is_zero(fill))
        return make(Op::unslice, {x},
                    Window{axis, before + x.dim(axis) + after, before, {1}, {x.dim(axis)}});
    const auto margin = [&](const Dim& size) {
        return broadcast_to(fill, detail::splice(x.shape(), axis, 1, {&size, 1}));
    };
    std::vector<Expr> parts{x};
    if (before != 0) parts.insert(parts.begin(), margin(before));
    if (after != 0) parts.push_back(margin(after));
    return concat(parts, axis);
}

Expr windows(const Expr& x, int axis, const Dim& size, std::int64_t stride, std::int64_t dilation) {
    axis = resolve_axis(axis, x.rank(), "windows");
    const Dim count = detail::window_count(x.dim(axis), size, stride, dilation);
    return make(Op::slice, {x}, Window{axis, x.dim(axis), 0, {stride, dilation}, {count, size}});
}

Expr gather(const Expr& x, const Expr& indices, int axis, int batch) {
    axis = resolve_axis(axis, x.rank(), "gather");
    Expr alike = as_indices(indices);
    for (int shared = 0; shared < std::min(batch, axis); ++shared)
        alike = detail::fitted(alike, shared, x.dim(shared));
    return make(Op::gather, {x, alike}, Indexed{axis, x.dim(axis), batch});
}

Expr scatter_add(const Expr& updates, const Expr& indices, const Dim& size, int axis, int batch) {
    axis = resolve_axis(axis, updates.rank() - indices.rank() + batch + 1, "scatter_add");
    Expr alike = updates;
    for (int k = 0; k < indices.rank(); ++k)
        alike = detail::fitted(alike, k < batch ? k : axis + k - batch, indices.dim(k));
    return make(Op::scatter_add, {alike, as_indices(indices)}, Indexed{axis, size, batch});
}

}  // namespace teq
