#pragma once

#include <cstdint>
#include <optional>

#include <teq/convolution.hpp>

// Layers of networks. `relu` is in <teq/pointwise.hpp>, and `softmax` in <teq/reduce.hpp>.
TEQ_BEGIN_EXPORTED_NAMESPACE

/// Adds a last axis that is 1 at each i64 index and 0 elsewhere; all 0 outside [0, depth).
/// By default it is untyped, like `zeros`, and takes the type of what it meets.
Expr one_hot(const Expr& indices, const Dim& depth, DType dtype = DType::untyped);

/// -sum(labels*log_softmax(logits)) along an axis. The labels need not add up to 1, and a logit of
/// -inf whose label is 0 adds nothing.
Expr softmax_cross_entropy_with_logits(const Expr& logits, const Expr& labels, int axis = -1);

/// Keeps each entry with the scalar probability `keep`, scaled by 1/keep, and zeroes the rest.
/// The gradient in the same run has the same mask. Feed 1 to turn it off.
Expr dropout(const Expr& x, const Expr& keep, std::uint64_t seed = 0);

/// The order of an image's axes. Filters are OIHW beside NCHW, and HWIO beside NHWC.
enum class ImageLayout : std::uint8_t { nchw, nhwc };

/// An amount along an image's height and width: `3`, or `{3, 5}`.
struct Size2d {
    Size2d(std::int64_t both) : Size2d{both, both} {}
    Size2d(std::int64_t rows, std::int64_t columns) : height{rows}, width{columns} {}

    std::int64_t height;
    std::int64_t width;
};

/// The border around an image: `Padding::same()`, `Padding::valid()`, `1`, `{1, 2}` for height and
/// width, or `{top, bottom, left, right}`.
struct Padding {
    Padding(std::int64_t all) : Padding{all, all} {}
    Padding(std::int64_t rows, std::int64_t columns) : Padding{rows, rows, columns, columns} {}
    Padding(std::int64_t top, std::int64_t bottom, std::int64_t left, std::int64_t right)
        : before{top, left}, after{bottom, right} {}

    /// None.
    static Padding valid() { return 0; }
    /// As little as gives ceil(size/stride) results. An odd one out goes to the bottom or right.
    static Padding same();

    Size2d before;
    Size2d after;
    bool is_same = false;
};

struct Conv2dOptions {
    Size2d stride = 1;
    Size2d dilation = 1;
    Padding padding = Padding::valid();
    std::int64_t groups = 1;
    ImageLayout layout = ImageLayout::nchw;
};

/// Correlates a batch of images with filters, each of which sees channels/groups of the channels.
Expr conv2d(const Expr& x, const Expr& filter, const Conv2dOptions& options);

struct Pool2dOptions {
    /// By default the window's size, so that windows do not overlap.
    std::optional<Size2d> stride{};
    Padding padding = Padding::valid();
    ImageLayout layout = ImageLayout::nchw;
};

/// The greatest entry of each window. Padding never wins, and ties share the gradient.
Expr max_pool2d(const Expr& x, Size2d window, const Pool2dOptions& options = {});
/// The mean of each window. Padding does not count.
Expr avg_pool2d(const Expr& x, Size2d window, const Pool2dOptions& options = {});

TEQ_END_EXPORTED_NAMESPACE
