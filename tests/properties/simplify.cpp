#include "tests/properties/simplified.hpp"

namespace teq::test {
namespace {

void check_both_goals(const Trial& trial, const Expr& raw) {
    check_simplified(raw, trial.values, trial.sizes);
}

TEST_CASE("simplifying keeps the value of an expression and its gradient") {
    for_each_trial(200, {}, [](Trial& trial) {
        check_both_goals(trial, trial.root);
        check_both_goals(trial, derive(trial.root, trial.x));
    });
}

TEST_CASE("simplifying keeps f32 values") {
    for_each_trial(50, {.dtype = DType::f32},
                   [](Trial& trial) { check_both_goals(trial, derive(trial.root, trial.x)); });
}

TEST_CASE("simplifying keeps the value of Jacobians and Hessians") {
    for_each_trial(80, {.depth = 2, .max_size = 3}, [](Trial& trial) {
        check_both_goals(trial, jacobian(trial.root, trial.x));
        check_both_goals(trial, hessian(sum(trial.root), trial.x));
    });
}

}  // namespace
}  // namespace teq::test
