#include "tests/properties/samples.hpp"

namespace teq::test {
namespace {

void check_simplified(const Trial& trial, const Expr& raw) {
    const Tensor expected = trial.evaluate(raw);
    for (const Goal goal : {Goal::length, Goal::work}) {
        const Expr simple = simplify(raw, {.goal = goal});
        INFO("goal ", static_cast<int>(goal), ": ", to_string(raw), "\n became ",
             to_string(simple));
        CHECK((simple.type() == raw.type()));
        CHECK(trial.evaluate(simple) == near(expected));
    }
}

TEST_CASE("simplifying keeps the value of an expression and its gradient") {
    for_each_trial(200, {}, [](Trial& trial) {
        check_simplified(trial, trial.root);
        check_simplified(trial, derive(trial.root, trial.x));
    });
}

TEST_CASE("simplifying keeps f32 values") {
    for_each_trial(50, {.dtype = DType::f32},
                   [](Trial& trial) { check_simplified(trial, derive(trial.root, trial.x)); });
}

TEST_CASE("simplifying keeps the value of Jacobians and Hessians") {
    for_each_trial(80, {.depth = 2, .max_size = 3}, [](Trial& trial) {
        check_simplified(trial, jacobian(trial.root, trial.x));
        check_simplified(trial, hessian(sum(trial.root), trial.x));
    });
}

}  // namespace
}  // namespace teq::test
