// Turns a model's graph into expressions, node by node. Inputs and weights become symbols, and
// small constants become literals. A node that cannot be converted does not stop the import. Its
// outputs become ops that throw if they are needed, so a gradient that does not pass through it
// still works.

#include "eteq/onnx/import/importer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "teq/ir/lists.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq::onnx {
namespace {

constexpr std::int64_t max_literal_entries = 256;
/// Loops that are unrolled inside one another multiply the nodes of their bodies.
constexpr std::size_t max_subgraph_nodes = 1'000'000;

Shape shape_from(const Extents& extents) { return {extents.begin(), extents.end()}; }

void collect_tensors(const Value& value, std::vector<Expr>& tensors) {
    if (value.tensor.defined()) tensors.push_back(value.tensor);
    for (const Value& item : value.items) tensors.push_back(item.tensor);
}

Value unknown_value(Expr dependence, std::string reason) {
    Value value{std::move(dependence)};
    value.kind = Value::Kind::unknown;
    value.failure = std::move(reason);
    return value;
}

}  // namespace

Importer::Importer(const Model& model, const ImportOptions& options, const NameSet& targets)
    : model_{model},
      options_{options},
      targets_{targets},
      opset_{model.opsets.contains("") ? model.opsets.at("") : 1},
      folder_{[this](const std::string& name) { return known_value(name); }} {
    const NodeGraph& graph = model.graph;
    collect_names(graph, names_);
    for (const auto* list : {&graph.outputs, &graph.values})
        for (const ValueInfo& info : *list) declarations_.emplace(info.name, &info);
    for (const Array& array : graph.initializers) import_initializer(array);
    bind_input_sizes();
    for (const ValueInfo& input : graph.inputs)
        if (main_.find(input.name) == nullptr) import_input(input);
    for (const Node& node : graph.nodes) import_node(node);
    for (const ValueInfo& output : graph.outputs)
        if (main_.find(output.name) == nullptr)
            throw ValueError{fmt::format("no node gives the output '{}'", output.name)};
}

void Importer::bind_input_sizes() {
    NameSet sizes;
    std::vector<Expr> given;
    for (const ValueInfo& input : model_.graph.inputs) {
        if (!input.shape) continue;
        for (const Dim& size : named_shape(input))
            if (size.name()) sizes.insert(*size.name());
        if (options_.values != nullptr && options_.values->by_name().contains(input.name))
            given.push_back(symbol(input.name, declared_shape(input), to_dtype(input.element)));
    }
    for (const auto& [name, value] : options_.sizes)
        if (!sizes.contains(name)) throw ValueError{"the model's inputs have no size " + name};
    if (!given.empty()) options_.sizes = infer_sizes(given, *options_.values, options_.sizes);
}

Shape Importer::declared_shape(const ValueInfo& info) const {
    Shape shape = named_shape(info);
    for (Dim& size : shape) size = size.bind(options_.sizes);
    return shape;
}

std::optional<Tensor> Importer::known_value(const std::string& name) const {
    if (options_.values != nullptr && options_.values->by_name().contains(name))
        return options_.values->by_name().at(name);
    if (weights_.contains(name)) return to_tensor(weights_.at(name));
    return {};
}

void Importer::import_input(const ValueInfo& info) try {
    if (info.element == ElementType::undefined) throw UnsupportedError{"it is not a tensor"};
    const auto given = info.shape ? std::nullopt : known_value(info.name);
    if (!info.shape && !given) throw UnsupportedError{"its shape is not declared"};
    inputs_.push_back(symbol(info.name, given ? shape_from(given->extents()) : declared_shape(info),
                             to_dtype(info.element)));
    main_.define(info.name, {inputs_.back(), info.element});
} catch (const UnsupportedError& error) {
    main_.define(info.name,
                 opaque(info.name, {}, fmt::format("the input '{}': {}", info.name, error.what())));
}

void Importer::import_initializer(const Array& array) try {
    const DType dtype = to_dtype(array.element);
    if (!is_real(dtype) &&
        element_count(shape_from(array.extents)).value() <= max_literal_entries &&
        std::ranges::count(model_.graph.inputs, array.name, &ValueInfo::name) == 0) {
        main_.define(array.name, constant(array));
        return;
    }
    weights_.emplace(array.name, array);
    main_.define(array.name, {symbol(array.name, shape_from(array.extents), dtype), array.element});
} catch (const UnsupportedError& error) {
    main_.define(array.name, opaque(array.name, {},
                                    fmt::format("the tensor '{}': {}", array.name, error.what())));
}

Value Importer::constant(Array array) {
    const Shape shape = shape_from(array.extents);
    const DType dtype = to_dtype(array.element);
    if (element_count(shape).value() > max_literal_entries) {
        array.name = fmt::format("constant_{}", weights_.size());
        while (!names_.insert(array.name).second) array.name += '_';
        weights_.emplace(array.name, array);
        return {symbol(array.name, shape, dtype), array.element};
    }
    const Tensor tensor = to_tensor(array);
    if (dtype == DType::i64)
        return {integer_literal(tensor.data<std::int64_t>(), shape), array.element};
    const std::vector<double> values = tensor.values();
    if (values.size() != 1 || !is_real(dtype))
        return {literal(values, shape, dtype), array.element};
    const Expr number = dtype == DType::f32 ? decimal(static_cast<float>(values[0])) : values[0];
    return {broadcast_to(cast(number, dtype), shape), array.element};
}

