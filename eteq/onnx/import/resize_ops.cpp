// Converts Resize and Upsample, one axis at a time. Each new entry has a place on the old axis. It
// is the entry nearest to that place, or a weighted sum of those around it. Both are gathers, whose
// positions and weights become literals if the sizes are fixed.

#include <algorithm>
#include <cmath>

#include <teq/evaluate.hpp>

#include "eteq/onnx/import/call.hpp"

namespace teq::onnx {
namespace {

/// One axis that is resized. `scale` is the ratio of the sizes, before the new one was rounded
/// down.
struct Scaling {
    int axis;
    Dim old;
    Dim size;
    Expr scale;
};

/// How Resize reads its input.
class Resampling {
public:
    explicit Resampling(const Call& call)
        : mode_{call.text("mode", "nearest")},
          mapping_{call.text("coordinate_transformation_mode",
                             call.opset() < 11 ? "asymmetric" : "half_pixel")},
          rounding_{call.text("nearest_mode", call.opset() < 11 ? "" : "round_prefer_floor")},
          sharpness_{call.real("cubic_coeff_a", -0.75)},
          excludes_outside_{call.flag("exclude_outside")},
          antialias_{call.flag("antialias")} {}

    /// Where `copies` holds, each entry stays in its place whatever the scale.
    [[nodiscard]] Expr apply(const Expr& x, const Scaling& scaling, const Expr& copies) const {
        const int axis = scaling.axis;
        const Expr target = cast(arange(scaling.size), DType::f64);
        const Expr place = where(copies, target, source_places(target, scaling));
        const auto read = [&](const Expr& positions) {
            return gather(x, tabulated(cast(clip(positions, 0, scaling.old - 1), DType::i64)),
                          axis);
        };
        if (mode_ == "nearest") return read(nearest(place, scaling.scale));

        const Expr shrink = antialias_ ? minimum(scaling.scale, 1) : 1;
        const Dim reach = widening(scaling) * (mode_ == "cubic" ? 2 : 1);
        const Expr taps = expand_dims(floor(place), 1) + (arange(2 * reach) - (reach - 1));
        Expr weights = kernel(abs(taps - expand_dims(place, 1)) * shrink);
        if (excludes_outside_) weights = where((taps >= 0) & (taps < scaling.old), weights, 0);
        weights = tabulated(cast(weights / sum(weights, 1, true), std::max(x.dtype(), DType::f32)));
        return sum(read(taps) * along_axis(weights, axis + 1, x.rank() + 1), axis + 1);
    }

private:
    /// At least the factor by which antialiasing widens the kernel.
    [[nodiscard]] Dim widening(const Scaling& scaling) const {
        if (!antialias_) return 1;
        if (scaling.scale.op() == Op::literal)
            return static_cast<std::int64_t>(std::ceil(1 / evaluate(scaling.scale).item()));
        return scaling.old.divided_down(
                   std::max<std::int64_t>(scaling.size.literal().value_or(1), 1)) +
               1;
    }

    /// Runtimes compute places in float, and its rounding decides which entry is the nearest.
    [[nodiscard]] Expr rounded(const Expr& place) const {
        return mode_ == "nearest" ? cast(cast(place, DType::f32), DType::f64) : place;
    }

    [[nodiscard]] Expr source_places(const Expr& target, const Scaling& scaling) const {
        const Expr old = cast(scaling.old, DType::f64);
        const Expr size = cast(scaling.size, DType::f64);
        const Expr scale = rounded(scaling.scale);
        if (mapping_ == "asymmetric") return rounded(target / scale);
        if (mapping_ == "tf_half_pixel_for_nn") return rounded((target + 0.5) / scale);
        if (mapping_ == "align_corners") {
            if (scaling.old.literal() && scaling.size.literal() &&
                std::abs(evaluate(scaling.scale * old - size).item()) > 1e-4)
                throw UnsupportedError{
                    "runtimes and the standard disagree on align_corners with a scale that gives "
                    "no whole size; export it with sizes"};
            return rounded(rounded(target * (old - 1)) / maximum(size - 1, 1));
        }
        if (mapping_ == "half_pixel_symmetric") {
            const Expr offset = rounded(old / 2 * (1 - rounded(size / rounded(scale * old))));
            return rounded(offset + (target + 0.5) / scale - 0.5);
        }
        Expr centred = rounded(rounded((target + 0.5) / scale) - 0.5);
        if (mapping_ == "half_pixel") return centred;
        if (mapping_ == "pytorch_half_pixel") return where(size > 1, centred, 0);
        throw unknown_choice("coordinate transformation", mapping_);
    }

