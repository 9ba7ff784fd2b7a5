#include <teq/linalg.hpp>
#include <teq/pointwise.hpp>
#include <teq/simplify.hpp>

#include "tests/opt/inputs.hpp"
#include "tests/support/near.hpp"

namespace teq::test {
namespace {

Expr for_work(const Expr& root) { return simplify(root, {.goal = Goal::work}); }

/// How many nodes below the root, itself aside, satisfy the predicate.
template <class Predicate>
int count_below(const Expr& root, const Predicate& holds) {
    const Graph graph{root};
    int count = 0;
    for (Graph::Index node = 0; node + 1 < graph.size(); ++node)
        count += holds(graph[node]) ? 1 : 0;
    return count;
}

int count_of(Op op, const Expr& root) {
    return count_below(root, [&](const Expr& e) { return e.op() == op; }) +
           (root.op() == op ? 1 : 0);
}

TEST_CASE("the logistic Hessian is one contraction of X, a vector and X") {
    const Expr hessian =
        for_work(derivative_of("X: [m, n]; y: [m]; w: [n]; sum(softplus(-y*(X @ w)))", "w", 2));
    REQUIRE(hessian.op() == Op::einsum);
    REQUIRE(hessian.operands().size() == 3);
    CHECK(hessian.operand(0) == hessian.operand(2));
    CHECK(count_below(hessian, [](const Expr& e) { return e.rank() > 1; }) == 1);
}

TEST_CASE("identities are never stored") {
    const Expr hessian =
        for_work(derivative_of("T: [m, n]; U: [m, k]; V: [n, k]; sum((T - U @ V.T)^2)", "U", 2));
    CHECK(count_below(hessian, [](const Expr& e) { return e.rank() > 2; }) == 0);

    const Expr jacobian = for_work(derivative_of("W: [m, n]; x: [n]; softmax(W @ x)", "x"));
    CHECK(count_below(jacobian,
                      [](const Expr& e) { return e.rank() == 2 && e.dim(0) == e.dim(1); }) == 0);

    const Expr masked = for_work(derivative_of("W: [m, n]; x: [n]; relu(W @ x)", "x"));
    CHECK(count_below(masked,
                      [](const Expr& e) { return e.rank() == 2 && e.dim(0) == e.dim(1); }) == 0);
}

TEST_CASE("pairwise forces are summed once, and their differences kept") {
    const Program program = parse("P: [n, 3]; d = P[:, None] - P; sum(exp(-sum(d^2, axis=2)))");
    const Expr force = for_work(derive(program.root, program.find("P")));
    const auto sums_pairs = [](const Expr& e) {
        return e.op() == Op::einsum && e.rank() == 2 && e.dim(1) == 3;
    };
    CHECK(count_below(force, sums_pairs) == 1);
    const Tensor far_from_origin{{1e15, 0, 0, 1e15 + 1, 0, 0}, {2, 3}};
    CHECK(evaluate(force, {{"P", far_from_origin}}).values()[0] ==
          doctest::Approx(4 * std::exp(-1)));
}

TEST_CASE("what is shared stays shared") {
    const Program program = parse("A: [n, n]; B: [n, n]; x: [n]; y = A @ x; B @ y + sin(y)");
    CHECK(Graph{for_work(program.root)}.find(program.find("y")).has_value());

    const Expr chain = for_work(parse("A: [n, n]; B: [n, n]; x: [n]; B @ (A @ (2*x))").root);
    CHECK(count_of(Op::einsum, chain) == 1);
}

TEST_CASE("arithmetic keeps its written order") {
    const auto value = [](const std::string& program, const Bindings& at) {
        return evaluate(for_work(parse(program).root), at);
    };
    CHECK(value("a + (b - c)", {{"a", 1.0}, {"b", 1e20}, {"c", 1e20}}) == relatively_near(1));
    CHECK(value("a/b/b", {{"a", 1e-200}, {"b", 1e-200}}) == relatively_near(1e200));
    CHECK(value("1e200*(1e200*a)", {{"a", 1e-300}}) == relatively_near(1e100));
    CHECK(value("floor(a/49)", {{"a", 49.0}}) == relatively_near(1));
}

TEST_CASE("loop bodies are simplified, and unused results dropped") {
    const Expr raw =
        derivative_of("u: [n]; step(s, x) = 0*exp(s) + log(exp(s))*x; sum(scan(step, a, u))", "a");
    const Expr result = for_work(raw);
    CHECK(count_below(result, [](const Expr& e) {
              return e.op() == Op::scan && count_of(Op::exp, e.attribute<Loop>().body) > 0;
          }) == 0);
    Random random{4};
    CHECK(check_same_value(raw, result, inputs_for({raw}, [&] { return random.uniform(-1, 1); })) ==
          1);
}

TEST_CASE("repeated squaring of a matrix is not multiplied out") {
    const Expr a = symbol("A", {Dim{"n"}, Dim{"n"}});
    Expr power = a;
    for (int i = 0; i < 40; ++i) power = matmul(power, power);
    const Expr raw = derive(trace(power), a);
    for (const Goal goal : {Goal::length, Goal::work})
        CHECK(Graph{simplify(raw, {.goal = goal})}.size() <= Graph{raw}.size());
}

TEST_CASE("shared partial sums and doublings stay linear in size") {
    for (const int steps : {100, 3000}) {
        const Expr x = symbol("x");
        Expr partial = 0;
        Expr total = 0;
        Expr doubled = x;
        for (int i = 0; i < steps; ++i) {
            partial += symbol("q" + std::to_string(i));
            total += sin(partial);
            doubled = sin(doubled) + cos(doubled);
        }
        const std::vector<Expr> raw{total, derive(doubled, x)};
        CHECK(Graph{simplify(raw)}.size() <= Graph{raw}.size());
    }
}

}  // namespace
}  // namespace teq::test
