// Adds a backward pass to a model. The model is imported and derived, and the gradients are
// exported as new nodes beside its own. They read the model's values by name, so for y = Tanh(x)
// the result is
//
//     y = Tanh(x)
//     grad_out@x = grad_in@y * (the slope, from x)
//
// A split model has the new nodes in a graph of their own, whose inputs are the values that they
// read.

#include <algorithm>

#include <fmt/format.h>

#include <teq/derive.hpp>

#include "eteq/onnx/export/exporter.hpp"
#include "eteq/onnx/import/importer.hpp"
#include "teq/ir/lists.hpp"
#include "teq/stabilize/stabilize.hpp"

namespace teq::onnx {
namespace {

const std::string& name_of_symbol(const Expr& symbol) { return symbol.attribute<Symbol>().name; }

/// The type of an input or output that the gradient adds. Few programs can feed or read bfloat16.
ElementType port_element(const Value& value) {
    return value.element == ElementType::bf16 ? ElementType::f32 : value.element;
}

/// The gradients of a model, as expressions of its inputs, its weights and the seeds.
class Derivation {
public:
    /// An input or an output that the gradient adds to the model.
    struct Port {
        std::string name;
        Expr value;
        ElementType element;
    };

    Derivation(const Model& model, const GradientOptions& options)
        : importer{model, options.import, {options.names.begin(), options.names.end()}} {
        seed_outputs(model.graph.outputs, options.training);
        const std::vector<std::string> names =
            options.names.empty() ? float_initializers(model.graph) : options.names;
        std::vector<Expr> targets;
        for (NameSet seen; const std::string& name : names) {
            if (!seen.insert(name).second)
                throw ValueError{"the name '" + name + "' is given twice"};
            targets.push_back(target(name));
        }
        const std::vector<Expr> results = vjp(outputs_, targets, weights_);
        for (std::size_t k = 0; k < names.size(); ++k)
            if (!options.names.empty() || !is_zero(results[k]))
                gradients.push_back(
                    {"grad_out@" + names[k], results[k], port_element(importer.value(names[k]))});
        if (gradients.empty() && !importer.failures().empty())
            throw UnsupportedError{first_failure(model.graph)};
        if (gradients.empty())
            throw ValueError{"the model has no parameter that its outputs depend on",
                             "name an input or an intermediate to derive by"};
    }

    [[nodiscard]] std::vector<Expr> values() const { return mapped(gradients, &Port::value); }

    Importer importer;
    std::vector<Port> seeds;
    std::vector<Port> gradients;

private:
    void seed_outputs(const std::vector<ValueInfo>& outputs, bool training) {
        if (training && outputs.size() != 1)
            throw ValueError{fmt::format("training needs a model with one output, but this has {}",
                                         outputs.size())};
        for (const ValueInfo& output : outputs) {
            if (output.element == ElementType::string) continue;
            const Value& value = importer.value(output.name);
            if (value.kind == Value::Kind::unknown) throw UnsupportedError{value.failure};
            if (value.kind != Value::Kind::tensor)
                throw UnsupportedError{"the output '" + output.name + "' is not a tensor"};
            const Expr& y = outputs_.emplace_back(value.tensor);
            const bool is_seeded = is_real(y.dtype()) && !training;
            const std::string name = "grad_in@" + output.name;
            weights_.push_back(is_seeded ? symbol(name, y.shape(), y.dtype()) : ones(y.shape()));
            if (is_seeded) seeds.push_back({name, weights_.back(), port_element(value)});
        }
    }

    [[nodiscard]] std::vector<std::string> float_initializers(const NodeGraph& graph) const {
        std::vector<std::string> names;
        for (const Array& array : graph.initializers)
            if (importer.weights().contains(array.name) && is_real(to_dtype(array.element)))
                names.push_back(array.name);
        return names;
    }

