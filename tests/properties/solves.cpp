#include <teq/check.hpp>
#include <teq/derive.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "tests/support/near.hpp"
#include "tests/support/random.hpp"
#include "tests/support/random_element.hpp"

namespace teq::test {
namespace {

/// A mass matrix, which is linear in the seeds of a Jacobian along both of its axes.
Expr mass_matrix(std::uint64_t seed, const Expr& x) {
    const Expr slopes = jacobian(random_element(seed, x), x);
    return matmul(transpose(slopes), slopes) + diag(2 + sin(x));
}

}  // namespace

TEST_CASE("derivatives through a solve with a long matrix agree with differences") {
    const Expr x = symbol("x", {6});
    for (const auto seed : seeds(16)) {
        CAPTURE(seed);
        const Expr slopes = jacobian(random_element(seed + 100, x), x);
        const Expr matrix = seed % 2 == 0 ? mass_matrix(seed, x)
                                          : 20 * eye(6) + concat({slopes, reshape(x, {1, 6})});
        const Expr y = solve(matrix, cos(x));
        const Bindings at{{x, Random{seed}.tensor({6})}};
        const DerivativeCheck first = check_derivative(y, x, jacobian(y, x), at);
        INFO(to_string(first));
        CHECK(first.passed);
        if (seed % 4 < 2)
            CHECK(check_derivative(sum(y * y), x, hessian(sum(y * y), x), at, {.order = 2}).passed);
    }
}

TEST_CASE("a Jacobian through a solve sends no matrix back for each seed") {
    const Expr x = symbol("x", {6});
    const Expr a = symbol("a", {6, 6});
    Expr matrix = a;
    for (int k = 0; k < 20; ++k) matrix = a + sin(x + k) * matmul(matrix, a);
    for (const Expr& node : Graph{jacobian(solve(matrix, x), x)})
        CHECK(element_count(node.shape()).value() <= 36);
}

TEST_CASE("a solve that is not used, or is held fixed, adds nothing to a gradient") {
    const Expr x = symbol("x", {6});
    const Bindings at{{x, Random{1}.tensor({6})}};
    const Expr matrix = mass_matrix(1, x);
    const Expr unused = where(sum(x) > 10, solve(matrix * log(x - 2), x), x);
    CHECK(evaluate(derive(unused, x), at) == near("[1, 1, 1, 1, 1, 1]"));

    const Expr held = matmul(matrix, stop_gradient(matrix));
    CHECK(evaluate(jacobian(solve(held, x), x), at) ==
          near(evaluate(jacobian(matmul(inv(held), x), x), at)));
}

}  // namespace teq::test
