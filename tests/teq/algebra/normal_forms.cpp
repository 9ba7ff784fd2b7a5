#include <doctest/doctest.h>

#include <teq/teq.hpp>

#include "teq/algebra/match.hpp"
#include "teq/algebra/product.hpp"
#include "teq/algebra/term.hpp"

namespace teq::algebra {
namespace {

Expr read(const std::string& formula) { return parse("A: [n, n]; v: [n]; " + formula).root; }

TEST_CASE("a product collects its powers, and keeps the signs that roots need") {
    CHECK(to_string(Product::of(read("-y*x*sqrt(x)/(2*y^3)")).write()) == "-x^(3/2)/(2*y^2)");
    CHECK(to_string(Product::of(read("sqrt(x^2)")).write()) == "abs(x)");
    CHECK(Product::of(read("sqrt(x*y)")).exponent_of(symbol("x")) == 0);
}

TEST_CASE("a sum collects its terms") {
    CHECK(to_string(Sum::of(read("1 - (x - x*x) - x")).write()) == "x^2 - 2*x + 1");
}

TEST_CASE("a term reads a product with a diagonal as one label less") {
    Term term = Term::of(read("diag(v) @ A"));
    term.open_einsum(0);
    REQUIRE(term.factors.size() == 2);
    CHECK(term.factors[0].labels == Labels{term.output[0]});
    CHECK(term.factors[1].labels == term.output);
}

TEST_CASE("an equation matches a formula as it was written, with no simplifier") {
    const Rule rule{"pythagoras",
                    [](const Expr& x) { return becomes(pow(sin(x), 2) + pow(cos(x), 2), 1); }};
    Driver driver;
    const Expr formula = read("cos(t)*a*cos(t)*3 + b + 3*a*sin(t)^2");
    CHECK(to_string(Subject{formula}.apply(rule, driver)) == "3*a + b");
    const Expr other = read("sin(t)^2 + cos(u)^2");
    CHECK(!Subject{other}.apply(rule, driver).defined());
}

}  // namespace
}  // namespace teq::algebra
