#include <algorithm>

#include <teq/error.hpp>

#include "models.hpp"

namespace teq::test {
namespace {

/// In the small model, both rows give z = 0, where tanh has slope 1.
Bindings small_inputs() {
    return {{"x", Tensor{{1, 2, 3, 4}, {2, 2}}}, {"grad_in@y", Tensor{{1, 10}, {2, 1}}}};
}

Values gradients_of(const onnx::Model& model, const onnx::GradientOptions& options = {}) {
    const Values written = run_model(onnx::gradient_model(model, options), small_inputs());
    for (const auto& [name, value] :
         evaluated(onnx::import_gradient(model, options), small_inputs()))
        CHECK(written.at(name) == near(value));
    return written;
}

std::shared_ptr<const onnx::NodeGraph> subgraph(onnx::NodeGraph graph) {
    return std::make_shared<const onnx::NodeGraph>(std::move(graph));
}

TEST_CASE("a gradient model keeps the model, and adds seeds and gradients in order") {
    const onnx::Model model = onnx::gradient_model(small_model());
    CHECK(names_of(model.graph.inputs) == "x grad_in@y");
    CHECK(names_of(model.graph.outputs) == "y grad_out@w grad_out@b");
    CHECK(names_of(model.graph.initializers) == "w b");
    CHECK(model.graph.nodes[2].name == "squash");
    CHECK(model.graph.inputs[1].shape == Shape{Dim{"batch"}, 1});
    CHECK(onnx::to_bytes(model) == onnx::to_bytes(onnx::gradient_model(small_model())));
    CHECK(gradients_of(small_model()).at("grad_out@w") == near("[[31], [42]]"));
}

TEST_CASE("training seeds the one output with ones") {
    onnx::Model model = small_model();
    CHECK(names_of(onnx::gradient_model(model, {.training = true}).graph.inputs) == "x");
    CHECK(gradients_of(model, {.training = true}).at("grad_out@b") == near("[2]"));
    model.graph.outputs.push_back(doubles("z", {Dim{"batch"}, 1}));
    CHECK_ERROR(onnx::gradient_model(model, {.training = true}), ValueError, "one output");
    CHECK(names_of(onnx::gradient_model(model).graph.inputs) == "x grad_in@y grad_in@z");
}

TEST_CASE("split passes are joined by retained values") {
    const auto [forward, backward] = onnx::split_gradient_model(small_model(), {{"x", "w"}});
    CHECK(names_of(forward.graph.outputs) == "y retained_x retained_z");
    CHECK(names_of(backward.graph.inputs) == "grad_in@y retained_x retained_z");
    Bindings inputs = small_inputs();
    for (const auto& [name, value] : run_model(forward, inputs)) inputs.set(name, value);
    CHECK(run_model(backward, inputs).at("grad_out@x") == near("[[1, -1], [10, -10]]"));
}

TEST_CASE("an intermediate is told from another of equal value") {
    onnx::Model model = small_model();
    model.graph.nodes.back() = {"Add", {"product", "b"}, {"twin"}};
    model.graph.nodes.push_back({"Sum", {"z", "twin", "twin"}, {"y"}});
    const Values values = gradients_of(model, {{"twin", "z", "product"}});
    CHECK(values.at("grad_out@z") == near("[[1], [10]]"));
    CHECK(values.at("grad_out@twin") == near("[[2], [20]]"));
    CHECK(values.at("grad_out@product") == near("[[3], [30]]"));
    CHECK_ERROR(onnx::gradient_model(model, {{"twine"}}), ValueError, "no value named 'twine'");
}

TEST_CASE("integers, and floats that only steer a shape, are not parameters") {
    onnx::Model model = small_model();
    model.graph.initializers.push_back(onnx::to_array("scales", {{1, 1}, {2}, DType::f32}));
    model.graph.initializers.push_back(onnx::to_array("shape", {{-1, 1}, {2}, DType::i64}));
    model.graph.nodes.back() = {"Resize", {"z", "", "scales"}, {"resized"}};
    model.graph.nodes.push_back({"Reshape", {"resized", "shape"}, {"y"}});
    CHECK(names_of(onnx::gradient_model(model).graph.outputs) == "y grad_out@w grad_out@b");
    CHECK_ERROR(onnx::gradient_model(model, {{"shape"}}), ValueError, "not a float tensor");
}

TEST_CASE("bfloat16 is read and rounded to, and its gradient is a float") {
    onnx::Model model = small_model();
    // These bytes are 1 and -1.
    model.graph.initializers[0] = {"short",
                                   onnx::ElementType::bf16,
                                   {2, 1},
                                   std::make_shared<const std::string>("\x80\x3f\x80\xbf")};
    model.graph.nodes.insert(model.graph.nodes.begin(), {"CastLike", {"short", "x"}, {"w"}});
    CHECK(gradients_of(model).at("grad_out@short") == near("[[31], [42]]"));
    CHECK(onnx::gradient_model(model).graph.outputs[1].element == onnx::ElementType::f32);

    model.graph.nodes = {{"CastLike", {"x", "short"}, {"y"}}};
    CHECK(run_model(model, {{"x", Tensor{{257, 1.01}, {1, 2}}}}).at("y") ==
          near("[[256, 1.0078125]]", 0));
}

TEST_CASE("SAME padding of a dilated window is written out") {
    const onnx::Node pool{"MaxPool",
                          {"x"},
                          {"y"},
                          {{"auto_pad", std::string{"SAME_UPPER"}},
                           {"kernel_shape", Extents{2}},
                           {"dilations", Extents{2}}}};
    const onnx::Model written = onnx::gradient_model(
        {{.nodes = {pool}, .inputs = {doubles("x", {1, 1, 3})}, .outputs = {{"y"}}}},
        {{"x"}, true});
    CHECK(std::ranges::count(written.graph.nodes, "MaxPool", &onnx::Node::op) == 0);
    CHECK(run_model(written, {{"x", Tensor{{1, 2, 3}, {1, 1, 3}}}}).at("y") ==
          near("[[[2, 3, 2]]]"));
}

TEST_CASE("shape arithmetic is folded with the batch size still named") {
    onnx::Model model = small_model();
    model.graph.initializers.push_back(onnx::to_array("zero", {{0}, {1}, DType::i64}));
    model.graph.initializers.push_back(onnx::to_array("one", {{1}, {1}, DType::i64}));
    model.graph.nodes = {{"Size", {"x"}, {"count"}},
                         {"Mul", {"count", "one"}, {"stop"}},
                         {"Slice", {"x", "zero", "stop", "one"}, {"all"}},
                         {"Concat", {"one", "stop"}, {"shape"}, {{"axis", std::int64_t{0}}}},
                         {"Reshape", {"all", "shape"}, {"y"}}};
    CHECK(onnx::import_model(model).outputs[0].value.shape() == Shape{1, 2 * Dim{"batch"}});
}

TEST_CASE("an unsupported op matters only between a target and an output") {
    onnx::Model model = small_model();
    model.graph.nodes.front().inputs[0] = "strange";
    model.graph.nodes.insert(model.graph.nodes.begin(),
                             {"Mystery", {"x"}, {"strange"}, {}, "first"});
    CHECK_ERROR(onnx::gradient_model(model), UnsupportedError, "node 'first' (Mystery)");
    model.graph.values.push_back(doubles("strange", {Dim{"batch"}, 2}));
    CHECK_ERROR(onnx::gradient_model(model, {{"x"}}), UnsupportedError, "node 'first' (Mystery)");
    CHECK_ERROR(onnx::import_model(model), UnsupportedError, "node 'first' (Mystery)");

    onnx::Model written = onnx::gradient_model(model);
    REQUIRE(written.graph.nodes.front().op == "Mystery");
    written.graph.nodes.front().op = "Identity";
    CHECK(run_model(written, small_inputs()).at("grad_out@w") == near("[[31], [42]]"));
}

TEST_CASE("a malformed node or an unknown attribute is refused by name") {
    onnx::Model model = small_model();
    model.graph.nodes.back().attributes.emplace("novel", 1.0F);
    CHECK_ERROR(onnx::import_model(model), UnsupportedError, "(Tanh): its attribute 'novel'");
    for (const std::string& op : onnx::supported_ops())
        for (std::size_t count = 0; count < 5; ++count) {
            model.graph.nodes.back() = {op, std::vector<std::string>(count, "w"), {"y"}, {}, "odd"};
            try {
                std::ignore = onnx::import_model(model);
            } catch (const Error& error) {
                CHECK(error.what() == doctest::Contains("node 'odd'"));
            }
        }
}

TEST_CASE("nodes of an old opset are rewritten where their meaning changed") {
    onnx::Model model = small_model();
    model.opsets[""] = 9;
    model.graph.nodes.back() = {"Softmax", {"z"}, {"y"}, {{"axis", std::int64_t{0}}}};
    CHECK(onnx::gradient_model(model).opsets.at("") == 17);
    CHECK(gradients_of(model, {{"z"}}).at("grad_out@z") == near("[[-2.25], [2.25]]"));
}

TEST_CASE("the backward pass reads the mask that Dropout drew") {
    onnx::Model model = small_model();
    model.graph.initializers.push_back(onnx::to_array("on", {{1}, {}, DType::boolean}));
    model.graph.nodes.back() = {"Dropout", {"z", "", "on"}, {"y"}};
    Bindings inputs = small_inputs();
    inputs.set("retained_y_mask", Tensor{{0, 1}, {2, 1}, DType::boolean});
    const onnx::Model backward = onnx::split_gradient_model(model, {{"b"}}).backward;
    CHECK(run_model(backward, inputs).at("grad_out@b") == near("[20]"));
}

TEST_CASE("the backward pass reads the noise that the model drew") {
    onnx::Model model = small_model();
    model.graph.nodes.back() = {"RandomNormalLike", {"z"}, {"noise"}};
    model.graph.nodes.push_back({"Mul", {"z", "noise"}, {"y"}});
    Bindings inputs = small_inputs();
    inputs.set("retained_noise", Tensor{{2, 3}, {2, 1}});
    const onnx::Model backward = onnx::split_gradient_model(model, {{"b"}}).backward;
    CHECK(run_model(backward, inputs).at("grad_out@b") == near("[32]"));
}

TEST_CASE("If and Loop are derived through the outer values that they use") {
    onnx::Model model = small_model();
    model.graph.initializers.push_back(onnx::to_array("steps", {{3}, {}, DType::i64}));
    const auto body = subgraph({.nodes = {{"Mul", {"carried", "b"}, {"next"}}},
                                .inputs = {{"step"}, {"go"}, {"carried"}},
                                .outputs = {{"go"}, {"next"}}});
    const auto negated =
        subgraph({.nodes = {{"Neg", {"looped"}, {"minus"}}}, .outputs = {{"minus"}}});
    model.graph.nodes.back() = {"Loop", {"steps", "", "product"}, {"looped"}, {{"body", body}}};
    model.graph.nodes.push_back({"Mul", {"b", "b"}, {"square"}});
    model.graph.nodes.push_back({"Greater", {"square", "b"}, {"large"}});
    model.graph.nodes.push_back(
        {"If",
         {"large"},
         {"y"},
         {{"then_branch", negated}, {"else_branch", subgraph({.outputs = {{"looped"}}})}}});
    // y = product*b^3, with product = -1 and b = 1.
    CHECK(gradients_of(model).at("grad_out@b") == near("[-33]"));

    // Training may move b to where the other branch is taken.
    onnx::Model trained = onnx::gradient_model(model);
    trained.graph.initializers[1] = onnx::to_array("b", {{2}, {1}});
    CHECK(run_model(trained, small_inputs()).at("grad_out@b") == near("[132]"));
}

TEST_CASE("MeanVarianceNormalization is written with its axes, as ONNX's checker needs") {
    const onnx::Model model{{.nodes = {{"MeanVarianceNormalization", {"x"}, {"y"}}},
                             .inputs = {doubles("x", {2, 1, 2, 2})},
                             .outputs = {doubles("y", {2, 1, 2, 2})}}};
    const onnx::Node node = onnx::gradient_model(model, {{"x"}}).graph.nodes.front();
    CHECK((std::get<Extents>(node.attributes.at("axes")) == Extents{0, 2, 3}));
}

}  // namespace
}  // namespace teq::test
