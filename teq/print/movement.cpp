// Writes slices, gathers, their transposes, and convolutions. A node keeps a slice as a start, a
// step and a count, and the work is to find the simplest subscript that means the same at every
// size: from n - 1 entries that start at 1, back to `x[1:]`. The transpose of a slice is written as
// padding.

#include <algorithm>
#include <functional>

#include <teq/op_table.hpp>

#include "teq/builders/index.hpp"
#include "teq/ir/fit.hpp"
#include "teq/ir/lists.hpp"
#include "teq/print/translate.hpp"

namespace teq::printing {
namespace {

/// Whether the node cuts an axis into as many pieces of length k as fit.
bool is_tiling(const Expr& node, int axis, std::int64_t k) {
    if (node.op() != Op::slice || k <= 0) return false;
    const auto& window = node.attribute<Window>();
    return window == Window{axis, window.whole, 0, {k, 1}, {window.whole.divided_down(k), k}};
}

/// The subscripts that may stand for a position, the likelier first: -1 for n - 1.
std::array<Dim, 2> spellings_of(const Dim& position, const Dim& whole) {
    const Dim from_start = position.unclamped();
    const Dim from_end = (position - whole).unclamped();
    if (from_end.terms().size() < from_start.terms().size()) return {from_end, from_start};
    return {from_start, from_end};
}

/// The simplest index that means this position, at every size at which there is one.
Dim index_for(const Dim& position, const Dim& whole) {
    const std::array exists{position, whole - position - 1};
    for (const Dim& index : spellings_of(position, whole))
        if (detail::position_of(index, whole).always_equals(position, exists)) return index;
    return position;
}

/// The simplest slice that takes just these entries, at every size.
Slice slice_for(const Window& window) {
    const auto& [axis, whole, start, steps, sizes] = window;
    const std::int64_t step = steps[0];
    const Dim& count = sizes[0];
    if (count == 0) return {.stop = 0};
    const Dim stop = start + (count - 1) * step + (step > 0 ? 1 : -1);

    std::vector<std::optional<Dim>> starts{std::nullopt};
    append(starts, spellings_of(start, whole));
    std::vector<std::optional<Dim>> stops{std::nullopt};
    // `x[1:-1:2]` would otherwise stop at 2*((n + 1)//2) - 2.
    constexpr int widest_gap = 8;
    for (int gap = 1; gap <= widest_gap && std::abs(step) > 1 && !count.literal(); ++gap)
        stops.emplace_back(step > 0 ? -gap : gap - 1);
    append(stops, spellings_of(stop, whole));

    const Dim usual_start = start.unclamped();
    for (const auto& from : starts) {
        if (!from && usual_start != (step > 0 ? 0 : whole.unclamped() - 1)) continue;
        for (const auto& to : stops) {
            const Window same = detail::window_of({from, to, step}, axis, whole);
            if (same.sizes[0].always_equals(count) &&
                same.start.always_equals(start, std::array{count - 1}))
                return {from, to, step};
        }
    }
    const Dim origin = step > 0 ? 0 : whole;
    return {start - origin, start - origin + count * step, step};
}

class MovementWriter {
public:
    MovementWriter(Notation& notation, const Expr& node, const Ids& operands)
        : notation_{notation}, node_{node}, operands_{operands} {}

    Id write() {
        const Id x = operands_.front();
        switch (node_.op()) {
            case Op::reshape:
                if (notation_.for_reader() && detail::is_fitting(node_)) return x;
                return call("reshape", {x, notation_.sizes(node_.shape())});
            case Op::slice: return slice(x, node_.attribute<Window>());
            case Op::unslice: return unslice(notation_.as_number(x), node_.attribute<Window>());
            case Op::concat: return joined("concat", operands_, node_.attribute<Along>().axes[0]);
            case Op::stack: return stack(node_.attribute<Along>().axes[0]);
            default: return indexed(x, operands_.back(), node_.attribute<Indexed>());
        }
    }

private:
    /// A call that moves entries, and so gives conditions if it is given them.
    Id call(std::string_view function, const Ids& arguments) {
        return notation_.make(traits_of(Kind::call, node_.type()), function, arguments);
    }

