#include "tests/support/loops.hpp"

#include "tests/support/exported.hpp"
#include "tests/support/random.hpp"

namespace teq::test {
namespace {

/// A random program of nested while loops, as it is or written out for the steps that it takes at
/// some values.
class LoopProgram {
public:
    LoopProgram(Expr x, Expr w, const Bindings* unroll_at = nullptr)
        : x_{std::move(x)}, w_{std::move(w)}, unroll_at_{unroll_at} {}

    [[nodiscard]] Expr value(std::uint64_t seed) const {
        return sum(sin(repeated(seed, x_, seed % 3 == 0 ? 1 : 0)));
    }

private:
    /// Besides the vector, the states are a number, and a clock that ends the loop.
    [[nodiscard]] Expr repeated(std::uint64_t seed, const Expr& start, int nesting) const {
        const auto goes_on = [&](States s) { return s[2] < 1 + nesting; };
        const auto step = [&](States s) {
            Random random{seed};
            Expr v = random.pick({sin(s[0] * w_), tanh(s[0]) + w_ * s[1], s[0] * cos(s[1]),
                                  softmax(s[0]) * w_, where(s[0] > w_, s[0] / 2, w_ * w_)});
            if (nesting > 0) v = repeated(seed + 1000, v, nesting - 1);
            const Expr number = random.pick({s[1], cos(dot(v, s[0])), v[1] * s[1], w_[0], s[2]});
            return std::vector{v, number, s[2] + 0.6 + s[0][0] * s[0][0]};
        };
        std::vector<Expr> states{start, seed % 2 == 0 ? Expr{1} : start[1], 2 * start[0]};
        if (unroll_at_ == nullptr)
            states = while_loop(goes_on, step, states, {.limit = 10});
        else
            while (evaluate(cast(goes_on(states), DType::f64), *unroll_at_).item() == 1)
                states = step(states);
        return states[0] * states[1];
    }

    Expr x_;
    Expr w_;
    const Bindings* unroll_at_;
};

/// Some derivatives up to the third, each in a random mode.
std::vector<Expr> some_derivatives(Expr y, const Expr& x, const Expr& w, std::uint64_t seed) {
    Random random{seed};
    std::vector<Expr> roots{y};
    for (int order = seed % 3 == 1 ? 3 : 2; order > 0; --order) {
        const Expr target = random.pick({x, w});
        const Expr direction = literal({0.5, -1}, {2});
        roots.push_back(random.one_in(2) ? derive(y, target) : jvp(y, target, direction));
        y = sum(roots.back() * direction);
    }
    return roots;
}

}  // namespace

TEST_CASE("random loops agree with their steps written out") {
    const Expr x = symbol("x", {2});
    const Expr w = symbol("w", {2});
    Exported exported;
    for (const std::uint64_t seed : seeds(9)) {
        INFO("seed ", seed);
        Random random{seed};
        const Bindings values{{x, random.tensor({2})}, {w, random.tensor({2})}};
        const auto roots = some_derivatives(LoopProgram{x, w}.value(seed), x, w, seed);
        const auto expected =
            evaluate(some_derivatives(LoopProgram{x, w, &values}.value(seed), x, w, seed), values);
        check_both(
            roots, values, expected,
            {.simplify = !random.one_in(5), .checkpoint_above = random.one_in(3) ? 0U : 1U << 20});
        if (seed % 4 == 0) exported.compare("seed " + std::to_string(seed), roots, values);
    }
    exported.run();
}

TEST_CASE("random loops over a batch agree with each lane alone") {
    const Expr x = symbol("x", {2});
    const Expr w = symbol("w", {2});
    const Expr xs = symbol("xs", {3, 2});
    for (const std::uint64_t seed : seeds(4)) {
        INFO("seed ", seed);
        Random random{seed};
        const Bindings values{{xs, random.tensor({3, 2})}, {w, random.tensor({2})}};
        const Expr y = LoopProgram{x, w}.value(seed);
        const std::vector<Expr> batched = vmap(std::array{y, derive(y, w)}, {{x, xs}});

        std::vector<Expr> lanes;
        for (int k = 0; k < 3; ++k) lanes.push_back(LoopProgram{xs[k], w, &values}.value(seed));
        const Expr all = stack(lanes);
        check_both({batched[0], batched[1], derive(batched[0], w), jvp(batched[0], xs, xs)}, values,
                   evaluate({all, jacobian(all, w), derive(all, w), jvp(all, xs, xs)}, values),
                   {.checkpoint_above = seed % 2 == 0 ? 1U << 20 : 0U});
    }
}

}  // namespace teq::test
