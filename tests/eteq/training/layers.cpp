#include <teq/teq.hpp>

#include "tests/eteq/training/pytorch_values.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

namespace teq::test {
namespace {

/// Compares the compiled gradients of a random mix of y's entries with central differences of the
/// reference evaluator's values.
void check_against_differences(const Expr& y, const std::vector<Expr>& inputs, double low,
                               double high) {
    Random random{3};
    const Expr loss = sum(y * literal(random.tensor(extents(y.shape())).values(), y.shape()));
    Feeds feeds;
    Bindings at;
    for (const Expr& input : inputs)
        at.set(input,
               feeds.emplace_back(input, random.tensor(extents(input.shape()), low, high)).value());
    const std::vector<Expr> slopes = gradients(loss, inputs);
    const auto compiled = Session{}.run(std::vector<Fetch>{slopes.begin(), slopes.end()}, feeds);
    for (std::size_t k = 0; k < inputs.size(); ++k) {
        const Expr claimed = literal(compiled[k].values(), inputs[k].shape());
        const DerivativeCheck check = check_derivative(loss, inputs[k], claimed, at);
        CHECK_MESSAGE(check.passed, to_string(check));
        CHECK(check.compared > 9 * check.skipped);
    }
}

Expr constant(const Tensor& value) {
    return literal(value.values(), {value.extents().begin(), value.extents().end()});
}

Expr channels_last(const Expr& x) { return transpose(x, {0, 2, 3, 1}); }

}  // namespace

TEST_CASE("one_hot, argmax, equal and cast give an accuracy") {
    const Expr labels = placeholder("labels", {Dim{"batch"}}, DType::i64);
    const Expr hot = one_hot(labels, 3);
    const auto results = Session{}.run({hot, mean(cast(equal(argmax(hot), labels), DType::f32))},
                                       {{labels, Tensor{{2, 0, 3, -1}, {4}, DType::i64}}});
    CHECK(results[0] == near("[[0, 0, 1], [1, 0, 0], [0, 0, 0], [0, 0, 0]]"));
    CHECK(results[1].item() == 0.5);
    CHECK_ERROR(one_hot(placeholder("x"), 3), ShapeError, "i64 indices");
}

TEST_CASE("cross entropy is stable, and right for any labels") {
    const Expr logits = symbol("logits", {2, 3});
    const Expr labels = symbol("labels", {2, 3});
    const Expr loss = softmax_cross_entropy_with_logits(logits, labels);
    check_against_differences(loss, {logits, labels}, 0, 2);

    const auto results = Session{}.run({loss, derive(loss, logits), derive(loss, labels)[0]},
                                       {{logits, parse_tensor("[[1e4, 0, -1e4], [0, 0, -inf]]")},
                                        {labels, parse_tensor("[[0, 2, 0], [1, 0, 0]]")}});
    CHECK(results[0] == relatively_near(parse_tensor("[2e4, 0.6931471805599453]")));
    CHECK(results[1] == near("[[2, -2, 0], [-0.5, 0.5, 0]]"));
    CHECK(results[2] == near("[0, 1e4, 2e4]"));
    CHECK_ERROR(softmax_cross_entropy_with_logits(logits, labels[0]), ShapeError, "one shape");
}

TEST_CASE("convolution and pooling equal PyTorch's in both layouts") {
    for (const ImageLayout layout : {ImageLayout::nchw, ImageLayout::nhwc}) {
        const bool is_last = layout == ImageLayout::nhwc;
        const auto image = [&](const std::string& name) {
            return is_last ? channels_last(constant(pytorch(name))) : constant(pytorch(name));
        };
        const Expr x = image("images");
        const Expr oihw = constant(pytorch("filter"));
        const Expr convolved = conv2d(x, is_last ? transpose(oihw, {2, 3, 1, 0}) : oihw,
                                      {.stride = {2, 1},
                                       .dilation = {1, 2},
                                       .padding = {1, 0, 2, 1},
                                       .groups = 2,
                                       .layout = layout});
        const Pool2dOptions overlapping{.stride = 2, .padding = 1, .layout = layout};
        const auto results = Session{}.run(
            {convolved, max_pool2d(x, 3, overlapping), avg_pool2d(x, 3, overlapping)});
        CHECK(results[0] == near(evaluate(image("conv"))));
        CHECK(results[1] == near(evaluate(image("max_pool"))));
        CHECK(results[2] == near(evaluate(image("avg_pool"))));
    }
}

TEST_CASE("SAME padding follows TensorFlow's rule, for open sizes too") {
    const Expr x = symbol("x", {1, 1, Dim{"height"}, 1});
    for (int size = 1; size <= 6; ++size) {
        const Bindings at{{x, Random(size).tensor({1, 1, size, 1})}};
        for (int window = 1; window <= 4; ++window) {
            for (int stride = 1; stride <= 5; ++stride) {
                const int total =
                    std::max(window - (size % stride == 0 ? stride : size % stride), 0);
                const auto convolved = [&](Padding padding) {
                    return evaluate(
                        conv2d(x, ones({1, 1, window, 1}), {.stride = stride, .padding = padding}),
                        at);
                };
                const Tensor same = convolved(Padding::same());
                CHECK(same.extents()[2] == (size + stride - 1) / stride);
                CHECK(same == near(convolved({total / 2, total - total / 2, 0, 0})));
            }
        }
    }
}

TEST_CASE("the gradients of convolutions equal finite differences") {
    const Expr x = symbol("x", {2, 4, 5, 4});
    const auto check = [&](const Shape& filter_shape, const Conv2dOptions& options) {
        const Expr filter = symbol("filter", filter_shape);
        check_against_differences(conv2d(x, filter, options), {x, filter}, -1, 1);
    };
    check({3, 4, 2, 2}, {.padding = Padding::same()});
    check({2, 4, 4, 2}, {.stride = 2, .padding = Padding::same()});
    check({4, 2, 2, 3}, {.stride = {3, 1}, .dilation = {2, 1}, .groups = 2});
    check({2, 2, 1, 4},
          {.stride = 2, .padding = {2, 0, 1, 3}, .groups = 4, .layout = ImageLayout::nhwc});
}

TEST_CASE("the gradients of pools equal finite differences, for negative inputs beside padding") {
    const Expr x = symbol("x", {1, 3, 5, 4});
    for (const auto pool : {max_pool2d, avg_pool2d}) {
        check_against_differences(pool(x, 2, {}), {x}, -9, -1);
        check_against_differences(pool(x, 2, {.stride = 1, .padding = Padding::same()}), {x}, -9,
                                  -1);
        check_against_differences(
            pool(x, {3, 4}, {.stride = 2, .padding = 1, .layout = ImageLayout::nhwc}), {x}, -9, -1);
    }
}

TEST_CASE("layers refuse what does not fit") {
    const Expr x = symbol("x", {1, 1, 4, 4});
    CHECK_ERROR(max_pool2d(x[0], 2), ShapeError, "4 axes");
    CHECK_ERROR(max_pool2d(x, 2, {.padding = 2}), ShapeError, "larger than its padding");
    CHECK_ERROR(avg_pool2d(x, 0), ShapeError, "window");
    CHECK_ERROR(conv2d(x, x, {.stride = 0, .padding = Padding::same()}), ShapeError, "at least 1");
    CHECK_ERROR(conv2d(x, x, {.padding = -1}), ShapeError, "negative");
}

}  // namespace teq::test
