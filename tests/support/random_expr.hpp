#pragma once

#include <cstdint>
#include <vector>

#include <teq/evaluate.hpp>

#include "tests/support/random.hpp"

namespace teq::test {

struct SampleOptions {
    /// How many random steps lie between the root and a symbol, at most.
    int depth = 3;
    DType dtype = DType::f64;
    /// The longest axis. Every length down to 0 occurs.
    int max_size = 5;
    bool named_sizes = true;
    /// Whether the root is a scalar, or has any shape.
    bool scalar = false;
    /// Whether to keep to what the text language can write.
    bool printable = false;
};

/// An expression that is finite, smooth and well-conditioned near the given values.
struct Sample {
    Expr root;
    /// The real symbols under the root; there is at least one.
    std::vector<Expr> inputs;
    Bindings values;
    Sizes sizes;

    /// The value of any expression of these symbols and sizes.
    [[nodiscard]] Tensor evaluate(const Expr& expr) const {
        return teq::evaluate(expr, values, sizes);
    }
    /// A new symbol with random values.
    Expr add_symbol(const Shape& shape, DType dtype, Random& random, double low = -1,
                    double high = 1);
};

/// A random expression over all families of ops. The same seed gives the same one everywhere.
Sample random_sample(std::uint64_t seed, const SampleOptions& options = {});

}  // namespace teq::test
