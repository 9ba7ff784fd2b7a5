#include <teq/simplify.hpp>

#include "tests/opt/inputs.hpp"
#include "tests/support/near.hpp"
#include "tools/benchmark/problems.hpp"

namespace teq::test {
namespace {

std::string simplified(const std::string& program) {
    return to_string(simplify(parse(program).root));
}

/// The problem's declarations, followed by its form.
Expr form_of(const Problem& problem) {
    std::string program;
    for (const Expr& input : parse(problem.program).symbols) {
        const auto& symbol = input.attribute<Symbol>();
        if (input.rank() > 0)
            program += symbol.name + ": " + to_string(input.shape()) +
                       (symbol.symmetric ? " symmetric;" : ";");
    }
    return parse(program + problem.form).root;
}

TEST_CASE("derivatives are right, about as short as a person's, and final") {
    std::size_t total = 0;
    std::size_t total_of_forms = 0;
    Random random{1};
    for (const Problem& problem : read_problems(TEQ_PROBLEMS)) {
        CAPTURE(problem.name);
        const Expr raw = derivative_of(problem.program, problem.target, problem.order);
        const Expr form = form_of(problem);
        const Bindings inputs = inputs_for({raw, form}, [&] { return random.uniform(0.2, 0.9); });
        for (const Goal goal : {Goal::length, Goal::work}) {
            const Expr result = simplify(raw, {.goal = goal});
            CHECK(result.type() == raw.type());
            CHECK(check_same_value(form, result, inputs) > 0);
            CHECK(to_string(simplify(result, {.goal = goal})) == to_string(result));
            if (goal == Goal::work) continue;
            CAPTURE(to_string(result));
            CHECK(4 * formula_size(result) <= 5 * formula_size(form) + 4);
            total += formula_size(result);
            total_of_forms += formula_size(form);
        }
    }
    // Determinants cost the last hundredth: their gradients stay whole, to be right where singular.
    CHECK(100 * total <= 101 * total_of_forms);
}

TEST_CASE("operands come in the order that they are read") {
    CHECK(simplified("sin(x)*x*2") == "2*x*sin(x)");
    CHECK(simplified("1 + y*3 + y^2*z") == simplified("z*y*y + 2*y + 1 + y"));
    CHECK(simplified("-x + 1") == "1 - x");
    CHECK(simplified("-(a - b)*c") == "c*(b - a)");
    CHECK(simplified("r*4*e*pi/q/8") == "pi*e*r/(2*q)");
    CHECK(simplified("m*9.81") == "9.81*m");
    CHECK(simplified("A: [m, n]; x: [n]; b: [m]; -b + x @ A.T") == "A @ x - b");
}

TEST_CASE("constants fold exactly") {
    CHECK(simplified("0.1 + 0.2 - 0.3") == "0");
    CHECK(simplified("8^(2/3)*x") == "4*x");
    CHECK(simplified("sqrt(2)*sqrt(2)*x + log(1)") == "2*x");
    CHECK(simplified("where(2 < 1, x, y)") == "y");
    CHECK(simplified("sin(1)") == "sin(1)");
}

TEST_CASE("roots and powers mind signs") {
    CHECK(simplified("sqrt(x^2)") == "abs(x)");
    CHECK(simplified("sqrt(x^4)") == "x^2");
    CHECK(simplified("(x^2)^(3/2)") == "abs(x)^3");
    CHECK(simplified("sqrt(x*y)") == "sqrt(x*y)");
    CHECK(simplified("log(x^2)") == "log(x^2)");
    CHECK(simplified("(y - x)/sqrt(x - y)") == "-sqrt(x - y)");
    CHECK(simplified("asin(sin(x))") == "asin(sin(x))");
}

TEST_CASE("fractions cancel") {
    CHECK(simplified("x/x") == "1");
    CHECK(simplified("(x^2 - y^2)/(y - x)") == "-x - y");
    CHECK(simplified("(x^3 - 1)/(x^2 + x + 1)") == "x - 1");
    CHECK(simplified("(x^2 - 1)/(x^2 + 2*x + 1)") == "(x - 1)/(x + 1)");
    CHECK(simplified("1/(x - 1) - 1/(x + 1) - 2/(x^2 - 1)") == "0");
}

TEST_CASE("no cancellation or overflow is brought in") {
    for (const Goal goal : {Goal::length, Goal::work}) {
        const auto value = [&](const std::string& program, double x) {
            return evaluate(simplify(parse(program).root, {.goal = goal}), {{"x", x}});
        };
        CHECK(value("(1 - x) + 1e-20", 1) == relatively_near(1e-20));
        CHECK(value("(x - 1)^7", 1 + 0x1p-10) == relatively_near(0x1p-70));
        CHECK(value("expm1(x)/x", 1e-20) == relatively_near(1));
        CHECK(value("sigmoid(x)*sigmoid(-x)", 700) == relatively_near(std::exp(-700)));
    }
}

TEST_CASE("corner values survive") {
    const auto value = [](const std::string& program, const Bindings& at) {
        return evaluate(simplify(derivative_of(program, "x")), at);
    };
    const Tensor origin{{0, 0}, {2}};
    CHECK(value("x: [2]; 3*norm(x) + x[1]", {{"x", origin}}) == near("[0, 1]"));
    CHECK(value("x^a*exp(-x)", {{"x", 0.0}, {"a", 0.0}}) == near(-1));
    CHECK(value("x: [2]; sum(where(x > 1, 2*sqrt(x - 1), x))", {{"x", origin}}) == near("[1, 1]"));
    CHECK(value("x: [2]; 2*prod(x)", {{"x", Tensor{{0, 3}, {2}}}}) == near("[6, 0]"));
    CHECK(value("x: [2, 2]; det(x @ x.T + x)", {{"x", Tensor{{1, 0, 0, 0}, {2, 2}}}}) ==
          near("[[0, 0], [0, 2]]"));
}

TEST_CASE("stop_gradient survives") {
    const Program program = parse("x*stop_gradient(x)/x - x");
    CHECK(to_string(simplify(derive(simplify(program.root), program.find("x")))) == "-1");
}

TEST_CASE("the result has the root's type") {
    for (const char* text : {"x: [n]; x - x", "x: [n]; A: [m, n]; x + 0*A", "x/x", "(x > 0)*1"}) {
        for (const Goal goal : {Goal::length, Goal::work}) {
            const Expr root = parse(text, {.dtype = DType::f32}).root;
            CHECK(simplify(root, {.goal = goal}).type() == root.type());
        }
    }
}

TEST_CASE("factors that cancel leave their axes behind") {
    const Expr raw = derivative_of("A: [n, n]; M = A @ A; logdet(diag(diag(logdet(M)*M)))", "A");
    Random random{2};
    CHECK(check_same_value(raw, simplify(raw),
                           inputs_for({raw}, [&] { return random.uniform(0, 1); })) > 0);
}

}  // namespace
}  // namespace teq::test
