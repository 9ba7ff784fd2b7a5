#include <teq/error.hpp>
#include <teq/graph.hpp>

#include "models.hpp"

namespace teq::test {
namespace {

onnx::Array whole_numbers(std::string name, const Extents& values, Extents shape) {
    Tensor tensor{DType::i64, std::move(shape)};
    std::ranges::copy(values, tensor.data<std::int64_t>().begin());
    return onnx::to_array(std::move(name), tensor);
}

/// Imports nodes that lead from `x` to `y`.
onnx::Computation imported(Shape x, std::vector<onnx::Node> nodes,
                           std::vector<onnx::Array> constants = {}) {
    return onnx::import_model({{.nodes = std::move(nodes),
                                .inputs = {doubles("x", std::move(x))},
                                .outputs = {{"y"}},
                                .initializers = std::move(constants)}});
}

/// A chain of nodes from `first` to `y`, each of which takes the one before it twice.
std::vector<onnx::Node> doubling(onnx::Node first, const std::string& op) {
    std::vector<onnx::Node> nodes{std::move(first)};
    for (int k = 0; k < 60; ++k) {
        const std::string last = nodes.back().outputs.front();
        nodes.push_back({op, {last, last}, {k == 59 ? "y" : last + "'"}});
    }
    return nodes;
}

TEST_CASE("a small model cannot ask for a huge sequence, size or table") {
    constexpr std::int64_t huge = 1'000'000'000'000;
    CHECK_ERROR(imported({huge}, {{"SplitToSequence", {"x"}, {"y"}}}), UnsupportedError, "limit");
    CHECK_ERROR(imported({2}, doubling({"Identity", {"x"}, {"s"}}, "SequenceConstruct")),
                UnsupportedError, "only tensors");

    std::vector<onnx::Node> squares = doubling({"Shape", {"x"}, {"s"}}, "Mul");
    squares.back().outputs = {"size"};
    squares.push_back({"ConstantOfShape", {"size"}, {"y"}});
    CHECK_ERROR(imported({Dim{"n"}}, squares), UnsupportedError, "limit");

    const onnx::Node pad{"Pad", {"x", "pads"}, {"y"}, {{"mode", std::string{"edge"}}}};
    const Expr padded =
        imported({2}, {pad}, {whole_numbers("pads", {0, huge}, {2})}).outputs[0].value;
    CHECK(padded.dim(0).value() == huge + 2);

    const onnx::Node resize{"Resize", {"x", "", "scales"}, {"y"}, {{"mode", std::string{"cubic"}}}};
    const Graph resized{
        imported({4}, {resize}, {onnx::to_array("scales", {{1e5}, {1}, DType::f32})})
            .outputs[0]
            .value};
    for (const Expr& node : resized) CHECK((node.op() != Op::literal || node.rank() == 0));
}

TEST_CASE("an axis or an element too large for our integers is refused, and does not wrap") {
    const onnx::Node turn{"Transpose", {"x"}, {"y"}, {{"perm", Extents{1, std::int64_t{1} << 32}}}};
    CHECK_ERROR(imported({2, 3}, {turn}), UnsupportedError, "no axis 4294967296");
    onnx::Array top = whole_numbers("top", {-1}, {});
    top.element = onnx::ElementType::u64;
    CHECK_ERROR(onnx::to_tensor(top), UnsupportedError, "does not fit an i64");
}

}  // namespace
}  // namespace teq::test
