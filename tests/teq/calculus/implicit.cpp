#include <teq/compile.hpp>
#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/evaluate.hpp>
#include <teq/implicit.hpp>
#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/simplify.hpp>
#include <teq/transform.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

namespace teq::test {
namespace {

Expr iterated(const std::function<Expr(const Expr&)>& step, const Expr& start, int times) {
    return scan([&](std::span<const Expr> states, auto) { return teq::Step{{step(states[0])}}; },
                {start}, {}, {.length = times})
        .states[0];
}

TEST_CASE("an implicit root has the derivatives of the explicit one at every order") {
    const Expr a = symbol("a");
    const Expr root = implicit_root([&](const Expr& z) { return z * z * z - a; }, symbol("found"));
    const Bindings values{{"a", 8.0}, {"found", 2.0}};
    for (int order = 0; order <= 5; ++order)
        CHECK(evaluate(derivative(root, a, order), values) ==
              relatively_near(evaluate(derivative(cbrt(a), a, order), values)));
    CHECK(evaluate(jvp(simplify(root), a, 12), values) == near(1.0));
    CHECK(is_zero(derive(root, symbol("found"))));
}

TEST_CASE("a fixed point has the derivatives of its converged iteration") {
    const Dim n{"n"};
    const Expr w = symbol("w", {n, n});
    const Expr b = symbol("b", {n});
    const Expr shift = sin(b);
    const auto step = [&](const Expr& z) { return tanh(matmul(w, z) / n + shift); };
    const Expr unrolled = iterated(step, b, 60);
    const Expr z = implicit_fixed_point(step, unrolled);
    Random random{3};
    const Tensor w_value = random.tensor({3, 3});
    const Tensor b_value = random.tensor({3});
    const Bindings values{{w, w_value}, {b, b_value}};
    for (const Expr& target : {w, b, shift})
        CHECK(evaluate(jacobian(z, target), values) ==
              near(evaluate(jacobian(unrolled, target), values)));

    const Tensor second = evaluate(hessian(sum(unrolled), b), values);
    CHECK(compile({w, b}, {hessian(sum(z), b)})(w_value, b_value).front() == near(second));
    const std::vector<Expr> bound = bind_sizes(std::array{sum(z), b}, {{"n", 3}});
    CHECK(evaluate(hessian(bound[0], bound[1]), values) == near(second));
}

TEST_CASE("implicit roots can be mapped over a batch") {
    const Expr xs = symbol("xs", {2});
    const Expr roots = vmap(
        [](const Expr& a) {
            return implicit_root([&](const Expr& z) { return z * z - a; }, sqrt(stop_gradient(a)));
        },
        xs);
    CHECK(evaluate(derive(roots, xs), {{xs, Tensor{{1, 4}, {2}}}}) == near("[0.5, 0.25]"));
}

TEST_CASE("an implicit root needs one equation for each unknown") {
    const Expr v = symbol("v", {2});
    CHECK_ERROR(implicit_root([](const Expr& z) { return sum(z); }, v), ShapeError, "shape, [2]");
    CHECK_ERROR(implicit_root([&](const Expr&) { return -v; }, v), ValueError, "does not depend");
}

}  // namespace
}  // namespace teq::test
