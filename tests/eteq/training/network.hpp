#pragma once

#include <teq/teq.hpp>

#include "tests/support/random.hpp"

namespace teq::test {

/// A small classifier with a random start and dropout, and its step of training.
struct Network {
    explicit Network(int width = 5, DType dtype = DType::f64)
        : x{placeholder("x", {Dim{"batch"}, 4}, dtype)},
          w{variable("w", random_normal({4, width}, 1, dtype))},
          u{variable("u", random_normal({width, 3}, 1, dtype))},
          logits{matmul(dropout(tanh(matmul(x, w)), 0.75), u)},
          loss{mean(softmax_cross_entropy_with_logits(logits, one_hot(argmax(x), 3)))},
          train{minimize(loss, Adam{.learning_rate = 0.05})} {}

    /// Trains on the batches from `first` up to `last`, each of which depends on its number alone.
    void run(Session& session, int first, int last) const {
        for (int step = first; step < last; ++step)
            session.run(train, {{x, Random(step).tensor({8, 4}, -1, 1, x.dtype())}});
    }

    Expr x, w, u, logits, loss;
    Update train;
};

}  // namespace teq::test
