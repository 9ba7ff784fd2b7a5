// Keeps ops from failing in a subgraph that the model skips. An expression computes both branches
// of an If, and computes what a loop's steps share even if there is no step. So there, an op that
// can fail is changed to fail only where the model would have run it:
//
//     x[k]   becomes   x[where(runs, k, 0)], on an x that is padded if it may be empty

#include <algorithm>

#include "eteq/onnx/import/importer.hpp"
#include "eteq/onnx/import/matching.hpp"
#include "eteq/onnx/window.hpp"

namespace teq::onnx {
namespace {

Expr never_empty(const Expr& x, int axis) {
    return pad(x, axis, 0, x.dim(axis).at_least(1) - x.dim(axis));
}

Expr guarded_gather(const Expr& runs, const Expr& x, const Expr& indices, int axis, int batch = 0) {
    return gather(never_empty(x, axis), where(runs, indices, 0), axis, batch);
}

Expr guarded_scatter(const Expr& runs, const Expr& node) {
    const auto& [axis, whole, batch] = node.attribute<Indexed>();
    const Expr roomy = scatter_add(node.operand(0), where(runs, node.operand(1), 0),
                                   whole.at_least(1), axis, batch);
    return cropped(roomy, axis, 0, whole);
}

bool always_within(const Window& window) {
    Dim first = window.start;
    Dim last = window.start;
    Shape not_empty;
    for (std::size_t k = 0; k < window.steps.size(); ++k) {
        Dim& end = window.steps[k] < 0 ? first : last;
        end = end + (window.sizes[k] - 1) * window.steps[k];
        not_empty.push_back(window.sizes[k] - 1);
    }
    return first.is_never_negative(not_empty) &&
           (window.whole - 1 - last).is_never_negative(not_empty);
}

Expr guarded_slice(const Expr& runs, const Expr& x, const Window& window) {
    const Expr positions = window_positions(window);
    // A gather would count a negative position from the end.
    return guarded_gather(runs, x, where(positions < 0, window.whole + 1, positions), window.axis);
}

Expr guarded_reshape(const Expr& runs, const Expr& x, const Shape& shape) {
    const Dim count = element_count(x.shape());
    const Dim wanted = element_count(shape);
    return reshape(guarded_slice(runs, reshape(x, {count}), whole_window(0, count, wanted)), shape);
}

Expr guarded_node(const Expr& runs, const Expr& node, ConstantFolder& folder) {
    const Expr& x = node.operand(0);
    switch (node.op()) {
        case Op::gather: {
            const auto& [axis, whole, batch] = node.attribute<Indexed>();
            // Shapes are made of such entries, and must stay known.
            if (folder.are_valid_indices(node.operand(1), whole)) return node;
            return guarded_gather(runs, x, node.operand(1), axis, batch);
        }
        case Op::scatter_add: return guarded_scatter(runs, node);
        case Op::slice:
            if (always_within(node.attribute<Window>())) return node;
            return guarded_slice(runs, x, node.attribute<Window>());
        case Op::reshape:
            if (element_count(x.shape()).always_equals(element_count(node.shape()))) return node;
            return guarded_reshape(runs, x, node.shape());
        case Op::argmax:
        case Op::argmin:
            return rebuild(node, std::array{never_empty(x, node.attribute<Along>().axes[0])});
        default: return node;
    }
}

}  // namespace

void guard(Results& results, std::span<const Value> inputs, const Expr& runs,
           ConstantFolder& folder) {
    const auto is_input = [&](const Expr& node) {
        return std::ranges::any_of(inputs, [&](const Value& input) {
            return input.tensor == node ||
                   std::ranges::count(input.items, node, &Value::tensor) > 0;
        });
    };
    const auto replace = [&](const Expr& node, std::span<const Expr> operands) {
        if (operands.empty() || is_input(node)) return node;
        return guarded_node(runs, rebuild(node, operands), folder);
    };
    const auto guard_value = [&](Value& value) {
        if (value.tensor.defined())
            value.tensor = transform(Graph{value.tensor, is_input}, replace).front();
    };
    for (Value& result : results) {
        guard_value(result);
        std::ranges::for_each(result.items, guard_value);
    }
}

}  // namespace teq::onnx
