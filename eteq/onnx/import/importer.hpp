#pragma once

#include <teq/transform.hpp>

#include "eteq/onnx/import/call.hpp"

namespace teq::onnx {

class Importer;

/// The values of one graph, which sees those of the graphs around it.
class Scope {
public:
    explicit Scope(Importer& importer, const Scope* outer = nullptr, Expr runs = {})
        : importer_{importer}, outer_{outer}, runs_{std::move(runs)} {}

    [[nodiscard]] Importer& importer() const { return importer_; }
    [[nodiscard]] bool is_main() const { return outer_ == nullptr; }
    /// Whether the model may pass this graph over.
    [[nodiscard]] bool is_conditional() const { return runs_.defined(); }
    /// `condition`, and that the model runs this graph.
    [[nodiscard]] Expr and_runs(const Expr& condition) const {
        return is_conditional() ? runs_ & condition : condition;
    }
    [[nodiscard]] const Value* find(const std::string& name) const;
    void define(const std::string& name, Value value);

    /// What the node's converter gives. An error names the node.
    Results apply(const Node& node);
    /// The outputs of a subgraph of one of this graph's nodes. If that runs the subgraph only on
    /// a `condition`, nothing in it fails where the condition does not hold.
    Results run(const NodeGraph& graph, std::span<const Value> arguments,
                const Expr& condition = {}) const;

private:
    Importer& importer_;
    const Scope* outer_;
    Expr runs_;
    std::unordered_map<std::string, Value> values_;
};

/// Changes what leads from a node's inputs to its results so that it fails only where `runs` holds.
void guard(Results& results, std::span<const Value> inputs, const Expr& runs,
           ConstantFolder& folder);

/// Gives an expression for every value of a model's main graph. A node that has no converter, or
/// whose converter fails, becomes an op that throws the reason only when it is derived or
/// evaluated.
class Importer {
public:
    /// Each intermediate among `targets` has a new symbol added to it, its perturbation, which is
    /// later set to 0. The gradient by that is the intermediate's alone, even if another value is
    /// the same expression.
    Importer(const Model& model, const ImportOptions& options, const NameSet& targets = {});

    [[nodiscard]] std::int64_t opset() const { return opset_; }
    [[nodiscard]] ConstantFolder& folder() { return folder_; }
    /// A literal if the array is small, and otherwise a symbol with a weight.
    Value constant(Array array);
    /// An input that stands for a node's random draw.
    Expr draw(const std::string& name, const Type& type);
    /// Throws LimitError once too many nodes of subgraphs have been imported.
    void count_subgraph(const NodeGraph& graph);

    /// Throws ValueError, suggesting the nearest name.
    [[nodiscard]] const Value& value(const std::string& name) const;
    [[nodiscard]] const std::vector<Expr>& inputs() const { return inputs_; }
    [[nodiscard]] const std::map<std::string, Array>& weights() const { return weights_; }
    [[nodiscard]] const std::map<std::string, Expr>& perturbations() const {
        return perturbations_;
    }
    /// The reason for each value that has no expression.
    [[nodiscard]] const std::map<std::string, std::string>& failures() const { return failures_; }

    /// The model's outputs, and then `more`. Throws if a value among them has no expression.
    [[nodiscard]] Computation computation(const std::vector<Computation::Output>& more = {}) const;

private:
    void bind_input_sizes();
    [[nodiscard]] Shape declared_shape(const ValueInfo& info) const;
    [[nodiscard]] std::optional<Tensor> known_value(const std::string& name) const;
    void import_input(const ValueInfo& info);
    void import_initializer(const Array& array);
    void import_node(const Node& node);
    Value opaque(const std::string& name, std::vector<Expr> operands, const std::string& reason);

    const Model& model_;
    ImportOptions options_;
    NameSet targets_;
    std::int64_t opset_;
    ConstantFolder folder_;
    Scope main_{*this};
    NameSet names_;
    std::map<std::string, const ValueInfo*> declarations_;
    std::vector<Expr> inputs_;
    std::map<std::string, Array> weights_;
    std::map<std::string, Expr> perturbations_;
    std::map<std::string, std::string> failures_;
    std::size_t subgraph_nodes_ = 0;
};

}  // namespace teq::onnx