void Importer::count_subgraph(const NodeGraph& graph) {
    subgraph_nodes_ += graph.nodes.size() + 1;
    if (subgraph_nodes_ > max_subgraph_nodes)
        throw LimitError{
            fmt::format("subgraphs unfold to more than the limit of {} nodes", max_subgraph_nodes)};
}

Expr Importer::draw(const std::string& name, const Type& type) {
    return inputs_.emplace_back(symbol(name, type.shape, type.dtype));
}

Value Importer::opaque(const std::string& name, std::vector<Expr> operands,
                       const std::string& reason) {
    failures_.emplace(name, reason);
    const auto declared = declarations_.find(name);
    const ValueInfo* info = declared == declarations_.end() ? nullptr : declared->second;
    std::optional<Type> type;
    try {
        if (info != nullptr && info->shape) type = {to_dtype(info->element), declared_shape(*info)};
    } catch (const UnsupportedError&) {
        type.reset();
    }

    // The symbol keeps the op from being folded, and tells whose failure this is.
    operands.push_back(symbol(name));
    const auto row = std::make_shared<const OpInfo>(OpInfo{
        .name = name,
        .type = [type](const OpInfo&, auto, const Attribute&) { return type.value_or(Type{}); },
        .kernel = [reason](auto, auto, auto) { throw UnsupportedError{reason}; },
        .pullback = [reason](const Expr&, const Expr&, std::size_t) -> Expr {
            throw UnsupportedError{reason};
        }});
    const Expr stand_in = make(Op::custom, operands, Custom{row});
    return type ? Value{stand_in, info->element} : unknown_value(stand_in, reason);
}

void Importer::import_node(const Node& node) {
    std::vector<Expr> operands;
    std::string reason;
    for (const std::string& name : names_used(node)) {
        const Value* input = main_.find(name);
        if (input == nullptr)
            throw ValueError{
                fmt::format("{}: its input '{}' is not defined", describe(node), name)};
        collect_tensors(*input, operands);
        if (reason.empty()) reason = input->failure;
    }
    Results results;
    try {
        if (reason.empty()) results = main_.apply(node);
    } catch (const UnsupportedError& error) {
        reason = error.what();
    }

    for (std::size_t k = 0; k < node.outputs.size(); ++k) {
        const std::string& name = node.outputs[k];
        if (name.empty()) continue;
        if (main_.find(name) != nullptr)
            throw ValueError{
                fmt::format("{}: the value '{}' is defined twice", describe(node), name)};
        if (k >= results.size() && reason.empty())
            reason = fmt::format("{}: its output '{}' is not supported", describe(node), name);
        Value value = k < results.size() ? results[k] : opaque(name, operands, reason);
        if (targets_.contains(name) && value.kind == Value::Kind::tensor &&
            is_real(value.tensor.dtype()))
            value.tensor += perturbations_[name] = fresh_symbol(value.tensor.type());
        main_.define(name, std::move(value));
    }
}

const Value& Importer::value(const std::string& name) const {
    if (const Value* found = main_.find(name)) return *found;
    const std::vector<std::string_view> names{names_.begin(), names_.end()};
    throw ValueError{fmt::format("the model has no value named '{}'", name),
                     language::nearest_name_hint(name, names)};
}

Computation Importer::computation(const std::vector<Computation::Output>& more) const {
    Computation whole{{}, inputs_};
    for (const ValueInfo& output : model_.graph.outputs) {
        const Value& result = value(output.name);
        if (result.tensor.defined()) whole.outputs.push_back({output.name, result.tensor});
        for (int k = 0; const Value& item : result.items)
            whole.outputs.push_back({fmt::format("{}[{}]", output.name, k++), item.tensor});
    }
    append(whole.outputs, more);

    Substitutions settled;
    for (const auto& [name, added] : perturbations_)
        settled.emplace_back(added, cast(zeros(added.shape()), added.dtype()));
    const std::vector<Expr> roots =
        substitute(mapped(whole.outputs, &Computation::Output::value), settled);
    for (std::size_t k = 0; k < roots.size(); ++k) whole.outputs[k].value = roots[k];
    for (const Expr& leaf : free_symbols(roots)) {
        const std::string& name = leaf.attribute<Symbol>().name;
        if (failures_.contains(name)) throw UnsupportedError{failures_.at(name)};
        if (weights_.contains(name)) whole.weights.set(name, to_tensor(weights_.at(name)));
    }
    return whole;
}

Computation import_model(const Model& model, const ImportOptions& options) {
    return Importer{model, options}.computation();
}

}  // namespace teq::onnx
