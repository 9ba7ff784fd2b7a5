#include <cmath>

#include <teq/teq.hpp>

#include "tests/support/near.hpp"

namespace teq::test {
namespace {

TEST_CASE("a high derivative stays small") {
    // The n-th derivative of x*exp(x) is (x + n)*exp(x).
    const Expr x = symbol("x");
    const std::vector<Expr> results =
        derivatives(x * exp(x), {x}, {.order = 40, .with_value = true});
    CHECK(results[0] == x * exp(x));
    CHECK(Graph{results[1]}.size() < 200);
    CHECK(evaluate(results[1], {{x, 1.0}}) == near(41 * std::exp(1.0)));
}

TEST_CASE("putting sizes in does not merge a target with another part") {
    const Expr x = symbol("x");
    const Expr m = Dim{"m"} * x;
    const Expr slope = derivatives(m + 2 * (Dim{"n"} * x), {m}, {.sizes = {{"m", 3}, {"n", 3}}})[0];
    CHECK(evaluate(slope) == near(1.0));
}

TEST_CASE("a derivative with too many axes is refused") {
    const Expr a = symbol("a", {1, 1});
    CHECK_THROWS_AS(derivatives(sum(exp(a)), {a}, {.order = 17}), LimitError);
}

}  // namespace
}  // namespace teq::test
