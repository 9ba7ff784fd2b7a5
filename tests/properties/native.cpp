#include "tests/support/native.hpp"

#include "tests/properties/custom_ops.hpp"
#include "tests/properties/samples.hpp"

namespace teq::test {
namespace {

void check_native(const Trial& trial, const std::vector<Expr>& roots, bool simplify) {
    const std::vector<Tensor> expected = evaluate(roots, trial.values, trial.sizes);
    const std::vector<Tensor> actual =
        run_native(roots, trial.values, {.sizes = trial.sizes, .simplify = simplify});
    for (std::size_t i = 0; i < roots.size(); ++i) {
        INFO("simplify ", simplify, ": ", to_string(roots[i]));
        CHECK(actual[i].dtype() == expected[i].dtype());
        CHECK(actual[i] == near_or_noise(expected[i]));
    }
}

void check_value_and_gradient(Trial& trial) {
    check_native(trial, {trial.root, derive(trial.root, trial.x)}, trial.random.one_in(2));
}

TEST_CASE("native code equals the reference") { for_each_trial(80, {}, check_value_and_gradient); }

TEST_CASE("native code equals the reference on axes longer than a vector") {
    for_each_trial(40, {.depth = 2, .max_size = 37}, check_value_and_gradient);
}

TEST_CASE("native code equals the reference in f32") {
    for_each_trial(40, {.depth = 2, .dtype = DType::f32, .max_size = 21}, check_value_and_gradient);
}

TEST_CASE("native Jacobians and Hessians equal the reference") {
    for_each_trial(30, {.depth = 2, .max_size = 3}, [](Trial& trial) {
        check_native(trial, {jacobian(trial.root, trial.x), hessian(sum(trial.root), trial.x)},
                     trial.random.one_in(2));
    });
}

TEST_CASE("native code calls custom ops") {
    const Expr x = symbol("x", {Dim{"n"}});
    const Expr curvature = hessian(sum(lambert(times_reversed(x, exp(x)))), x);
    const Bindings at{{x, Random{1}.tensor({11}, 0.5, 2)}};
    CHECK(run_native({curvature}, at).front() == near(evaluate(curvature, at)));
}

}  // namespace
}  // namespace teq::test
