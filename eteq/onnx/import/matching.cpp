// Makes sizes that ONNX requires to be equal also equal in spelling. In Add(a, b) with a of [n] and
// b of [m], either size may turn out to be 1, so both are stretched to a common size by a gather.
// If n and m neither agree nor broadcast, that gather's positions are out of range.

#include "eteq/onnx/import/matching.hpp"

#include <map>

#include "teq/ir/fit.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::onnx {
namespace {

/// Whether `size` may be 1 where `other` is not.
bool may_stretch(const Dim& size, const Dim& other) {
    return !size.literal() && !other.always_equals(1, std::array{size - 1, 1 - size});
}

/// The simpler spelling of two sizes that must be equal.
Dim equal_size(const Dim& a, const Dim& b) {
    return b.literal() || (a.is_clamped() && !b.is_clamped()) ? b : a;
}

Dim broadcast_size(const Dim& a, const Dim& b) {
    if (!may_stretch(a, b)) return may_stretch(b, a) ? a : equal_size(a, b);
    if (!may_stretch(b, a)) return b;
    // The greater of the two, but 0 for 0 and 1.
    return a.at_least(b) - Dim::choose(a + b - 1, 1, 0) + Dim::choose(a + b - 2, 1, 0);
}

/// If the sizes neither agree nor broadcast, the positions are out of range.
Expr stretched(const Expr& x, int axis, const Dim& size) {
    if (!may_stretch(x.dim(axis), size)) return with_size(x, axis, size);
    const Expr own = cast(x.dim(axis), DType::i64);
    return gather(x, where(equal(own, size), arange(size), where(equal(own, 1), 0, own)), axis);
}

/// The label of an axis by one term of a signature. Those under `...` count down from -1.
int label_of(std::string_view term, int axis, int rank) {
    constexpr std::string_view dots = "...";
    const std::string_view front = term.substr(0, term.find(dots));
    if (axis < std::ssize(front)) return front[axis];
    if (front == term) return '_';
    const std::string_view back = term.substr(front.size() + dots.size());
    const auto position = axis - rank + static_cast<int>(back.size());
    return position < 0 ? position : back[position];
}

}  // namespace

Window whole_window(int axis, const Dim& whole, const Dim& size) {
    return {axis, whole, 2 * (whole - size), {1}, {size}};
}

Expr with_size(const Expr& x, int axis, const Dim& size) {
    axis = normal_axis(axis, x.rank());
    const Dim& own = x.dim(axis);
    if (detail::fits(own, size)) return detail::fitted(x, axis, size);
    if ((own - size).literal())
        throw detail::misfit(
            "it", "the size " + size.to_string() + " at axis " + std::to_string(axis), {&x, 1});
    return make(Op::slice, {x}, whole_window(axis, own, size));
}

Expr with_shape(const Expr& x, const Shape& shape) {
    const Dim count = element_count(x.shape());
    const Dim wanted = element_count(shape);
    if (detail::fits(count, wanted) || (count - wanted).literal()) return reshape(x, shape);
    return reshape(with_size(reshape(x, {count}), 0, wanted), shape);
}

void match_sizes(std::span<Value> inputs, std::string_view signature) {
    struct Place {
        Expr* tensor;
        int axis;

        [[nodiscard]] const Dim& size() const { return tensor->dim(axis); }
    };
    std::map<int, std::vector<Place>> places;
    for (Value& input : inputs) {
        const std::string_view term = signature.substr(0, signature.find(','));
        if (term != signature) signature.remove_prefix(term.size() + 1);
        if (input.kind != Value::Kind::tensor) continue;
        for (int axis = 0; axis < input.tensor.rank(); ++axis)
            if (input.tensor.dim(axis) != 1)
                places[label_of(term, axis, input.tensor.rank())].push_back({&input.tensor, axis});
    }
    places.erase('_');
    for (const auto& [label, shared] : places) {
        Dim size = shared.front().size();
        for (const Place& place : shared)
            if (place.size() != size)
                size = (label < 0 ? broadcast_size : equal_size)(size, place.size());
        // Sizes that can never be equal are left to the converter, which has more to say about
        // them.
        for (const auto& [tensor, axis] : shared)
            if (!(tensor->dim(axis) - size).literal() || may_stretch(tensor->dim(axis), size))
                *tensor = (label < 0 ? stretched : with_size)(*tensor, axis, size);
    }
}

}  // namespace teq::onnx
