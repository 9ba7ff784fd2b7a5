#include <algorithm>

#include <fmt/format.h>

#include <teq/movement.hpp>

#include "teq/ir/fit.hpp"
#include "teq/ops/rows.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::detail {
namespace {

Type reshape_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const auto& shape = std::get<Shape>(attribute);
    if (!fits(element_count(shape), element_count(operands[0].shape())) &&
        !std::ranges::equal(shape, operands[0].shape(), fits))
        throw misfit(row.name, "as many entries as " + to_string(shape) + " has", operands);
    return {operands[0].dtype(), shape};
}

/// Requires the window to stay within its axis, as far as that is known before sizes are.
void require_within(const Window& window) {
    if (window.steps.size() != window.sizes.size())
        throw ShapeError{"a window needs one step per size"};
    Dim first = window.start;
    Dim last = window.start;
    for (std::size_t k = 0; k < window.steps.size(); ++k) {
        if (window.sizes[k].literal().value_or(0) <= 0) return;
        Dim& end = window.steps[k] < 0 ? first : last;
        end = end + (window.sizes[k] - 1) * window.steps[k];
    }
    const bool before = first.literal().value_or(0) < 0;
    if (before || (last - window.whole).literal().value_or(-1) >= 0)
        throw ShapeError{fmt::format("index {} is outside axis {}, whose size is {}",
                                     (before ? first - window.whole : last).to_string(),
                                     window.axis, window.whole.to_string())};
}

/// x's shape with the sizes `from`, which must stand at `axis`, replaced by `to`.
Shape exchange(const OpInfo& row, const Expr& x, int axis, std::span<const Dim> from,
               std::span<const Dim> to) {
    if (axis < 0 || axis + from.size() > x.shape().size() ||
        !std::equal(from.begin(), from.end(), x.shape().begin() + axis))
        throw misfit(row.name,
                     fmt::format("{} at axis {}", to_string(Shape{from.begin(), from.end()}), axis),
                     {&x, 1});
    return splice(x.shape(), axis, from.size(), to);
}

Type slice_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const auto& window = std::get<Window>(attribute);
    require_within(window);
    return {operands[0].dtype(),
            exchange(row, operands[0], window.axis, {&window.whole, 1}, window.sizes)};
}

Type unslice_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const auto& window = std::get<Window>(attribute);
    require_within(window);
    return {arithmetic_dtype(operands),
            exchange(row, operands[0], window.axis, window.sizes, {&window.whole, 1})};
}

int only_axis(const OpInfo& row, const Attribute& attribute, int rank) {
    const std::vector<int>& axes = std::get<Along>(attribute).axes;
    if (axes.size() != 1) throw ShapeError{row.name + " needs exactly one axis"};
    require_axes(row, axes, rank);
    return axes[0];
}

Type concat_type(const OpInfo& row, Args parts, const Attribute& attribute) {
    const int axis = only_axis(row, attribute, parts[0].rank());
    Shape shape = parts[0].shape();
    for (const Expr& part : parts.subspan(1)) {
        if (part.rank() != parts[0].rank() ||
            splice(part.shape(), axis, 1) != splice(shape, axis, 1))
            throw misfit(row.name, fmt::format("shapes that differ only along axis {}", axis),
                         std::array{parts[0], part});
        shape[axis] = shape[axis] + part.dim(axis);
    }
    return {common_dtype(parts), shape};
}

Expr concat_pullback(const Expr& y, const Expr& upstream, std::size_t i) {
    const int axis = y.attribute<Along>().axes[0];
    Dim start = 0;
    for (const Expr& part : y.operands().first(i)) start = start + part.dim(axis);
    return make(Op::slice, {upstream},
                Window{axis, y.dim(axis), start, {1}, {y.operand(i).dim(axis)}});
}

Type stack_type(const OpInfo& row, Args parts, const Attribute& attribute) {
    const int axis = only_axis(row, attribute, parts[0].rank() + 1);
    require_equal_shapes(row, parts);
    return {common_dtype(parts), splice(parts[0].shape(), axis, 0, Shape{parts.size()})};
}

Expr stack_pullback(const Expr& y, const Expr& upstream, std::size_t i) {
    const int axis = y.attribute<Along>().axes[0];
    if (upstream.op() == Op::stack && upstream.attribute() == y.attribute())
        return upstream.operand(i);
    return make(Op::slice, {upstream}, Window{axis, y.dim(axis), i});
}

/// The sizes that the indices put in place of the indexed axis.
std::span<const Dim> index_sizes(const OpInfo& row, Args operands, const Indexed& indexed) {
    const Expr& indices = operands[1];
    if (indices.dtype() != DType::i64) throw ShapeError{row.name + " needs integer indices"};
    if (indexed.batch < 0 ||
        indexed.batch > std::min({indexed.axis, indices.rank(), operands[0].rank()}) ||
        !std::equal(indices.shape().begin(), indices.shape().begin() + indexed.batch,
                    operands[0].shape().begin()))
        throw misfit(row.name, fmt::format("{} shared leading axes", indexed.batch), operands);
    if (const auto whole = indexed.whole.literal(); whole && indices.op() == Op::literal)
        for (const double position : indices.attribute<Literal>().values)
            if (const auto size = static_cast<double>(*whole); position < -size || position >= size)
                throw ShapeError{fmt::format("index {} is outside axis {}, whose size is {}",
                                             position, indexed.axis, *whole)};
    return std::span{indices.shape()}.subspan(indexed.batch);
}

Type gather_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const auto& indexed = std::get<Indexed>(attribute);
    return {operands[0].dtype(), exchange(row, operands[0], indexed.axis, {&indexed.whole, 1},
                                          index_sizes(row, operands, indexed))};
}

Type scatter_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const auto& indexed = std::get<Indexed>(attribute);
    return {arithmetic_dtype(operands.first(1)),
            exchange(row, operands[0], indexed.axis, index_sizes(row, operands, indexed),
                     {&indexed.whole, 1})};
}

/// The pullback of an op whose transpose takes the same attribute and indices.
template <Op transposed>
Expr paired_pullback(const Expr& y, const Expr& upstream, std::size_t /*i*/) {
    if (y.operands().size() == 1) return make(transposed, {upstream}, y.attribute());
    return make(transposed, {upstream, y.operand(1)}, y.attribute());
}

}  // namespace

std::vector<OpInfo> movement_rows() {
    const auto row = [](Op op, const char* name, int arity, auto type, auto pullback) {
        return OpInfo{
            .op = op,
            .name = name,
            .family = Family::movement,
            .arity = arity,
            .type = type,
            .pullback = pullback,
            .facts = {.linear = arity == OpInfo::variadic ? Linear::in_all : Linear::in_first}};
    };
    return {
        row(Op::reshape, "reshape", 1, reshape_type,
            [](const Expr& y, const Expr& upstream, std::size_t) {
                return make(Op::reshape, {upstream}, y.operand(0).shape());
            }),
        row(Op::slice, "slice", 1, slice_type, paired_pullback<Op::unslice>),
        row(Op::unslice, "unslice", 1, unslice_type, paired_pullback<Op::slice>),
        row(Op::concat, "concat", OpInfo::variadic, concat_type, concat_pullback),
        row(Op::stack, "stack", OpInfo::variadic, stack_type, stack_pullback),
        row(Op::gather, "gather", 2, gather_type, paired_pullback<Op::scatter_add>),
        row(Op::scatter_add, "scatter_add", 2, scatter_type, paired_pullback<Op::gather>),
    };
}

}  // namespace teq::detail