    [[nodiscard]] Expr target(const std::string& name) const {
        const Value& value = importer.value(name);
        if (value.kind == Value::Kind::unknown) throw UnsupportedError{value.failure};
        if (value.kind != Value::Kind::tensor || !is_real(value.tensor.dtype()))
            throw ValueError{"'" + name + "' has no gradient, since it is not a float tensor"};
        return importer.perturbations().contains(name) ? importer.perturbations().at(name)
                                                       : value.tensor;
    }

    [[nodiscard]] std::string first_failure(const NodeGraph& graph) const {
        for (const Node& node : graph.nodes)
            for (const std::string& name : node.outputs)
                if (importer.failures().contains(name)) return importer.failures().at(name);
        return importer.failures().begin()->second;
    }

    std::vector<Expr> outputs_;
    std::vector<Expr> weights_;
};

/// Gives each Dropout that may draw a mask an output for it, which the backward pass can read, and
/// each MeanVarianceNormalization its axes, without which ONNX cannot infer its shape.
Model completed(Model model) {
    NameSet names;
    collect_names(model.graph, names);
    for (Node& node : model.graph.nodes) {
        if (!node.domain.empty()) continue;
        if (node.op == "MeanVarianceNormalization")
            node.attributes.emplace("axes", Extents{0, 2, 3});
        if (node.op != "Dropout" || node.inputs.size() < 3) continue;
        node.outputs.resize(2);
        for (std::string name = node.outputs[0] + "_mask"; node.outputs[1].empty(); name += '_')
            if (names.insert(name).second) node.outputs[1] = name;
    }
    return model;
}

template <class T>
T attribute_or(const Node& node, std::string_view name, const T& otherwise) {
    const auto found = node.attributes.find(name);
    const T* value = found == node.attributes.end() ? nullptr : std::get_if<T>(&found->second);
    return value == nullptr || *value == T{} ? otherwise : *value;
}

/// Whether runtimes disagree on the node, so that their forward pass might not be the one that we
/// derive. They do on SAME padding if the window is dilated or the stride well above it, and on
/// what an average counts beyond the padding.
bool has_disputed_padding(const Node& node) {
    const auto list = [&](std::string_view name) { return attribute_or(node, name, Extents{1}); };
    const auto flag = [&](std::string_view name) {
        return attribute_or<std::int64_t>(node, name, 0) != 0;
    };
    if (!node.domain.empty()) return false;
    if (flag("ceil_mode") && flag("count_include_pad")) return true;
    return attribute_or<std::string>(node, "auto_pad", "").starts_with("SAME") &&
           (std::ranges::max(list("dilations")) > 1 ||
            std::ranges::max(list("strides")) - 1 > std::ranges::min(list("kernel_shape")));
}

/// Writes the backward pass beside the model's own nodes, which stay as they are. It reads their
/// values by name, so it recomputes only what happens inside a node.
class GradientWriter {
public:
    GradientWriter(const Model& model, const GradientOptions& options)
        : forward_{completed(model)}, derivation_{forward_, options} {
        collect_names(forward_.graph, taken_);
        for (const auto* ports : {&derivation_.seeds, &derivation_.gradients})
            for (const auto& port : *ports) claim(port.name);
        for (const auto& [name, array] : importer().weights()) taken_.insert(name);
        write_forward();

        gradients_ = prepared_for_export(by_names(derivation_.values()), options.simplify);
    }

    Model joined() && {
        write_backward(forward_.graph, [](const std::string& name) { return name; });
        return finished(std::move(forward_));
    }

    Passes split() && {
        Model backward{
            {.name = forward_.graph.name + "_backward"}, forward_.opsets, forward_.ir_version};
        const auto passed = [&](const std::string& name) {
            return importer().weights().contains(name) ? name : "retained_" + name;
        };
        write_backward(backward.graph, passed);
        drop_unused(backward.graph);
        NameSet used;
        for (const Node& node : backward.graph.nodes)
            for (std::string& name : names_used(node)) used.insert(std::move(name));
        for (const Expr& each : stand_ins_) {
            const std::string& name = name_of_symbol(each);
            if (passed(name) == name || !used.contains(passed(name))) continue;
            claim(passed(name));
            const Value& value = importer().value(name);
            const ValueInfo info = declaration(passed(name), port_element(value), each.shape());
            forward_.graph.nodes.push_back(conversion(name, value.element, info));
            forward_.graph.outputs.push_back(info);
            backward.graph.inputs.push_back(info);
        }
        return {finished(std::move(forward_)), finished(std::move(backward))};
    }

private:
    [[nodiscard]] const Importer& importer() const { return derivation_.importer; }

