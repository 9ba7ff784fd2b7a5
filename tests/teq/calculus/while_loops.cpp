#include <cerrno>
#include <cmath>

#include <teq/check.hpp>

#include "tests/support/exported.hpp"
#include "tests/support/loops.hpp"

namespace teq::test {

TEST_CASE("a while loop has derivatives of any order in both modes") {
    const Expr a = symbol("a");
    const Expr y = heron(a);
    const auto forward = [&](const Expr& f) { return jvp(f, a, 1); };
    check_both({y, derive(y, a), forward(y), derivative(y, a, 2), forward(derive(y, a)),
                derive(forward(y), a), derivative(y, a, 3), forward(forward(forward(y)))},
               {{a, 4.0}},
               {2.0, 0.25, 0.25, -1.0 / 32, -1.0 / 32, -1.0 / 32, 3.0 / 256, 3.0 / 256});
    CHECK(check_derivative(y, a, derivative(y, a, 2), {{a, 7.0}}, {.order = 2}).passed);
}

TEST_CASE("a loop may take no step, or all that its limit allows") {
    const Expr x = symbol("x");
    const Expr n = symbol("n", {}, DType::i64);
    const Expr y = counted_power(x, n, {.limit = 3});
    const std::vector roots{y, derive(y, x), jvp(y, x, 1), hessian(y, x)};
    check_both(roots, {{x, 2.0}, {n, 0.0}}, {1.0, 0.0, 0.0, 0.0});
    check_both(roots, {{x, 2.0}, {n, 3.0}}, {8.0, 12.0, 12.0, 12.0});
    check_both({counted_power(x, n, {.limit = 0})}, {{x, 2.0}, {n, 0.0}}, {1.0});

    const Bindings beyond{{x, 2.0}, {n, 4.0}};
    for (const Expr& root : roots) {
        CHECK_ERROR(evaluate(root, beyond), LimitError, "limit of 3 steps");
        CHECK_ERROR(run_native({root}, beyond), LimitError, "limit of 3 steps");
    }
    const Expr cut = counted_power(x, n, {.limit = Dim{"most"}, .stop_at_limit = true});
    check_both({cut, derive(cut, x)}, beyond, {8.0, 12.0}, {.sizes = {{"most", 3}}});
}

TEST_CASE("an inner loop at its limit ends the loops around it") {
    const Expr x = symbol("x");
    const auto step = [](States s) { return std::vector{heron(s[0], {.limit = 1'000'000})}; };
    const Expr y = while_loop([](States s) { return ~equal(s[0], 1); }, step, {x},
                              {.limit = 1'000'000'000})[0];
    CHECK_ERROR(run_native({y}, {{x, -2.0}}), LimitError, "limit of 1000000 steps");
}

TEST_CASE("time and memory follow the steps taken, not the limit") {
    const Expr x = symbol("x", {}, DType::f32);
    const Expr n = symbol("n", {}, DType::i64);
    const Expr y = counted_power(x, n, {.limit = 1'000'000'000'000});
    const std::vector roots{y, derive(y, x), jvp(y, x, 1), derivative(y, x, 3)};
    check_both(roots, {{x, 2.0}, {n, 10.0}}, {1024.0, 5120.0, 5120.0, 92160.0});
    CHECK(scratch_of({y, jvp(y, x, 1)}) < 4096);

    const Expr xs = symbol("xs", {2});
    const Expr ys = vmap([](const Expr& a) { return heron(a, {.limit = 10'000'000'000}); }, xs);
    check_both({ys, derive(ys, xs)}, {{xs, Tensor{{9, 4}, {2}}}},
               {Tensor{{3, 2}, {2}}, Tensor{{1.0 / 6, 0.25}, {2}}});
}

TEST_CASE("a state that only the condition reads adds nothing to derivatives") {
    const Expr a = symbol("a");
    const auto step = [&](States s) {
        const Expr next = minimum(s[0] + a, 3 * a);
        return std::vector{next, sqrt(next - s[0])};
    };
    const Expr y = while_loop([](States s) { return s[1] > 0; }, step, {0.5 * a, infinity()})[0];
    check_both({y, derive(y, a), jvp(y, a, 1)}, {{a, 2.0}}, {6.0, 3.0, 3.0});
}

TEST_CASE("steps that are not taken read no index") {
    const Expr x = symbol("x", {4});
    const Expr from = symbol("from", {}, DType::i64);
    const Expr total =
        while_loop([](States s) { return s[0] < 4; },
                   [&](States s) { return std::vector{s[0] + 1, s[1] + pow(gather(x, s[0]), 2)}; },
                   {from, 0})[1];
    const Tensor xs{{1, 2, 3, 4}, {4}};
    check_both({total, derive(total, x)}, {{x, xs}, {from, 9.0}}, {0.0, Tensor{{0, 0, 0, 0}, {4}}});

    const Expr starts = symbol("starts", {3}, DType::i64);
    const std::vector<Expr> each = vmap(std::array{total, derive(total, x)}, {{from, starts}});
    check_both({each[0], each[1], derive(each[0], x)}, {{x, xs}, {starts, Tensor{{9, 1, 3}, {3}}}},
               {Tensor{{0, 29, 16}, {3}}, Tensor{{0, 0, 0, 0, 0, 4, 6, 8, 0, 0, 0, 8}, {3, 4}},
                Tensor{{0, 4, 6, 16}, {4}}});
}

TEST_CASE("a lane that has ended adds exactly nothing, though its next step would be NaN") {
    const Expr c = symbol("c");
    const Expr xs = symbol("xs", {3});
    const auto shrink = [&](const Expr& x) {
        return while_loop([](States s) { return s[0] > 0; },
                          [&](States s) { return std::vector{c * log(s[0])}; }, {x})[0];
    };
    const Expr y = sum(vmap(shrink, xs));
    const Expr by_hand = xs[0] + c * log(xs[1]) + c * log(c * log(c * log(xs[2])));
    const Bindings values{{c, 1.1}, {xs, Tensor{{0, 0.5, 5}, {3}}}};
    const auto all_of = [&](const Expr& f) {
        return std::vector{f, derive(f, c), derive(f, xs), hessian(f, c), hessian(f, xs)};
    };
    check_both(all_of(y), values, evaluate(all_of(by_hand), values));
}

TEST_CASE("a batch of nested loops may be empty") {
    const Expr xs = symbol("xs", {Dim{"n"}});
    const auto shrink = [](const Expr& x) {
        return while_loop([](States s) { return s[0] > 1; },
                          [](States s) { return std::vector{heron(s[0]) - 0.1}; }, {x})[0];
    };
    const Expr y = sum(vmap(shrink, xs));
    const Tensor none{DType::f64, {0}};
    check_both({y, derive(y, xs)}, {{xs, none}}, {0.0, none});
}

TEST_CASE("a bounded scan keeps its states and stacks zeros beyond the bound") {
    const Expr x = symbol("x", {4});
    const Expr n = symbol("n", {}, DType::i64);
    const auto step = [](States s, States items) {
        return Step{{s[0], s[1] * items[0]}, {s[1] * items[0]}};
    };
    const Bindings values{{x, Tensor{{2, 3, 5, 7}, {4}}}, {n, 3.0}};
    const Step up = scan(step, {n, 1}, {x}, {.bounded = true});
    const Step down = scan(step, {n, 1}, {x}, {.reverse = true, .bounded = true});
    check_both(
        {up.states[0], up.states[1], up.outputs[0], down.outputs[0], derive(down.outputs[0], x)},
        values,
        {3.0, 30.0, Tensor{{2, 6, 30, 0}, {4}}, Tensor{{30, 15, 5, 0}, {4}},
         Tensor{{15, 15, 10, 0}, {4}}});
    CHECK_ERROR(run_native({down.outputs[0]}, {{x, Tensor{{2, 3, 5, 7}, {4}}}, {n, 5.0}}),
                LimitError, "limit of 4");
    CHECK_ERROR(scan(step, {x[0], 1}, {x}, {.bounded = true}), ShapeError, "i64 scalar");
}

TEST_CASE("a loop that is misstated is refused") {
    const Expr x = symbol("x", {2});
    const auto halve = [](States s) { return std::vector{s[0] / 2}; };
    const auto is_long = [](States s) { return norm(s[0]) > 1; };
    CHECK_ERROR(while_loop([](States s) { return s[0] > 1; }, halve, {x}), ShapeError,
                "one truth value");
    CHECK_ERROR(while_loop(is_long, halve, {x, x}), ShapeError, "2 states, but its step gives 1");
    CHECK_ERROR(while_loop(is_long, halve, {x}, {.limit = -1}), ValueError, "limit cannot be -1");
}

TEST_CASE("exported C sets errno and NaN at the limit") {
    const Expr x = symbol("x");
    const Expr n = symbol("n", {}, DType::i64);
    const Expr y = counted_power(x, n, {.limit = 3});
    Exported exported;
    for (const double steps : {0.0, 3.0})
        exported.compare("within", {y, derive(y, x), hessian(y, x)}, {{x, 2.0}, {n, steps}});
    const Expr far = counted_power(x, n, {.limit = 1'000'000'000});
    exported.compare("checkpoints", {far, derive(far, x)}, {{x, 1.0001}, {n, 4000.0}});
    exported.add("beyond", {y, derive(y, x)}, {{x, 2.0}, {n, 4.0}}, [](const auto& results) {
        CHECK(errno == EINVAL);
        for (const Tensor& result : results) CHECK(result == near("nan"));
    });
    exported.run("-O1");
}

}  // namespace teq::test
