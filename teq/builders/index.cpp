// NumPy's subscripts, as slices and gathers. A size may be named, so bounds are clamped
// symbolically: x[1:] has max(n - 1, 0) entries.

#include "teq/builders/index.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/builders/labels.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq {
namespace {

/// `forward` where the subscript counts from the start, and `backward` where it is negative.
Dim by_sign(const Dim& subscript, const Dim& forward, const Dim& backward) {
    const Dim usual = subscript.unclamped();
    const auto subtracts = [](const Dim::Term& term) { return term.coefficient < 0; };
    return std::ranges::all_of(usual.terms(), subtracts) && (usual.offset() < 0 || !usual.literal())
               ? Dim::choose(-subscript - 1, backward, forward)
               : Dim::choose(subscript, forward, backward);
}

Expr pick(const Expr& x, int axis, const Dim& subscript) {
    return make(Op::slice, {x},
                Window{axis, x.dim(axis), detail::position_of(subscript, x.dim(axis))});
}

/// An axis of the partly indexed tensor, with the indices that are still to be applied to it.
struct PendingAxis {
    int axis;
    Expr indices;
};

/// NumPy's advanced indexing: the indices broadcast together and stand in for all their axes.
Expr gather_together(Expr x, const std::vector<PendingAxis>& pending, bool adjacent) {
    const int place = adjacent ? pending.front().axis : 0;
    Expr flat;
    Dim whole = 1;
    for (int to = place; const auto& [axis, indices] : pending) {
        const Dim size = x.dim(axis);
        x = move_axis(x, axis, to++);
        // Looking each index up checks its range, which the flat index alone would not.
        const Expr checked = pending.size() == 1 ? indices : gather(arange(size), indices);
        flat = flat.defined() ? flat * size + checked : checked;
        whole = whole * size;
    }
    return gather(reshape(x, detail::splice(x.shape(), place, pending.size(), {&whole, 1})), flat,
                  place);
}

}  // namespace

Expr Expr::operator[](const Dim& position) const { return index(*this, {position}); }

Dim detail::position_of(const Dim& subscript, const Dim& whole) {
    return by_sign(subscript, subscript, subscript + whole);
}

Dim detail::count_steps(const Dim& start, const Dim& stop, std::int64_t step) {
    const std::int64_t stride = std::abs(step);
    return ((step > 0 ? stop - start : start - stop).at_least(0) + (stride - 1))
        .divided_down(stride);
}

// The lower bound is clamped from below only, and the upper from above. A bound that passes the far
// end leaves the slice empty, and then its start does not matter.
Window detail::window_of(const Slice& range, int axis, const Dim& whole) {
    if (range.step == 0) throw ShapeError{"a slice cannot have step 0"};
    const bool forward = range.step > 0;
    Dim low = forward ? 0 : -1;
    Dim high = whole + low;
    if (const auto& given = forward ? range.start : range.stop)
        low = by_sign(*given, *given, (*given + whole).at_least(low));
    if (const auto& given = forward ? range.stop : range.start)
        high = by_sign(*given, given->at_most(high), *given + whole);
    const Dim& start = forward ? low : high;
    const Dim size = count_steps(start, forward ? high : low, range.step);
    return {axis, whole, size == 0 ? 0 : start, {range.step}, {size}};
}

Expr slice(const Expr& x, int axis, const Slice& range) {
    axis = Axes{axis}.resolve(x.rank(), "a slice").front();
    Window window = detail::window_of(range, axis, x.dim(axis));
    if (range.step == 1 && window.sizes[0] == window.whole) return x;
    return make(Op::slice, {x}, std::move(window));
}

Expr index(const Expr& x, const std::vector<Subscript>& subscripts) {
    const auto count = [&]<class Kind>(const Kind&) {
        return static_cast<int>(std::ranges::count_if(
            subscripts, [](const Subscript& each) { return std::holds_alternative<Kind>(each); }));
    };
    const int used = count(Dim{}) + count(Slice{}) + count(Expr{});
    if (used > x.rank())
        throw detail::misfit("this subscript",
                             fmt::format("{} {}", used, used == 1 ? "axis" : "axes"), {&x, 1},
                             x.rank() == 0 ? "declare a tensor, as in x: [n]" : "");
    if (count(Ellipsis{}) > 1) throw ShapeError{"a subscript may have only one ..."};

    Expr result = x;
    int axis = 0;
    std::vector<int> new_axes;
    std::vector<PendingAxis> pending;
    std::vector<std::size_t> advanced;
    for (std::size_t k = 0; k < subscripts.size(); ++k) {
        const int place = axis + static_cast<int>(new_axes.size());
        if (const auto* position = std::get_if<Dim>(&subscripts[k])) {
            result = pick(result, axis, *position);
            advanced.push_back(k);
        } else if (const auto* range = std::get_if<Slice>(&subscripts[k])) {
            result = slice(result, axis++, *range);
        } else if (const auto* indices = std::get_if<Expr>(&subscripts[k])) {
            pending.push_back({place, *indices});
            advanced.push_back(k);
            ++axis;
        } else if (std::holds_alternative<NewAxis>(subscripts[k])) {
            new_axes.push_back(place);
        } else {
            axis += x.rank() - used;
        }
    }
    result = expand_dims(result, new_axes);
    if (pending.empty()) return result;
    return gather_together(result, pending,
                           advanced.back() - advanced.front() + 1 == advanced.size());
}

}  // namespace teq
