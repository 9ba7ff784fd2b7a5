#include "tests/properties/custom_ops.hpp"
#include "tests/properties/samples.hpp"

namespace teq::test {
namespace {

TEST_CASE("custom ops have their values") {
    const Expr x = symbol("x", {Dim{"n"}});
    CHECK(evaluate(lambert(exp(Expr{1}))) == near(1));
    CHECK(evaluate(times_reversed(x, x + 1), {{x, parse_tensor("[1, 2, 3]")}}) ==
          near("[4, 6, 6]"));
}

TEST_CASE("custom ops can be derived to any order, in either direction") {
    const Expr x = symbol("x", {Dim{"n"}});
    const Bindings at{{x, parse_tensor("[0.5, 2, 1.25]")}};
    for (const Expr& y :
         {lambert(x * x), times_reversed(sin(x), x), sum(lambert(times_reversed(x, exp(x))))}) {
        for (const int order : {1, 2, 3}) {
            CAPTURE(order);
            CHECK(check_derivative(y, x, derivative(y, x, order), at, {.order = order}).passed);
        }
        CHECK(evaluate(jvp(y, x, cos(x)), at) ==
              near(evaluate(matmul(jacobian(y, x), cos(x)), at)));
    }
}

TEST_CASE("custom ops can be batched") {
    const Expr rows = symbol("rows", {2, 3});
    const Bindings at{{rows, parse_tensor("[[1, 2, 3], [4, 5, 6]]")}};
    const auto f = [](const Expr& x) { return times_reversed(lambert(x), x); };
    CHECK(evaluate(vmap(f, rows), at) == near(evaluate(stack({f(rows[0]), f(rows[1])}), at)));
}

}  // namespace
}  // namespace teq::test