    [[nodiscard]] Expr nearest(const Expr& place, const Expr& scale) const {
        // Before opset 11 there was no choice.
        if (rounding_.empty()) return where(scale < 1, ceil(place), floor(place));
        if (rounding_ == "floor") return floor(place);
        if (rounding_ == "ceil") return ceil(place);
        if (rounding_ == "round_prefer_floor") return ceil(place - 0.5);
        if (rounding_ == "round_prefer_ceil") return floor(place + 0.5);
        throw unknown_choice("nearest mode", rounding_);
    }

    [[nodiscard]] Expr kernel(const Expr& d) const {
        if (mode_ == "linear") return relu(1 - d);
        if (mode_ != "cubic") throw unknown_choice("mode", mode_);
        const Expr& a = sharpness_;
        return where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1,
                     where(d < 2, a * (((d - 5) * d + 8) * d - 4), 0));
    }

    std::string mode_;
    std::string mapping_;
    std::string rounding_;
    Expr sharpness_;
    bool excludes_outside_;
    bool antialias_;
};

Scaling scaling_by(const Call& call, int axis, double scale) {
    const Dim& old = call[0].dim(axis);
    if (!(scale > 1e-6 && scale < 1e6)) throw ValueError{"its scales are out of range"};
    const auto size =
        call.folder().sizes(floor(cast(old, DType::f32) * literal({scale}, {}, DType::f32)));
    if (!size) throw ShapeError{"its scale is too small for a named size"};
    return {axis, old, size->front(), literal({scale}, {}, DType::f64)};
}

/// The axes that may change.
std::vector<Scaling> scalings_of(const Call& call) {
    const Expr& x = call[0];
    const std::vector<int> axes =
        call.has("axes") ? call.axes(call.inputs().size()) : axis_range(0, x.rank());
    const Shape sizes = call.has(3) ? call.sizes(3) : Shape{};
    std::vector<double> scales;
    if (call.has("scales"))
        std::ranges::copy(call.get<std::vector<float>>("scales"), std::back_inserter(scales));
    else if (sizes.empty())
        scales = call.numbers(call.opset() < 11 ? 1 : 2);

    std::vector<Scaling> scalings;
    for (std::size_t k = 0; k < axes.size(); ++k) {
        const int axis = normal_axis(axes[k], x.rank());
        const Dim& old = x.dim(axis);
        if (sizes.empty() && scales.at(k) != 1)
            scalings.push_back(scaling_by(call, axis, scales[k]));
        if (!sizes.empty() && sizes.at(k) != old)
            scalings.push_back({axis, old, sizes[k], cast(sizes[k], DType::f64) / old});
    }
    return scalings;
}

/// ONNX Runtime and PyTorch copy the input if no size changes, as by a scale of 1.1 on 5 entries.
Results resized(const Call& call) {
    const Resampling resampling{call};
    call.ignore({"extrapolation_value"});
    if (const auto policy = call.text("keep_aspect_ratio_policy", "stretch"); policy != "stretch")
        throw unknown_choice("aspect ratio policy", policy);
    const std::vector<Scaling> scalings = scalings_of(call);
    Expr copies = literal({1}, {}, DType::boolean);
    for (const Scaling& scaling : scalings)
        copies = copies & equal(cast(scaling.size - scaling.old, DType::i64), 0);
    Expr x = call[0];
    for (const Scaling& scaling : scalings) x = resampling.apply(x, scaling, copies);
    return Value{x, call.value(0).element};
}

}  // namespace

Converters resize_converters() {
    return {{"Resize", resized, 13}, {"Upsample", resized, 17}, {"RoiAlign", nullptr, 16}};
}

}  // namespace teq::onnx
