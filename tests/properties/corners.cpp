#include "tests/properties/corner_cases.hpp"
#include "tests/properties/samples.hpp"
#include "tests/support/native.hpp"

namespace teq::test {
namespace {

void check_corners(const std::function<Tensor(const Expr&, const Bindings&)>& value_of) {
    for (const Corner& corner : corner_cases) {
        INFO(std::string{corner.program}, ", order ", std::to_string(corner.order), ", at ",
             std::string{corner.at});
        CHECK(value_of(corner.result(), corner.bindings()) ==
              relatively_near(parse_tensor(corner.value), 1e-13));
    }
}

TEST_CASE("raw derivatives are right at corners") {
    check_corners([](const Expr& result, const Bindings& at) { return evaluate(result, at); });
}

TEST_CASE("simplified derivatives are right at corners") {
    for (const Goal goal : {Goal::length, Goal::work})
        check_corners([=](const Expr& result, const Bindings& at) {
            return evaluate(simplify(result, {.goal = goal}), at);
        });
}

TEST_CASE("native derivatives are right at corners") {
    for (const bool simplify : {false, true})
        check_corners([=](const Expr& result, const Bindings& at) {
            return run_native({result}, at, {.simplify = simplify}).front();
        });
}

}  // namespace
}  // namespace teq::test
