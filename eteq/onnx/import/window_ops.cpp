#include <teq/convolution.hpp>

#include "eteq/onnx/import/call.hpp"

namespace teq::onnx {
namespace {

Shape space_of(const Expr& x) { return sizes_of(x, 2, x.rank()); }

Dim span_of(const Dim& size, std::int64_t dilation) { return (size - 1) * dilation + 1; }

/// The attributes as they are written, with an entry for each spatial axis.
Sliding written_sliding(const Call& call, std::size_t axes) {
    const Extents pads = call.integers("pads", Extents(2 * axes));
    Sliding sliding{call.integers("strides", Extents(axes, 1)),
                    call.integers("dilations", Extents(axes, 1))};
    for (std::size_t k = 0; k < axes; ++k) {
        if (sliding.strides.at(k) < 1 || sliding.dilations.at(k) < 1)
            throw ShapeError{"its strides and dilations must be positive"};
        sliding.pad_before.emplace_back(pads.at(k));
        sliding.pad_after.emplace_back(pads.at(k + axes));
    }
    return sliding;
}

bool pads_to_same(const Call& call) { return call.text("auto_pad", "").starts_with("SAME"); }

void share_padding(Sliding& sliding, std::size_t k, const Dim& total, bool more_after) {
    sliding.pad_before[k] = (more_after ? total : total + 1).divided_down(2);
    sliding.pad_after[k] = total - sliding.pad_before[k];
}

Sliding sliding_over(const Call& call, const Expr& x, const Shape& window) {
    Sliding sliding = written_sliding(call, window.size());
    for (std::size_t k = 0; pads_to_same(call) && k < window.size(); ++k) {
        const Dim size = space_of(x).at(k);
        const std::int64_t stride = sliding.strides[k];
        const Dim total = (size - 1).divided_down(stride) * stride +
                          span_of(window[k], sliding.dilations[k]) - size;
        share_padding(sliding, k, total.literal().value_or(0) < 0 ? 0 : total,
                      call.text("auto_pad", "") == "SAME_UPPER");
    }
    return sliding;
}

Expr with_bias(const Call& call, const Expr& y) {
    call.ignore({"kernel_shape"});
    return call.has(2) ? y + along_axis(call[2], 1, y.rank()) : y;
}

Results convolved(const Call& call) {
    const Sliding sliding = sliding_over(call, call[0], space_of(call[1]));
    return with_bias(call, conv(call[0], call[1], sliding, call.count("group", 1)));
}

/// The whole transposed convolution is cropped by the pads, or grown where they are negative.
Results transposed_convolution(const Call& call) {
    const Expr& filter = call[1];
    const Shape window = space_of(filter);
    const std::int64_t groups = call.count("group", 1);
    const Extents extra = call.integers("output_padding", Extents(window.size()));
    const Extents wanted = call.integers("output_shape");
    Sliding sliding = written_sliding(call, window.size());
    Shape shape{call[0].dim(0), filter.dim(1) * groups};
    Shape before(window.size());
    Shape after(window.size());
    for (std::size_t k = 0; k < window.size(); ++k) {
        const Dim size = space_of(call[0]).at(k);
        const Dim whole =
            (size - 1) * sliding.strides[k] + span_of(window[k], sliding.dilations[k]);
        if (pads_to_same(call) || !wanted.empty()) {
            const Dim result = wanted.empty() ? size * sliding.strides[k]
                                              : wanted.at(wanted.size() - window.size() + k);
            const Dim total = whole + extra.at(k) - result;
            share_padding(sliding, k, total, call.text("auto_pad", "") == "SAME_UPPER");
        }
        Dim& first = sliding.pad_before[k];
        Dim& last = sliding.pad_after[k];
        last = last - extra.at(k);
        if (first.literal().value_or(0) < 0) before[k] = -std::exchange(first, 0);
        if (last.literal().value_or(0) < 0) after[k] = -std::exchange(last, 0);
        shape.push_back(whole - first - last);
    }
    Expr y = conv_transpose(call[0], filter, shape, sliding, groups);
    for (int k = 0; k < std::ssize(window); ++k) y = pad(y, 2 + k, before[k], after[k]);
    return with_bias(call, y);
}

/// A pool's window. With `ceil_mode`, `reach` pads further than `written`.
struct Pool {
    explicit Pool(const Call& call) {
        const auto& sizes = call.get<Extents>("kernel_shape");
        window.assign(sizes.begin(), sizes.end());
        if (std::ssize(window) != call[0].rank() - 2)
            throw ShapeError{"its kernel needs one size for each spatial axis"};
        reach = written = sliding_over(call, call[0], window);
        for (std::size_t k = 0; call.flag("ceil_mode") && k < window.size(); ++k) {
            const std::int64_t stride = written.strides[k];
            const Dim inside = written.pad_before[k] + space_of(call[0])[k];
            const Dim room =
                inside + written.pad_after[k] - span_of(window[k], written.dilations[k]);
            const Dim last_start = (room + stride - 1).divided_down(stride) * stride;
            // No window starts in the padding.
            if ((last_start - inside).literal().value_or(-1) < 0)
                reach.pad_after[k] = reach.pad_after[k] + last_start - room;
        }
    }

