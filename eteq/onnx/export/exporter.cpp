// Turns expressions into the nodes of a model, each expression once and after its operands.
// Constants and sizes are shared, and a named size is read from an input that has it: with x: [n],
// the size 2*n becomes Mul(2, Shape(x)).

#include "eteq/onnx/export/exporter.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/graph.hpp>
#include <teq/loop.hpp>
#include <teq/pointwise.hpp>
#include <teq/simplify.hpp>

#include "opt/order/order.hpp"
#include "opt/simplify/simplify.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"
#include "teq/stabilize/stabilize.hpp"

namespace teq::onnx {

Exporter::Exporter(std::vector<Node>& nodes, NameSet taken, std::int64_t opset, DType real)
    : nodes_{nodes}, taken_{std::move(taken)}, opset_{opset}, real_{real} {}

Exporter::Exporter(std::vector<Node>& nodes, Exporter& outer)
    : nodes_{nodes}, main_{outer.main_}, opset_{outer.opset_}, real_{outer.real_} {}

void Exporter::declare(const Expr& expr, const Name& name) {
    names_.emplace(expr, name);
    for (int axis = 0; axis < expr.rank(); ++axis)
        if (const auto size = expr.dim(axis).name()) size_sources_.try_emplace(*size, name, axis);
}

void Exporter::require_shape(const Expr& input) {
    if (declaration({}, {}, input.shape()).shape != input.shape())
        names_[input] = reshaped(names_.at(input), input.shape());
}

void Exporter::define(const Name& name, const Expr& expr, ElementType element) {
    nodes_.push_back(conversion(value(expr), element_of(expr.dtype()), {name, element}));
}

Exporter::Name Exporter::value(const Expr& expr) {
    const auto is_written = [&](const Expr& node) {
        return names_.contains(node) || tuples_.contains(node);
    };
    if (!is_written(expr)) {
        const Graph graph{expr, is_written};
        for (const Expr& node : graph) {
            if (is_written(node)) continue;
            if (node.op() == Op::scan)
                tuples_.emplace(node, node.attribute<Loop>().bounded ? write_bounded_loop(node)
                                                                     : write_scan(node));
            else
                names_.emplace(node, write(node));
        }
    }
    return names_.at(expr);
}

Exporter::Name Exporter::value(const Expr& expr, DType dtype) {
    return value(stored(expr.dtype()) == stored(dtype) ? expr : cast(expr, stored(dtype)));
}

Exporter::Name Exporter::fresh_name(std::string_view stem) {
    Name name;
    do name = fmt::format("{}_{}", stem, ++main_->serial_);
    while (main_->taken_.contains(name));
    return name;
}

Exporter::Name Exporter::add(std::string op, std::vector<Name> inputs, NodeAttributes attributes) {
    Name name = fresh_name(op);
    nodes_.push_back({std::move(op), std::move(inputs), {name}, std::move(attributes)});
    return name;
}

std::vector<Exporter::Name> Exporter::add_unless_empty(const Dim& count, Node node,
                                                       const std::vector<Type>& types, int states) {
    while (node.outputs.size() < types.size()) node.outputs.push_back(fresh_name(node.op));
    if ((count - 1).is_never_negative()) return nodes_.emplace_back(std::move(node)).outputs;

    const auto empty_results = [&](Exporter& out) {
        std::vector<Name> results;
        results.reserve(types.size());
        for (int k = 0; k < std::ssize(types); ++k)
            results.push_back(k < states ? out.add("Identity", {node.inputs[k]})
                                         : out.zero_filled(types[k].shape, types[k].dtype));
        return results;
    };
    // ONNX Runtime can fail to load an If whose condition is a constant.
    if (count == 0) return empty_results(*this);

    NodeGraph some{.name = fresh_name("some")};
    NodeGraph none{.name = fresh_name("none")};
    Exporter empty{none.nodes, *this};
    Node choice{"If", {value(cast(count, DType::i64) > 0)}};
    for (std::size_t k = 0; const Name& result : empty_results(empty)) {
        const ElementType element = element_of(types[k].dtype);
        some.outputs.push_back({node.outputs[k++], element});
        none.outputs.push_back({result, element});
        choice.outputs.push_back(fresh_name("If"));
    }
    some.nodes.push_back(std::move(node));
    choice.attributes = {{"then_branch", std::make_shared<const NodeGraph>(std::move(some))},
                         {"else_branch", std::make_shared<const NodeGraph>(std::move(none))}};
    return nodes_.emplace_back(std::move(choice)).outputs;
}

Expr Exporter::apply(const std::string& op, const std::vector<Expr>& operands,
                     NodeAttributes attributes, std::optional<DType> dtype) {
    std::vector<Name> inputs = mapped(operands, [&](const Expr& x) { return value(x); });
    return stand_in({dtype.value_or(operands[0].dtype()), detail::broadcast_shape(op, operands)},
                    add(op, std::move(inputs), std::move(attributes)));
}

Exporter::Name Exporter::converted(const Name& x, DType dtype) {
    return add("Cast", {x}, {{"to", static_cast<std::int64_t>(element_of(dtype))}});
}

Exporter::Name Exporter::constant(const Tensor& tensor) {
    const Array array = to_array("", tensor);
    Name& name = shared_[fmt::format("{}{}{}", to_string(tensor.dtype()), to_string(array.extents),
                                     *array.bytes)];
    if (name.empty()) name = add("Constant", {}, {{"value", array}});
    return name;
}

Exporter::Name Exporter::named_size(const std::string& name) {
    const auto source = size_sources_.find(name);
    if (source == size_sources_.end())
        throw ValueError{fmt::format("no input of the model has an axis of size {}", name),
                         "give that size a value"};
    const auto& [owner, axis] = source->second;
    return add("Shape", {owner}, {{"start", std::int64_t{axis}}, {"end", std::int64_t{axis + 1}}});
}

Exporter::Name Exporter::size_value(const Dim& size) {
    if (size.literal()) return sizes({size});
    if (main_ != this) return main_->size_value(size);
    Name& total = shared_["size " + size.to_string()];
    if (!total.empty()) return total;
    if (size.name()) return total = named_size(*size.name());

    total = size_value(size.offset());
    for (const auto& [coefficient, factors] : size.terms()) {
        Name product = size_value(coefficient);
        for (const auto& [kind, name, argument, divisor] : factors) {
            using Kind = Dim::Factor::Kind;
            Name factor = size_value(kind == Kind::name ? Dim{name} : argument);
            if (kind == Kind::quotient) {
                const Name rest = add("Mod", {factor, size_value(divisor)});
                factor = add("Div", {add("Sub", {factor, rest}), size_value(divisor)});
            } else if (kind == Kind::positive_part) {
                factor = add("Max", {factor, size_value(0)});
            } else if (kind == Kind::step) {
                factor = add("Where",
                             {add("Less", {factor, size_value(0)}), size_value(0), size_value(1)});
            }
            product = add("Mul", {product, factor});
        }
        total = add("Add", {total, product});
    }
    return total;
}

Exporter::Name Exporter::sizes(const Shape& shape) {
    if (std::ranges::all_of(shape, [](const Dim& size) { return size.literal().has_value(); })) {
        Tensor tensor{DType::i64, {std::ssize(shape)}};
        std::ranges::copy(extents(shape), tensor.data<std::int64_t>().begin());
        return constant(tensor);
    }
    Name& name = shared_["shape " + to_string(shape)];
    if (!name.empty()) return name;
    const auto parts = mapped(shape, [&](const Dim& size) { return size_value(size); });
    return name = add("Concat", parts, {{"axis", std::int64_t{0}}});
}

Exporter::Name Exporter::reshaped(const Name& x, const Shape& shape) {
    return add("Reshape", {x, sizes(shape)}, {{"allowzero", std::int64_t{1}}});
}

Exporter::Name Exporter::zero_filled(const Shape& shape, DType dtype) {
    return add("ConstantOfShape", {sizes(shape)},
               {{"value", to_array("", Tensor{stored(dtype), {1}})}});
}

Exporter::Name Exporter::reduced(std::string op, const Name& x, const std::vector<int>& axes) {
    if (axes.empty()) return x;
    NodeAttributes attributes{{"keepdims", std::int64_t{0}}};
    if (op == "ReduceSum" || opset_ >= 18)
        return add(std::move(op), {x, integers(axes)}, attributes);
    attributes.emplace("axes", Extents{axes.begin(), axes.end()});
    return add(std::move(op), {x}, attributes);
}

std::vector<Expr> prepared_for_export(const std::vector<Expr>& roots, bool simplify_first) {
    std::vector<Expr> pruned = prune_loops(roots);
    return order::order_contractions(
        simplify_first
            ? opt::simplify_as_it_is(Graph{teq::detail::for_values(pruned).text}, {Goal::work})
            : pruned);
}

Model export_model(const Computation& computation) {
    const std::vector<Expr> roots = prepared_for_export(
        mapped(computation.outputs, [](const auto& output) { return output.value; }), false);
    std::vector<Expr> symbols = computation.inputs;
    append(symbols, free_symbols(roots));

    Model model;
    NodeGraph& graph = model.graph;
    NameSet taken;
    std::erase_if(symbols, [&](const Expr& each) {
        return !taken.insert(each.attribute<Symbol>().name).second;
    });
    for (const auto& output : computation.outputs)
        if (!taken.insert(output.name).second)
            throw ValueError{fmt::format("the output '{}' needs a name of its own", output.name)};

    Exporter out{graph.nodes, taken, least_written_opset, untyped_dtype(symbols)};
    for (const Expr& each : symbols) {
        const std::string& name = each.attribute<Symbol>().name;
        const DType dtype = out.stored(each.dtype());
        out.declare(each, name);
        if (const Tensor* weight = computation.weights.find(each))
            graph.initializers.push_back(to_array(name, weight->cast(dtype)));
        else
            graph.inputs.push_back(declaration(name, to_element(dtype), each.shape()));
    }
    for (std::size_t k = 0; const auto& [name, value] : computation.outputs) {
        const ElementType element = to_element(out.stored(value.dtype()));
        out.define(name, roots[k++], element);
        graph.outputs.push_back(declaration(name, element, value.shape()));
    }
    drop_unused(graph);
    return model;
}

}  // namespace teq::onnx
