#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <teq/convolution.hpp>
#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/io.hpp>
#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/parse.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "models.hpp"
#include "tests/support/random_expr.hpp"

namespace teq::test {
namespace {

Tensor through_onnx(const Expr& root, const Bindings& values) {
    return run_model(onnx::export_model({{{"result", root}}}), values).at("result");
}

TEST_CASE("random expressions and their gradients survive export and import") {
    int written = 0;
    for (const auto seed : seeds(150)) {
        CAPTURE(seed);
        const DType dtype = seed % 2 == 0 ? DType::f64 : DType::f32;
        const Sample sample = random_sample(seed, {.dtype = dtype, .named_sizes = false});
        for (const Expr& root : {sample.root, derive(sample.root, sample.inputs[0])}) try {
                CHECK(through_onnx(root, sample.values) ==
                      near_or_noise(sample.evaluate(root), dtype == DType::f64 ? 1e-7 : 1e-3));
                ++written;
            } catch (const UnsupportedError& error) {
                CHECK(error.what() == doctest::Contains("ONNX has no op for"));
            }
    }
    CHECK(written >= floor_of(260));
}

TEST_CASE("ops that ONNX lacks are right at their corners") {
    const Bindings values{{"x", Tensor{{0, 1e-20, -2, 3}, {4}}}};
    for (const std::string formula :
         {"log1p(abs(x))", "expm1(x)", "hypot(x, x)", "atan2(x, -x)", "x % 2", "x % -2", "cbrt(x)",
          "grad(prod(x), x)", "sinh(x)", "cos(x)", "asinh(x)", "softplus(400*x)", "x[::-1]*n",
          "x[1:]/((n + 1)//2)"}) {
        CAPTURE(formula);
        const Expr root = parse("x: [n]; " + formula).root;
        CHECK(through_onnx(root, values) == relatively_near(evaluate(root, values)));
    }
}

TEST_CASE("the gradient of a determinant is right at singular matrices") {
    const Expr a = symbol("a", {Dim{"n"}, Dim{"n"}});
    for (const char* matrix : {"[[0]]", "[[1, 2], [2, 4]]", "[[1, 0, 0], [0, 0, 0], [0, 0, 0]]",
                               "[[0, 1, 2], [0, 3, 4], [0, 5, 7]]", "[[2, 1], [1, 3]]"}) {
        const Bindings values{{a, parse_tensor(matrix)}};
        CHECK(through_onnx(derive(det(a), a), values) == near(evaluate(derive(det(a), a), values)));
    }
}

TEST_CASE("functions keep their digits over the whole range, in ops that runtimes have") {
    const std::vector<double> points{0,
                                     1e-300,
                                     1e-9,
                                     0.3,
                                     0.999999,
                                     1,
                                     std::numbers::pi / 2,
                                     std::numbers::pi,
                                     6,
                                     26,
                                     40,
                                     710.3,
                                     1e5 * std::numbers::pi,
                                     1e308,
                                     HUGE_VAL};
    std::vector<double> both = points;
    for (const double point : points) both.push_back(-point);
    const Bindings values{{"x", Tensor{both, {std::ssize(both)}}}};
    for (const std::string function :
         {"sin",      "cos",   "tan",   "asin",  "acos",  "atan", "sinh",
          "cosh",     "asinh", "acosh", "atanh", "erf",   "erfc", "sigmoid",
          "softplus", "expm1", "log1p", "log2",  "log10", "cbrt"}) {
        CAPTURE(function);
        const Expr root = parse("x: [n]; " + function + "(x)").root;
        const onnx::Model model = onnx::export_model({{{"result", root}}});
        CHECK(run_model(model, values).at("result") ==
              relatively_near(evaluate(root, values), 1e-12));
        for (const char* op : {"Cos", "Tan", "Asin", "Acos", "Sinh", "Cosh", "Erf", "Sigmoid"})
            CHECK(std::ranges::count(model.graph.nodes, op, &onnx::Node::op) == 0);
    }
}

TEST_CASE("written functions are whole where they should be, and keep their slopes at 0") {
    const Expr x = symbol("x");
    CHECK(through_onnx(floor(log10(x)), {{x, 1000.0}}) == near("3"));
    CHECK(through_onnx(floor(cbrt(x)), {{x, 1000.0}}) == near("10"));
    CHECK(through_onnx(erfc(cast(x, DType::f32)), {{x, 8.0}}) ==
          relatively_near(Tensor{1.1224297e-29}, 1e-5));
    for (const Expr& root :
         {asinh(x), sigmoid(x), softplus(x), erf(x), atan(x), cos(x), expm1(x)}) {
        const Expr written =
            onnx::import_model(onnx::export_model({{{"y", root}}})).outputs[0].value;
        CHECK(evaluate(derive(written, x), {{x, 0.0}}) ==
              near(evaluate(derive(root, x), {{x, 0.0}})));
    }
}

TEST_CASE("higher derivatives of det and prod are right at singular matrices and zeros") {
    for (const char* matrix :
         {"[[0]]", "[[0, 0], [0, 0]]", "[[1, 2, 3], [4, 5, 6], [7, 8, 9]]",
          "[[0, 0, 0], [0, 0, 2], [0, 0, 0]]", "[[2, 1, 0], [1, 3, 1], [5, 1, 1]]"}) {
        const Expr a = symbol("a", {Dim{"n"}, Dim{"n"}});
        const Bindings values{{a, parse_tensor(matrix)}};
        for (Expr root : {det(a), sum(prod(a, 1)), prod(a)})
            for (int order = 1; order <= 3; ++order) {
                CAPTURE(std::string{matrix});
                CAPTURE(order);
                const Expr slope = derive(root, a);
                CHECK(through_onnx(slope, values) == near(evaluate(slope, values)));
                root = sum(slope * sin(order * arange(a.dim(0)) +
                                       expand_dims(pow(arange(a.dim(0)), 2), 1)));
            }
    }
}

TEST_CASE("integers keep all their bits") {
    using Limits = std::numeric_limits<std::int64_t>;
    const Extents samples{
        0, 1, -1, 7, -7, (1LL << 31) + 5, (1LL << 53) + 1, Limits::max(), Limits::min()};
    Tensor column{DType::i64, {std::ssize(samples)}};
    std::ranges::copy(samples, column.data<std::int64_t>().begin());
    const Expr b = symbol("b", {samples.size()}, DType::i64);
    const Expr a = expand_dims(b, 1);
    const auto entries = [](const Tensor& tensor) {
        return Extents{tensor.data<std::int64_t>().begin(), tensor.data<std::int64_t>().end()};
    };
    for (const Expr& root :
         {floor_divide(a, b), mod(a, b), maximum(a, b), sign(b), pow(b, 5), max(a + b, 0),
          b + (Limits::max() - 2), cast(cast(b, DType::f64) * 4, DType::i64)})
        CHECK(entries(through_onnx(root, {{b, column}})) == entries(evaluate(root, {{b, column}})));

    const auto imported = [&](const std::string& op, onnx::NodeAttributes attributes) {
        const onnx::Model model{
            {.nodes = {{"Constant", {}, {"d"}, {{"value_int", std::int64_t{-3}}}},
                       {op, {"b", "d"}, {"y"}, std::move(attributes)}},
             .inputs = {{"b", onnx::ElementType::i64, b.shape()}},
             .outputs = {{"y"}}}};
        return entries(run_model(model, {{"b", column}}).at("y"));
    };
    for (std::size_t k = 0; k < samples.size(); ++k) {
        CHECK(imported("Div", {})[k] == samples[k] / -3);
        CHECK(imported("Mod", {{"fmod", std::int64_t{1}}})[k] == samples[k] % -3);
    }
}

TEST_CASE("loops and products that ONNX Runtime cannot run when empty stand in an If") {
    for (const auto& [formula, op] :
         {std::pair{"f(s, t) = s*t; sum(scan(f, 1, x[:, 0]))", "Scan"}, {"x.T @ x", "Einsum"}})
        for (const std::string rows : {"n", "3"}) {
            const Expr root = parse("x: [" + rows + ", 2]; " + formula).root;
            const onnx::Model model = onnx::export_model({{{"result", root}}});
            CHECK(std::ranges::count(model.graph.nodes, op, &onnx::Node::op) == (rows == "3"));
            const Bindings values{{"x", Random{1}.tensor({rows == "3" ? 3 : 0, 2})}};
            CHECK(run_model(model, values).at("result") == near(evaluate(root, values)));
        }
}

TEST_CASE("a while loop is written as a Loop, which reads back") {
    const Expr root = parse(
                          "far(x, k) = abs(x^2 - a) > 1e-12; closer(x, k) = ((x + a/x)/2, k + 1);"
                          "s = while_loop(far, closer, (1, 0), limit=8); s[0] + s[1]")
                          .root;
    for (const double a : {1.0, 9.0})
        CHECK(through_onnx(root, {{"a", a}}) == near(evaluate(root, {{"a", a}})));
    CHECK(through_onnx(root, {{"a", 1e9}}) == near("nan"));
    const Expr count = while_loop([](States k) { return k[0] < symbol("a"); },
                                  [](States k) { return std::vector{k[0] + 1}; },
                                  {cast(0, DType::i64)}, {.limit = 8})[0];
    CHECK(through_onnx(count, {{"a", 3.0}}) == near("3"));
    CHECK_ERROR(through_onnx(count, {{"a", 9.0}}), ValueError, "outside");

    onnx::Model model = onnx::export_model({{{"result", root}}});
    std::ranges::find(model.graph.nodes, "Loop", &onnx::Node::op)->inputs[0].clear();
    CHECK(run_model(model, {{"a", 9.0}}).at("result") == near(evaluate(root, {{"a", 9.0}})));
}

TEST_CASE("every role of a convolution is written as one") {
    const Expr x = symbol("x", {Dim{"n"}, 4, Dim{"h"}, 6}, DType::f32);
    const Expr w = symbol("w", {6, 2, 3, 2}, DType::f32);
    const Expr y = conv(x, w, {{2, 3}, {1, 2}, {1, 0}, {0, 2}}, 2);
    Random random{3};
    const Bindings values{{x, random.tensor({2, 4, 7, 6})}, {w, random.tensor({6, 2, 3, 2})}};
    for (const auto& [target, op] : {std::pair{x, "ConvTranspose"}, {w, "Conv"}}) {
        const Expr gradient = derive(y * y, target);
        const onnx::Model model = onnx::export_model({{{"result", gradient}}});
        CHECK(std::ranges::count(model.graph.nodes, op, &onnx::Node::op) == (target == x ? 1 : 2));
        CHECK(run_model(model, values).at("result") == near(evaluate(gradient, values), 1e-4));
    }
}

TEST_CASE("weights become initializers, and what cannot be written is named") {
    const Expr x = symbol("x");
    const onnx::Model model =
        onnx::export_model({{{"y", symbol("w") * x}}, {symbol("unused"), x}, {{"w", 2.0}}});
    CHECK(names_of(model.graph.inputs) == "unused x");
    CHECK(names_of(model.graph.initializers) == "w");
    CHECK_ERROR(onnx::export_model({{{"y", lgamma(x)}}}), UnsupportedError, "lgamma");
    CHECK_ERROR(onnx::export_model({{{"y", x * Dim{"n"}}}}), ValueError, "size n");
    CHECK_ERROR(onnx::export_model({{{"x", -x}}}), ValueError, "name of its own");
}

}  // namespace
}  // namespace teq::test
