// A convolution and its two gradients are one op. Input, filter and output form one trilinear sum,
// and a node gives any of the three from the other two, so every derivative is this op again.

#include <algorithm>

#include <fmt/format.h>

#include <teq/derive.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>

#include "teq/ops/convolution.hpp"
#include "teq/ops/rows.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::detail {
namespace {

void require_consistent(const Convolution& form) {
    const auto refuse = [&](std::string_view requirement) {
        return ShapeError{fmt::format("conv needs {}, but the input is {} and the filter is {}",
                                      requirement, to_string(form.input), to_string(form.filter))};
    };
    if (form.input.size() < 3 || form.filter.size() != form.input.size())
        throw refuse(
            "an input [batch, channels, space...] and a filter [outputs, channels, space...]");
    for (const std::size_t count : {form.strides.size(), form.dilations.size(),
                                    form.pad_before.size(), form.pad_after.size()})
        if (count != form.input.size() - 2)
            throw refuse("strides and padding for each spatial axis");
    if (std::min({std::ranges::min(form.strides), std::ranges::min(form.dilations), form.groups}) <
        1)
        throw ShapeError{"conv needs positive strides, dilations and groups"};
    for (const Shape& padding : {form.pad_before, form.pad_after})
        for (const Dim& amount : padding)
            if (amount.literal().value_or(0) < 0)
                throw ShapeError{"conv needs padding of 0 or more"};
    if (form.filter[1] * form.groups != form.input[1] ||
        !form.filter[0].divided_exactly(form.groups))
        throw refuse(form.groups == 1
                         ? "equal numbers of channels"
                         : fmt::format("channels that split into {} groups", form.groups));
}

Type conv_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const auto& form = std::get<Convolution>(attribute);
    require_consistent(form);
    for (std::size_t i = 0; i < 2; ++i)
        if (const Shape expected = shape_of(form, role_of(form, i));
            operands[i].shape() != expected)
            throw misfit(row.name, to_string(expected), operands.subspan(i, 1));
    return {real_dtype(operands), shape_of(form, form.result)};
}

/// The upstream gradient and operand i trade roles.
Expr conv_pullback(const Expr& y, const Expr& upstream, std::size_t i) {
    Convolution form = y.attribute<Convolution>();
    const bool upstream_first = form.result < role_of(form, 1 - i);
    form.result = role_of(form, i);
    const Expr& other = y.operand(1 - i);
    return upstream_first ? make(Op::conv, {upstream, other}, form)
                          : make(Op::conv, {other, upstream}, form);
}

Expr correlate(const Convolution& form, Expr x, Expr filter) {
    enum : std::uint8_t { batch, group, channel, output, first_spatial };
    Labels of_x{batch, channel};
    Labels of_filter{output, channel};
    Labels of_result{batch, output};
    for (int k = 0; k < std::ssize(form.strides); ++k)
        x = pad(x, 2 + k, form.pad_before[k], form.pad_after[k]);
    for (int k = 0; k < std::ssize(form.strides); ++k) {
        x = windows(x, 2 + 2 * k, form.filter[2 + k], form.strides[k], form.dilations[k]);
        const int place = first_spatial + 2 * k;
        of_x.insert(of_x.end(), {place, place + 1});
        of_filter.push_back(place + 1);
        of_result.push_back(place);
    }
    if (form.groups > 1) {
        x = reshape(x, splice(x.shape(), 1, 1, Shape{form.groups, form.filter[1]}));
        filter =
            reshape(filter, splice(form.filter, 0, 1,
                                   Shape{form.groups, form.filter[0].divided_down(form.groups)}));
        of_x.insert(of_x.begin() + 1, group);
        of_filter.insert(of_filter.begin(), group);
        of_result.insert(of_result.begin() + 1, group);
    }
    return reshape(einsum({x, filter}, {of_x, of_filter}, of_result),
                   shape_of(form, Convolution::Role::output));
}

/// With stride 1, the input's gradient is itself a correlation, by the flipped filter.
std::optional<Convolution> mirrored(const Convolution& form) {
    if (form.groups != 1 || std::ranges::max(form.strides) != 1) return std::nullopt;
    Convolution mirror = form;
    mirror.input = shape_of(form, Convolution::Role::output);
    std::swap(mirror.filter[0], mirror.filter[1]);
    for (Shape* padding : {&mirror.pad_before, &mirror.pad_after})
        for (std::size_t k = 0; k < padding->size(); ++k) {
            Dim& amount = (*padding)[k];
            amount = (form.filter[2 + k] - 1) * form.dilations[k] - amount;
            if (amount.literal().value_or(-1) < 0) return std::nullopt;
        }
    return mirror;
}

Expr conv_definition(const Expr& y) {
    const auto& form = y.attribute<Convolution>();
    const auto& [a, b] = y.operands<2>();
    if (form.result == Convolution::Role::output) return correlate(form, a, b);
    const bool for_input = form.result == Convolution::Role::input;
    if (const auto mirror = for_input ? mirrored(form) : std::nullopt) {
        Expr flipped = move_axis(a, 0, 1);
        for (int axis = 2; axis < a.rank(); ++axis) flipped = slice(flipped, axis, {.step = -1});
        return correlate(*mirror, b, flipped);
    }
    const Expr unknown = fresh_symbol(y.type());
    return vjp(for_input ? correlate(form, unknown, a) : correlate(form, a, unknown), unknown, b);
}

}  // namespace

Convolution::Role role_of(const Convolution& form, std::size_t i) {
    return static_cast<Convolution::Role>(i < static_cast<std::size_t>(form.result) ? i : i + 1);
}

Shape shape_of(const Convolution& form, Convolution::Role role) {
    if (role != Convolution::Role::output)
        return role == Convolution::Role::input ? form.input : form.filter;
    Shape shape{form.input[0], form.filter[0]};
    for (std::size_t k = 0; k < form.strides.size(); ++k)
        shape.push_back(window_count(form.pad_before[k] + form.input[2 + k] + form.pad_after[k],
                                     form.filter[2 + k], form.strides[k], form.dilations[k]));
    return shape;
}

Dim window_count(const Dim& whole, const Dim& size, std::int64_t stride, std::int64_t dilation) {
    if (stride < 1 || dilation < 1 || size.literal().value_or(1) < 1)
        throw ShapeError{"a window needs a positive size, stride and dilation"};
    const Dim span = (size - 1) * dilation + 1;
    if ((whole - span).literal().value_or(0) < 0)
        throw ShapeError{fmt::format("a window of size {} does not fit in an axis of size {}",
                                     span.to_string(), whole.to_string())};
    return (whole - span).divided_down(stride) + 1;
}

std::vector<OpInfo> convolution_rows() {
    return {{.op = Op::conv,
             .name = "conv",
             .family = Family::convolution,
             .arity = 2,
             .spelling = {.latex = "\\star", .onnx = "Conv"},
             .type = conv_type,
             .pullback = conv_pullback,
             .definition = conv_definition,
             .facts = {.linear = Linear::in_each}}};
}

}  // namespace teq::detail
