#include <sstream>

#include "tests/eteq/compiler/agree.hpp"
#include "tests/properties/corner_cases.hpp"
#include "tests/properties/samples.hpp"

namespace teq::test {
namespace {

void check_corners(const std::function<Tensor(const Expr&, const Bindings&)>& value_of) {
    for (const auto& [text, order, assignments, value] : corner_cases) {
        INFO(std::string{text}, ", order ", std::to_string(order), ", at ",
             std::string{assignments});
        Bindings at;
        std::istringstream stream{std::string{assignments}};
        for (std::string name, lists;
             std::getline(stream >> std::ws, name, '=') && std::getline(stream, lists, ';');)
            at.set(name, parse_tensor(lists));
        const Program program = parse(text);
        const Expr result = derivative(program.root, program.find("x"), order);
        CHECK(value_of(result, at) == relatively_near(parse_tensor(value), 1e-13));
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
