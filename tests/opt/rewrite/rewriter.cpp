#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/simplify.hpp>

#include "tests/opt/inputs.hpp"
#include "tests/support/errors.hpp"

// NOLINTBEGIN(performance-unnecessary-value-param)
namespace teq::test {
namespace {

Expr root_of(const std::string& program) { return parse(program).root; }

TEST_CASE("a user's equation matches inside longer sums and products") {
    const Rule rule{"erf-plus-erfc", [](Expr x) { return becomes(erf(x) + erfc(x), 1); }};
    const auto with_rule = [&](const std::string& program) {
        return to_string(simplify(root_of(program), {.rules = {rule}}));
    };
    CHECK(with_rule("3*a*erfc(2*t) + b + erf(t*2)*a*3") == "3*a + b");
    CHECK(with_rule("erf(s) + erfc(t)") == "erf(s) + erfc(t)");
    CHECK(with_rule("erf(s) - erfc(s)") == "erf(s) - erfc(s)");
}

TEST_CASE("a variable takes what the rest of its sum or product leaves") {
    const Rule halve{"halve", [](Expr x) { return becomes(sin(2 * x), 2 * sin(x) * cos(x)); }};
    CHECK(to_string(normalize(rewrite(root_of("sin(a*2*b)"), {halve}))) == "2*sin(a*b)*cos(a*b)");
    CHECK(rewrite(root_of("sin(3*a)"), {halve}) == root_of("sin(3*a)"));
    const Rule shift{"shift", [](Expr x) { return becomes(cos(x + pi()), -cos(x)); }};
    CHECK(to_string(rewrite(root_of("cos(a + pi + b)"), {shift})) == "-cos(a + b)");
}

TEST_CASE("an equation on matrices matches other sizes than its sample's") {
    const Rule rule{"trace-of-transpose",
                    [](Expr a) { return becomes(trace(transpose(a)), trace(a)); },
                    Use::always,
                    {2, 2}};
    CHECK(rewrite(root_of("A: [n, n]; trace(A.T)"), {rule}) == root_of("A: [n, n]; trace(A)"));
}

TEST_CASE("a rule may be a function, and reaches into loops") {
    const Rule linearize{"small-angle", {Op::sin}, [](const Expr& y) { return y.operand(0); }};
    CHECK(rewrite(root_of("u: [n]; step(s, x) = sin(s) + x; scan(step, a, u)"), {linearize}) ==
          root_of("u: [n]; step(s, x) = s + x; scan(step, a, u)"));
}

TEST_CASE("a single pass does nothing else") {
    CHECK(rewrite(root_of("log(exp(x + 0))*1"), {rule_named("log-of-exp")}) ==
          root_of("(x + 0)*1"));
    CHECK(to_string(normalize(root_of("x*(y + 1)*x + 0"))) == "x^2*(y + 1)");
    CHECK(to_string(expand(root_of("sin((x - y)^2)"))) == "sin(x^2 - 2*x*y + y^2)");
    CHECK(to_string(factor(root_of("x^3 + 2*x^2 + x"))) == "x*(x + 1)^2");
    CHECK(to_string(factor(root_of("1/x + 1/y"))) == "(x + y)/(x*y)");
    CHECK_ERROR(rule_named("no-such-rule"), ValueError, "no-such-rule");
}

TEST_CASE("rules that never finish are cut off") {
    const Rule swap{"swap", [](Expr x, Expr y) { return becomes(hypot(x, y), hypot(y, x)); }};
    const Rule grow{"grow",
                    [](Expr x) { return becomes(abs(x), abs(2 * x) / 4 + abs(4 * x) / 8); }};
    const Expr root = root_of("hypot(a, b) + abs(a)");
    CHECK(check_same_value(root, rewrite(root, {swap, grow}), {{"a", -3.0}, {"b", 4.0}}) == 1);
}

TEST_CASE("a rule whose left side lacks a variable is refused") {
    CHECK_ERROR((Rule{"loose", [](Expr x, Expr y) { return becomes(sin(x), y); }}), ValueError,
                "loose");
}

TEST_CASE("steps are reported by name") {
    std::vector<std::string> steps;
    const auto record = [&](std::string_view rule, const Expr& before, const Expr& after) {
        steps.push_back(std::string{rule} + ": " + to_string(before) + " -> " + to_string(after));
    };
    simplify(root_of("exp(log(x))*x"), {.on_step = record});
    CHECK(steps ==
          std::vector<std::string>{"exp-of-log: exp(log(x)) -> x", "collect-factors: x*x -> x^2"});
}

}  // namespace
}  // namespace teq::test
// NOLINTEND(performance-unnecessary-value-param)
