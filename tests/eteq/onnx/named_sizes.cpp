// The values here are ONNX Runtime's. Unless a case says otherwise, x is 1, 2, 3, ...

#include <limits>
#include <numeric>

#include <teq/error.hpp>
#include <teq/io.hpp>

#include "builder.hpp"

namespace teq::test {
namespace {

constexpr std::int64_t to_the_end = std::numeric_limits<std::int64_t>::max();

Tensor counting(const Extents& sizes) {
    Tensor x{DType::f64, sizes};
    std::iota(x.data<double>().begin(), x.data<double>().end(), 1.0);
    return x;
}

class Line : protected ModelBuilder {
protected:
    /// For x of shape [1, 1, w]: checks the entries of y, and those of the gradient of their sum.
    void check(const Name& y, const std::vector<double>& entries, const std::vector<double>& slopes,
               std::int64_t opset = 19) const {
        const Tensor expected{entries, {1, 1, std::ssize(entries)}};
        const Tensor gradient{slopes, {1, 1, std::ssize(slopes)}};
        const Bindings inputs{
            {"x", counting(gradient.extents())},
            {"grad_in@y", Tensor{std::vector(entries.size(), 1.0), expected.extents()}}};
        for (const Dim& width : Shape{Dim{"w"}, -1, slopes.size()})
            NamedRoutes{model(y, {1, 1, width}, opset)}.check(inputs, expected, gradient);
    }

