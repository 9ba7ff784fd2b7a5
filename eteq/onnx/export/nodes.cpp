// Writes one node, by its family. Most pointwise ops are the ONNX op that their row spells, so x +
// y + z becomes Add(Add(x, y), z). A node that ONNX lacks is first rewritten by forms.cpp.

#include <algorithm>
#include <ranges>

#include <teq/error.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "eteq/onnx/export/exporter.hpp"

namespace teq::onnx {

Exporter::Name Exporter::write(const Expr& node) {
    if (node.op() == Op::project) {
        const int position = node.attribute<Position>().value;
        const Expr& whole = node.operand(0);
        return whole.op() == Op::tuple ? value(whole.operand(position))
                                       : tuples_.at(whole).at(position);
    }
    if (node.op() == Op::tuple) return {};
    if (const Expr form = portable_form(*this, node); form.defined())
        return value(broadcast_to(form, node.shape()), node.dtype());
    const bool is_spelled = !node.info().spelling.onnx.empty();
    switch (node.info().family) {
        case Family::leaf: return write_leaf(node);
        case Family::contraction: return write_einsum(*this, node);
        case Family::convolution: return write_convolution(*this, node);
        case Family::movement: return write_movement(*this, node);
        case Family::pointwise:
            if (is_spelled) return write_pointwise(node);
            break;
        case Family::reduction:
        case Family::along_axes: return write_along_axes(node);
        default: break;
    }
    throw UnsupportedError{"ONNX has no op for " + node.info().name};
}

Exporter::Name Exporter::write_leaf(const Expr& node) {
    switch (node.op()) {
        case Op::symbol:
        case Op::parameter: throw ValueError{"an input of the expression is not one of the model"};
        case Op::size: return write_pointwise(cast(node, real_));
        case Op::iota:
            return add("Range", {value(0, DType::i64), value(node.dim(0), DType::i64),
                                 value(1, DType::i64)});
        default: return constant(evaluate(node).cast(stored(node.dtype())));
    }
}

Exporter::Name Exporter::write_pointwise(const Expr& node) {
    const std::string op{node.info().spelling.onnx};
    if (node.op() == Op::cast) {
        const Expr& x = node.operand(0);
        const DType dtype = stored(node.dtype());
        if (x.op() == Op::constant || x.op() == Op::literal || x.op() == Op::pi ||
            (x.op() == Op::size && x.attribute<Dim>().literal()))
            return constant(evaluate(cast(x, dtype)));
        if (x.op() == Op::size)
            return value(stand_in({DType::i64}, reshaped(size_value(x.attribute<Dim>()), {})),
                         dtype);
        return converted(value(x), dtype);
    }

    DType dtype = node.dtype();
    const bool is_logical = op == "And" || op == "Or" || op == "Not";
    if (dtype == DType::boolean && !is_logical && node.op() != Op::stop_gradient)
        dtype = (node.operand(0) + node.operand(1)).dtype();
    std::vector<Name> inputs;
    for (const Expr& operand : node.operands())
        inputs.push_back(node.op() == Op::where && inputs.empty() ? value(operand)
                                                                  : value(operand, dtype));
    if (node.info().arity != OpInfo::variadic) return add(op, inputs);
    Name total = inputs.front();
    for (std::size_t k = 1; k < inputs.size(); ++k) total = add(op, {total, inputs[k]});
    return total;
}

Exporter::Name Exporter::write_along_axes(const Expr& node) {
    const std::string op{node.info().spelling.onnx};
    const std::vector<int>& axes = node.attribute<Along>().axes;
    const Expr& x = node.operand(0);
    switch (node.op()) {
        case Op::max:
        case Op::min:
        case Op::argmax:
        case Op::argmin: return write_extremum(node);
        case Op::softmax:
            return add(op, {value(x, node.dtype())}, {{"axis", std::int64_t{axes[0]}}});
        case Op::cumsum:
        case Op::reverse_cumsum:
            return add("CumSum", {value(x, node.dtype()), value(axes[0], DType::i64)},
                       {{"reverse", std::int64_t{node.op() == Op::reverse_cumsum}}});
        default: return reduced(op, value(x, node.dtype()), axes);
    }
}

/// ONNX Runtime passes over NaN in these, where we let the first one win. Among integers, its
/// ReduceMax and ReduceMin misorder those that differ only in their low words.
Exporter::Name Exporter::write_extremum(const Expr& node) {
    const std::string op{node.info().spelling.onnx};
    const std::vector<int>& axes = node.attribute<Along>().axes;
    const bool is_position = node.op() == Op::argmax || node.op() == Op::argmin;
    const auto position = [&](const std::string& which, const Expr& x) {
        return add(which, {value(x)},
                   {{"axis", std::int64_t{axes[0]}}, {"keepdims", std::int64_t{0}}});
    };
    Expr x = node.operand(0);
    x = cast(x, stored(is_position ? std::max(x.dtype(), DType::i64) : node.dtype()));
    if (!is_real(x.dtype())) {
        if (is_position) return position(op, x);
        for (const int axis : std::views::reverse(axes)) {
            x = move_axis(x, axis, -1);
            x = gather(x, node.op() == Op::max ? argmax(x) : argmin(x), -1, x.rank() - 1);
        }
        return value(x);
    }
    const Expr plain =
        stand_in(node.type(), is_position ? position(op, x) : reduced(op, value(x), axes));
    const Expr missing = cast(not_equal(x, x), x.dtype());
    const Expr first =
        is_position ? stand_in(node.type(), position("ArgMax", missing)) : Number::nan();
    return value(where(sum(missing, axes) > 0, first, plain), node.dtype());
}

}  // namespace teq::onnx
