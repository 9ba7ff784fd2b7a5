// Converts the ops that make or change shapes. ONNX passes shapes as tensors, so `Reshape(x, s)`
// asks the constant folder for the entries of s, which may be formulas in named sizes.

#include <algorithm>
#include <limits>
#include <numeric>

#include "eteq/onnx/import/importer.hpp"
#include "eteq/onnx/import/matching.hpp"

namespace teq::onnx {
namespace {

constexpr std::int64_t max_sequence_length = 100'000;

Value integer_of(const Dim& size) { return {cast(size, DType::i64), ElementType::i64}; }

Results constant_node(const Call& call) {
    const auto of = [&](const Array& array) { return call.scope().importer().constant(array); };
    const auto listed = [&](const TensorView& values) {
        return of(to_array("", teq::to_tensor(values)));
    };
    if (call.has("value_float")) return listed(call.get<float>("value_float"));
    if (call.has("value_floats")) return listed(call.get<std::vector<float>>("value_floats"));
    if (call.has("value_int")) return listed(call.get<std::int64_t>("value_int"));
    if (call.has("value_ints")) return listed(call.get<Extents>("value_ints"));
    return of(call.get<Array>("value"));
}

/// Refuses negative sizes. In a subgraph that the model may skip, a named one is clamped at 0.
Shape natural_sizes(const Call& call, Shape sizes) {
    for (Dim& size : sizes) {
        if (size.literal().value_or(0) < 0)
            throw ShapeError{"a size cannot be " + size.to_string()};
        if (call.scope().is_conditional()) size = size.at_least(0);
    }
    return sizes;
}

Results filled(const Call& call) {
    const Value fill = call.scope().importer().constant(
        call.has("value") ? call.get<Array>("value") : to_array("", Tensor{DType::f32, {}}));
    return Value{broadcast_to(reshape(fill.tensor, {}), natural_sizes(call, call.sizes(0))),
                 fill.element};
}

Results shape_node(const Call& call) {
    const std::int64_t rank = call[0].rank();
    const auto bound = [&](std::string_view name, std::int64_t otherwise) {
        const std::int64_t axis = call.integer(name, otherwise);
        return static_cast<int>(std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
    };
    std::vector<Expr> sizes;
    for (const Dim& size : sizes_of(call[0], bound("start", 0), bound("end", rank)))
        sizes.push_back(integer_of(size).tensor);
    return Value{sizes.empty() ? arange(0) : stack(sizes), ElementType::i64};
}

/// What -1 stands for beside sizes whose product is `others`. `with_shape` checks the result.
Dim remaining_size(const Expr& x, const Dim& others) {
    const Dim count = element_count(x.shape());
    if (const auto exact = count.divided_exactly(others)) return *exact;
    if (others.literal().value_or(0) > 0) return count.divided_down(others.value());
    const auto usual = count.unclamped().divided_exactly(others.unclamped());
    if (!usual) throw ShapeError{"no size fills in its -1 for " + to_string(x.shape())};
    return *usual;
}

/// A size of 0 stands for the input's own, also where it is computed from named sizes.
Results reshaped(const Call& call) {
    const Expr& x = call[0];
    Shape shape = call.listed("shape", 1);
    const auto open = std::ranges::find(shape, -1) - shape.begin();
    if (open < std::ssize(shape)) shape[open] = 1;
    shape = natural_sizes(call, shape);
    const bool copies_zeros = !call.flag("allowzero");
    const Dim count = element_count(x.shape()).unclamped();
    for (int axis = 0; copies_zeros && axis < x.rank() && axis < std::ssize(shape); ++axis) {
        // A factor of the count is 0 only for an empty input, and the result is empty either way.
        // Such choices would multiply from one Reshape to the next, past what a size can hold.
        if (count.divided_exactly(shape[axis].unclamped())) continue;
        shape[axis] = Dim::choose(shape[axis] - 1, shape[axis], x.dim(axis));
    }
    if (open < std::ssize(shape)) shape[open] = remaining_size(x, element_count(shape));
    return with_shape(x, shape);
}

Results flattened(const Call& call) {
    const Expr& x = call[0];
    const int axis = call.integer("axis", 1) == x.rank() ? x.rank() : call.axis(x.rank(), 1);
    return reshape(
        x, {element_count(sizes_of(x, 0, axis)), element_count(sizes_of(x, axis, x.rank()))});
}

/// Without axes, a named size of 1 would change the number of axes. Then the result fails.
Results squeezed(const Call& call) {
    Expr x = call[0];
    const std::vector<int> axes = Axes{call.axes(1)}.resolve(x.rank(), "Squeeze");
    Shape shape;
    for (int axis = 0; axis < x.rank(); ++axis) {
        const Dim size = x.dim(axis);
        if (axes.empty() ? size == 1 : std::ranges::binary_search(axes, axis)) {
            x = with_size(x, axis, 1);
            continue;
        }
        shape.push_back(size);
        if (axes.empty() && !size.literal())
            x = gather(x, arange(size) + cast(equal(size, 1), DType::i64), axis);
    }
    return reshape(x, shape);
}

Results sliced(const Call& call) {
    Expr x = call[0];
    const Shape starts = call.listed("starts", 1);
    const Shape stops = call.listed("ends", 2);
    std::vector<int> axes = call.axes(3);
    if (axes.empty()) axes = axis_range(0, static_cast<int>(starts.size()));
    const Extents steps = call.has(4) ? extents(call.sizes(4)) : Extents(starts.size(), 1);
    for (std::size_t k = 0; k < starts.size(); ++k) {
        const Dim whole = x.dim(normal_axis(axes.at(k), x.rank()));
        // Exporters write the largest integer of some width for "to the end".
        constexpr std::int64_t end = std::numeric_limits<std::int32_t>::max();
        const auto bound = [&](const Dim& position) {
            const std::int64_t number = position.literal().value_or(0);
            if (number < end && number > -end) return position;
            return number > 0 ? whole : -whole - 1;
        };
        const std::int64_t step = std::clamp(steps.at(k), -end, end);
        // Unlike Python, ONNX goes backwards from the first entry if it starts before that.
        const Dim start = step > 0 ? bound(starts[k]) : bound(starts[k]).at_least(-whole);
        x = slice(x, axes[k], {start, bound(stops.at(k)), step});
    }
    return x;
}

std::vector<Value> parts_of(const Call& call, int axis, Shape sizes) {
    sizes = natural_sizes(call, sizes);
    const Dim whole = std::accumulate(sizes.begin(), sizes.end(), Dim{});
    if ((whole - call[0].dim(axis)).literal().value_or(0) != 0)
        throw ShapeError{"its parts do not add up to the whole"};
    const Expr x = with_size(call[0], axis, whole);
    std::vector<Value> parts;
    for (Dim start = 0; const Dim& size : sizes) {
        parts.emplace_back(cropped(x, axis, start, size), call.value(0).element);
        start = start + size;
    }
    return parts;
}

Results split_node(const Call& call) {
    const int axis = call.axis(call[0].rank(), 0);
    const Dim& whole = call[0].dim(axis);
    Shape sizes = call.listed("split", 1);
    const bool may_be_uneven = call.has("num_outputs");
    if (const std::int64_t count = std::ssize(call.node().outputs); sizes.empty() && count > 0) {
        sizes.assign(count, (may_be_uneven ? whole + count - 1 : whole).divided_down(count));
        if (may_be_uneven) sizes.back() = whole - sizes.front() * (count - 1);
    }
    const std::vector<Value> parts = parts_of(call, axis, sizes);
    return {parts.begin(), parts.end()};
}

Results expanded(const Call& call) {
    std::array<Value, 2> pair{call[0], zeros(natural_sizes(call, call.sizes(1)))};
    match_sizes(pair, "...");
    return broadcast_to(pair[0].tensor, equal(pair[0].tensor, pair[1].tensor).shape());
}

/// All axes but the one that is joined.
std::string concat_signature(const Call& call) {
    std::string labels(call[0].rank(), '_');
    std::iota(labels.begin(), labels.end(), '0');
    labels[call.axis(call[0].rank(), 1)] = '_';
    return labels;
}

Results split_to_sequence(const Call& call) {
    const int axis = call.axis(call[0].rank(), 0);
    Shape sizes = call.has(1) ? call.sizes(1) : Shape{1};
    if (!call.has(1) || call[1].rank() == 0) {
        const std::int64_t whole = call[0].dim(axis).value();
        const std::int64_t each = sizes.at(0).value();
        if (each < 1) throw ShapeError{"its parts need a positive size"};
        if (whole / each > max_sequence_length)
            throw LimitError{"it has more than the limit of " +
                             std::to_string(max_sequence_length) + " parts"};
        sizes.assign(whole / each, each);
        if (whole % each != 0) sizes.emplace_back(whole % each);
    }
    std::vector<Value> parts = parts_of(call, axis, sizes);
    if (!call.flag("keepdims", true) && !call.has(1))
        for (Value& part : parts) part.tensor = sum(part.tensor, axis);
    return Value{std::move(parts)};
}

Results tiled(const Call& call) {
    const Shape repeats = natural_sizes(call, call.sizes(1));
    Shape apart;
    Shape stretched;
    Shape joined;
    for (std::size_t axis = 0; const Dim& size : call[0].shape()) {
        apart.insert(apart.end(), {1, size});
        stretched.insert(stretched.end(), {repeats.at(axis), size});
        joined.push_back(repeats[axis++] * size);
    }
    return reshape(broadcast_to(reshape(call[0], apart), stretched), joined);
}

Results depth_to_space(const Call& call) {
    const std::int64_t block = call.count("blocksize");
    const Shape s = sizes_of(call[0], 0, 4);
    const Dim depth = s[1].divided_down(block * block);
    const Expr apart = call.text("mode", "DCR") == "DCR"
                           ? transpose(with_shape(call[0], {s[0], block, block, depth, s[2], s[3]}),
                                       {0, 3, 4, 1, 5, 2})
                           : transpose(with_shape(call[0], {s[0], depth, block, block, s[2], s[3]}),
                                       {0, 1, 4, 2, 5, 3});
    return reshape(apart, {s[0], depth, s[2] * block, s[3] * block});
}

Results space_to_depth(const Call& call) {
    const std::int64_t block = call.count("blocksize");
    const Shape s = sizes_of(call[0], 0, 4);
    const Dim height = s[2].divided_down(block);
    const Dim width = s[3].divided_down(block);
    const Expr apart = with_shape(call[0], {s[0], s[1], height, block, width, block});
    return reshape(transpose(apart, {0, 3, 5, 1, 2, 4}),
                   {s[0], s[1] * block * block, height, width});
}

Results range_node(const Call& call) {
    const Expr start = reshape(call[0], {});
    const Expr step = reshape(call[2], {});
    const Expr count = ceil(cast(call[1] - start, DType::f64) / step);
    const auto size = call.folder().sizes(count);
    if (!size) throw UnsupportedError{"its length must be known before the model runs"};
    return start + arange(size->at(0)) * step;
}

Results eye_like(const Call& call) {
    const Shape shape = sizes_of(call[0], 0, 2);
    const Expr offsets = arange(shape[1]) - expand_dims(arange(shape[0]), 1);
    return Value{
        equal(offsets, call.integer("k", 0)),
        static_cast<ElementType>(call.count("dtype", static_cast<int>(call.value(0).element)))};
}

Results triangle(const Call& call) {
    const Expr& x = call[0];
    const Expr offsets = arange(x.dim(-1)) - expand_dims(arange(x.dim(-2)), 1);
    const Expr diagonal = reshape(call.input_or(1, 0), {});
    return where(call.flag("upper", true) ? offsets >= diagonal : offsets <= diagonal, x,
                 cast(0, x.dtype()));
}

}  // namespace

Converters shape_converters() {
    using C = const Call&;
    return {
        {"Constant", constant_node},
        {"ConstantOfShape", filled},
        {"Shape", shape_node},
        {"Size", [](C c) { return integer_of(element_count(c[0].shape())); }},
        {"Reshape", reshaped},
        {"Flatten", flattened},
        {"Squeeze", squeezed, 13},
        {"Unsqueeze", [](C c) { return expand_dims(c[0], c.axes(1)); }, 13},
        {"Transpose", [](C c) { return transpose(c[0], to_axes(c.integers("perm"))); }},
        {"Expand", expanded},
        {.op = "Concat",
         .apply = [](C c) { return concat(c.tensors(), c.axis(c[0].rank(), 1)); },
         .signature = concat_signature},
        {"Slice", sliced, 10},
        {"Split", split_node, 13},
        {"SplitToSequence", split_to_sequence},
        {"Tile", tiled},
        {"DepthToSpace", depth_to_space},
        {"SpaceToDepth", space_to_depth},
        {"Range", range_node},
        {"EyeLike", eye_like},
        {"Trilu", triangle},
    };
}

}  // namespace teq::onnx
