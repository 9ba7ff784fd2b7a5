// The other tests read written models back with our own importer, which could share a mistake with
// the exporter. These run them in ONNX Runtime.

#include <cstdlib>

#include <fmt/format.h>

#include <teq/teq.hpp>

#include "models.hpp"
#include "tests/support/random_expr.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/skip.hpp"

namespace teq::test {
namespace {

/// Models with the outputs that they must give. One run of Python computes them all.
class InOnnxRuntime {
public:
    void add(std::string label, const onnx::Model& model, const Bindings& inputs, Values expected) {
        const std::string stem = stem_of(cases_.size());
        onnx::write_model(stem + ".onnx", model);
        write_npz(stem + ".in.npz", {inputs.by_name().begin(), inputs.by_name().end()});
        cases_.emplace_back(std::move(label), std::move(expected));
    }

    void add_formula(std::string label, const Expr& root, const Bindings& at) {
        add(std::move(label), onnx::export_model({{{"result", root}}}), at,
            {{"result", evaluate(root, at)}});
    }

    /// The gradient model of one with the input `x` and the output `y`, by `x` and all parameters.
    void add_gradient(std::string label, const onnx::Model& model, const Tensor& x) {
        onnx::GradientOptions options{{"x"}};
        for (const onnx::Array& weight : model.graph.initializers)
            options.names.push_back(weight.name);
        Bindings inputs{{"x", x}};
        const Tensor y = run_model(model, inputs).at("y");
        inputs.set("grad_in@y", Random{2}.tensor(y.extents(), -1, 1, y.dtype()));
        add(std::move(label), onnx::gradient_model(model, options), inputs,
            evaluated(onnx::import_gradient(model, options), inputs));
    }

    /// Compares each output with what `match` makes of the expected one.
    void run(decltype(near_or_noise)& match, std::optional<double> tolerance = {}) const {
        const std::string command =
            fmt::format("python3 -B '{}/tests/eteq/onnx/run_in_onnx_runtime.py' '{}'", SOURCE_ROOT,
                        folder_.path().string());
        REQUIRE(std::system(command.c_str()) == 0);  // NOLINT(cert-env33-c, concurrency-mt-unsafe)
        for (std::size_t k = 0; k < cases_.size(); ++k) {
            INFO(cases_[k].first);
            if (std::filesystem::exists(stem_of(k) + ".error")) {
                FAIL_CHECK(read_file(stem_of(k) + ".error"));
                continue;
            }
            const NamedTensors outputs = read_npz(stem_of(k) + ".out.npz");
            CHECK(outputs.size() == cases_[k].second.size());
            for (const auto& output : outputs) {
                INFO(output.first);
                CHECK(output.second == match(cases_[k].second.at(output.first), tolerance));
            }
        }
    }

private:
    [[nodiscard]] std::string stem_of(std::size_t k) const {
        return folder_.path() / std::to_string(k);
    }

