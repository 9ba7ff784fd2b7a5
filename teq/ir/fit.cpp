#include "teq/ir/fit.hpp"

#include <algorithm>

#include <teq/attribute.hpp>

namespace teq::detail {

bool fits(const Dim& a, const Dim& b) {
    return a == b || ((a.is_clamped() || b.is_clamped()) &&
                      (a.unclamped() == b.unclamped() || a.always_equals(b)));
}

Expr fitted(const Expr& x, int axis, const Dim& size) {
    if (axis < -x.rank() || axis >= x.rank() || x.dim(axis) == size || !fits(x.dim(axis), size))
        return x;
    Shape shape = x.shape();
    shape[axis < 0 ? axis + x.rank() : axis] = size;
    return make(Op::reshape, {x}, std::move(shape));
}

Expr fitted(const Expr& x, const Shape& shape) {
    Expr result = x;
    for (int axis = -std::min(x.rank(), static_cast<int>(shape.size())); axis < 0; ++axis) {
        if (x.dim(axis) == 1) continue;
        const Dim& size = shape.end()[axis];
        result = fitted(result, axis, fits(x.dim(axis), size) ? size : 1);
    }
    return result;
}

bool is_fitting(const Expr& node) {
    return node.op() == Op::reshape &&
           std::ranges::equal(node.shape(), node.operand(0).shape(), fits);
}

}  // namespace teq::detail
