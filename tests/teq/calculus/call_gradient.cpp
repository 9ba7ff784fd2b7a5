#include <cmath>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random_expr.hpp"
#include "tests/support/routes.hpp"

namespace teq::test {
namespace {

using Arguments = CustomFunction::Arguments;

/// exp(a*b). Its value has no derivative, so any that comes out right has followed the rule.
CustomFunction hidden_exp() {
    return {
        "hidden_exp", 2, [](Arguments x) { return stop_gradient(exp(x[0] * x[1])); },
        [](Arguments x, const Expr& y, Arguments dx) { return y * (dx[0] * x[1] + x[0] * dx[1]); }};
}

CustomFunction straight_through() {
    return {"straight_through", 1, [](Arguments x) { return ceil(x[0]); },
            [](Arguments, const Expr&, Arguments dx) { return dx[0]; }};
}

Expr plain_exp(const Expr& a, const Expr& b) { return exp(a * b); }

TEST_CASE("a derivative rule holds at every order, in both modes, along every route") {
    const Dim n{"n"};
    const Expr v = symbol("v", {n});
    const Expr rows = symbol("rows", {2, n});
    const Expr c = symbol("c");
    Random random{1};
    const Bindings at{{v, random.tensor({3})}, {rows, random.tensor({2, 3})}, {c, 0.7}};
    const auto uses = [&](const std::function<Expr(const Expr&, const Expr&)>& f) {
        const Expr y = sum(sin(f(v, c)));
        const auto step = [&](const Expr& h, const Expr& x) { return f(h / 4, x * c); };
        return std::vector{y,
                           derive(y, v),
                           hessian(y, v),
                           derivative(y, c, 4),
                           jvp(f(v, v), v, cos(v)),
                           derive(simplify(derive(y, c)), v),
                           derive(simplify(y, {Goal::work}), v),
                           jacobian(f(v, 2), v),
                           derive(f(f(c, c), 1), c),
                           hessian(sum(vmap([&](const Expr& row) { return f(row, c); }, rows)), c),
                           derive(vmap(
                                      [&](const Expr& row) {
                                          return vmap([&](const Expr& x) { return f(x, sum(row)); },
                                                      v);
                                      },
                                      rows),
                                  rows),
                           vmap([&](const Expr& row) { return derive(f(row, v), v); }, rows),
                           hessian(sum(scan(step, v, rows)), c)};
    };
    const std::vector<Expr> expected = uses(plain_exp);
    Routes routes;
    for (std::size_t k = 0; const Expr& root : uses(hidden_exp())) {
        routes.add(
            std::to_string(k), root, at,
            [right = evaluate(expected[k], at)](const Tensor& x) { CHECK(x == near(right)); });
        ++k;
    }
}

TEST_CASE("a random expression is derived alike as a call, by its value and by a rule") {
    int compared = 0;
    for (const auto seed : seeds(60)) {
        CAPTURE(seed);
        const Sample sample = random_sample(seed, {});
        const Expr& x = sample.inputs[0];
        const auto value = [&](Arguments a) { return substitute(sample.root, {{x, a[0]}}); };
        const auto rule = [&](Arguments a, const Expr&, Arguments da) {
            return jvp(value(a), a[0], da[0]);
        };
        for (const Expr& call :
             {CustomFunction{"f", 1, value}(x), CustomFunction{"f", 1, value, rule}(x)})
            for (const Expr& target : sample.inputs) {
                CHECK(sample.evaluate(derive(sin(call), target)) ==
                      near_or_noise(sample.evaluate(derive(sin(sample.root), target)), 1e-7));
                ++compared;
            }
    }
    CHECK(compared >= floor_of(120));
}

TEST_CASE("what a function captures is derived by its value, and its argument by its rule") {
    const Expr x = symbol("x");
    const Expr a = symbol("a");
    const CustomFunction f{"f", 1, [&](Arguments u) { return sin(a) * u[0]; },
                           [&](Arguments, const Expr&, Arguments du) { return 10 * a * du[0]; }};
    const Bindings at{{x, 3.0}, {a, 2.0}};
    CHECK(evaluate(derive(f(x), x), at) == near(20.0));
    CHECK(evaluate(derive(f(x), a), at) == near(3 * std::cos(2.0)));
    CHECK(evaluate(derive(derive(f(x), x), a), at) == near(10.0));
    CHECK(evaluate(derive(substitute(f(x), {{a, x}}), x), at) == near(30 + 3 * std::cos(3.0)));
}

TEST_CASE("what a choice leaves out stays out through a rule") {
    const Expr v = symbol("v", {2});
    const CustomFunction root{
        "root", 1, [](Arguments x) { return sqrt(x[0]); },
        [](Arguments, const Expr& y, Arguments dx) { return dx[0] / (2 * y); }};
    const Bindings at{{v, Tensor{{-1, 4}, {2}}}};
    CHECK(evaluate(derive(where(v > 0, root(v), 0), v), at) == near("[0, 0.25]"));
    CHECK(evaluate(derive(root(sqrt(v))[1], v), at) == near(Tensor{{0, 1 / std::sqrt(128)}, {2}}));
}

Expr own_cos(const Expr& x);
Expr own_sin(const Expr& x) {
    return CustomFunction{
        "own_sin", 1, [](Arguments u) { return stop_gradient(sin(u[0])); },
        [](Arguments u, const Expr&, Arguments du) { return own_cos(u[0]) * du[0]; }}(x);
}
Expr own_cos(const Expr& x) {
    return CustomFunction{
        "own_cos", 1, [](Arguments u) { return stop_gradient(cos(u[0])); },
        [](Arguments u, const Expr&, Arguments du) { return -own_sin(u[0]) * du[0]; }}(x);
}

TEST_CASE("two rules may use each other's functions") {
    const Expr x = symbol("x");
    for (int order = 0; order <= 6; ++order)
        CHECK(evaluate(derivative(own_sin(2 * x), x, order), {{x, 0.3}}) ==
              near(evaluate(derivative(sin(2 * x), x, order), {{x, 0.3}})));
}

TEST_CASE("a call keeps the rounding of what its body rounds to a whole number") {
    const Expr x = symbol("x");
    const Expr y = straight_through()(7 * x / 100);
    for (const Goal goal : {Goal::length, Goal::work})
        CHECK(evaluate(simplify(y, {goal}), {{x, 100.0}}).item() == 7);
}

TEST_CASE("a sparse Jacobian follows the rule, and keeps entries apart") {
    const Expr v = symbol("v", {4});
    const SparseMatrix slope = sparse_jacobian(straight_through()(v * v), v);
    CHECK(slope.pattern.indices == std::vector{0, 1, 2, 3});
    CHECK(evaluate(slope.values, {{v, Tensor{{1, 2, 3, 4}, {4}}}}) == near("[2, 4, 6, 8]"));
}

TEST_CASE("text shows a call's value, and a graph its name") {
    const Expr y = straight_through()(symbol("x"));
    CHECK(to_string(y) == "ceil(x)");
    CHECK(to_dot(std::array{Formula{y}}).find("straight_through") != std::string::npos);
}

TEST_CASE("a faulty rule is refused when its function is called") {
    const Expr v = symbol("v", {2});
    const auto with = [&](const CustomFunction::Differential& rule) {
        return CustomFunction{"f", 1, [](Arguments x) { return sum(x[0]); }, rule}(v);
    };
    CHECK_ERROR(with([](auto, auto&, auto dx) { return dx[0]; }), ShapeError, "value's shape");
    CHECK_ERROR(with([](auto, auto y, auto) { return y; }), ValueError, "does not use the change");
    CHECK_ERROR(with([](auto, auto&, auto) { return Expr{}; }), ShapeError, "value's shape");
    CHECK_ERROR(straight_through()(v, v), ValueError, "takes 1");
}

}  // namespace
}  // namespace teq::test