    void claim(const std::string& name) {
        if (!taken_.insert(name).second)
            throw ValueError{"the model already has a value named '" + name + "'"};
    }

    /// From here on, the value is read by its name.
    void cut_at(const std::string& name) {
        const Value& value = importer().value(name);
        if (value.kind != Value::Kind::tensor || !value.tensor.has_inputs()) return;
        const Expr stand_in = symbol(name, value.tensor.shape(), value.tensor.dtype());
        if (!cuts_.emplace(value.tensor, stand_in).second) return;
        stand_ins_.push_back(stand_in);
        if (importer().perturbations().contains(name))
            cuts_.emplace(value.tensor.operand(0), stand_in);
    }

    [[nodiscard]] std::vector<Expr> by_names(const std::vector<Expr>& roots) const {
        const auto is_cut = [&](const Expr& node) { return cuts_.contains(node); };
        return transform(Graph{roots, is_cut},
                         [&](const Expr& node, std::span<const Expr> operands) {
                             return is_cut(node) ? cuts_.at(node) : rebuild(node, operands);
                         });
    }

    void declare(Exporter& out, const Expr& stand_in, const std::string& name,
                 ElementType element) const {
        const ElementType wide = to_element(stand_in.dtype());
        out.declare(stand_in, element == wide ? name
                                              : out.add("Cast", {name},
                                                        {{"to", static_cast<std::int64_t>(wide)}}));
    }

    void declare_values(Exporter& out, std::span<const Expr> stand_ins,
                        const std::function<std::string(const std::string&)>& passed) const {
        for (const Expr& each : stand_ins) {
            const std::string& name = name_of_symbol(each);
            const auto weight = importer().weights().find(name);
            if (weight != importer().weights().end())
                declare(out, each, name, weight->second.element);
            else if (const Value& value = importer().value(name); passed(name) == name)
                declare(out, each, name, value.element);
            else
                declare(out, each, passed(name), port_element(value));
        }
    }

    /// Whether a node of an older opset would mean something else in the one that we write.
    [[nodiscard]] bool is_outdated(const Node& node) const {
        if (!node.domain.empty() || importer().opset() >= least_written_opset) return false;
        const Converter* converter = find_converter(node.op);
        return has_subgraphs(node) ||
               (converter != nullptr && importer().opset() < converter->rewritten_in);
    }

    void write_forward() {
        for (const auto& [name, perturbation] : importer().perturbations())
            cuts_.emplace(perturbation, cast(zeros(perturbation.shape()), perturbation.dtype()));
        for (const ValueInfo& input : forward_.graph.inputs) cut_at(input.name);
        for (const auto& [name, array] : importer().weights()) {
            const Expr weight =
                symbol(name, {array.extents.begin(), array.extents.end()}, to_dtype(array.element));
            if (cuts_.emplace(weight, weight).second) stand_ins_.push_back(weight);
        }

        forward_.opsets[""] = std::max(importer().opset(), least_written_opset);
        forward_.ir_version = std::max(forward_.ir_version, Model{}.ir_version);
        std::vector<Node> nodes;
        Exporter out = exporter(nodes);
        std::size_t declared = 0;
        for (const Node& node : forward_.graph.nodes) {
            if (is_outdated(node) || has_disputed_padding(node)) {
                declare_values(
                    out, std::span{stand_ins_}.subspan(std::exchange(declared, stand_ins_.size())),
                    std::identity{});
                rewrite(node, out);
            } else {
                nodes.push_back(node);
            }
            for (const std::string& name : node.outputs)
                if (!name.empty()) cut_at(name);
        }
        forward_.graph.nodes = std::move(nodes);
        collect_names(forward_.graph, taken_);

        // Deriving stabilises the model first, which changes the expressions of some values.
        std::vector<Expr> values;
        for (const Expr& each : stand_ins_)
            if (!importer().weights().contains(name_of_symbol(each)))
                values.push_back(importer().value(name_of_symbol(each)).tensor);
        const detail::Forms forms = detail::stable_forms(Graph{values}, detail::Stable::values);
        for (std::size_t k = 0;
             const Expr& stable : forms.values.empty() ? forms.text : forms.values)
            if (const Expr stand_in = cuts_.at(values[k++]); stable.type() == stand_in.type())
                cuts_.emplace(stable, stand_in);
    }

