#include <array>
#include <map>
#include <set>
#include <string_view>

#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/simplify.hpp>

#include "tests/opt/inputs.hpp"
#include "tools/benchmark/problems.hpp"

namespace teq::test {
namespace {

constexpr std::string_view rule_declarations =
    "A: [n, n]; B: [n, n]; S: [n, n] symmetric; X: [m, n]; u: [n]; v: [n]; w: [3]; ";

/// Expressions on which the rules that are functions apply, beyond those that the problems show.
/// An equation brings its own.
constexpr auto rule_examples = std::to_array<std::string_view>({
    "x*(n*m + 2*n - 1) + sum(0*u[1:] + x) + mean(concat([u, v]))",
    "where(x > 0, where(x > 0, x, y), z) + where(1 > 2, x, y)",
    "where((x > 0) & (1 < 2), x, y) + where((x > 0) | (1 < 2), z, y)",
    "where(~(x > 0), y, z) + where(0 <= x, 2*y, 0)",
    "sin(pi)*x + cos(pi)*y",
    "x^a*x^b/x + exp(x)*exp(-2*x)",
    "y/sqrt(x*y) + 3",
    "c^2*(1 - v[0]^2/c^2)",
    "(x + y)^2 - x^2 + (x + 1)*(y + z)^2 - x*(y + z)^2",
    "(x + y)^2*(1/x + 1/z)*x - (a + b)^2",
    "(a*(x + y)^3 + b*(x + y)^3)/(a + b) + (x + y)^3/(x*(a + b))*(x + 1) - (x + y)^3/(a + b)",
    "(x^2 - 1)/(x^2 + 2*x + 1)",
    "x/y*y^2/3/z + (2*x)/(4*y)",
    "reshape(reshape(X, [n, m]), [m*n, 1]) + reshape(u, [n, 1])[0]",
    "sum(reshape(broadcast_to(u, [3, 2, n]), [6, n]), axis=0)",
    "concat([u])[0:] + cumsum(0*u)",
    "concat([u, v])[n + 1] + stack([u, v])[1] + u[1:][1]",
    "stack([X, 2*X])[:, 1]",
    "exp(x*slice(concat([w, 2*w]), [3, 4], steps=[1, 1]))",
    "grad(sum(w[1:]^2), w)[0] + grad(sum(w[1:]^3), w)[1:]",
    "grad(sum(u[1:]^2), u) @ v",
    "grad(w[1]^2, w) + [x, y, z]",
    "cumsum(-2*u) + cumsum(diag(u), axis=0)[1]",
    "inv(diag(u)) + det(diag(u)) + logdet(x*eye(n)) + solve(diag(v), A)",
    "solve(A, diag(u)) + inv(A) @ A @ B",
    "det(x*A @ B)/det(A) + logdet(A @ B) - logdet(B)",
    "sum(softmax(X), axis=1) @ exp(log_softmax(X))",
    "sum(A/sum(A, axis=1, keepdims=True), axis=1) + sum(A/sum(A, axis=1), axis=1) + sum(u/sum(u))",
    "S.T + (X.T @ X).T",
    "D = u[:, None] - u; sum(sin(D)*cos(D), axis=0)",
    "(u > 0)[:, None].T*v",
    "grad(log(3*det(A)), A) + grad(log(prod(u)), u)",
    "u*v + u*sin(v)",
    "grad(x^a + x^a*y, x) - grad(y*x^a, x)",
    "grad(-norm(u)*x, u)",
    "3*x^a + y*x^(a - 2)",
    "grad(sqrt(det(A)), A)",
});

std::vector<Expr> rule_instances() {
    std::vector<Expr> roots;
    for (const std::string_view example : rule_examples)
        roots.push_back(parse(std::string{rule_declarations} + std::string{example}).root);
    for (const Problem& problem : read_problems(TEQ_PROBLEMS))
        roots.push_back(derivative_of(problem.program, problem.target, problem.order));
    const Expr x = symbol("x");
    roots.push_back(make(Op::project, {tuple(std::vector{x, sin(x)})}, Position{1}));
    roots.push_back(make(Op::slice, {symbol("w", {3})}, Window{0, 3, 0, {1}, {3}}));
    roots.push_back(x * literal({1, 2.5}, {2})[1]);
    roots.push_back(cast(sin(Expr{2}), DType::f64) * x);
    roots.push_back(zero_at(x > 1, -sin(x)));
    return roots;
}

using Steps = std::vector<std::pair<Expr, Expr>>;

/// What an equation does to its own left side, on plain and on compound values.
Steps steps_of_equation(const Rule& rule) {
    Steps steps;
    for (const int variant : {0, 1, 2}) {
        std::vector<Expr> values;
        for (const Expr& variable : rule.variables()) {
            const Expr x = symbol("x" + std::to_string(values.size()), variable.shape());
            values.push_back(variant == 0 ? x : variant == 1 ? x / 4 - symbol("y") : exp(x));
        }
        rewrite(rule.instance(values).before, {rule},
                [&](auto, const Expr& before, const Expr& after) {
                    steps.emplace_back(before, after);
                });
    }
    return steps;
}

TEST_CASE("every rule preserves value, at negatives and zeros too") {
    constexpr std::size_t steps_per_rule = 12;
    std::map<std::string, Steps, std::less<>> steps;
    const StepListener record = [&](std::string_view rule, const Expr& before, const Expr& after) {
        Steps& own = steps[std::string{rule}];
        const bool is_in_body = std::ranges::count(Graph{before}, Op::parameter, &Expr::op) > 0;
        if (own.size() < steps_per_rule && !is_in_body) own.emplace_back(before, after);
    };
    std::vector<Rule> trials;
    for (const Rule& rule : all_rules())
        if (rule.use() == Use::if_shorter && rule.variables().empty()) trials.push_back(rule);
    const std::vector<Expr> roots = rule_instances();
    for (const Expr& root : roots)
        for (const Goal goal : {Goal::length, Goal::work})
            simplify(root, {.goal = goal, .on_step = record});
    // A rearrangement must be right even where it would not be kept.
    for (const Expr& root : std::span{roots}.first(rule_examples.size()))
        for (const Rule& rule : trials) rewrite(normalize(root), {rule}, record);

    Random random{3};
    const auto signed_or_zero = [&] { return random.one_in(6) ? 0 : random.uniform(-2, 2); };
    const auto positive = [&] { return random.uniform(0.1, 0.9); };
    int compared = 0;
    for (const Rule& rule : all_rules()) {
        CAPTURE(rule.name());
        int finite = 0;
        for (const auto& [before, after] :
             rule.variables().empty() ? steps[rule.name()] : steps_of_equation(rule)) {
            finite += check_same_value(before, after, inputs_for({before}, positive));
            for (int round = 0; round < 6; ++round)
                finite += check_same_value(before, after, inputs_for({before}, signed_or_zero));
        }
        CHECK_MESSAGE(finite > 0, "the rule needs an example");
        compared += finite;
    }
    CHECK(compared >= 17'000);
}

TEST_CASE("rules have distinct names") {
    std::set<std::string> names;
    for (const Rule& rule : all_rules()) CHECK(names.insert(rule.name()).second);
}

}  // namespace
}  // namespace teq::test
