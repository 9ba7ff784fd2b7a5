#include <fmt/format.h>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/routes.hpp"

namespace teq::test {
namespace {

TEST_CASE("f' is the derivative of f from then on") {
    Routes routes;
    const std::string rounding = "f(x) = round(x); f'(x) = 1; ";
    routes.add(rounding + "grad(f(x)^2, x)", "x=2.6", "6");
    routes.add(rounding + "v: [n]; hessian(sum(f(v)^3), v)", "v=[0.8, 2.1]", "[[6, 0], [0, 12]]");
    routes.add(rounding + "X: [2, 2]; grad(sum(vmap(f, X)^2), X)", "X=[[1, 2], [3, 4.2]]",
               "[[2, 4], [6, 8]]");
    routes.add(rounding + "grad(f, x) + f'(x) + f(1.2)", "x=2.6", "3");
    routes.add("f(x) = stop_gradient(exp(2*x)); f'(x) = 2*f(x); grad(hessian(f(x), x), x)", "x=0",
               "8");
    routes.add("v: [2]; f(x) = max(x); f'(x) = softmax(x); grad(f(v), v)", "v=[1, 1]",
               "[0.5, 0.5]");
    routes.add("v: [2]; A: [2, 2]; f(x) = x; f'(x) = A; jacobian(f(v), v)",
               "v=[1, 1]; A=[[1, 2], [3, 4]]", "[[1, 2], [3, 4]]");
    routes.add("f(x) = x > 0; f'(x) = sigmoid(x); grad(3*f(w), w)", "w=0", "1.5");
    routes.add("f(t) = [t, t]; f'(t) = [1, t]; jacobian(f(x), x)", "x=5", "[1, 5]");
}

TEST_CASE("a rule for several arguments gives the change in the value") {
    Routes routes;
    const std::string reversal = "g(x, k) = x; g'(x, k, dx, dk) = -k*dx; ";
    routes.add(reversal + "grad(g(x, 3)^2, x)", "x=2", "-12");
    routes.add(reversal + "grad(g(x, c)^2, x) + grad(g(x, c), c)", "x=2; c=0.5", "-2");
    routes.add("p(x, k) = x*ones(k); p'(x, k, dx, dk) = dx*arange(k); jacobian(p(x, 3), x)", "x=2",
               "[0, 1, 2]");
}

TEST_CASE("functions with rules may be nested deeply") {
    std::string program = "f0(x) = log(1 + exp(x)); f0'(x) = 1";
    for (int k = 1; k <= 60; ++k)
        program += fmt::format("; f{0}(x) = f{1}(x) + x; f{0}'(x) = 2", k, k - 1);
    CHECK(evaluate(parse(program + "; grad(f60(w)^2, w)").root, {{"w", 800.0}}).item() ==
          4 * 61 * 800);
}

TEST_CASE("a derivative rule that cannot hold is refused") {
    const auto refuses = [](const std::string& program, const char* cause) {
        CAPTURE(program);
        CHECK_ERROR(parse(program), ParseError, cause);
    };
    refuses("round'(x) = 1; round(y)", "round is not a function that is defined here");
    refuses("f(x) = x; y = f(z); f'(x) = 2; y", "f is used before its derivative is given");
    refuses("f(a, b) = a*b; f'(a, b) = b; f(x, y)", "and then the change in each");
    refuses("f(x) = x; f'(x, dx) = x; f(y)", "does not use the change");
    refuses("f(x) = x; f'(x) = f(x + 1); f(y)", "only on its own arguments");
    refuses("v: [2]; f(x) = sum(x); f'(x) = eye(2); f(v)", "must have the shape [2]");
    refuses("f(x) = x; f'(x) = {f(y) = y; f'(y) = 5; f(x)}; f(w)", "name of an outer function");
    refuses("f(x) = x^2; f'(y)", "unknown function f'");
}

}  // namespace
}  // namespace teq::test
