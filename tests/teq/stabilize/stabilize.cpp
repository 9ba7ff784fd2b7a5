#include <teq/teq.hpp>

#include "tests/support/near.hpp"
#include "tests/support/routes.hpp"

namespace teq::test {
namespace {

TEST_CASE("powers are joined whatever their base is, and it stays whole") {
    Routes routes;
    routes.add("r = x/y; grad(r^2/sqrt(r), x)", "x=0; y=2", "0");
    routes.add("r = x/y; grad(r^2/sqrt(r), x)", "x=1e200; y=1", "1.5e100");
    routes.add("grad((-x)^2*sqrt(-x), x)", "x=0", "0");
    routes.add("r = 2*x; grad(-r*cbrt(r), x)", "x=0", "0");
    routes.add("grad(sqrt(x/y)^4, x)", "x=1e200; y=1e200", "2e-200");
    routes.add("grad((y/z)^12*x*sqrt(x), y)", "x=4; y=1e4; z=1e4", "0.0096", 1e-5, DType::f32);
}

TEST_CASE("integer factors of a gradient do not wrap around") {
    Routes routes;
    routes.add("k: [] int; grad(x*k*k, x)", "k=10000000000", "1e20");
    routes.add("k: [1] int; x: [1]; grad(einsum(\"i,i,i->\", x, k, k), x)", "k=[10000000000]",
               "[1e20]");
}

TEST_CASE("a logarithm may have any number of constant factors") {
    const Expr x = symbol("x");
    Expr product = exp(x);
    for (int k = 0; k < 20'000; ++k) product = product * 2 / 2;
    CHECK(evaluate(derive(log(product), x), {{x, 1.0}}) == near(1.0));
}

TEST_CASE("the logarithm of a mean of two exponentials keeps its textbook slope") {
    const Expr x = symbol("x");
    CHECK(to_string(simplify(derive(log((exp(x) + exp(-x)) / 2), x))) == "tanh(x)");
}

}  // namespace
}  // namespace teq::test
