#include <Eigen/QR>

#include <teq/onnx.hpp>
#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"
#include "tests/support/routes.hpp"

namespace teq::test {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Eigen's factors of each matrix in a stack, with the diagonal of R made positive.
std::pair<Tensor, Tensor> qr_by_eigen(const Tensor& stack) {
    const std::int64_t count = stack.extents()[0];
    const std::int64_t m = stack.extents()[1];
    const std::int64_t n = stack.extents()[2];
    const std::int64_t k = std::min(m, n);
    const std::vector<double> entries = stack.values();
    Tensor qs{DType::f64, {count, m, k}};
    Tensor rs{DType::f64, {count, k, n}};
    for (std::int64_t i = 0; i < count; ++i) {
        const Eigen::HouseholderQR<RowMajor> factors{RowMajor::Map(&entries[i * m * n], m, n)};
        const RowMajor q = factors.householderQ() * RowMajor::Identity(m, k);
        const RowMajor r = factors.matrixQR().topRows(k).triangularView<Eigen::Upper>();
        const Eigen::VectorXd signs = r.diagonal().cwiseSign();
        RowMajor::Map(&qs.data<double>()[i * m * k], m, k) = q * signs.asDiagonal();
        RowMajor::Map(&rs.data<double>()[i * k * n], k, n) = signs.asDiagonal() * r;
    }
    return {qs, rs};
}

/// A scalar that depends on every entry of both factors.
Expr loss_of_factors(const Expr& a) {
    const auto [q, r] = qr(a);
    return sum(sin(q + 2 * q * q)) + sum(cos(r + 1)) * sum(q);
}

TEST_CASE("qr has Eigen's factors along every route, for tall, square and wide matrices") {
    Random random{1};
    Routes routes;
    for (const DType dtype : {DType::f64, DType::f32}) {
        const Expr a = symbol("a", {2, Dim{"m"}, Dim{"n"}}, dtype);
        for (const auto& [m, n] : {std::pair{1, 1}, {5, 3}, {4, 4}, {2, 6}, {40, 9}, {8, 35}}) {
            const Tensor stack = random.tensor({2, m, n}, -1, 1, dtype);
            const auto [q, r] = qr_by_eigen(stack);
            for (const auto& [root, expected] : {std::pair{qr(a).q, q}, {qr(a).r, r}})
                routes.add(to_string(stack.extents()), root, {{a, stack}},
                           [expected, dtype](const Tensor& result) {
                               const double error = dtype == DType::f32 ? 2e-5 : 1e-13;
                               CHECK(result == near(expected, error).or_within(error));
                           });
        }
    }
}

TEST_CASE("qr of matrices that are extreme, of low rank or not finite") {
    Routes routes;
    const std::string column = "A: [2, 1]; Q, R = qr(A); concat([Q, R])";
    routes.add(column, "A=[[-3], [4]]", "[[-0.6], [0.8], [5]]");
    routes.add(column, "A=[[-3e300], [4e300]]", "[[-0.6], [0.8], [5e300]]");
    routes.add(column, "A=[[3e-300], [4e-300]]", "[[0.6], [0.8], [5e-300]]");
    routes.add(column, "A=[[-2], [0]]", "[[-1], [0], [2]]");
    routes.add(column, "A=[[0], [0]]", "[[1], [0], [0]]");
    routes.add(column, "A=[[1], [inf]]", "[[nan], [nan], [nan]]");
    routes.add("A: [2, 2]; Q, R = qr(A); Q @ R + Q.T @ Q", "A=[[1, 2], [2, 4]]",
               "[[2, 2], [2, 5]]");
    routes.add("A: [2, 2]; grad(sum(qr(A)[0]), A)", "A=[[1, 0], [2, 0]]",
               "[[nan, nan], [nan, nan]]");
    routes.add("A: [2, 2]; sum(qr(A[:0])[1]) + sum(qr(A[:, :0])[0])", "A=[[1, 2], [3, 4]]", "0");
}

TEST_CASE("derivatives of qr equal finite differences, up to the third order") {
    Random random{2};
    const Expr a = symbol("a", {Dim{"m"}, Dim{"n"}});
    const Expr y = loss_of_factors(a);
    const Expr third = jacobian(hessian(y, a), a);
    for (const auto& [m, n] : {std::pair{3, 2}, {2, 2}, {2, 3}}) {
        const DerivativeCheck check =
            check_derivative(y, a, third, {{a, random.tensor({m, n})}}, {.order = 3});
        INFO(to_string(check));
        CHECK((check.passed && check.skipped == 0));
    }
}

TEST_CASE("the gradient of qr is the same along every route, and reads back from its text") {
    Random random{3};
    Routes routes;
    const Dim m{"m"};
    const Dim n{"n"};
    for (const Shape& shape : {Shape{m, n}, Shape{2, m, n}}) {
        const Expr a = symbol("a", shape);
        const Expr y = loss_of_factors(a);
        const Expr gradient = simplify(derive(y, a));
        const std::string text = "a: " + to_string(shape) + "; " + to_string(gradient);
        for (const auto& [rows, columns] : {std::pair{9, 7}, {3, 3}, {2, 4}}) {
            Extents extents{rows, columns};
            if (a.rank() == 3) extents.insert(extents.begin(), 2);
            const Bindings at{{a, random.tensor(extents)}};
            CHECK(check_derivative(y, a, gradient, at).passed);
            const auto check = [expected = evaluate(gradient, at)](const Tensor& result) {
                CHECK(result == near(expected));
            };
            routes.add(text, gradient, at, check);
            check(evaluate(parse(text).root, at));
        }
    }
}

TEST_CASE("qr refuses what is no matrix, and ONNX export refuses qr") {
    CHECK_ERROR(qr(symbol("x", {3})), ShapeError, "qr needs a matrix");
    CHECK_ERROR(parse("A: [3, 2]; scipy.linalg.qr(A)[0]"), Error, "the language's qr");
    const Expr a = symbol("a", {3, 2});
    CHECK_ERROR(onnx::export_model({.outputs = {{"r", qr(a).r}}}), UnsupportedError,
                "ONNX has no op for qr");
}

}  // namespace
}  // namespace teq::test
