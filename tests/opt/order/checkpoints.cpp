#include "tests/support/loops.hpp"
#include "tests/support/random.hpp"

namespace teq::test {
namespace {

constexpr std::size_t never = ~std::size_t{0};

Expr swing(const Expr& state, const Expr& w) { return state + sin(w * state) / 64; }

Expr swung(const Expr& w, const Dim& length) {
    const auto step = [&](States s, States) { return Step{{swing(s[0], w)}}; };
    return sum(scan(step, {cos(w)}, {}, {.length = length}).states[0]);
}

}  // namespace

TEST_CASE("with checkpoints, memory grows as the root of the length") {
    const Expr w = symbol("w", {16});
    const Expr y = swung(w, Dim{"n"});
    const auto bytes = [&](const Expr& root, std::int64_t n, std::size_t above) {
        return scratch_of({root}, {.sizes = {{"n", n}}, .checkpoint_above = above});
    };
    const Expr gradient = derive(y, w);
    constexpr std::size_t state = 16 * sizeof(double);
    CHECK(bytes(gradient, 10'000, never) >= 10'000 * state);
    CHECK(bytes(gradient, 10'000, 1 << 20) < 8 * 100 * state);
    CHECK(bytes(gradient, 1'000'003, 1 << 20) < 8 * 1000 * state);
    CHECK(bytes(hvp(y, w, w), 1'000'003, 1 << 20) < 16 * 1000 * state);
    CHECK(scratch_of({gradient}, {.sizes = {{"n", 100'000'000}}}) < 8 * 10'000 * state);
}

TEST_CASE("checkpoints change no value, whatever is left over of a segment") {
    Random random{1};
    const Expr w = symbol("w", {3});
    const Expr xs = symbol("xs", {Dim{"n"}, 3});
    for (const bool reverse : {false, true}) {
        const auto step = [&](States s, States items) {
            return Step{{swing(s[0] + items[0], w)}, {sum(s[0] * w)}};
        };
        const Step whole = scan(step, {w}, {xs}, {.reverse = reverse});
        const Expr y = sum(sin(whole.outputs[0])) + sum(whole.states[0]);
        const std::vector roots{y, derive(y, w), derive(y, xs), hvp(y, w, w)};
        for (const std::int64_t n : {12, 23}) {
            const Bindings values{{w, random.tensor({3})}, {xs, random.tensor({n, 3})}};
            check_both(roots, values, evaluate(roots, values), {.checkpoint_above = 0});
        }
    }
}

TEST_CASE("a while loop with checkpoints may end anywhere in a segment") {
    const Expr x = symbol("x");
    const Expr n = symbol("n", {}, DType::i64);
    const Expr y = counted_power(x, n, {.limit = 11});
    const std::vector roots{y, derive(y, x), hessian(y, x)};
    const Function f = compile({x, n}, roots, {.checkpoint_above = 0});
    for (double steps = 0; steps <= 11; ++steps) {
        const auto expected = evaluate(roots, {{x, 1.25}, {n, steps}});
        const auto actual = f(Tensor{1.25}, Tensor{steps});
        for (std::size_t k = 0; k < roots.size(); ++k) CHECK(actual[k] == near(expected[k]));
    }
    CHECK_ERROR(run_native({roots[1]}, {{x, 1.25}, {n, 12.0}}, {.checkpoint_above = 0}), LimitError,
                "limit of 11 steps");
}

TEST_CASE("a scan with a given bound keeps checkpoints too") {
    const Expr xs = symbol("xs", {11});
    const Expr n = symbol("n", {}, DType::i64);
    const auto step = [](States s, States items) {
        return Step{{s[0], swing(s[1], items[0])}, {s[1]}};
    };
    const Step whole = scan(step, {n, 1}, {xs}, {.reverse = true, .bounded = true});
    const std::vector roots{whole.states[0], whole.outputs[0], derive(whole.states[1], xs)};
    const Function f = compile({xs, n}, roots, {.checkpoint_above = 0});
    const Tensor items = Random{2}.tensor({11});
    for (const double bound : {-1, 0, 3, 4, 5, 11}) {
        const auto expected = evaluate(roots, {{xs, items}, {n, bound}});
        const auto actual = f(items, Tensor{bound});
        for (std::size_t k = 0; k < roots.size(); ++k) CHECK(actual[k] == near(expected[k]));
    }
    CHECK_ERROR(f(items, Tensor{12.0}), LimitError, "limit of 11 steps");
}

TEST_CASE("a scan of which only the last row is read keeps no stack") {
    const Expr w = symbol("w", {16});
    const Expr xs = symbol("xs", {Dim{"n"}});
    const Expr path = scan([&](const Expr& s, const Expr& x) { return swing(s + x, w); }, w, xs);
    const Expr y = sin(index(path, {Dim{-1}, Dim{3}}));
    const std::vector roots{y, derive(y, w), jvp(y, w, w)};
    CHECK(scratch_of(roots, {.sizes = {{"n", 1'000'000}}, .checkpoint_above = 1 << 20}) < 1 << 20);

    Random random{3};
    const Bindings values{{w, random.tensor({16})}, {xs, random.tensor({2})}};
    const Expr by_hand = sin(swing(swing(w + xs[0], w) + xs[1], w)[3]);
    check_both(roots, values, evaluate({by_hand, derive(by_hand, w), jvp(by_hand, w, w)}, values));
}

TEST_CASE("a second derivative records the states, and nothing as large as the weights") {
    const Expr w = symbol("w", {64, 64});
    const auto step = [&](States s, States) { return Step{{tanh(matmul(w, s[0]))}}; };
    const Expr y = sum(scan(step, {w[0]}, {}, {.length = 1000}).states[0]);
    for (const Expr& root : {derive(jvp(y, w, w), w), jvp(derive(y, w), w, w), hvp(y, w, w)})
        CHECK(scratch_of({root}) < sizeof(double) * 16 * 64 * 1000);
}

TEST_CASE("forward mode records nothing") {
    const Expr w = symbol("w", {16});
    const Expr slope = jvp(swung(w, 100'000), w, w);
    CHECK(scratch_of({slope, jvp(slope, w, w)}, {.checkpoint_above = never}) < 8192);
}

}  // namespace teq::test
