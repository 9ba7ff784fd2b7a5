#include <algorithm>
#include <ranges>

#include <teq/error.hpp>
#include <teq/graph.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "eteq/onnx/export/exporter.hpp"

// How each family of ops is written.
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
        return add(op, {value(x)}, {{"to", static_cast<std::int64_t>(to_element(dtype))}});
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

/// ONNX's Scan needs a sequence, so the steps' numbers serve as one more. ONNX Runtime's also needs
/// a step.
void Exporter::write_scan(const Expr& node) {
    const auto& loop = node.attribute<Loop>();
    const int passed = loop.states + loop.sequences;
    NodeGraph body{.name = fresh_name("step")};
    Exporter inner{body.nodes, *this};
    Node scan{"Scan"};
    const auto pass = [&](const Expr& operand, DType dtype, bool is_sequence) {
        scan.inputs.push_back(value(operand, dtype));
        body.inputs.push_back(
            declaration(fresh_name("item"), to_element(stored(dtype)),
                        {operand.shape().begin() + (is_sequence ? 1 : 0), operand.shape().end()}));
    };
    for (int k = 0; k < passed; ++k)
        pass(node.operand(k), (k < loop.states ? loop.body : node).operand(k).dtype(),
             k >= loop.states);
    if (loop.sequences == 0) pass(arange(loop.length), DType::i64, true);

    const Graph steps{loop.body};
    for (Graph::Index index = 0; index < steps.size(); ++index) {
        if (steps[index].op() != Op::parameter) continue;
        const auto& [position, type] = steps[index].attribute<Parameter>();
        Name name = position < passed ? body.inputs[position].name
                                      : value(node.operand(position), type.dtype);
        if (position < passed && body.inputs[position].element != to_element(stored(type.dtype)))
            name = inner.add("Cast", {name},
                             {{"to", static_cast<std::int64_t>(to_element(stored(type.dtype)))}});
        inner.declare(steps[index], name);
    }
    const auto give = [&](const Name& name, const Expr& like) {
        body.outputs.push_back(declaration(inner.add("Identity", {name}),
                                           to_element(stored(like.dtype())), like.shape()));
    };
    const auto results = loop.body.operands();
    for (const Expr& state : results.first(loop.states)) give(inner.value(state), state);
    for (int k = 0; k < loop.states; ++k) give(body.inputs[k].name, results[k]);
    for (const Expr& output : results.subspan(loop.states)) give(inner.value(output), output);
    drop_unused(body);

    const std::int64_t sequences = std::max(loop.sequences, 1);
    scan.attributes = {{"num_scan_inputs", sequences},
                       {"body", std::make_shared<const NodeGraph>(std::move(body))}};
    if (loop.reverse) {
        scan.attributes.emplace("scan_input_directions", Extents(sequences, 1));
        scan.attributes.emplace("scan_output_directions", Extents(results.size(), 1));
    }
    tuples_.emplace(
        node, add_unless_empty(loop.length, std::move(scan), node.type().elements, loop.states));
}

}  // namespace teq::onnx
