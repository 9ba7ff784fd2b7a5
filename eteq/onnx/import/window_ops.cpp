// Converts convolutions and pools. The work is in ONNX's ways to place windows: explicit pads, SAME
// padding and ceil_mode. All are turned into our `Sliding`, with whatever further padding the last
// window needs, and any windows that ONNX does not have are cut from the result.

#include <algorithm>

#include <teq/convolution.hpp>

#include "eteq/onnx/import/importer.hpp"
#include "eteq/onnx/import/matching.hpp"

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
bool pads_more_after(const Call& call) { return call.text("auto_pad", "") == "SAME_UPPER"; }

/// The part of some padding that goes before an axis.
Dim leading_part(const Call& call, const Dim& total) {
    return (total.at_least(0) + (pads_more_after(call) ? 0 : 1)).divided_down(2);
}

/// Where the windows of a convolution or a pool lie on its input.
class WindowGrid {
public:
    WindowGrid(const Call& call, Shape sizes, bool ceil_mode = false)
        : window{std::move(sizes)},
          written{written_sliding(call, window.size())},
          reach{written},
          skipped_(window.size()) {
        for (std::size_t k = 0; k < window.size(); ++k) {
            const Dim size = space_of(call[0]).at(k);
            const Dim span = span_of(window[k], written.dilations[k]);
            counts_.push_back(pads_to_same(call) ? place_same(call, k, size, span)
                                                 : place_padded(k, size, span, ceil_mode));
            // Our ops need one window to fit. ONNX does not, least of all in a graph that it skips.
            if (counts_[k] == 0 || (call.scope().is_conditional() && !size.literal())) {
                reach.pad_after[k] = reach.pad_after[k].at_least(span - reach.pad_before[k] - size);
                counts_[k] = counts_[k].at_least(0);
            }
        }
    }

    /// What the windows slide over, of a tensor with the input's shape.
    [[nodiscard]] Expr covered(Expr x) const {
        for (int k = 0; k < std::ssize(window); ++k)
            x = cropped(x, 2 + k, skipped_[k], x.dim(2 + k) - skipped_[k]);
        return x;
    }

    /// A result for each window within `reach`, without those that ONNX does not have.
    [[nodiscard]] Expr trimmed(Expr y) const {
        for (int k = 0; k < std::ssize(window); ++k) y = cropped(y, 2 + k, 0, counts_[k]);
        return y;
    }

    /// x's windows, with all places within each on one last axis.
    [[nodiscard]] Expr rows(Expr x, const Expr& fill) const {
        x = covered(x);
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
        return trimmed(reshape(x, sizes_of(x, 0, kept) + Shape{element_count(window)}));
    }

    Shape window;
    Sliding written;
    /// The same, with the further padding that the last window needs.
    Sliding reach;

private:
    /// Returns the number of windows.
    Dim place_same(const Call& call, std::size_t k, const Dim& size, const Dim& span) {
        const Dim steps = (size - 1).divided_down(written.strides[k]);
        const Dim total = steps * written.strides[k] + span - size;
        reach.pad_before[k] = written.pad_before[k] = leading_part(call, total);
        reach.pad_after[k] = written.pad_after[k] = total.at_least(0) - written.pad_before[k];
        // A stride above the span makes the total negative, which the standard leaves open. ONNX
        // Runtime then starts about half of it in, and rounds that by the op and the kind of SAME.
        const int lag = (pads_more_after(call) ? 0 : 1) + (call.node().op == "Conv" ? 1 : 0);
        skipped_[k] = Dim{0}.at_least(-total - lag).divided_down(2);
        return steps + 1;
    }

    /// Returns the number of windows. That of ceil_mode does not start in the padding.
    Dim place_padded(std::size_t k, const Dim& size, const Dim& span, bool ceil_mode) {
        const std::int64_t stride = written.strides[k];
        const Dim inside = written.pad_before[k] + size;
        const Dim room = inside + written.pad_after[k] - span;
        const Dim last_start = (room + stride - 1).divided_down(stride) * stride;
        const Dim extra =
            ceil_mode ? Dim::choose(inside - 1 - last_start, last_start - room, 0) : 0;
        reach.pad_after[k] = reach.pad_after[k] + extra;
        return (room + extra).divided_down(stride) + 1;
    }