    void rewrite(const Node& node, Exporter& out) const {
        for (const std::string& name : node.outputs) {
            if (name.empty()) continue;
            if (importer().failures().contains(name))
                throw UnsupportedError{importer().failures().at(name)};
            const Value& value = importer().value(name);
            if (value.kind != Value::Kind::tensor)
                throw UnsupportedError{describe(node) +
                                       ": a sequence from a subgraph needs opset 17"};
            out.define(name, by_names({value.tensor}).front(), value.element);
        }
    }

    [[nodiscard]] Exporter exporter(std::vector<Node>& nodes) const {
        return {nodes, taken_, forward_.opsets.at(""), untyped_dtype(derivation_.values())};
    }

    void write_backward(NodeGraph& graph,
                        const std::function<std::string(const std::string&)>& passed) {
        NodeGraph added;
        Exporter out = exporter(added.nodes);
        for (const auto& [name, seed, element] : derivation_.seeds) {
            declare(out, seed, name, element);
            graph.inputs.push_back(declaration(name, element, seed.shape()));
        }
        declare_values(out, stand_ins_, passed);
        for (const auto& seed : derivation_.seeds) out.require_shape(seed.value);
        for (std::size_t k = 0; const auto& [name, gradient, element] : derivation_.gradients) {
            out.define(name, gradients_[k++], element);
            added.outputs.push_back(declaration(name, element, gradient.shape()));
        }
        drop_unused(added);
        std::ranges::move(added.nodes, std::back_inserter(graph.nodes));
        append(graph.outputs, added.outputs);
    }

    /// Adds the weights that the nodes use and the graph lacks, and drops what nothing uses.
    [[nodiscard]] Model finished(Model model) const {
        NodeGraph& graph = model.graph;
        const std::vector<Array> own = std::exchange(graph.initializers, {});
        NameSet held;
        for (const Array& array : own) held.insert(array.name);
        for (const auto& [name, array] : importer().weights())
            if (!held.contains(name)) graph.initializers.push_back(array);
        drop_unused(graph);
        graph.initializers.insert(graph.initializers.begin(), own.begin(), own.end());

        NameSet defined;
        collect_names(graph, defined);
        std::erase_if(graph.values,
                      [&](const ValueInfo& info) { return !defined.contains(info.name); });
        return model;
    }

    Model forward_;
    Derivation derivation_;
    NameSet taken_;
    /// For the expression of each of the model's values, a symbol of its name.
    std::unordered_map<Expr, Expr> cuts_;
    std::vector<Expr> stand_ins_;
    std::vector<Expr> gradients_;
};

}  // namespace

Model gradient_model(const Model& model, const GradientOptions& options) {
    return GradientWriter{model, options}.joined();
}

Passes split_gradient_model(const Model& model, const GradientOptions& options) {
    return GradientWriter{model, options}.split();
}

Computation import_gradient(const Model& model, const GradientOptions& options) {
    const Derivation derivation{model, options};
    std::vector<Computation::Output> gradients;
    for (const auto& port : derivation.gradients) gradients.push_back({port.name, port.value});
    Computation whole = derivation.importer.computation(gradients);
    for (const auto& seed : derivation.seeds) whole.inputs.push_back(seed.value);
    return whole;
}

}  // namespace teq::onnx
