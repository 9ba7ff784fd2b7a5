#pragma once

#include <cstdint>
#include <vector>

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// How a window moves. Each list has one entry per spatial axis, one for all, or none for the
/// default: dilation 1, no padding, and stride 1 for a convolution or the window's size for a pool.
struct Sliding {
    std::vector<std::int64_t> strides{};
    std::vector<std::int64_t> dilations{};
    Shape pad_before{};
    Shape pad_after{};
};

/// Correlates x [batch, channels, space...] with a filter [outputs, channels/groups, space...].
Expr conv(const Expr& x, const Expr& filter, const Sliding& sliding = {}, std::int64_t groups = 1);
/// The transpose of `conv` in its input, which has the shape `input`.
Expr conv_transpose(const Expr& y, const Expr& filter, const Shape& input,
                    const Sliding& sliding = {}, std::int64_t groups = 1);
/// `conv` on NCHW and OIHW with the same stride and padding all round.
Expr conv2d(const Expr& x, const Expr& filter, std::int64_t stride = 1, std::int64_t padding = 0);

/// The greatest entry of each window over the last axes. Padding never wins.
Expr max_pool(const Expr& x, const Shape& window, const Sliding& sliding = {});
/// The mean of each window over the last axes, of its entries within x unless `count_padding`.
Expr avg_pool(const Expr& x, const Shape& window, const Sliding& sliding = {},
              bool count_padding = false);

TEQ_END_EXPORTED_NAMESPACE
