#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {

Problem ode(Input& input, Wanted wanted) {
    const Expr x = input.symbol("x", 1);
    const std::int64_t steps = input.size("s");

    const Expr h = Expr{2} / steps;
    const auto slope = [&](const Expr& y) {
        return x * pad(slice(y, 0, {.stop = -1}), 0, 1, 0, 1);
    };
    const auto step = [&](std::span<const Expr> states, std::span<const Expr>) {
        const Expr& y = states[0];
        const Expr k1 = slope(y);
        const Expr k2 = slope(y + h / 2 * k1);
        const Expr k3 = slope(y + h / 2 * k2);
        const Expr k4 = slope(y + h * k3);
        return teq::Step{{y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)}};
    };
    const Expr start = cast(teq::zeros(x.shape()), DType::f64);
    const Expr y = teq::scan(step, {start}, {}, {.length = steps}).states[0];
    return {{wanted == Wanted::primal ? y : derive(y[-1], x)}};
}

}  // namespace gradbench::evals
