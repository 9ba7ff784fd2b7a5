#include <teq/compile.hpp>
#include <teq/convolution.hpp>
#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/sparse.hpp>

#include "tests/eteq/sparse/matrices.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random_expr.hpp"

namespace teq::test {
namespace {

/// Each row as a string, with `x` for a place and `.` for none.
std::string picture(const SparsePattern& pattern) {
    std::string text;
    for (int row = 0; row < pattern.rows; ++row) {
        std::string line(pattern.columns, '.');
        for (int k = pattern.starts[row]; k < pattern.starts[row + 1]; ++k)
            line[pattern.indices[k]] = 'x';
        text += (row > 0 ? " " : "") + line;
    }
    return text;
}

Expr rosenbrock(const Expr& x) {
    const Expr head = slice(x, 0, {.stop = -1});
    return sum(100 * pow(slice(x, 0, {.start = 1}) - head * head, 2) + pow(1 - head, 2));
}

TEST_CASE("sparse derivatives of random expressions equal the dense ones") {
    for (const std::uint64_t seed : seeds(200)) {
        CAPTURE(seed);
        const Sample sample = random_sample(seed, {.named_sizes = false});
        const Expr& x = sample.inputs[seed % sample.inputs.size()];
        check_against(sparse_jacobian(sample.root, x), jacobian(sample.root, x), sample.values);
        if (seed % 4 != 0) continue;
        const Expr y = sum(sin(sample.root));
        const Dim n = element_count(x.shape());
        const Expr dense = reshape(hessian(y, x), {n, n});
        check_against(sparse_hessian(y, x), dense, sample.values);
        CHECK(sample.evaluate(hessian_diagonal(y, x)) ==
              near_or_noise(sample.evaluate(reshape(diag(dense), x.shape())), 1e-7));
    }
}

TEST_CASE("a pattern has the places that the graph allows, and no others") {
    const Expr x = symbol("x", {3});
    const Expr data = symbol("data", {3});
    const auto of = [&](const Expr& y) { return picture(jacobian_pattern(y, x)); };
    CHECK(of(sin(x) * data) == "x.. .x. ..x");
    CHECK(of(floor(x) + stop_gradient(sum(x)) * x[0]) == "x.. x.. x..");
    CHECK(of(cumsum(x)) == "x.. xx. xxx");
    CHECK(of(softmax(x)) == "xxx xxx xxx");
    CHECK(of(matmul(literal({1, 0, 2, 0, 3, 0}, {2, 3}), x)) == "x.x .x.");
    CHECK(of(matmul(diag(data), x)) == "x.. .x. ..x");
    CHECK(of(cross(x, data)) == ".xx x.x xx.");
    CHECK(of(where(arange(3) < 1, x[2], x)) == "..x .x. ..x");
    CHECK(of(where(data < 1, x[2], x)) == "x.x .xx ..x");
    CHECK(of(gather(x, literal({2, -3}, {2}, DType::i64))) == "..x x..");
    CHECK(of(gather(x, symbol("i", {2}, DType::i64))) == "xxx xxx");
    CHECK(of(scatter_add(x, literal({1, 0, 1}, {3}, DType::i64), 3)) == ".x. x.x ...");
    CHECK(of(conv(reshape(x, {1, 1, 3}), symbol("w", {1, 1, 2}))) == "xx. .xx");
    CHECK(of(det(reshape(x, {3, 1, 1}))) == "x.. .x. ..x");
    CHECK(of(scan([](const Expr& s, const Expr& item) { return sin(s) * item; }, data[0], x)) ==
          "x.. xx. xxx");
    CHECK(of(scan([&](const Expr&, const Expr& i) { return gather(x, 2 - i); }, data[0],
                  arange(3))) == "..x .x. x..");
}

TEST_CASE("a Hessian comes whole or as a triangle") {
    const Expr x = symbol("x", {4});
    const Expr y = rosenbrock(x);
    const Bindings values{{x, Random{1}.tensor({4})}};
    CHECK(picture(sparse_hessian(y, x).pattern) == "xx.. xxx. .xxx ..xx");
    check_against(sparse_hessian(y, x, Triangle::lower), tril(hessian(y, x)), values);
    check_against(sparse_hessian(y, x, Triangle::upper), triu(hessian(y, x)), values);
}

TEST_CASE("dense rows and columns take a colour each") {
    const Expr x = symbol("x", {40});
    const Bindings values{{x, Random{2}.tensor({40})}};
    const Expr total = reshape(sum(x * x), {1});
    for (const auto& [y, colors] : {std::pair{total, 1},
                                    {sin(x * x[0]), 2},
                                    {concat({sin(x), total}), 2},
                                    {concat({sin(x * x[0]), total}), 3}}) {
        const SparseMatrix matrix = sparse_jacobian(y, x);
        CHECK(matrix.colors == colors);
        check_against(matrix, jacobian(y, x), values);
    }
}

TEST_CASE("a stencil takes as few colours as it has points") {
    const auto neighbors = [](const Expr& u, bool wraps) {
        Expr total = 0;
        for (int axis = 0; axis < u.rank(); ++axis) {
            const Expr wide =
                wraps
                    ? concat({slice(u, axis, {.start = -1}), u, slice(u, axis, {.stop = 1})}, axis)
                    : pad(u, axis, 1, 1);
            total += slice(wide, axis, {.stop = -2}) + sin(slice(wide, axis, {.start = 2}));
        }
        return total * exp(u);
    };
    const auto check = [](const Expr& y, const Expr& x, int colors) {
        const SparseMatrix matrix = sparse_jacobian(y, x);
        const Tensor at = Random{3}.tensor(extents(x.shape()));
        CHECK(matrix.colors <= colors);
        check_against(matrix, jacobian(y, x), {{x, at}});
        CHECK(compile({x}, {matrix.values})(at).front() ==
              near(evaluate(matrix.values, {{x, at}})));
    };
    const Expr plane = symbol("plane", {10, 5});
    check(neighbors(plane, false), plane, 5);
    check(neighbors(plane, true), plane, 5);
    const Expr cube = symbol("cube", {4, 5, 4});
    check(neighbors(cube, false), cube, 7);
    const Expr flat = symbol("flat", {72});
    const Expr u = reshape(slice(flat, 0, {.stop = 36}), {6, 6});
    const Expr v = reshape(slice(flat, 0, {.start = 36}), {6, 6});
    check(reshape(stack({neighbors(u, false) + v, neighbors(v, false) * u}), {-1}), flat, 6);
}

TEST_CASE("large problems need no dense pattern") {
    constexpr int n = 50'000;
    const Expr x = symbol("x", {n});
    const SparseMatrix band = sparse_hessian(rosenbrock(x), x, Triangle::lower);
    CHECK(band.pattern.nonzeros() == 2 * n - 1);
    CHECK(band.colors == 3);
    const std::vector<double> at_one =
        compile({x}, {band.values})(Tensor{std::vector(n, 1.0), {n}}).front().values();
    CHECK(Tensor{{at_one[0], at_one[1], at_one[2], at_one.back()}, {4}} ==
          near("[802, -400, 1002, 200]"));

    const SparseMatrix arrow = sparse_hessian(sin(x[0]) * sum(exp(x)), x);
    CHECK(arrow.pattern.nonzeros() == 3 * n - 2);
    CHECK(arrow.colors == 3);
    CHECK(jacobian_pattern(cumsum(x)[-1], x).nonzeros() == n);
}

TEST_CASE("a long loop over a few variables has the pattern of each step") {
    constexpr int n = 100;
    constexpr int steps = 3000;
    const Expr x = symbol("x", {n});
    const auto step = [&](const Expr& state, const Expr& i) {
        return sin(state) * gather(x, mod(i, n - 1));
    };
    SparsePattern expected{steps, n};
    for (int row = 0; row < steps; ++row) {
        for (int column = 0; column <= std::min(row, n - 2); ++column)
            expected.indices.push_back(column);
        expected.starts.push_back(static_cast<int>(expected.indices.size()));
    }
    CHECK(jacobian_pattern(scan(step, symbol("start"), arange(steps)), x) == expected);
}

TEST_CASE("a sparse Hessian goes through a while loop that captures a formula") {
    const Program program = parse(R"(x: [3]; t = sin(x); goes_on(h, i) = i < 2
        step(h, i) = (tanh(softmax(h) + t), i + 1); sum(while_loop(goes_on, step, (t, 0))[0]^2))");
    const Expr x = program.find("x");
    check_against(sparse_hessian(program.root, x), hessian(program.root, x),
                  {{x, Random{5}.tensor({3})}});
}

TEST_CASE("compiled values follow a stencil through a loop, in either float type") {
    for (const DType dtype : {DType::f64, DType::f32}) {
        const Expr x = symbol("x", {12}, dtype);
        const auto step = [](const Expr& u, const Expr&) {
            return u + sin(slice(pad(u, 0, 1, 0), 0, {.stop = -1}) * u);
        };
        const Expr y = scan(step, x, arange(2))[-1];
        const SparseMatrix matrix = sparse_jacobian(y, x);
        CHECK(matrix.colors == 3);
        const Tensor at = Random{4}.tensor({12}, -1, 1, dtype);
        CHECK(filled_in(matrix.pattern, compile({x}, {matrix.values})(at).front()) ==
              near(evaluate(jacobian(y, x), {{x, at}})));
    }
}

TEST_CASE("an infinite slope stays out of the other entries of its row") {
    const Expr x = symbol("x", {3});
    const Expr y = sqrt(slice(x, 0, {.stop = -1})) + slice(x, 0, {.start = 1});
    CHECK(evaluate(sparse_jacobian(y, x).values, {{x, Tensor{{0, 4, 1}, {3}}}}) ==
          near("[inf, 1, 0.25, 1]"));
}

TEST_CASE("a sparse derivative names what it cannot take") {
    const Expr x = symbol("x", {Dim{"n"}});
    const Expr v = symbol("v", {2});
    CHECK_ERROR(sparse_jacobian(x, x), ValueError, "a value for n");
    CHECK_ERROR(sparse_hessian(v, v), ShapeError, "needs a scalar");
    CHECK_ERROR(sparse_jacobian(v, arange(2)), ShapeError, "real target");
}

}  // namespace
}  // namespace teq::test
