#include <fmt/format.h>

#include <teq/convolution.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/ir/fit.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq {
namespace {

template <class T>
std::vector<T> per_axis(const std::vector<T>& given, std::size_t axes, const T& otherwise) {
    if (given.size() <= 1) return std::vector<T>(axes, given.empty() ? otherwise : given.front());
    if (given.size() != axes)
        throw ShapeError{
            fmt::format("a window over {} axes was given {} strides, dilations or paddings", axes,
                        given.size())};
    return given;
}

Sliding completed(const Sliding& sliding, std::size_t axes) {
    return {per_axis<std::int64_t>(sliding.strides, axes, 1),
            per_axis<std::int64_t>(sliding.dilations, axes, 1),
            per_axis<Dim>(sliding.pad_before, axes, 0), per_axis<Dim>(sliding.pad_after, axes, 0)};
}

Convolution convolution_form(Convolution::Role result, const Shape& input, const Expr& filter,
                             const Sliding& sliding, std::int64_t groups) {
    const auto [strides, dilations, before, after] =
        completed(sliding, std::max(filter.rank() - 2, 0));
    return {result, input, filter.shape(), strides, dilations, before, after, groups};
}

/// The windows of a pool, and the axes that run within each.
struct Pooled {
    Expr windows;
    std::vector<int> within;
};

Pooled pool_windows(Expr x, const Shape& window, const Sliding& sliding, const Expr& fill) {
    const int first = x.rank() - static_cast<int>(window.size());
    if (first < 0) throw detail::misfit("a pool", fmt::format("{} axes", window.size()), {&x, 1});
    auto [strides, dilations, before, after] = completed(sliding, window.size());
    if (sliding.strides.empty()) strides = extents(window);
    for (int k = 0; k < std::ssize(window); ++k) x = pad(x, first + k, before[k], after[k], fill);
    std::vector<int> within;
    for (int k = 0; k < std::ssize(window); ++k) {
        x = windows(x, first + 2 * k, window[k], strides[k], dilations[k]);
        within.push_back(first + 2 * k + 1);
    }
    return {x, within};
}

}  // namespace

Expr conv(const Expr& x, const Expr& filter, const Sliding& sliding, std::int64_t groups) {
    const Expr input = filter.rank() < 2 ? x : detail::fitted(x, 1, filter.dim(1) * groups);
    return make(
        Op::conv, {input, filter},
        convolution_form(Convolution::Role::output, input.shape(), filter, sliding, groups));
}

Expr conv_transpose(const Expr& y, const Expr& filter, const Shape& input, const Sliding& sliding,
                    std::int64_t groups) {
    return make(Op::conv, {filter, y},
                convolution_form(Convolution::Role::input, input, filter, sliding, groups));
}

Expr conv2d(const Expr& x, const Expr& filter, std::int64_t stride, std::int64_t padding) {
    if (x.rank() != 4 || filter.rank() != 4)
        throw detail::misfit("conv2d",
                             "an input [batch, channels, height, width] and a filter [outputs, "
                             "channels, height, width]",
                             std::array{x, filter});
    return conv(x, filter, {.strides = {stride}, .pad_before = {padding}, .pad_after = {padding}});
}

Expr max_pool(const Expr& x, const Shape& window, const Sliding& sliding) {
    const auto [entries, within] = pool_windows(x, window, sliding, -Number::infinity());
    return max(entries, within);
}

Expr avg_pool(const Expr& x, const Shape& window, const Sliding& sliding, bool count_padding) {
    const auto [entries, within] = pool_windows(x, window, sliding, 0);
    const auto is_padded = [](const Shape& amounts) { return amounts != Shape(amounts.size(), 0); };
    if (count_padding || !(is_padded(sliding.pad_before) || is_padded(sliding.pad_after)))
        return mean(entries, within);
    const Shape space{x.shape().end() - std::ssize(window), x.shape().end()};
    const Pooled inside = pool_windows(ones(space), window, sliding, 0);
    return sum(entries, within) / sum(inside.windows, inside.within);
}

}  // namespace teq
