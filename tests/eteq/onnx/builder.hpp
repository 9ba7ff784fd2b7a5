#pragma once

#include <functional>
#include <utility>

#include "models.hpp"

namespace teq::test {

/// Builds a model from `x` to `y`, node by node. Each method returns the name of a value.
class ModelBuilder {
public:
    using Name = std::string;

    Name add(std::string op, std::vector<Name> inputs, onnx::NodeAttributes attributes = {},
             int outputs = 1) {
        onnx::Node node{std::move(op), std::move(inputs), {}, std::move(attributes)};
        while (std::ssize(node.outputs) < outputs) node.outputs.push_back(fresh_name());
        return nodes_.emplace_back(std::move(node)).outputs.back();
    }
    Name fresh_name() { return "v" + std::to_string(++serial_); }
    Name constant(const Tensor& value) {
        return add("Constant", {}, {{"value", onnx::to_array("", value)}});
    }
    Name list(const Extents& values) { return add("Constant", {}, {{"value_ints", values}}); }
    Name scalar(std::int64_t value) { return add("Constant", {}, {{"value_int", value}}); }
    Name floats(const std::vector<float>& values) {
        return add("Constant", {}, {{"value_floats", values}});
    }
    /// The size of an axis, as a list of one.
    Name size(const Name& x, std::int64_t axis) {
        return add("Shape", {x}, {{"start", axis}, {"end", axis + 1}});
    }
    Name joined(std::vector<Name> parts, std::int64_t axis = 0) {
        return add("Concat", std::move(parts), {{"axis", axis}});
    }

    /// The nodes that `build` adds, and the outputs that it returns.
    std::shared_ptr<const onnx::NodeGraph> subgraph(const std::function<std::vector<Name>()>& build,
                                                    std::vector<onnx::ValueInfo> inputs = {}) {
        std::vector<onnx::Node> outer = std::exchange(nodes_, {});
        onnx::NodeGraph graph{.inputs = std::move(inputs)};
        for (const Name& output : build()) graph.outputs.push_back({output});
        graph.nodes = std::exchange(nodes_, std::move(outer));
        return std::make_shared<const onnx::NodeGraph>(std::move(graph));
    }
    Name either(const Name& condition, const std::function<Name()>& then,
                const std::function<Name()>& otherwise) {
        const auto first = subgraph([&] { return std::vector{then()}; });
        const auto second = subgraph([&] { return std::vector{otherwise()}; });
        return add("If", {condition}, {{"then_branch", first}, {"else_branch", second}});
    }

    [[nodiscard]] onnx::Model model(const Name& y, Shape x, std::int64_t opset = 19) const {
        onnx::Model whole{
            {.nodes = nodes_, .inputs = {doubles("x", std::move(x))}, .outputs = {{"y"}}},
            {{"", opset}}};
        whole.graph.nodes.push_back({"Identity", {y}, {"y"}});
        return whole;
    }

private:
    std::vector<onnx::Node> nodes_;
    int serial_ = 0;
};

/// A model's output `y` and its gradient by `x`, along every route that leaves its sizes named.
class NamedRoutes {
public:
    explicit NamedRoutes(const onnx::Model& model)
        : written_{onnx::gradient_model(model, {{"x"}})},
          imported_{onnx::import_gradient(model, {{"x"}})},
          imported_again_{onnx::import_model(written_)} {}

    void check(const Bindings& inputs, const Tensor& y, const Tensor& gradient) const {
        const auto check_route = [&](const std::string& route, const Values& values) {
            CAPTURE(route);
            CHECK(values.at("y") == near(y));
            CHECK(values.at("grad_out@x") == near(gradient));
        };
        check_route("imported", evaluated(imported_, inputs));
        check_route("written, then fixed", run_model(written_, inputs));
        check_route("written, and still named", evaluated(imported_again_, inputs));
    }

private:
    onnx::Model written_;
    onnx::Computation imported_;
    onnx::Computation imported_again_;
};

}  // namespace teq::test
