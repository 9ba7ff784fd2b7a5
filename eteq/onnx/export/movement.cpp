// Writes the ops that only move entries. ONNX has Slice and Pad for the simple windows, and the
// others go by a list of positions: the gradient of x[::2] is a ScatterElements into zeros.

#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "eteq/onnx/export/exporter.hpp"
#include "eteq/onnx/window.hpp"

namespace teq::onnx {
namespace {

Exporter::Name write_slice(Exporter& out, const Expr& x, const Window& window) {
    if (window.steps.size() != 1 || window.steps[0] == 0)
        return out.value(gather(x, window_positions(window), window.axis));
    const std::int64_t step = window.steps[0];
    // An empty window may start anywhere. Counted from the end, a backward slice can stop before
    // the first entry.
    const Dim start = Dim::choose(window.sizes[0] - 1, window.start, 0);
    const Dim stop = start + window.sizes[0] * step - (step < 0 ? window.whole : 0);
    return out.add("Slice", {out.value(x), out.sizes({start}), out.sizes({stop}),
                             out.sizes({window.axis}), out.sizes({step})});
}

Exporter::Name write_unslice(Exporter& out, const Expr& node, const Window& window) {
    const Expr x = cast(node.operand(0), node.dtype());
    if (!window.steps.empty() && window.steps != Extents{1})
        return out.value(scatter_add(x, window_positions(window), window.whole, window.axis));
    const Expr part = window.steps.empty() ? expand_dims(x, window.axis) : x;
    Shape pads(2 * node.shape().size());
    pads[window.axis] = Dim::choose(part.dim(window.axis) - 1, window.start, 0);
    pads[node.rank() + window.axis] = window.whole - pads[window.axis] - part.dim(window.axis);
    return out.add("Pad", {out.value(part), out.sizes(pads)});
}

/// The indices on one axis, and repeated along all the others of `whole`, as the ops that work
/// element by element need them.
Expr spread_indices(const Expr& indices, const Indexed& indexed, Shape whole) {
    Shape placed(whole.size(), 1);
    std::copy_n(whole.begin(), indexed.batch, placed.begin());
    placed[indexed.axis] = whole[indexed.axis] =
        element_count({indices.shape().begin() + indexed.batch, indices.shape().end()});
    return broadcast_to(reshape(indices, placed), whole);
}

Exporter::Name write_gather(Exporter& out, const Expr& node, const Indexed& indexed) {
    const auto& [x, indices] = node.operands<2>();
    const NodeAttributes axis{{"axis", std::int64_t{indexed.axis}}};
    if (indexed.batch == 0) return out.add("Gather", {out.value(x), out.value(indices)}, axis);
    const Expr spread = spread_indices(indices, indexed, x.shape());
    return out.reshaped(out.add("GatherElements", {out.value(x), out.value(spread)}, axis),
                        node.shape());
}

Exporter::Name write_scatter(Exporter& out, const Expr& node, const Indexed& indexed) {
    const Expr spread = spread_indices(node.operand(1), indexed, node.shape());
    return out.add("ScatterElements",
                   {out.zero_filled(node.shape(), node.dtype()), out.value(spread),
                    out.value(reshape(node.operand(0), spread.shape()), node.dtype())},
                   {{"axis", std::int64_t{indexed.axis}}, {"reduction", std::string{"add"}}});
}

Exporter::Name write_joined(Exporter& out, const Expr& node) {
    const int axis = node.attribute<Along>().axes[0];
    std::vector<Exporter::Name> parts;
    for (const Expr& part : node.operands())
        parts.push_back(
            out.value(node.op() == Op::stack ? expand_dims(part, axis) : part, node.dtype()));
    return out.add("Concat", parts, {{"axis", std::int64_t{axis}}});
}

}  // namespace

Exporter::Name write_movement(Exporter& out, const Expr& node) {
    switch (node.op()) {
        case Op::reshape: return out.reshaped(out.value(node.operand(0)), node.shape());
        case Op::slice: return write_slice(out, node.operand(0), node.attribute<Window>());
        case Op::unslice: return write_unslice(out, node, node.attribute<Window>());
        case Op::gather: return write_gather(out, node, node.attribute<Indexed>());
        case Op::scatter_add: return write_scatter(out, node, node.attribute<Indexed>());
        default: return write_joined(out, node);
    }
}

}  // namespace teq::onnx
