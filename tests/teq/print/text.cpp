#include <algorithm>
#include <array>
#include <sstream>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <teq/custom.hpp>
#include <teq/parse.hpp>
#include <teq/pointwise.hpp>
#include <teq/print.hpp>

#include "tests/teq/print/samples.hpp"

namespace teq {
namespace {

void check_prints_as(std::string_view program, std::string_view expected) {
    CAPTURE(program);
    CHECK(to_string(samples::read(program)) == expected);
}

void check_unchanged(std::initializer_list<std::string_view> programs) {
    for (const std::string_view program : programs) check_prints_as(program, program);
}

TEST_CASE("text has the brackets that Python's precedence needs") {
    check_unchanged({"a + c*e", "(a + c)*e", "a - (c - e)", "a - c - e", "a/(c*e)", "a/c/e",
                     "a*c/e", "-a^2", "(-a)^2", "a^c^e", "(a^c)^e", "a^-c", "a^(-c*e)", "a^(1/3)",
                     "-(a + c)", "(a < c) & (c < e) | ~(a == e)", "(a > 0)*c", "(A + W).T",
                     "(x + y)[0]"});
    check_prints_as("a*(c*e)", "a*c*e");
    check_prints_as("a + -c", "a - c");
    check_prints_as("1/a*c + c*(1/e)", "c/a + c/e");
    check_prints_as("a*-c/-e - -a", "a*c/e + a");
    check_prints_as("-(2*a*c/(3*e))", "-2*a*c/(3*e)");
}

TEST_CASE("a matrix product is bare only where both readings agree") {
    check_prints_as("2*(A.T @ (A @ x - b))", "2*A.T @ (A @ x - b)");
    check_prints_as("-(A.T @ (b*d))", "-A.T @ (b*d)");
    check_unchanged({"b*(A @ x)", "(A @ x)*b", "2*(A @ x)*b", "A @ x/2", "(A @ x)/b", "(A*W) @ x",
                     "A @ (Q @ x)", "(x @ y)*A"});
}

TEST_CASE("numbers print as people write them") {
    check_unchanged({"a/2", "0.3*a", "a + 0.2", "1e-8*a", "9.81*a", "6.02e23*a", "1000*a", "-inf",
                     "a^(3/2)", "[1.5, -2, 1e-30]", "n*(n - 1)"});
    check_prints_as("0.15*a", "3*a/20");
    check_prints_as("0.5*a", "a/2");
    check_prints_as("-0.75*a", "-3*a/4");
}

TEST_CASE("einsums are recovered as matrix notation") {
    const auto cases = std::to_array<std::array<std::string_view, 2>>({
        {"'ij,i->j', A, b", "A.T @ b"},
        {"'i,i', x, y", "x @ y"},
        {"'i,ji,j', x, Q, y", "y @ Q @ x"},
        {"'ji,j->i', S, x", "S @ x"},
        {"'i,j->ji', x, b", "outer(b, x)"},
        {"'ij,jk->ki', A, B", "(A @ B).T"},
        {"'ji,kj->ik', A, A.T", "A.T @ A"},
        {"'ij,i,ik->jk', A, b, A", "A.T @ diag(b) @ A"},
        {"'ij,i,ik,k->j', A, b, W, x", "A.T @ (b*(W @ x))"},
        {"'i,ij->ij', b, A", "diag(b) @ A"},
        {"'ij,j->ij', A, x", "A @ diag(x)"},
        {"'ij,jk,ki', A, B, C", "trace(A @ B @ C)"},
        {"'ij,ij', A, W", "sum(A*W)"},
        {"'ij,ij->i', A, W", "sum(A*W, axis=1)"},
        {"'ij,j->', A, x", "sum(A @ x)"},
        {"'ii', Q", "trace(Q)"},
        {"'ii->i', Q", "diag(Q)"},
        {"',i->ii', a, x", "a*diag(x)"},
        {"'ji,j->i', inv(Q), x", "solve(Q.T, x)"},
        {"'ij,jk->ki', inv(Q), inv(Q)", "(inv(Q) @ inv(Q)).T"},
        {"'bij,bjk->bik', T, U", "T @ U"},
        {"'bij,bkj->bik', T, V", "T @ transpose(V, [0, 2, 1])"},
        {"'bij,j->bi', T, x", "T @ x"},
        {"'bij,i->bij', T, b", "T*b[:, None]"},
        {"'bij,bik->jk', T, V", "einsum(\"kli,klj->ij\", T, V)"},
        {"'i,j->iij', x, b", "einsum(\"i,k,ij->ijk\", x, b, eye(n))"},
    });
    for (const auto& [arguments, expected] : cases) {
        std::string program = fmt::format("einsum({})", arguments);
        std::ranges::replace(program, '\'', '"');
        check_prints_as(program, expected);
    }
}

TEST_CASE("composites print as they were written") {
    check_unchanged({"mean(x)",
                     "mean(A, axis=0)",
                     "2*a*mean(x)",
                     "sum(T, axis=(0, 2))",
                     "A/sum(A, axis=1, keepdims=True)",
                     "A - max(A, axis=1, keepdims=True)",
                     "mean(A, axis=1, keepdims=True)",
                     "softmax(A)",
                     "softmax(A, axis=0)",
                     "eye(n)",
                     "ones(n)",
                     "zeros([m, n])",
                     "broadcast_to(x, [m, n])",
                     "b[:, None]*x",
                     "x[1:]",
                     "x[:-1]",
                     "x[::-1]",
                     "x[-1]",
                     "v[::2]",
                     "x[1:-1:2]",
                     "A[1:, 0]",
                     "A[:, 1:3]",
                     "v[[2, 0]]",
                     "x[1:, None]",
                     "[a, c^2]",
                     "[[a, 0], [0, c]]",
                     "stack([x, y], axis=1)",
                     "concat([x, b])",
                     "reshape(A, [m*n])",
                     "tril(Q, -1)",
                     "eigh(Q)[0]",
                     "conv2d(X, K, stride=2, padding=1)",
                     "max_pool(X, 2)",
                     "avg_pool(X, 2)",
                     "max_pool(A, 3)",
                     "avg_pool(X[0], 2)",
                     "clip(x, 0, 1)"});
    check_prints_as("broadcast_to(x, [m, n])*A", "x*A");
    check_prints_as("broadcast_to(b[:, None], [m, n])", "outer(b, ones(n))");
    check_prints_as("unslice(x[1:], start=1, size=n)", "concat([zeros(1), x[1:]])");
    check_prints_as("unslice(a, start=1, steps=[], size=3)", "[0, a, 0]");
    check_prints_as("unslice(a, start=1, steps=[], size=n)", "a*eye(n)[1]");
}

TEST_CASE("text shows the textbook's form of an op for corners") {
    check_prints_as("zero_at(a == 0, 1/a)", "1/a");
    check_prints_as("tanh_slope(a)", "1 - tanh(a)^2");
    check_prints_as("sigmoid_slope(A @ x)", "s = sigmoid(A @ x)\ns*(1 - s)");
}

TEST_CASE("conditions become numbers where NumPy would treat them otherwise") {
    check_prints_as("(a > 0) + (c > 0)", "where(a > 0, 1, 0) + (c > 0)");
    check_prints_as("-(a > 0)", "-where(a > 0, 1, 0)");
}

TEST_CASE("a part is named when that makes the whole shorter") {
    check_unchanged({"sin(a)*cos(sin(a))", "(a + c*e)*exp(a + c*e)", "r = sqrt(a^2 + 1)\nr + 1/r"});
    CHECK(formula_size(samples::read("sqrt(a^2 + 1) + 1/sqrt(a^2 + 1)")) == 7);
    CHECK(formula_size(samples::read("2*(A.T @ (A @ x - b))")) == 5);
    CHECK(formula_size(samples::read("einsum(\"bij,bik->jk\", T, V)")) == 5);
    CHECK(formula_size(samples::read("sum(A, axis=1, keepdims=True)")) == 1);
}

TEST_CASE("named parts take no name that is in use") {
    check_prints_as("u = sin(t1^2 + 1); u/(u + 1)", "u = sin(t1^2 + 1)\nu/(u + 1)");
    const Expr part = samples::read("sin(a^2 + 1)");
    const std::array formulas{Formula{part + 1, "t"}, Formula{2 * part, "odd name"}};
    CHECK(to_text(formulas, {.reserved = {"u", "w", "z"}}) ==
          "zz = sin(a^2 + 1)\nt = zz + 1\n`odd name` = 2*zz");
}

TEST_CASE("a loop prints as a function, with its own named parts") {
    check_unchanged({"step(h, u) = tanh(Q @ h + u)\nscan(step, x, A)"});
    check_prints_as("f(s, e) = { w = sin(s*e + a); w/(w + 1) }; scan(f, c, y)",
                    "step(h, x) = {\n    t = sin(h*x + a)\n    t/(t + 1)\n}\nscan(step, c, y)");
}

TEST_CASE("streams and fmt print the text") {
    const Expr sum = symbol("a") + 1;
    std::ostringstream stream;
    stream << sum;
    CHECK(stream.str() == "a + 1");
    CHECK(fmt::format("{:>7}", sum) == "  a + 1");
}

TEST_CASE("a user-defined op prints under its name") {
    const auto twice = CustomOp::pointwise(
        "twice", 1, [](auto x) { return 2 * x[0]; },
        [](const Expr&, std::size_t) { return Expr{2}; });
    CHECK(to_string(twice(symbol("a"))) == "twice(a)");
    CHECK(to_latex(twice(symbol("a"))) == "\\operatorname{twice}(a)");
    CHECK_THROWS_AS(to_numpy(twice(symbol("a"))), UnsupportedError);
}

TEST_CASE("the text is linear in the graph, and shallow enough to read back") {
    Expr doubled = symbol("a");
    for (int i = 0; i < 100; ++i) doubled = doubled + doubled;
    CHECK(to_string(doubled).size() < 2000);
    CHECK(parse(to_string(doubled)).root == doubled);

    constexpr std::size_t depth = 20'000;
    Expr deep = symbol("a");
    for (std::size_t i = 0; i < depth; ++i) deep = sin(deep);
    const std::string text = to_string(deep);
    CHECK(text.size() < 6 * depth);
    CHECK(parse(text).root == deep);
    CHECK(to_latex(deep).size() < 9 * depth);
    CHECK(to_numpy(deep).size() < 9 * depth);
}

}  // namespace
}  // namespace teq