    Shape skipped_;
    Shape counts_;
};

Expr with_bias(const Call& call, const Expr& y) {
    call.ignore({"kernel_shape"});
    return call.has(2) ? y + along_axis(call[2], 1, y.rank()) : y;
}

Results convolved(const Call& call) {
    const WindowGrid grid{call, space_of(call[1])};
    const std::int64_t groups = call.count("group", 1);
    const Expr x = with_size(grid.covered(call[0]), 1, call[1].dim(1) * groups);
    return with_bias(call, grid.trimmed(conv(x, call[1], grid.reach, groups)));
}

/// The whole transposed convolution is cropped by the pads, or grown at its end.
Results transposed_convolution(const Call& call) {
    const Expr& filter = call[1];
    const Shape window = space_of(filter);
    const std::int64_t groups = call.count("group", 1);
    const Extents extra = call.integers("output_padding", Extents(window.size()));
    const Extents wanted = call.integers("output_shape");
    Sliding sliding = written_sliding(call, window.size());
    Shape shape{call[0].dim(0), filter.dim(1) * groups};
    Shape after(window.size());
    for (std::size_t k = 0; k < window.size(); ++k) {
        const Dim size = space_of(call[0]).at(k);
        const Dim whole =
            (size - 1) * sliding.strides[k] + span_of(window[k], sliding.dilations[k]);
        Dim& first = sliding.pad_before[k];
        Dim& last = sliding.pad_after[k];
        const Dim full = whole + extra.at(k);
        if (pads_to_same(call) || !wanted.empty()) {
            // ONNX's shape inference and ONNX Runtime let SAME crop the result, but never grow it.
            const Dim total = wanted.empty() ? (full - size * sliding.strides[k]).at_least(0)
                                             : full - wanted.at(wanted.size() - window.size() + k);
            first = leading_part(call, total);
            last = total - first;
        }
        last = last - extra.at(k);
        after[k] = last.at_least(0) - last;
        last = last.at_least(0);
        shape.push_back(whole - first - last);
    }
    Expr y = conv_transpose(call[0], filter, shape, sliding, groups);
    for (int k = 0; k < std::ssize(window); ++k) y = pad(y, 2 + k, 0, after[k]);
    return with_bias(call, y);
}

WindowGrid pool_of(const Call& call) {
    const auto& sizes = call.get<Extents>("kernel_shape");
    if (std::ssize(sizes) != call[0].rank() - 2)
        throw ShapeError{"its kernel needs one size for each spatial axis"};
    return {call, {sizes.begin(), sizes.end()}, call.flag("ceil_mode")};
}

Results greatest_pool(const Call& call) {
    const WindowGrid pool = pool_of(call);
    const Expr& x = call[0];
    const Value greatest{pool.trimmed(max_pool(pool.covered(x), pool.window, pool.reach)),
                         call.value(0).element};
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
    const WindowGrid pool = pool_of(call);
    const bool counts_padding = call.flag("count_include_pad");
    Expr x = pool.covered(call[0]);
    if (!counts_padding || pool.reach.pad_after == pool.written.pad_after)
        return pool.trimmed(avg_pool(x, pool.window, pool.reach, counts_padding));
    Sliding rest = pool.reach;
    for (int k = 0; k < std::ssize(pool.window); ++k) {
        x = pad(x, 2 + k, std::exchange(rest.pad_before[k], 0), pool.written.pad_after[k]);
        rest.pad_after[k] = rest.pad_after[k] - pool.written.pad_after[k];
    }
    return pool.trimmed(avg_pool(x, pool.window, rest));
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
    if (call.has(2) && !std::ranges::equal(call.sizes(2), shape, [](const Dim& a, const Dim& b) {
            return a.always_equals(b);
        }))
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

Converters window_converters() {
    using C = const Call&;
    static const auto space = [](C c) { return axis_range(2, c[0].rank()); };
    return {
        {"Conv", convolved},
        {.op = "ConvTranspose", .apply = transposed_convolution, .signature = "_c,c,_"},
        {"MaxPool", greatest_pool},
        {"AveragePool", average_pool},
        {"LpPool", [](C c) { return power_norm(c, pool_of(c).rows(c[0], 0), -1, false); }},
        {.op = "MaxUnpool", .apply = unpooled, .signature = "...,...,_"},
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
