#pragma once

#include <teq/onnx.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

namespace teq::test {

using Values = std::map<std::string, Tensor>;

inline Values evaluated(const onnx::Computation& whole, Bindings inputs) {
    for (const auto& [name, weight] : whole.weights.by_name())
        if (!inputs.by_name().contains(name)) inputs.set(name, weight);
    std::vector<Expr> roots;
    for (const auto& output : whole.outputs) roots.push_back(output.value);
    Values values;
    for (std::size_t k = 0; Tensor & value : evaluate(roots, inputs))
        values.emplace(whole.outputs[k++].name, std::move(value));
    return values;
}

/// The model's outputs, by importing it.
inline Values run_model(const onnx::Model& model, const Bindings& inputs) {
    return evaluated(onnx::import_model(model, {.values = &inputs}), inputs);
}

inline onnx::ValueInfo doubles(std::string name, Shape shape) {
    return {std::move(name), onnx::ElementType::f64, std::move(shape)};
}

/// y = tanh(x @ w + b), through the intermediates `product` and `z`.
inline onnx::Model small_model() {
    return {{.nodes = {{"MatMul", {"x", "w"}, {"product"}},
                       {"Add", {"product", "b"}, {"z"}},
                       {"Tanh", {"z"}, {"y"}, {}, "squash"}},
             .inputs = {doubles("x", {Dim{"batch"}, 2})},
             .outputs = {doubles("y", {Dim{"batch"}, 1})},
             .initializers = {onnx::to_array("w", {{1, -1}, {2, 1}}),
                              onnx::to_array("b", {{1}, {1}})}}};
}

template <class Named>
std::string names_of(const std::vector<Named>& items) {
    std::string names;
    for (const Named& item : items) names += (names.empty() ? "" : " ") + item.name;
    return names;
}

}  // namespace teq::test
