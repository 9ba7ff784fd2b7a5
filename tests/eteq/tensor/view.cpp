#include <Eigen/Core>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"

namespace teq::test {
namespace {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Function matrix_product() {
    const Expr a = symbol("A", {Dim{"m"}, Dim{"k"}});
    const Expr b = symbol("B", {Dim{"k"}, Dim{"n"}});
    return compile({a, b}, {matmul(a, b)});
}

}  // namespace

TEST_CASE("a view sees Eigen's entries where Eigen does") {
    Eigen::MatrixXd a{{1, 2, 3}, {4, 5, 6}};
    CHECK(to_tensor(a) == near("[[1, 2, 3], [4, 5, 6]]"));
    CHECK(to_tensor(a.transpose()) == near("[[1, 4], [2, 5], [3, 6]]"));
    CHECK(to_tensor(a.block(1, 1, 1, 2)) == near("[[5, 6]]"));
    CHECK(to_tensor(a.row(1)) == near("[4, 5, 6]"));
    CHECK(to_tensor(a.col(2)) == near("[3, 6]"));
    CHECK(to_tensor(a.diagonal()) == near("[1, 5]"));
    CHECK(to_tensor(Eigen::MatrixXd(0, 3)).extents() == Extents{0, 3});
    copy_to(std::vector<float>{7, 8, 9}, a.row(0));
    CHECK(to_tensor(a) == near("[[7, 8, 9], [4, 5, 6]]"));
    CHECK_ERROR(copy_to(a, a.transpose()), ValueError, "[2, 3] to [3, 2]");

    static_assert(!std::convertible_to<const Eigen::MatrixXd&, MutableTensorView>);
    static_assert(!std::convertible_to<decltype(a + a), TensorView>);
    static_assert(!std::convertible_to<double, MutableTensorView>);
}

TEST_CASE("a view of bare memory may have any strides, but must describe some") {
    const std::vector<double> values{0, 1, 2, 3, 4, 5, 6, 7};
    CHECK(to_tensor({&values[7], {2, 2}, {-4, 0}}) == near("[[7, 7], [3, 3]]"));
    const TensorView fortran{values.data(), {2, 2, 2}, {1, 2, 4}};
    const Expr x = symbol("x", {2, 2, 2});
    CHECK(compile({x}, {x[1]})(fortran)[0] == near("[[1, 5], [3, 7]]"));
    CHECK_ERROR(to_tensor({values.data(), {2, 2}, {1}}), ValueError, "strides [1]");
    CHECK_ERROR(to_tensor({static_cast<double*>(nullptr), {2}}), ValueError, "null");
}

TEST_CASE("a function takes and fills matrices in either order, square ones too") {
    const Function product = matrix_product();
    const auto check = [&](const auto& a, const auto& b, auto&& c, std::string_view expected) {
        product.run({a, b}, {c});
        CHECK(to_tensor(c) == near(expected));
        CHECK(product(a, b)[0] == near(expected));
    };
    const Eigen::MatrixXd wide{{1, 2, 3}, {4, 5, 6}};
    const Eigen::Matrix2d square{{1, 2}, {3, 4}};
    const RowMajorMatrix rows{{0, 1}, {2, 3}};
    check(square, wide, Eigen::MatrixXd(2, 3), "[[9, 12, 15], [19, 26, 33]]");
    check(square, wide, RowMajorMatrix(2, 3), "[[9, 12, 15], [19, 26, 33]]");
    check(square, rows, Eigen::Matrix2d{}, "[[4, 7], [8, 15]]");
    check(rows, square, Eigen::Matrix2f{}, "[[3, 4], [11, 16]]");

    Eigen::MatrixXd large = Eigen::MatrixXd::Zero(3, 3);
    check(wide.topRightCorner(1, 2), square, large.block(1, 1, 1, 2), "[[11, 16]]");
    CHECK(to_tensor(large) == near("[[0, 0, 0], [0, 11, 16], [0, 0, 0]]"));
}

TEST_CASE("arrays in either order are used in place") {
    const void* seen = nullptr;
    const CustomOp watch = CustomOp::tensor(
        "watch", 1, [](std::span<const Expr> operands) { return operands[0].shape(); },
        [&](auto operands, auto, std::span<double> result) {
            seen = operands[0].data();
            std::ranges::copy(operands[0], result.begin());
        },
        [](const Expr&, const Expr& upstream, std::size_t) { return upstream; });
    const Expr a = symbol("A", {2, 3});
    const Eigen::MatrixXd columns = Eigen::MatrixXd::Ones(2, 3);
    const RowMajorMatrix rows = RowMajorMatrix::Ones(2, 3);
    std::ignore = compile({a}, {watch(transpose(a))})(columns);
    CHECK(seen == columns.data());
    std::ignore = compile({a}, {watch(a)})(rows);
    CHECK(seen == rows.data());
}

TEST_CASE("an output may be an input too") {
    Eigen::Matrix2d a{{1, 2}, {3, 4}};
    matrix_product().run({a, a}, {a});
    CHECK(to_tensor(a) == near("[[7, 10], [15, 22]]"));

    const Expr x = symbol("x", {100});
    std::vector<double> values(100);
    values[0] = 1;
    double total = 0;
    compile({x}, {slice(x, 0, {.step = -1}), sum(x)}).run({values}, {values, total});
    CHECK(values[0] == 0);
    CHECK(values[99] == 1);
    CHECK(total == 1);
}

TEST_CASE("arrays that do not fit a function are refused") {
    const Function product = matrix_product();
    const Eigen::Matrix2d a{{1, 2}, {3, 4}};
    Eigen::MatrixXd unsized;
    CHECK_ERROR(product.run({a, a}, {unsized}), ValueError, "[2, 2], but its array is [0, 0]");
    CHECK_ERROR(product.run({a, a}, {}), ValueError, "1 outputs, but was given 0");
    CHECK_ERROR(product(a, Eigen::MatrixXd(3, 2)), ValueError, "k = 2 follows from A");

    const Expr s = symmetric_symbol("S", 2);
    CHECK_ERROR(compile({s}, {s})(a), ValueError, "S[0, 1] = 2 and S[1, 0] = 3");
    CHECK(compile({s}, {s[0]})(Eigen::Matrix2d{{1, 2}, {2, 4}})[0] == near("[1, 2]"));
}

}  // namespace teq::test
