#include <doctest/doctest.h>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/evaluate.hpp>
#include <teq/graph.hpp>
#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

namespace teq {

TEST_CASE("the root gives ones, and a stranger zeros, in the target's shape") {
    const Expr x = symbol("x", {Dim{"n"}});
    CHECK(derive(x, x) == cast(ones(x.shape()), DType::f64));
    CHECK(derive(symbol("y"), x) == cast(zeros(x.shape()), DType::f64));
    CHECK(is_zero(derive(stop_gradient(x), x)));
    CHECK_THROWS_AS(derive(x, symbol("x")), ShapeError);
}

TEST_CASE("a target may be any intermediate, even one that stabilising would remove") {
    const Expr x = symbol("x");
    CHECK(derive(sin(exp(x)) + x, exp(x)) == cos(exp(x)));
    CHECK(derive(log(1 + exp(x)), exp(x)) == 1 / (1 + exp(x)));
    CHECK(derive(log(1 + exp(x)), x) == sigmoid(x));
    CHECK(derive(sin(exp(x)), {exp(x), x}) == std::vector{cos(exp(x)), cos(exp(x)) * exp(x)});
    CHECK(derive(1 - sigmoid(x) + 2 * -x, -x) == cast(2, DType::f64));
}

TEST_CASE("a rule attached to one op replaces its calculus") {
    DefaultGradientBuilder builder;
    builder.attach(Op::floor,
                   [](const Expr&, const Expr& upstream, std::size_t) { return upstream; });
    const Expr x = symbol("x");
    CHECK(derive(sin(floor(x)), {x}, builder).front() == cos(floor(x)));
}

TEST_CASE("full derivatives have the root's axes, then the target's") {
    const Dim m{"m"};
    const Dim n{"n"};
    const Expr a = symbol("A", {m, n});
    const Expr y = softmax(matmul(a, symbol("x", {n})));
    CHECK(jacobian(y, a).shape() == Shape{m, m, n});
    CHECK(hessian(y[0], a).shape() == Shape{m, n, m, n});
    CHECK(jvp(y, a, a).shape() == Shape{m});
}

TEST_CASE("the steps after the last selected one add exactly nothing") {
    const Expr start = symbol("s");
    const Expr states = scan([](const Expr& state, const Expr& x) { return sqrt(state + x); },
                             start, symbol("xs", {3}));
    const Bindings values{{"s", 1.0}, {"xs", Tensor{{3, -9, 1}, {3}}}};
    CHECK(evaluate(derive(states[0], start), values).item() == 0.25);
}

TEST_CASE("loops nest only so deep") {
    const Expr xs = symbol("xs", {2});
    const std::function<Expr(const Expr&, int)> nested = [&](const Expr& start, int depth) {
        const auto step = [&](const Expr& state, const Expr& x) {
            return nested(state * x, depth - 1);
        };
        return depth == 0 ? sin(start) : scan(step, start, xs)[-1];
    };
    CHECK(derive(nested(symbol("s"), 8), xs).shape() == Shape{2});
    CHECK_THROWS_AS(nested(symbol("s"), 9), LimitError);
}

TEST_CASE("the derivative of a loop does not grow with its length") {
    const auto nodes = [](int length) {
        const Expr w = symbol("w");
        const auto step = [&](const Expr& state, const Expr& x) { return tanh(w * state + x); };
        return Graph{hessian(scan(step, 0, symbol("xs", {length})), w)}.size();
    };
    CHECK(nodes(3) == nodes(1'000'000));
}

}  // namespace teq
