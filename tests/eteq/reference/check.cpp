#include <cmath>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"

namespace teq::test {
namespace {

TEST_CASE("the check passes a right derivative and finds the wrong entry of another") {
    const Expr x = symbol("x", {3});
    const Bindings at{{x, parse_tensor("[0.5, -2, 30]")}};
    const DerivativeCheck right = check_derivative(sin(x), x, diag(cos(x)), at);
    CHECK(right.passed);
    CHECK(right.compared == 9);

    const Expr slightly_off = diag(cos(x) * literal({1, 1.00001, 1}, {3}));
    const DerivativeCheck wrong = check_derivative(sin(x), x, slightly_off, at);
    CHECK_FALSE(wrong.passed);
    CHECK(wrong.position == Extents{1, 1});
    CHECK(wrong.estimated == doctest::Approx(std::cos(-2.0)).epsilon(1e-9));
    CHECK(to_string(wrong).starts_with("check failed: the worst entry, [1, 1], is -0.416"));

    CHECK_FALSE(check_derivative(sum(x), x, x * Number::nan(), at).passed);
    CHECK_ERROR(check_derivative(sin(x), x, cos(x), at), ShapeError, "[3, 3]");
}

TEST_CASE("the check adapts its step to the function") {
    const Expr x = symbol("x");
    const auto judges = [&](const Expr& y, const Expr& slope, double point) {
        CAPTURE(point);
        CHECK(check_derivative(y, x, slope, {{x, point}}).passed);
        CHECK_FALSE(check_derivative(y, x, slope * 1.001, {{x, point}}).passed);
    };
    judges(log(x), 1 / x, 1e-9);
    judges(log(x), 1 / x, 1e-200);
    judges(log(x), 1 / x, 1e100);
    judges(sin(1000 * x), 1000 * cos(1000 * x), 0.3);
    judges(sin(x), cos(x), 1e6);
    judges(exp(x), exp(x), -300);
    judges(exp(x), exp(x), 1e-30);
    judges(sqrt(1 - x), -1 / (2 * sqrt(1 - x)), 0.999999);
    judges(log(1 + exp(x)), sigmoid(x), 800);
    judges(abs(x), sign(x), 1e-5);
    judges(1000 + x * x, 2 * x, 0.1);
    judges(exp(-pow(1000 * x, 2)), -2e6 * x * exp(-pow(1000 * x, 2)), 1e-3);
}

TEST_CASE("the check covers any order, f32, intermediates and stop_gradient") {
    const Expr x = symbol("x", {}, DType::f32);
    const Bindings at{{x, 0.7}};
    CHECK(check_derivative(sin(2 * x), x, 32 * cos(2 * x), at, {.order = 5}).passed);
    CHECK_FALSE(check_derivative(sin(2 * x), x, 32 * cos(2 * x), at, {.order = 4}).passed);
    CHECK(check_derivative(x + x, x, 2 * x, at, {.order = 0}).passed);
    CHECK_FALSE(check_derivative(x + x, x, 3 * x, at, {.order = 0}).passed);
    CHECK(check_derivative(pow(exp(x), 2) + x, exp(x), 2 * exp(x), at).passed);
    CHECK(check_derivative(x * stop_gradient(x), x, x, at).passed);
}

TEST_CASE("the check skips kinks, but not slopes outside them") {
    const Expr x = symbol("x", {2});
    const Bindings at{{x, parse_tensor("[0, 1]")}};
    const DerivativeCheck kinked = check_derivative(sum(relu(x)), x, x, at);
    CHECK(kinked.passed);
    CHECK(kinked.skipped == 1);
    CHECK_FALSE(check_derivative(sum(relu(x)), x, 2 - x, at).passed);
    CHECK_FALSE(check_derivative(sum(log(x - 5)), x, 1 / (x - 5), at).passed);
}

TEST_CASE("a large target is sampled") {
    const Expr x = symbol("x", {1000});
    const Bindings at{{x, Tensor{DType::f64, {1000}}}};
    CHECK(check_derivative(sum(exp(x)), x, exp(x), at, {.max_directions = 7}).compared == 7);
}

TEST_CASE("a NaN is traced to where it arose") {
    const Expr x = symbol("x", {3});
    const Bindings at{{x, parse_tensor("[1, -4, 800]")}};
    const auto origin = [&](const Expr& root) {
        const auto found = find_non_finite({root}, at);
        return found ? found->origin : Expr{};
    };

    const auto root_of_negative = find_non_finite({sum(2 * sqrt(x))}, at);
    REQUIRE(root_of_negative);
    CHECK((root_of_negative->origin == sqrt(x)));
    CHECK(root_of_negative->position == Extents{1});
    CHECK(root_of_negative->operands == std::vector{-4.0});

    CHECK((origin(exp(x) / exp(x)) == exp(x)));
    CHECK((origin(where(x > 0, log(x), 0) + exp(x)) == exp(x)));
    CHECK((origin((log(x) + exp(x))[2]) == exp(x)));
    CHECK((origin(sum(inv(outer(x, x)))) == inv(outer(x, x))));
    CHECK_FALSE(origin(where(x > 0, log(x), 0)).defined());
    CHECK_FALSE(origin(x + infinity()).defined());
    CHECK_FALSE(find_non_finite({sum(x)}, {{x, parse_tensor("[1, nan, 2]")}}));
}

}  // namespace
}  // namespace teq::test