    void add_option(Ids& arguments, std::string_view name, const Dim& value) {
        if (value != 0) arguments.push_back(notation_.keyword(name, notation_.size(value)));
    }

    /// The parts as numbers, unless the result is a condition.
    Ids alike(Ids parts) {
        if (node_.dtype() != DType::boolean)
            for (Id& part : parts) part = notation_.as_number(part);
        return parts;
    }

    Id joined(std::string_view function, const Ids& parts, int axis) {
        Ids arguments{notation_.list(alike(parts))};
        add_option(arguments, "axis", axis);
        return call(function, arguments);
    }

    Id stack(int axis) {
        const auto is_written_out = [this](Id part) {
            return notation_.rank(part) == 0 || notation_.kind(part) == Kind::array;
        };
        if (axis == 0 && node_.dtype() != DType::boolean &&
            std::ranges::all_of(operands_, is_written_out))
            return notation_.array(alike(operands_), node_.rank(), node_.dtype());
        return joined("stack", operands_, axis);
    }

    Id position(const Window& window) {
        return notation_.size(index_for(window.start, window.whole));
    }

    Id range(const Window& window) {
        const auto [start, stop, step] = slice_for(window);
        const auto written = [this](const std::optional<Dim>& bound) {
            return bound ? std::optional{notation_.size(*bound)} : std::nullopt;
        };
        return notation_.range(written(start), written(stop),
                               written(step == 1 ? std::nullopt : std::optional<Dim>{step}));
    }

    /// The tensor of the positions that a window reads.
    Id positions(const Window& window) {
        Id total = notation_.size(window.start);
        for (std::size_t k = 0; k < window.steps.size(); ++k) {
            Id counter = notation_.call("arange", 1, {notation_.size(window.sizes[k])});
            while (notation_.rank(counter) < std::ssize(window.steps) - static_cast<int>(k))
                counter = notation_.expand(counter, {notation_.rank(counter)});
            const Id offsets = notation_.multiply(notation_.size(Dim{window.steps[k]}), counter);
            total = k == 0 && window.start == 0 ? offsets : notation_.add(total, offsets);
        }
        return total;
    }

    Id window_call(Id x, const Window& window, Id extent) {
        Ids arguments{x};
        add_option(arguments, "axis", window.axis);
        add_option(arguments, "start", window.start);
        if (window.steps != std::vector<std::int64_t>{1})
            arguments.push_back(notation_.keyword(
                "steps", notation_.sizes({window.steps.begin(), window.steps.end()})));
        arguments.push_back(extent);
        return call(node_.info().name, arguments);
    }

    Id slice(Id x, const Window& window) {
        if (window.steps.empty()) return notation_.subscript(x, window.axis, position(window));
        if (window.steps.size() == 1 && window.steps[0] != 0)
            return notation_.subscript(x, window.axis, range(window));
        if (!notation_.for_reader()) return notation_.subscript(x, window.axis, positions(window));
        const Id result =
            window_call(x, window, notation_.keyword("sizes", notation_.sizes(window.sizes)));
        const std::int64_t k = window.steps[0];
        // A pool cuts each of the last two axes in two, and reduces within the pieces.
        const int last = node_.rank() - 1;
        if (is_tiling(node_, last - 1, k) && is_tiling(node_.operand(0), last - 3, k))
            notation_.note_pool(result, {last - 2, last},
                                {notation_.child(x), notation_.size(Dim{k})});
        return result;
    }

    Id unslice(Id x, const Window& window) {
        if (window.steps.empty() && node_.rank() == 1) return unit_vector(x, window);
        if (window.steps.empty()) return padded(notation_.expand(x, {window.axis}), window, 1);
        // The margins around a slice such as x[:1 - k] take a line to spell.
        constexpr std::size_t most_terms = 3;
        if (window.steps == std::vector<std::int64_t>{1} &&
            (window.sizes[0].terms().size() <= most_terms || !notation_.for_reader()))
            return padded(x, window, window.sizes[0]);
        if (!notation_.for_reader())
            return indexed(x, positions(window), {window.axis, window.whole});
        return window_call(x, window, notation_.keyword("size", notation_.size(window.whole)));
    }