    Name slice_of(const Name& start, const Name& stop, std::int64_t step = 1) {
        return add("Slice", {"x", start, stop, list({2}), list({step})});
    }
    Name entry(const Name& position) {
        return add("Gather", {"x", position}, {{"axis", std::int64_t{2}}});
    }
    Name total() { return add("ReduceSum", {"x", list({2})}); }
};

TEST_CASE_FIXTURE(Line, "slices clamp as ONNX says") {
    check(slice_of(list({-4}), list({to_the_end})), {1, 2, 3}, {1, 1, 1});
    check(slice_of(list({1}), list({-1})), {}, {0});
    check(slice_of(list({-9}), list({-to_the_end - 1}), -1), {1}, {1, 0, 0});
    check(slice_of(list({-to_the_end}), list({-to_the_end}), -1), {1}, {1, 0, 0});
    check(slice_of(list({0}), add("Sub", {size("x", 2), list({4})})), {1, 2}, {1, 1, 0});
}

TEST_CASE_FIXTURE(Line, "SAME padding with a stride above the kernel") {
    const auto strided = [&](std::int64_t stride) {
        return add("Conv", {"x", constant({{1}, {1, 1, 1}})},
                   {{"auto_pad", std::string{"SAME_UPPER"}}, {"strides", Extents{stride}}});
    };
    check(strided(2), {1, 3, 5}, {1, 0, 1, 0, 1, 0});
    check(strided(3), {1, 4}, {1, 0, 0, 1, 0, 0});
    check(strided(4), {2, 6}, {0, 1, 0, 0, 0, 1, 0, 0});
    check(add("ConvTranspose", {"x", constant({{1}, {1, 1, 1}})},
              {{"auto_pad", std::string{"SAME_UPPER"}}, {"strides", Extents{3}}}),
          {1, 0, 0, 2}, {1, 1});
}

TEST_CASE_FIXTURE(Line, "no window of ceil_mode starts in the padding") {
    const Name y = add("MaxPool", {"x"},
                       {{"kernel_shape", Extents{2}},
                        {"strides", Extents{2}},
                        {"pads", Extents{1, 1}},
                        {"ceil_mode", std::int64_t{1}}});
    check(y, {1, 3, 5}, {1, 0, 1, 0, 1});
    check(y, {1, 3, 4}, {1, 0, 1, 1});
}

TEST_CASE_FIXTURE(Line, "Resize rounds sizes and places in float") {
    const onnx::NodeAttributes floored{
        {"coordinate_transformation_mode", std::string{"asymmetric"}},
        {"nearest_mode", std::string{"floor"}}};
    check(add("Resize", {"x", "", "", list({1, 1, 2})}, floored), {1, 4}, {1, 0, 0, 1, 0, 0});
    check(add("Resize", {"x", floats({1, 1, 0.6F})}), {1, 3}, {1, 0, 1, 0}, 10);
    check(add("Resize", {"x", "", "", list({1, 1, 1})},
              {{"mode", std::string{"linear"}},
               {"coordinate_transformation_mode", std::string{"pytorch_half_pixel"}}}),
          {1}, {1, 0, 0});
    for (const float scale : {0.7F, 1.3F, 2.1F, 1.0F / 3}) {
        const Name y = add("Resize", {"x", "", floats({scale})});
        const Dim length = onnx::import_model(model(y, {Dim{"w"}})).outputs[0].value.dim(0);
        for (std::int64_t width = 0; width < 3000; width += 30)
            CHECK(length.bind({{"w", width}}).value() ==
                  static_cast<std::int64_t>(scale * static_cast<float>(width)));
    }
}

TEST_CASE_FIXTURE(Line, "a size that is rounded twice as a float must be fixed") {
    const Name width = add("Cast", {size("x", 0)}, {{"to", std::int64_t{1}}});
    const Name real = add("Add", {add("Mul", {width, floats({0.7F})}), floats({0.5F})});
    const Name y = add("ConstantOfShape", {add("Cast", {real}, {{"to", std::int64_t{7}}})});
    CHECK_ERROR(onnx::import_model(model(y, {Dim{"w"}})), UnsupportedError, "not fixed");
    CHECK(onnx::import_model(model(y, {5})).outputs[0].value.dim(0).value() == 4);
}

TEST_CASE_FIXTURE(Line, "amounts of padding may turn negative") {
    const Name to_four = joined({list({0}), add("Sub", {list({4}), size("x", 2)})});
    const auto padded = [&](const char* mode) {
        return add("Pad", {"x", to_four, "", list({2})}, {{"mode", std::string{mode}}});
    };
    check(padded("constant"), {1, 2, 0, 0}, {1, 1});
    check(padded("edge"), {1, 2, 2, 2}, {1, 3});
    check(padded("edge"), {1, 2, 3, 4}, {1, 1, 1, 1, 0});
}

TEST_CASE_FIXTURE(Line, "a named size broadcasts where it is 1") {
    check(add("Expand", {"x", list({3})}), {1, 1, 1}, {3});
    const Name product = add("Mul", {"x", constant({{10, 20}, {2}})});
    check(product, {10, 20}, {30});
    check(product, {10, 40}, {10, 20});
    CHECK_ERROR(evaluated(onnx::import_model(model(product, {Dim{"w"}})), {{"x", counting({3})}}),
                Error, "outside");
}

TEST_CASE_FIXTURE(Line, "sizes that must agree are checked once they are known") {
    const Name product = add("MatMul", {"x", constant({{1, 10}, {2, 1}})});
    check(product, {21}, {1, 10});
    const Name pairs = add("Reshape", {"x", list({1, -1, 2})});
    check(add("ReduceSum", {pairs, list({1})}), {4, 6}, {1, 1, 1, 1});
    for (const auto& [y, width] : {std::pair{product, 1}, {pairs, 3}, {add("Squeeze", {"x"}), 1}}) {
        const onnx::Computation whole = onnx::import_model(model(y, {1, 1, Dim{"w"}}));
        const Bindings inputs{{"x", counting({1, 1, width})}};
        CHECK_ERROR(evaluated(whole, inputs), Error, "outside");
    }
}

TEST_CASE_FIXTURE(Line, "a computed 0 in Reshape stands for the input's size") {
    const Name width = add("Sub", {size("x", 2), list({2})});
    const Name y = add("Reshape", {"x", joined({list({1, 1}), width})});
    check(y, {1, 2}, {1, 1});
}

TEST_CASE_FIXTURE(Line, "the branch of an If that is not taken does not fail") {
    const auto longer_than = [&](std::int64_t k) {
        return add("Greater", {size("x", 2), list({k})});
    };
    const Name first =
        either(longer_than(0), [&] { return entry(list({0})); }, [&] { return total(); });
    check(first, {0}, {});
    check(first, {1}, {1, 0});
    const Name smoothed = either(
        longer_than(2), [&] { return add("AveragePool", {"x"}, {{"kernel_shape", Extents{3}}}); },
        [] { return "x"; });
    check(smoothed, {1}, {1});
    check(smoothed, {2, 3}, {1. / 3, 2. / 3, 2. / 3, 1. / 3});

    const Name sum = add("Cast", {add("Reshape", {total(), list({1})})}, {{"to", std::int64_t{7}}});
    const Name by_data = either(
        add("Less", {sum, size("x", 2)}), [&] { return entry(sum); }, [&] { return total(); });
    check(either(
              add("Less", {sum, list({0})}), [&] { return entry(list({5})); },
              [&] { return total(); }),
          {3}, {1, 1});
    check(by_data, {6}, {1, 1, 1});
    const Name unguarded =
        either(longer_than(0), [&] { return entry(sum); }, [&] { return total(); });
    CHECK_ERROR(evaluated(onnx::import_model(model(unguarded, {1, 1, Dim{"w"}})),
                          {{"x", counting({1, 1, 3})}}),
                ValueError, "index 6");
}

TEST_CASE_FIXTURE(Line, "a loop of no steps does not fail") {
    const auto body =
        subgraph([&] { return std::vector<Name>{"go", add("Add", {"state", entry(list({0}))})}; },
                 {{"step"}, {"go"}, {"state"}});
    const Name y = add("Loop", {size("x", 2), "", total()}, {{"body", body}});
    check(y, {0}, {});
    check(y, {5}, {3, 1});
}

TEST_CASE("unnamed sizes of different inputs may be the same") {
    const onnx::Model model{
        {.nodes = {{"Mul", {"x", "t"}, {"product"}},
                   {"Concat", {"product", "t"}, {"y"}, {{"axis", std::int64_t{1}}}}},
         .inputs = {doubles("x", {-1, 1}), doubles("t", {-1, 1})},
         .outputs = {doubles("y", {-1, -1})}}};
    const Bindings inputs{{"x", counting({2, 1})},
                          {"t", parse_tensor("[[5], [7]]")},
                          {"grad_in@y", counting({2, 2})}};
    NamedRoutes{model}.check(inputs, parse_tensor("[[5, 5], [14, 7]]"),
                             parse_tensor("[[5], [21]]"));
}

}  // namespace
}  // namespace teq::test
