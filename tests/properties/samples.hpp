#pragma once

#include <functional>

#include <teq/teq.hpp>

#include "tests/support/near.hpp"
#include "tests/support/random_expr.hpp"

namespace teq::test {

/// One case of a property: a sample, one of its inputs, and a source of further choices.
struct Trial : Sample {
    Expr x;
    Random random;

    /// A symbol with random values, of the same type as `like`.
    Expr direction(const Expr& like) { return add_symbol(like.shape(), x.dtype(), random); }
    [[nodiscard]] std::int64_t size_of(const Expr& expr) const {
        return element_count(expr.shape()).bind(sizes).value();
    }
};

/// Tests a property on `count` samples, of each depth up to the options' in turn.
inline void for_each_trial(std::uint64_t count, SampleOptions options,
                           const std::function<void(Trial&)>& property) {
    const auto depths = static_cast<std::uint64_t>(options.depth);
    for (const std::uint64_t seed : seeds(count)) {
        CAPTURE(seed);
        options.depth = static_cast<int>(1 + seed % depths);
        Trial trial{random_sample(seed, options), {}, Random{~seed}};
        trial.x = trial.inputs[trial.random.below(std::ssize(trial.inputs))];
        INFO(to_string(trial.root), " by ", to_string(trial.x));
        CHECK_NOTHROW(property(trial));
    }
}

}  // namespace teq::test
