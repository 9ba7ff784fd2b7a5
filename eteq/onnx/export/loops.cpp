// Writes loops. One of fixed length becomes a Scan, and a bounded one, which is what while_loop
// makes, becomes a Loop. Both also stack each state as it enters a step, since gradients read
// those. A Loop that ends after 3 of at most 10 steps gives 3 rows, which are then padded to 10.

#include <limits>

#include <teq/graph.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "eteq/onnx/export/exporter.hpp"
#include "teq/builders/loop.hpp"

namespace teq::onnx {

Expr Exporter::stand_in(const Type& type, const Name& name) {
    Expr symbol = fresh_symbol(type);
    names_.emplace(symbol, name);
    return symbol;
}

Exporter::Name Exporter::take(NodeGraph& body, const Type& type) {
    body.inputs.push_back(declaration(fresh_name("item"), element_of(type.dtype), type.shape));
    return body.inputs.back().name;
}

void Exporter::give(NodeGraph& body, std::span<const Expr> results) {
    for (const Expr& result : results)
        body.outputs.push_back(declaration(add("Identity", {value(result)}),
                                           element_of(result.dtype()), result.shape()));
}

/// ONNX's Scan needs a sequence, so the steps' numbers serve as one more. ONNX Runtime's also needs
/// a step.
std::vector<Exporter::Name> Exporter::write_scan(const Expr& node) {
    const auto& loop = node.attribute<Loop>();
    const auto results = loop.body.operands();
    NodeGraph body{.name = fresh_name("step")};
    Exporter inner{body.nodes, *this};
    Node scan{"Scan"};
    const auto pass = [&](const Expr& operand, const Type& item) {
        scan.inputs.push_back(value(operand, item.dtype));
        return inner.stand_in(item, inner.take(body, item));
    };
    std::vector<Expr> states;
    for (int k = 0; k < loop.states; ++k)
        states.push_back(pass(node.operand(k), {results[k].dtype(), node.operand(k).shape()}));
    for (const Expr& sequence : node.operands().subspan(loop.states, loop.sequences))
        pass(sequence, {sequence.dtype(), {sequence.shape().begin() + 1, sequence.shape().end()}});
    if (loop.sequences == 0) pass(arange(loop.length), {DType::i64});

    for (const Expr& part : Graph{loop.body}) {
        if (part.op() != Op::parameter) continue;
        const auto& [position, type] = part.attribute<Parameter>();
        const bool is_passed = position < loop.states + loop.sequences;
        Name name =
            is_passed ? body.inputs[position].name : value(node.operand(position), type.dtype);
        if (is_passed && body.inputs[position].element != element_of(type.dtype))
            name = inner.converted(name, type.dtype);
        inner.declare(part, name);
    }
    inner.give(body, results.first(loop.states));
    inner.give(body, states);
    inner.give(body, results.subspan(loop.states));
    drop_unused(body);

    const std::int64_t sequences = std::max(loop.sequences, 1);
    scan.attributes = {{"num_scan_inputs", sequences},
                       {"body", std::make_shared<const NodeGraph>(std::move(body))}};
    if (loop.reverse) {
        scan.attributes.emplace("scan_input_directions", Extents(sequences, 1));
        scan.attributes.emplace("scan_output_directions", Extents(results.size(), 1));
    }
    return add_unless_empty(loop.length, std::move(scan), node.type().elements, loop.states);
}

/// The body of a Loop. It takes the step's number, the condition, a count of steps and the states.
NodeGraph Exporter::bounded_step(const Expr& node, const Name& steps) {
    const auto& loop = node.attribute<Loop>();
    NodeGraph body{.name = fresh_name("step")};
    Exporter inner{body.nodes, *this};
    const auto take = [&](const Type& type) {
        return inner.stand_in(type, inner.take(body, type));
    };
    const Expr number = take({DType::i64});
    take({DType::boolean});
    const Expr taken = take({DType::i64}) + 1;
    const Expr position = loop.reverse ? inner.stand_in({DType::i64}, steps) - 1 - number : number;

    std::vector<Expr> arguments;
    for (int k = 0; const Type& type : detail::parameter_types(node)) {
        const Expr& operand = node.operand(k);
        if (k < loop.states) {
            arguments.push_back(take(type));
        } else if (k < loop.states + loop.sequences) {
            const bool follows =
                reached_rows_.contains(operand) &&
                detail::shared_bound(operand.operand(0)) == detail::shared_bound(node);
            const Name rows = follows ? reached_rows_.at(operand) : value(operand);
            arguments.push_back(
                inner.stand_in(type, inner.add("Gather", {rows, inner.value(position)})));
        } else {
            arguments.push_back(inner.stand_in(type, value(operand)));
        }
        ++k;
    }
    const Step next = apply_body(node, arguments);

    const Expr bound = loop.reverse ? inner.stand_in({DType::i64}, steps) : next.states[0];
    inner.give(body, std::array{taken < bound, taken});
    inner.give(body, next.states);
    inner.give(body, std::span{arguments}.first(loop.states));
    inner.give(body, next.outputs);
    drop_unused(body);
    return body;
}

/// ONNX has no way to raise an error, so past the limit the real final states are NaN. Other types
/// have no such value, and are then read by an index out of range, at which the runtime stops.
std::vector<Exporter::Name> Exporter::write_bounded_loop(const Expr& node) {
    const auto& loop = node.attribute<Loop>();
    const Expr& first = node.operand(0);
    const Expr length = cast(loop.length, DType::i64);
    const Name steps = value(loop.reverse ? clip(first, 0, length) : length);
    Node written{"Loop", {steps, value(first > 0), value(cast(0, DType::i64))}};
    for (int k = 0; k < loop.states; ++k)
        written.inputs.push_back(value(node.operand(k), loop.body.operand(k).dtype()));
    written.attributes = {{"body", std::make_shared<const NodeGraph>(bounded_step(node, steps))}};
    const std::vector<Type>& types = node.type().elements;
    while (written.outputs.size() <= types.size()) written.outputs.push_back(fresh_name("Loop"));
    const std::vector<Name> outputs = written.outputs;
    nodes_.push_back(std::move(written));

    const Expr taken = stand_in({DType::i64}, outputs[0]);
    const Expr bound = loop.reverse ? first : stand_in({DType::i64}, outputs[1]);
    const Expr failed = bound > length;
    // A bound past the limit hands the failure on to the loops that follow this one.
    std::vector<Name> elements{value(where(failed, bound, taken))};
    for (int k = 1; k < std::ssize(types); ++k) {
        const Type& type = types[k];
        Name name = outputs[k + 1];
        if (k < loop.states) {
            const Expr undefined = literal({std::numeric_limits<double>::quiet_NaN()}, {});
            const Expr state = stand_in(type, name);
            elements.push_back(value(is_real(type.dtype)
                                         ? where(failed, undefined, state)
                                         : gather(expand_dims(state, 0), cast(failed, DType::i64)),
                                     type.dtype));
            continue;
        }
        if (loop.reverse)
            name = add("Slice", {name, sizes({-1}), sizes({std::numeric_limits<int>::min()}),
                                 sizes({0}), sizes({-1})});
        reached_rows_.emplace(project(node, k), name);
        const Expr missing = reshape(length - taken, {1});
        const Expr pads = pad(missing, 0, std::ssize(type.shape), std::ssize(type.shape) - 1);
        elements.push_back(add("Pad", {name, value(pads, DType::i64)}));
    }
    return elements;
}

}  // namespace teq::onnx