    ScratchFolder folder_;
    std::vector<std::pair<std::string, Values>> cases_;
};

TEST_CASE_FIXTURE(InOnnxRuntime, "ONNX Runtime runs random expressions and their gradients") {
    if (skipped_without(Need::onnx_runtime)) return;
    int written = 0;
    for (const auto seed : seeds(150)) {
        const DType dtype = seed % 2 == 0 ? DType::f64 : DType::f32;
        const Sample sample = random_sample(seed, {.dtype = dtype, .named_sizes = false});
        for (const Expr& root : {sample.root, derive(sample.root, sample.inputs[0])}) try {
                add_formula(fmt::format("seed {}: {}", seed, root), root, sample.values);
                ++written;
            } catch (const UnsupportedError& error) {
                CHECK(error.what() == doctest::Contains("ONNX has no op for"));
            }
    }
    CHECK(written >= floor_of(260));
    run(near_or_noise);
}

TEST_CASE_FIXTURE(InOnnxRuntime, "ONNX Runtime runs loops and products of named sizes, even 0") {
    if (skipped_without(Need::onnx_runtime)) return;
    for (const std::string formula :
         {"x.T @ x", "f(s, t) = sin(s)*t + 1; sum(scan(f, 1, x[:, 0]))", "softmax(x[::-1]*n)",
          "logdet(x.T @ x + eye(2))", "prod(x + 2)", "cumsum(x[1:], 0)"})
        for (const int rows : {0, 1, 4}) {
            const Program program = parse("x: [n, 2]; " + formula);
            const Bindings at{{"x", Random{1}.tensor({rows, 2})}};
            const std::string label = fmt::format("{} with n = {}", formula, rows);
            add_formula(label, program.root, at);
            add_formula("the gradient of " + label, derive(pow(program.root, 2), program.find("x")),
                        at);
        }
    run(near_or_noise);
}

TEST_CASE_FIXTURE(InOnnxRuntime, "ONNX Runtime runs a function with a derivative rule") {
    if (skipped_without(Need::onnx_runtime)) return;
    const Expr slope = parse("v: [n]; f(x) = round(x); f'(x) = f(x); hessian(sum(f(v)^2), v)").root;
    const Bindings at{{"v", Tensor{{0.8, 2.1}, {2}}}};
    add("rule", onnx::export_model({{{"result", slope}}}), at,
        {{"result", Tensor{{4, 0, 0, 16}, {2, 2}}}});
    run(near_or_noise);
}

TEST_CASE_FIXTURE(InOnnxRuntime, "functions keep their digits in ONNX Runtime") {
    if (skipped_without(Need::onnx_runtime)) return;
    const Bindings at{
        {"x", parse_tensor("[0, 1e-300, 1e-9, -1e-9, 0.3, -0.999, 1, 3, -6, 26, -40]")}};
    for (const std::string function :
         {"sin",      "cos",   "tan",   "asin",  "acos",  "atan", "sinh",
          "cosh",     "asinh", "acosh", "atanh", "erf",   "erfc", "sigmoid",
          "softplus", "expm1", "log1p", "log2",  "log10", "cbrt", "tanh"})
        add_formula(function, parse("x: [n]; " + function + "(x)").root, at);
    run(relatively_near, 1e-12);
}

/// A model in f32 of one node, which takes `x` and random parameters of the given extents.
onnx::Model one_layer(const std::string& op, const onnx::NodeAttributes& attributes,
                      const std::vector<Extents>& parameters) {
    onnx::Model model{{.nodes = {{op, {"x"}, {"y"}, attributes}},
                       .inputs = {{"x", onnx::ElementType::f32, Shape{Dim{"batch"}, 4, 6}}},
                       .outputs = {{"y", onnx::ElementType::f32}}}};
    Random random{3};
    for (const Extents& extents : parameters) {
        const std::string name = fmt::format("w{}", model.graph.initializers.size());
        model.graph.nodes[0].inputs.push_back(name);
        model.graph.initializers.push_back(
            onnx::to_array(name, random.tensor(extents, 0.05, 0.5, DType::f32)));
    }
    return model;
}

TEST_CASE_FIXTURE(InOnnxRuntime, "ONNX Runtime runs the gradient models of common layers") {
    if (skipped_without(Need::onnx_runtime)) return;
    const auto add_layer = [&](const std::string& op, const onnx::NodeAttributes& attributes,
                               const std::vector<Extents>& parameters) {
        for (const int batch : {1, 3})
            add_gradient(fmt::format("{} on a batch of {}", op, batch),
                         one_layer(op, attributes, parameters),
                         Random{1}.tensor({batch, 4, 6}, -1, 1, DType::f32));
    };
    const onnx::NodeAttributes window{
        {"kernel_shape", Extents{3}}, {"strides", Extents{2}}, {"pads", Extents{1, 0}}};
    const onnx::NodeAttributes hidden{{"hidden_size", std::int64_t{2}}};
    add_layer("MatMul", {}, {{6, 5}});
    add_layer("Conv", window, {{2, 4, 3}, {2}});
    add_layer("ConvTranspose", window, {{4, 2, 3}, {2}});
    add_layer("MaxPool", window, {});
    add_layer("AveragePool", window, {});
    add_layer("BatchNormalization", {}, {{4}, {4}, {4}, {4}});
    add_layer("LayerNormalization", {}, {{6}, {6}});
    add_layer("PRelu", {}, {{6}});
    add_layer("LSTM", hidden, {{1, 8, 6}, {1, 8, 2}, {1, 16}});
    add_layer("GRU", hidden, {{1, 6, 6}, {1, 6, 2}, {1, 12}});
    for (const char* op : {"Relu", "Sigmoid", "Erf", "Softmax", "LogSoftmax", "ReduceMax"})
        add_layer(op, {}, {});
    add_gradient("a dense layer in f64", small_model(), Random{1}.tensor({3, 2}));
    run(near_or_noise);
}

}  // namespace
}  // namespace teq::test