    /// x's windows, with all places within each on one last axis.
    [[nodiscard]] Expr rows(Expr x, const Expr& fill) const {
        std::vector<int> order{0, 1};
        std::vector<int> within;
        for (int k = 0; k < std::ssize(window); ++k) {
            const int axis = 2 + 2 * k;
            x = windows(pad(x, axis, reach.pad_before[k], reach.pad_after[k], fill), axis,
                        window[k], reach.strides[k], reach.dilations[k]);
            order.push_back(axis);
            within.push_back(axis + 1);
        }
        const int kept = static_cast<int>(order.size());
        order.insert(order.end(), within.begin(), within.end());
        x = transpose(x, order);
        return reshape(x, sizes_of(x, 0, kept) + Shape{element_count(window)});
    }

    Shape window;
    Sliding written;
    Sliding reach;
};

Results greatest_pool(const Call& call) {
    const Pool pool{call};
    const Expr& x = call[0];
    const Value greatest{max_pool(x, pool.window, pool.reach), call.value(0).element};
    const bool column_major = call.flag("storage_order");
    if (call.node().outputs.size() < 2) return greatest;

    std::vector<int> order = axis_range(0, x.rank());
    if (column_major) std::reverse(order.begin() + 2, order.end());
    const Expr positions =
        transpose(reshape(arange(element_count(x.shape())), transpose(x, order).shape()), order);
    const Expr winners = argmax(pool.rows(x, -infinity()));
    return {greatest, Value{pick_last(pool.rows(positions, 0), winners), ElementType::i64}};
}

Results average_pool(const Call& call) {
    const Pool pool{call};
    const bool counts_padding = call.flag("count_include_pad");
    if (!counts_padding || pool.reach.pad_after == pool.written.pad_after)
        return avg_pool(call[0], pool.window, pool.reach, counts_padding);
    Expr x = call[0];
    Sliding rest = pool.reach;
    for (int k = 0; k < std::ssize(pool.window); ++k) {
        x = pad(x, 2 + k, std::exchange(rest.pad_before[k], 0), pool.written.pad_after[k]);
        rest.pad_after[k] = rest.pad_after[k] - pool.written.pad_after[k];
    }
    return avg_pool(x, pool.window, rest);
}

Expr power_norm(const Call& call, const Expr& x, const Axes& axes, bool keepdims) {
    const std::int64_t p = call.count("p", 2);
    if (p == 2) return norm(x, axes, keepdims);
    return pow(sum(pow(abs(x), p), axes, keepdims), Number{1, p});
}

Results unpooled(const Call& call) {
    const Expr& x = call[0];
    const auto& window = call.get<Extents>("kernel_shape");
    const Sliding sliding = written_sliding(call, window.size());
    Shape shape = sizes_of(x, 0, 2);
    for (std::size_t k = 0; k < window.size(); ++k)
        shape.push_back((space_of(x).at(k) - 1) * sliding.strides[k] + window[k] -
                        sliding.pad_before[k] - sliding.pad_after[k]);
    if (call.has(2) && call.sizes(2) != shape)
        throw UnsupportedError{"runtimes disagree on an output_shape other than the pool's own"};
    const Dim count = element_count(shape);
    const Expr hits = scatter_add(ones(x.shape()), call[1], count);
    return reshape(scatter_add(x, call[1], count) / maximum(hits, 1), shape);
}

/// Normalises across neighbouring channels.
Results local_response(const Call& call) {
    const Expr& x = call[0];
    const std::int64_t size = call.count("size");
    const Expr squares = windows(pad(pow(x, 2), 1, (size - 1) / 2, size / 2), 1, size);
    return x * pow(call.real("bias", 1) + call.real("alpha", 1e-4) * mean(squares, 2),
                   -call.real("beta", 0.75).attribute<Number>());
}

}  // namespace

Rules window_rules() {
    using C = const Call&;
    static const auto space = [](C c) { return axis_range(2, c[0].rank()); };
    return {
        {"Conv", convolved},
        {"ConvTranspose", transposed_convolution},
        {"MaxPool", greatest_pool},
        {"AveragePool", average_pool},
        {"LpPool", [](C c) { return power_norm(c, Pool{c}.rows(c[0], 0), -1, false); }},
        {"MaxUnpool", unpooled},
        {"GlobalAveragePool", [](C c) { return mean(c[0], space(c), true); }},
        {"GlobalMaxPool", [](C c) { return max(c[0], space(c), true); }},
        {"GlobalLpPool", [](C c) { return power_norm(c, c[0], space(c), true); }},
        {"LpNormalization",
         [](C c) {
             const Expr length = power_norm(c, c[0], c.axis(c[0].rank(), -1), true);
             return zero_at(equal(length, 0), c[0] / length);
         }},
        {"LRN", local_response},
    };
}

}  // namespace teq::onnx
