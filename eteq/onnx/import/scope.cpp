// Converts one node. It finds the converter in the table, looks up the inputs in this graph and
// those around it, matches their sizes, and gives the results ONNX's element types. Any error gains
// the node's name.

#include <algorithm>

#include <fmt/format.h>

#include "eteq/onnx/import/importer.hpp"
#include "eteq/onnx/import/matching.hpp"

namespace teq::onnx {
namespace {

const std::map<std::string_view, Converter>& converter_table() {
    static const auto table = [] {
        std::map<std::string_view, Converter> rows;
        for (const auto family : {control_converters, elementwise_converters, indexing_converters,
                                  layer_converters, recurrent_converters, reduction_converters,
                                  resize_converters, shape_converters, window_converters})
            for (const Converter& converter : family()) rows.emplace(converter.op, converter);
        return rows;
    }();
    return table;
}

/// Gives a result the type that ONNX does: that of the first input of its kind.
void settle_type(Value& result, const std::vector<Value>& inputs) {
    for (const Value& item : result.items)
        if (item.kind != Value::Kind::tensor)
            throw UnsupportedError{"a sequence can hold only tensors"};
    if (result.kind != Value::Kind::tensor) return;
    const DType dtype = result.tensor.dtype();
    if (result.element == ElementType::undefined) {
        const auto like = std::ranges::find_if(inputs, [&](const Value& input) {
            return input.kind == Value::Kind::tensor &&
                   (dtype == DType::untyped ? input.tensor.dtype() != DType::boolean
                                            : input.tensor.dtype() == dtype);
        });
        result.element = like != inputs.end() ? like->element : to_element(dtype);
    }
    result.tensor = cast(result.tensor, to_dtype(result.element));
}

}  // namespace

const Converter* find_converter(std::string_view op) {
    const auto found = converter_table().find(op);
    return found == converter_table().end() ? nullptr : &found->second;
}

std::vector<std::string> supported_ops() {
    std::vector<std::string> ops;
    for (const auto& [op, converter] : converter_table())
        if (converter.apply) ops.emplace_back(op);
    return ops;
}

const Value* Scope::find(const std::string& name) const {
    const auto found = values_.find(name);
    if (found != values_.end()) return &found->second;
    return is_main() ? nullptr : outer_->find(name);
}

void Scope::define(const std::string& name, Value value) {
    if (!name.empty()) values_.insert_or_assign(name, std::move(value));
}

Results Scope::apply(const Node& node) try {
    const Converter* converter = node.domain.empty() ? find_converter(node.op) : nullptr;
    if (converter == nullptr || !converter->apply)
        throw UnsupportedError{"this op is not supported"};
    std::vector<Value> inputs;
    for (const std::string& name : node.inputs) {
        const Value* input = find(name);
        if (input == nullptr && !name.empty())
            throw ValueError{fmt::format("its input '{}' is not defined", name)};
        inputs.push_back(input != nullptr ? *input : Value{});
    }
    Call call{node, inputs, *this};
    match_sizes(call.changeable_inputs(), converter->signature(call));
    Results results = converter->apply(call);
    if (is_conditional() && !has_subgraphs(node)) guard(results, inputs, runs_, importer_.folder());
    call.require_attributes_read();
    for (Value& result : results) settle_type(result, call.inputs());
    return results;
} catch (const Error& error) {
    const bool may_fit = dynamic_cast<const ShapeError*>(&error) != nullptr &&
                         std::ranges::any_of(importer_.inputs(), [](const Expr& input) {
                             return !element_count(input.shape()).literal();
                         });
    throw UnsupportedError{
        fmt::format("{}: {}{}", describe(node), error.what(),
                    may_fit ? "; it may fit once the named sizes have values" : "")};
} catch (const std::logic_error&) {
    throw UnsupportedError{describe(node) + ": it has too few inputs, axes or attribute entries"};
}

Results Scope::run(const NodeGraph& graph, std::span<const Value> arguments,
                   const Expr& condition) const {
    if (arguments.size() != graph.inputs.size())
        throw ValueError{fmt::format("its subgraph has {} inputs, but needs {}",
                                     graph.inputs.size(), arguments.size())};
    importer_.count_subgraph(graph);
    NodeGraph used = graph;
    drop_unused(used);
    Scope inner{importer_, this, condition.defined() ? and_runs(condition) : runs_};
    for (const Array& array : used.initializers)
        inner.define(array.name, importer_.constant(array));
    for (std::size_t k = 0; k < arguments.size(); ++k)
        inner.define(graph.inputs[k].name, arguments[k]);
    for (const Node& node : used.nodes)
        for (std::size_t k = 0; Value & result : inner.apply(node))
            if (k < node.outputs.size()) inner.define(node.outputs[k++], std::move(result));
    Results outputs;
    for (const ValueInfo& output : graph.outputs) {
        const Value* value = inner.find(output.name);
        if (value == nullptr)
            throw ValueError{fmt::format("its subgraph does not define '{}'", output.name)};
        outputs.push_back(*value);
    }
    return outputs;
}

}  // namespace teq::onnx
