// Writes the three roles of a convolution: its output as Conv, the gradient for its input as
// ConvTranspose, and that for its filter as a Conv with the batch and the channels swapped. Padding
// that depends on named sizes cannot be an attribute, and becomes a Pad.

#include <algorithm>

#include <teq/convolution.hpp>
#include <teq/movement.hpp>

#include "eteq/onnx/export/exporter.hpp"
#include "teq/builders/labels.hpp"

namespace teq::onnx {
namespace {

using detail::joined;

bool all_literal(const Shape& sizes) {
    return std::ranges::all_of(sizes, [](const Dim& size) { return size.literal().has_value(); });
}

NodeAttributes sliding_attributes(const Convolution& form) {
    return {{"strides", form.strides}, {"dilations", form.dilations}, {"group", form.groups}};
}

/// Pads the spatial axes, or crops them by negative amounts.
Exporter::Name padded_space(Exporter& out, const Exporter::Name& x, const Shape& before,
                            const Shape& after) {
    return out.add("Pad", {x, out.sizes(joined(joined({0, 0}, before), joined({0, 0}, after)))});
}

Exporter::Name write_output_role(Exporter& out, const Expr& node, const Convolution& form) {
    Exporter::Name x = out.value(node.operand(0), node.dtype());
    NodeAttributes attributes = sliding_attributes(form);
    if (const Shape pads = joined(form.pad_before, form.pad_after); all_literal(pads))
        attributes.emplace("pads", extents(pads));
    else
        x = padded_space(out, x, form.pad_before, form.pad_after);
    return out.add("Conv", {x, out.value(node.operand(1), node.dtype())}, attributes);
}

Exporter::Name write_input_role(Exporter& out, const Expr& node, const Convolution& form) {
    const auto& [filter, y] = node.operands<2>();
    const std::vector inputs{out.value(y, node.dtype()), out.value(filter, node.dtype())};
    // What the last window leaves of the padded input.
    Shape unreached;
    Shape before;
    Shape after;
    for (std::size_t k = 0; k < form.strides.size(); ++k) {
        const Dim reached = (y.shape()[2 + k] - 1) * form.strides[k] +
                            (form.filter[2 + k] - 1) * form.dilations[k] + 1;
        unreached.push_back(form.pad_before[k] + form.input[2 + k] + form.pad_after[k] - reached);
        before.push_back(-form.pad_before[k]);
        after.push_back(unreached[k] - form.pad_after[k]);
    }
    NodeAttributes attributes = sliding_attributes(form);
    const Shape pads = joined(form.pad_before, form.pad_after);
    if (!all_literal(joined(pads, unreached)))
        return padded_space(out, out.add("ConvTranspose", inputs, attributes), before, after);
    attributes.emplace("pads", extents(pads));
    attributes.emplace("output_padding", extents(unreached));
    return out.add("ConvTranspose", inputs, attributes);
}

/// The filter's gradient convolves the input with the output's gradient, once the batch and the
/// channels have traded places, and so have strides and dilations.
Expr filter_role(const Expr& node, const Convolution& form) {
    Expr x = node.operand(0);
    const Shape space{form.input.begin() + 2, form.input.end()};
    if (form.groups == 1) {
        x = move_axis(x, 0, 1);
    } else {
        x = reshape(x, joined({form.input[0], form.groups, form.filter[1]}, space));
        x = reshape(move_axis(move_axis(x, 0, 1), 2, 0),
                    joined({form.filter[1], form.input[0] * form.groups}, space));
    }
    Expr filter =
        conv(x, move_axis(node.operand(1), 0, 1),
             {form.dilations, form.strides, form.pad_before, form.pad_after}, form.groups);
    for (int axis = 2; axis < node.rank(); ++axis)
        filter = slice(filter, axis, {0, node.dim(axis)});
    return move_axis(filter, 0, 1);
}

}  // namespace

Exporter::Name write_convolution(Exporter& out, const Expr& node) {
    const auto& form = node.attribute<Convolution>();
    if (form.result == Convolution::Role::output) return write_output_role(out, node, form);
    if (form.result == Convolution::Role::input) return write_input_role(out, node, form);
    return out.value(filter_role(node, form), node.dtype());
}

}  // namespace teq::onnx
