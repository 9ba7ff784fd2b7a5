#include <teq/sparse.hpp>

#include "tests/properties/samples.hpp"
#include "tests/support/errors.hpp"

namespace teq::test {
namespace {

Tensor value_of(std::string_view program, const Bindings& at) {
    return evaluate(parse(program).root, at);
}

TEST_CASE("a target that selects from variables means those entries wherever they are used") {
    const Bindings at{{"a", 3.0},
                      {"b", 5.0},
                      {"x", parse_tensor("[4, 5, 6]")},
                      {"u", parse_tensor("[2]")},
                      {"A", parse_tensor("[[1, 2], [3, 4]]")}};
    const auto check = [&](const std::string& formula, std::string_view expected) {
        INFO(formula);
        CHECK(value_of("x: [n]; u: [1]; A: [2, 2]; " + formula, at) == near(expected));
    };
    check("hessian(a^2*b, [a, b])", "[[10, 6], [6, 0]]");
    check("grad(x[0]^2 + sum(x), x[0])", "9");
    check("grad(sum(x^2), x[::-2])", "[12, 8]");
    check("grad(sum(x^2), x[[2, 2, argmin(x)]])", "[12, 12, 8]");
    check("jacobian(x[:2]*u[0], concat([x, u]))", "[[2, 0, 0, 4], [0, 2, 0, 5]]");
    check("jacobian(cumsum(a*x), [b, a])", "[[0, 4], [0, 9], [0, 15]]");
    check("grad(A[0, 1]*sum(A), A.T)", "[[2, 2], [12, 2]]");
    check("hessian(det(A), diag(A))", "[[0, 1], [1, 0]]");
    check("grad(det(A), reshape(A, [-1]))", "[4, -3, -2, 1]");
    check("jvp(a^2*b, [a, b], [1, 10])", "120");
    check("p = [a, b]; hvp(a^2*b, p, [1, 10])", "[70, 6]");
    check("hessian(a, A[1])", "[[0, 0], [0, 0]]");
}

TEST_CASE("derivatives by selected entries equal those entries of the full derivative") {
    for_each_trial(60, {.depth = 2, .max_size = 3, .named_sizes = false}, [](Trial& trial) {
        const Expr flat = reshape(trial.x, {-1});
        const Slice some{.start = trial.random.below(2), .step = trial.random.pick({1, 2, -1})};
        const Expr target = slice(flat, 0, some);
        const Expr y = sum(sin(trial.root));
        const Expr full = reshape(hessian(y, trial.x), {flat.dim(0), flat.dim(0)});
        const Tensor expected = trial.evaluate(index(full, {some, some}));
        CHECK(trial.evaluate(hessian(y, target)) == near_or_noise(expected));
        CHECK(check_derivative(y, target, derive(y, target), trial.values).passed);

        const SparseMatrix sparse = sparse_hessian(y, target);
        const Tensor values = trial.evaluate(sparse.values);
        const std::vector<int> rows = sparse.pattern.row_indices();
        Tensor dense{DType::f64, expected.extents()};
        for (std::size_t k = 0; k < rows.size(); ++k)
            dense.data<double>()[rows[k] * sparse.pattern.columns + sparse.pattern.indices[k]] =
                values.data<double>()[k];
        CHECK(dense == near_or_noise(expected));
    });
}

TEST_CASE("any other target must occur in the formula") {
    const Expr x = symbol("x");
    const Expr y = symbol("y");
    DefaultGradientBuilder builder;
    CHECK_ERROR(derive(x * x + y, x * y), ValueError, "does not occur");
    CHECK_ERROR(derive(x * x + y, {x * y}, builder), ValueError, "does not occur");
    CHECK_ERROR(hessian(x * x + y, stack({x, 2 * y})), ValueError, "does not occur");
    CHECK_ERROR(hvp(x * x + y, x * y, 1), ValueError, "does not occur");
    CHECK_ERROR(sparse_jacobian(x * x + y, x * y), ValueError, "does not occur");
    CHECK_ERROR(parse("grad(x^2 + y, x*y)"), ParseError, "does not occur");
    CHECK(is_zero(derive(x * x, y)));
    CHECK(evaluate(hessian(x * y + x, x * y), {{x, 1.0}, {y, 2.0}}).item() == 0);
}

TEST_CASE("one of two names for the same formula is no target") {
    CHECK_ERROR(parse("a = x*y; b = x*y; a + 2*b").target("a"), ValueError, "same formula");
    CHECK_ERROR(parse("a = x*y; b = x*y; grad(a + 2*b, b)"), ParseError, "same formula");
    const Program copied = parse("a = x*y; b = a; a + 2*b");
    CHECK(evaluate(derive(copied.root, copied.target("a")), {}).item() == 3);
    CHECK_ERROR(copied.target("b"), ValueError, "same formula");
}

TEST_CASE("a program's target may be an expression of its names") {
    const Program program = parse("x: [n]; p = [a, b]; sum(x)*a*b");
    const Expr x = program.find("x");
    CHECK(program.target("x[n//2:]") == slice(x, 0, {.start = x.dim(0).divided_down(2)}));
    CHECK(program.target("[a, b]") == program.target("p"));
    CHECK_ERROR(program.target("[a, c]"), ValueError, "no variable c");
    CHECK_ERROR(program.target("x[k]"), ValueError, "no variable k");
    CHECK_ERROR(program.target("c = x[0]"), ParseError, "one expression");
}

}  // namespace
}  // namespace teq::test
