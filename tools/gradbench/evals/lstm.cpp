#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {

Problem lstm(Input& input, Wanted wanted) {
    const Expr main = input.symbol("main_params", 2);
    const Expr extra = input.symbol("extra_params", 2);
    const Expr start = input.symbol("state", 2);
    const Expr sequence = input.symbol("sequence", 2);
    const std::int64_t layers = main.dim(0).value() / 2;
    const teq::Dim& width = sequence.dim(1);

    // Each layer has weights and then biases for four gates, and a hidden and then a cell state.
    const Expr gates = reshape(main, {layers, 2, 4, width});
    const auto step = [&](std::span<const Expr> states, std::span<const Expr> items) {
        teq::Step next;
        Expr signal = items[0] * extra[0];
        for (std::int64_t layer = 0; layer < layers; ++layer) {
            const auto gate = [&](int which, const Expr& x) {
                return x * gates[layer][0][which] + gates[layer][1][which];
            };
            const Expr& hidden = states[2 * layer];
            const Expr cell = states[2 * layer + 1] * sigmoid(gate(0, signal)) +
                              sigmoid(gate(1, hidden)) * tanh(gate(3, hidden));
            signal = sigmoid(gate(2, signal)) * tanh(cell);
            next.states.insert(next.states.end(), {signal, cell});
        }
        next.outputs = {signal};
        return next;
    };
    std::vector<Expr> starts;
    for (std::int64_t i = 0; i < 2 * layers; ++i) starts.push_back(start[i]);
    const Expr top = teq::scan(step, starts, {slice(sequence, 0, {.stop = -1})}).outputs[0];

    const Expr scores = top * extra[1] + extra[2];
    const Expr normalized = scores - log(2 + sum(exp(scores), 1, /*keepdims=*/true));
    const Expr loss = -mean(slice(sequence, 0, {.start = 1}) * normalized);
    if (wanted == Wanted::primal) return {{loss}};

    const auto slopes = derive(loss, {main, extra});
    return {{teq::concat({reshape(slopes[0], {-1}), reshape(slopes[1], {-1})})}};
}

}  // namespace gradbench::evals
