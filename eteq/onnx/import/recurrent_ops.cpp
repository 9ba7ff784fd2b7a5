// Converts RNN, GRU and LSTM. Each direction is one `scan`, and the inputs are multiplied by their
// weights for all steps before it. The weights of all of a cell's gates lie side by side in one
// tensor, from which `Cell::gate` takes a slice.

#include <teq/loop.hpp>

#include "eteq/onnx/import/call.hpp"

namespace teq::onnx {
namespace {

// The inputs that RNN, GRU and LSTM share, and the LSTM's last.
enum RecurrentInput : std::uint8_t {
    sequence_input,
    input_weights,
    state_weights,
    biases,
    sequence_lengths,
    first_state,
    peepholes = 7,
};

/// One direction of a recurrent layer.
class Cell {
public:
    Cell(const Call& call, int direction, std::vector<std::string> activations)
        : call_{call}, direction_{direction}, size_{call[state_weights].dim(-1)} {
        const std::size_t count = activations.size();
        const bool given = call.has("activations");
        if (given) activations = call.get<std::vector<std::string>>("activations");
        for (std::size_t k = 0; k < count; ++k)
            activations_.push_back(activations.at((given ? direction * count : 0) + k));
    }

    [[nodiscard]] const Call& call() const { return call_; }
    [[nodiscard]] Expr weights(std::size_t input) const { return call_[input][direction_]; }
    /// The part of gate k along the last axis.
    [[nodiscard]] Expr gate(const Expr& all, int k) const {
        return slice(all, -1, {size_ * k, size_ * (k + 1)});
    }
    /// The bias that is added to the input's product (0) or to the state's (1).
    [[nodiscard]] Expr bias(int which) const {
        if (!call_.has(biases)) return zeros({call_[state_weights].dim(1)});
        return reshape(weights(biases), {2, -1})[which];
    }
    [[nodiscard]] Expr from_state(const Expr& state) const {
        return matmul(state, transpose(weights(state_weights))) + bias(1);
    }
    [[nodiscard]] Expr activated(std::size_t k, Expr x) const {
        if (call_.has("clip")) x = clip(x, -call_.real("clip", 0), call_.real("clip", 0));
        return activate(activations_[k], x,
                        [](std::string_view, double otherwise) { return otherwise; });
    }

private:
    const Call& call_;
    int direction_;
    Dim size_;
    std::vector<std::string> activations_;
};

/// The next states, given the product of this step's input with its weights.
using CellStep = std::vector<Expr> (*)(const Cell&, std::span<const Expr> states,
                                       const Expr& input);

std::vector<Expr> rnn_step(const Cell& cell, std::span<const Expr> states, const Expr& input) {
    return {cell.activated(0, input + cell.from_state(states[0]))};
}

std::vector<Expr> gru_step(const Cell& cell, std::span<const Expr> states, const Expr& input) {
    const Expr& h = states[0];
    const Expr recurrent = cell.from_state(h);
    const Expr update = cell.activated(0, cell.gate(input, 0) + cell.gate(recurrent, 0));
    const Expr reset = cell.activated(0, cell.gate(input, 1) + cell.gate(recurrent, 1));
    const Expr recalled = cell.call().flag("linear_before_reset")
                              ? reset * cell.gate(recurrent, 2)
                              : cell.gate(cell.from_state(reset * h), 2);
    return {(1 - update) * cell.activated(1, cell.gate(input, 2) + recalled) + update * h};
}

std::vector<Expr> lstm_step(const Cell& cell, std::span<const Expr> states, const Expr& input) {
    const Expr gates = input + cell.from_state(states[0]);
    const auto opening = [&](int k, const Expr& memory) {
        if (!cell.call().has(peepholes)) return cell.activated(0, cell.gate(gates, k));
        return cell.activated(0,
                              cell.gate(gates, k) + cell.gate(cell.weights(peepholes), k) * memory);
    };
    const Expr admit = opening(0, states[1]);
    const Expr keep = cell.call().flag("input_forget") ? 1 - admit : opening(2, states[1]);
    const Expr memory = keep * states[1] + admit * cell.activated(1, cell.gate(gates, 3));
    return {opening(1, memory) * cell.activated(2, memory), memory};
}

Results recurrent_layer(const Call& call, CellStep step, std::size_t state_count,
                        const std::vector<std::string>& activations) {
    call.ignore({"hidden_size"});
    const bool batch_first = call.flag("layout");
    const auto swapped = [&](const Expr& x) { return batch_first ? move_axis(x, 0, 1) : x; };
    const std::string direction = call.text("direction", "forward");
    const Expr x = swapped(call[sequence_input]);
    const Expr blank = cast(zeros({x.dim(1), call[state_weights].dim(-1)}), x.dtype());

    std::vector<std::vector<Expr>> parts(1 + state_count);
    for (int d = 0; d < (direction == "bidirectional" ? 2 : 1); ++d) {
        const Cell cell{call, d, activations};
        std::vector<Expr> starts;
        for (std::size_t i = first_state; i < first_state + state_count; ++i)
            starts.push_back(call.has(i) ? swapped(call[i])[d] : blank);
        std::vector<Expr> sequences{matmul(x, transpose(cell.weights(input_weights))) +
                                    cell.bias(0)};
        if (call.has(sequence_lengths))
            sequences.push_back(
                expand_dims(expand_dims(arange(x.dim(0)), 1) < call[sequence_lengths], 2));

        const auto advance = [&](std::span<const Expr> states, std::span<const Expr> items) {
            std::vector<Expr> next = step(cell, states, items[0]);
            const Expr output = items.size() > 1 ? where(items[1], next[0], 0) : next[0];
            for (std::size_t k = 0; items.size() > 1 && k < next.size(); ++k)
                next[k] = where(items[1], next[k], states[k]);
            return Step{next, {output}};
        };
        const Step whole =
            scan(advance, starts, sequences, {.reverse = d == 1 || direction == "reverse"});
        parts[0].push_back(whole.outputs[0]);
        for (std::size_t k = 0; k < state_count; ++k) parts[1 + k].push_back(whole.states[k]);
    }
    const Expr outputs = stack(parts[0], 1);
    Results results{batch_first ? move_axis(outputs, 2, 0) : outputs};
    for (std::size_t k = 1; k < parts.size(); ++k) results.emplace_back(swapped(stack(parts[k])));
    return results;
}

}  // namespace

Converters recurrent_converters() {
    const auto layer = [](std::string_view op, CellStep step, std::size_t states,
                          const std::vector<std::string>& activations) {
        return Converter{
            .op = op,
            .apply =
                [=](const Call& call) { return recurrent_layer(call, step, states, activations); },
            .signature =
                [](const Call& call) {
                    return call.flag("layout") ? "b_i,__i,__h,_,b,b_h,b_h,_"
                                               : "_bi,__i,__h,_,b,_bh,_bh,_";
                }};
    };
    return {layer("RNN", rnn_step, 1, {"Tanh"}), layer("GRU", gru_step, 1, {"Sigmoid", "Tanh"}),
            layer("LSTM", lstm_step, 2, {"Sigmoid", "Tanh", "Tanh"})};
}

}  // namespace teq::onnx