    /// `[0, x, 0]` or `x*eye(n)[1]`.
    Id unit_vector(Id x, const Window& window) {
        constexpr std::int64_t longest_list = 8;
        const auto at = window.start.literal();
        const auto length = window.whole.literal();
        if (at && length && *length <= longest_list) {
            Ids entries(*length, notation_.number(0));
            entries[*at] = x;
            return notation_.array(entries, 1, node_.dtype());
        }
        if (!notation_.for_reader())
            return padded(notation_.array({x}, 1, node_.dtype()), window, 1);
        const Id identity = notation_.eye(window.whole);
        return notation_.multiply(x, notation_.subscript(identity, 0, position(window)));
    }

    Id padded(Id x, const Window& window, const Dim& count) {
        Ids parts;
        const auto add_zeros = [&](const Dim& length) {
            Shape shape = node_.shape();
            shape[window.axis] = length;
            if (length != 0) parts.push_back(notation_.filled("zeros", shape));
        };
        // If the axis is too short for both margins, it holds only zeros. A textbook ignores that
        // case, so a reader is shown the margins without their clamps.
        Dim before = count.literal() ? window.start : window.start.at_most(window.whole);
        Dim after = window.whole - before - count;
        if (notation_.for_reader()) {
            const std::array has_entries{count - 1};
            for (Dim* margin : {&before, &after})
                if (margin->always_equals(margin->unclamped(), has_entries))
                    *margin = margin->unclamped();
        }
        add_zeros(before);
        parts.push_back(x);
        add_zeros(after);
        return parts.size() == 1 ? x : joined("concat", parts, window.axis);
    }

    Id indexed(Id x, Id indices, const Indexed& where) {
        // As indices, whole numbers need no cast.
        if (notation_.traits(indices).op == Op::cast &&
            notation_.traits(notation_.child(indices)).integer)
            indices = notation_.child(indices);
        const bool gathers = node_.op() == Op::gather;
        if (gathers && where.batch == 0) return notation_.subscript(x, where.axis, indices);
        Ids arguments{gathers ? x : notation_.as_number(x), indices};
        if (!gathers) arguments.push_back(notation_.keyword("size", notation_.size(where.whole)));
        add_option(arguments, "axis", where.axis);
        add_option(arguments, "batch", where.batch);
        return call(gathers ? "gather" : "scatter_add", arguments);
    }

    Notation& notation_;
    const Expr& node_;
    const Ids& operands_;
};

bool is_uniform(const Shape& values) {
    return std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end();
}

}  // namespace

Id write_movement(Notation& notation, const Expr& node, const Ids& operands) {
    return MovementWriter{notation, node, operands}.write();
}

Id write_convolution(Notation& notation, const Expr& node, const Ids& operands) {
    using Role = Convolution::Role;
    const auto& form = node.attribute<Convolution>();
    const Shape strides{form.strides.begin(), form.strides.end()};
    const Shape dilations{form.dilations.begin(), form.dilations.end()};
    const Shape ones(strides.size(), 1);
    Ids arguments{notation.as_number(operands[0]), notation.as_number(operands[1])};
    const auto add_option = [&](std::string_view name, const Shape& values, const Shape& usual) {
        if (values == usual) return;
        const Id value = is_uniform(values) ? notation.size(values[0]) : notation.sizes(values);
        arguments.push_back(notation.keyword(name, value));
    };
    if (form.result != Role::output || !notation.for_reader())
        arguments.push_back(notation.keyword("shape", notation.sizes(node.shape())));
    add_option("stride", strides, ones);
    add_option("dilation", dilations, ones);
    add_option("padding", form.pad_before, Shape(strides.size(), 0));
    add_option("padding_after", form.pad_after, form.pad_before);
    add_option("groups", {form.groups}, {1});

    const bool is_conv2d = notation.for_reader() && strides.size() == 2 && is_uniform(strides) &&
                           dilations == ones && is_uniform(form.pad_before) &&
                           form.pad_after == form.pad_before && form.groups == 1;
    const std::string_view forward = is_conv2d ? "conv2d" : "conv";
    const std::string_view backward = form.result == Role::input ? "conv_input" : "conv_filter";
    return notation.call(form.result == Role::output ? forward : backward, node.rank(), arguments);
}

}  // namespace teq::printing
