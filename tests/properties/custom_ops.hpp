#pragma once

#include <cmath>

#include <teq/teq.hpp>

namespace teq::test {

/// Lambert's W for x > 0, whose slope is given in terms of itself.
inline Expr lambert(const Expr& x) {
    static const CustomOp op = CustomOp::pointwise(
        "lambert", 1,
        [](std::span<const double> at) {
            double w = std::log1p(at[0]);
            for (int step = 0; step < 20; ++step) w -= (w - at[0] * std::exp(-w)) / (w + 1);
            return w;
        },
        [](const Expr& w, std::size_t /*i*/) { return exp(-w) / (1 + w); });
    return op(x);
}

/// The vector x[i]*y[n - 1 - i], whose gradients are made of the same op.
inline Expr times_reversed(const Expr& x, const Expr& y) {
    static const CustomOp op = CustomOp::tensor(
        "times_reversed", 2, [](std::span<const Expr> operands) { return operands[0].shape(); },
        [](auto operands, auto /*shapes*/, std::span<double> result) {
            for (std::size_t i = 0; i < result.size(); ++i)
                result[i] = operands[0][i] * operands[1][result.size() - 1 - i];
        },
        [](const Expr& node, const Expr& upstream, std::size_t i) {
            return i == 0 ? times_reversed(upstream, node.operand(1))
                          : times_reversed(ones(node.shape()), upstream * node.operand(0));
        });
    return op(x, y);
}

}  // namespace teq::test
