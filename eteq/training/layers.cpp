#include <fmt/format.h>

#include <teq/layers.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "eteq/training/generator.hpp"
#include "eteq/training/identity_op.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq {
namespace training {
namespace {

void require_probability(double keep) {
    if (!(keep >= 0 && keep <= 1))
        throw ValueError{
            fmt::format("dropout needs a keep probability from 0 to 1, but it is {:g}", keep)};
}

/// `keep`, checked now if it is a constant, and otherwise in every run.
Expr checked_probability(const Expr& keep) {
    static const CustomOp op =
        identity_op("probability", require_probability, [](const Expr& g) { return g; });
    const Number* constant = uniform_value(keep);
    if (constant == nullptr) return op(keep);
    require_probability(constant->to_double());
    return keep;
}

Expr to_nchw(const Expr& x, ImageLayout layout, std::string_view function) {
    if (x.rank() != 4) throw detail::misfit(function, "a batch of images, with 4 axes", {&x, 1});
    return layout == ImageLayout::nhwc ? move_axis(x, -1, 1) : x;
}

Expr from_nchw(const Expr& x, ImageLayout layout) {
    return layout == ImageLayout::nhwc ? move_axis(x, 1, -1) : x;
}

/// The padding, on both sides together, with which ceil(size/stride) windows of `span` fit.
Dim same_total(const Dim& size, std::int64_t span, std::int64_t stride) {
    Dim overhang = (size - 1).divided_down(stride) * stride + span - size;
    if (span >= stride) return overhang;
    // The overhang may be negative. This sum is max(overhang, 0) without a clamp in the size: it
    // counts the j > 0 that the overhang reaches.
    Dim total = 0;
    for (std::int64_t j = 1; j < span; ++j)
        total = total + (overhang - j + stride).divided_down(stride);
    return total;
}

/// How a window moves over the NCHW images x.
Sliding sliding_over(const Expr& x, const Shape& window, Size2d stride, Size2d dilation,
                     const Padding& padding) {
    if (std::min({stride.height, stride.width, dilation.height, dilation.width}) < 1)
        throw ShapeError{"strides and dilations must be at least 1"};
    const auto [before, after, is_same] = padding;
    if (std::min({before.height, before.width, after.height, after.width}) < 0)
        throw ShapeError{"padding cannot be negative"};
    Sliding sliding{{stride.height, stride.width},
                    {dilation.height, dilation.width},
                    {before.height, before.width},
                    {after.height, after.width}};
    if (!is_same) return sliding;
    for (int k = 0; k < 2; ++k) {
        const std::int64_t span = (window[k].value() - 1) * sliding.dilations[k] + 1;
        const Dim total = same_total(x.dim(2 + k), span, sliding.strides[k]);
        sliding.pad_before[k] = total.divided_down(2);
        sliding.pad_after[k] = total - sliding.pad_before[k];
    }
    return sliding;
}

template <class Pool>
Expr pool2d(std::string_view function, const Pool& pool, const Expr& x, Size2d window,
            const Pool2dOptions& options) {
    const auto covers = [&](Size2d side) {
        return side.height < window.height && side.width < window.width;
    };
    if (!covers(options.padding.before) || !covers(options.padding.after))
        throw ShapeError{
            fmt::format("{} needs a window that is larger than its padding", function)};
    const Expr images = to_nchw(x, options.layout, function);
    const Shape sizes{window.height, window.width};
    const Sliding sliding =
        sliding_over(images, sizes, options.stride.value_or(window), 1, options.padding);
    return from_nchw(pool(images, sizes, sliding), options.layout);
}

}  // namespace
}  // namespace training

Expr one_hot(const Expr& indices, const Dim& depth, DType dtype) {
    if (indices.dtype() != DType::i64)
        throw ShapeError{fmt::format("one_hot needs i64 indices, but {} is {}",
                                     training::mention(indices), to_string(indices.type()))};
    return cast(equal(expand_dims(indices, -1), arange(depth)), dtype);
}

Expr softmax_cross_entropy_with_logits(const Expr& logits, const Expr& labels, int axis) {
    if (logits.shape() != labels.shape())
        throw detail::misfit("softmax_cross_entropy_with_logits", "logits and labels of one shape",
                             std::array{logits, labels}, "turn class numbers into one_hot labels");
    const Expr masked = equal(labels, 0) & equal(logits, -Number::infinity());
    return -sum(labels * where(masked, 0, log_softmax(logits, axis)), axis);
}

Expr dropout(const Expr& x, const Expr& keep, std::uint64_t seed) {
    if (keep.rank() != 0) throw detail::misfit("dropout", "a scalar keep probability", {&keep, 1});
    const DType dtype = is_real(x.dtype()) ? x.dtype() : DType::f32;
    const Expr probability = cast(training::checked_probability(keep), dtype);
    const Expr noise = training::make_draw({DType::f32, x.shape()}, training::Distribution::uniform,
                                           seed, /*per_example=*/true);
    return where(noise < probability, x / probability, 0);
}

Padding Padding::same() {
    Padding padding = 0;
    padding.is_same = true;
    return padding;
}

Expr conv2d(const Expr& x, const Expr& filter, const Conv2dOptions& options) {
    const Expr images = training::to_nchw(x, options.layout, "conv2d");
    if (filter.rank() != 4) throw detail::misfit("conv2d", "a filter with 4 axes", {&filter, 1});
    const Expr oihw =
        options.layout == ImageLayout::nhwc ? transpose(filter, {3, 2, 0, 1}) : filter;
    const Sliding sliding = training::sliding_over(
        images, {oihw.dim(2), oihw.dim(3)}, options.stride, options.dilation, options.padding);
    return training::from_nchw(conv(images, oihw, sliding, options.groups), options.layout);
}

Expr max_pool2d(const Expr& x, Size2d window, const Pool2dOptions& options) {
    return training::pool2d("max_pool2d", max_pool, x, window, options);
}

Expr avg_pool2d(const Expr& x, Size2d window, const Pool2dOptions& options) {
    const auto pool = [](const auto&... arguments) { return avg_pool(arguments...); };
    return training::pool2d("avg_pool2d", pool, x, window, options);
}

}  // namespace teq
