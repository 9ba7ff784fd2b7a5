#include <thread>

#include <doctest/doctest.h>

#include <teq/convolution.hpp>
#include <teq/error.hpp>
#include <teq/graph.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

namespace teq {

TEST_CASE("every op has one row") {
    for (std::size_t k = 0; k < op_table().size(); ++k) {
        CHECK(static_cast<std::size_t>(op_table()[k].op) == k);
        CHECK_FALSE(op_table()[k].name.empty());
    }
}

TEST_CASE("equal structure is one node, and nothing is rewritten") {
    const Expr x = symbol("x");
    CHECK(sin(x) + 1 == sin(symbol("x")) + 1);
    CHECK(x + 1 != 1 + x);
    CHECK((x * 1).op() == Op::mul);
    CHECK(x != symbol("x", {}, DType::f32));
    CHECK(fresh_symbol({}) != fresh_symbol({}));
}

TEST_CASE("nodes are freed when unused, also when threads share them") {
    const std::size_t before = live_node_count();
    const auto churn = [] {
        for (int k = 0; k < 5000; ++k) std::ignore = sin(symbol("shared") * (k % 3 + 1000));
    };
    {
        const std::jthread first{churn};
        const std::jthread second{churn};
    }
    CHECK(live_node_count() == before);
}

TEST_CASE("shapes broadcast as in NumPy, but never along a named size") {
    const Dim m{"m"};
    const Dim n{"n"};
    const Expr a = symbol("A", {m, n});
    CHECK((symbol("u", {m, 1}) * symbol("v", {n})).shape() == Shape{m, n});
    CHECK_THROWS_WITH_AS(a + symbol("r", {m}),
                         "+ needs shapes that broadcast, but A is [m, n] and r is [m]", ShapeError);
    CHECK_THROWS_WITH_AS(matmul(a, symbol("r", {m})),
                         "matmul needs equal inner sizes, but A is [m, n] and r is [m]",
                         ShapeError);
    CHECK(matmul(symbol("B", {7, 1, 2, m}), symbol("C", {5, m, n})).shape() == Shape{7, 5, 2, n});
    CHECK(reshape(a, {-1, n}) == a);
    CHECK(reshape(a, {n, -1}).shape() == Shape{n, m});
}

TEST_CASE("untyped values take the type that they meet") {
    const Expr single = symbol("s", {}, DType::f32);
    const Expr count = symbol("k", {}, DType::i64);
    CHECK((single * 0.5).dtype() == DType::f32);
    CHECK((single * symbol("d")).dtype() == DType::f64);
    CHECK((count + 1).dtype() == DType::i64);
    CHECK((count / 2).dtype() == DType::untyped);
    CHECK(((single > 0) * single).dtype() == DType::f32);
}

TEST_CASE("subscripts give NumPy's shapes") {
    const Dim n{"n"};
    const Expr x = symbol("x", {n, 5, 4});
    const Expr picks = literal({0, 1, 1}, {3}, DType::i64);
    CHECK(index(x, {Slice{1}, NewAxis{}, Dim{-1}}).shape() == Shape{(n - 1).at_least(0), 1, 4});
    CHECK(index(x, {Ellipsis{}, Slice{{}, 99, 3}}).shape() == Shape{n, 5, 2});
    CHECK(index(x, {Slice{.step = -2}}).dim(0) == (n + 1).divided_down(2));
    CHECK(index(x, {Slice{}, picks, picks}).shape() == Shape{n, 3});
    CHECK(index(x, {Dim{0}, Slice{}, picks}).shape() == Shape{3, 5});
    CHECK_THROWS_WITH_AS(x[0][5], "index 5 is outside axis 0, whose size is 5", ShapeError);
    CHECK_THROWS_WITH_AS(x[0][-6], "index -6 is outside axis 0, whose size is 5", ShapeError);
}

TEST_CASE("windows give PyTorch's shapes") {
    const Dim n{"n"};
    const Expr image = symbol("X", {n, 3, 28, 27});
    CHECK(conv2d(image, symbol("F", {8, 3, 5, 4}), 2, 1).shape() == Shape{n, 8, 13, 13});
    CHECK(max_pool(image, {2, 2}).shape() == Shape{n, 3, 14, 13});
    CHECK_THROWS_AS(conv2d(image, symbol("G", {8, 4, 5, 5})), ShapeError);
}

TEST_CASE("one name with two types is an error") {
    CHECK_THROWS_AS(free_symbols(std::array{symbol("x") + symbol("x", {2})}), ShapeError);
}

template <class Truth, class Other>
concept Multiplies = requires(Truth truth, Other other) { truth* other; };

TEST_CASE("asking whether expressions are the same gives no number") {
    const Expr x = symbol("x");
    static_assert(!Multiplies<decltype(x == 0), Expr> && !Multiplies<decltype(0 != x), double>);
    static_assert(!Multiplies<decltype(x == x), Expr> && Multiplies<decltype(equal(x, 0)), Expr>);
    const bool is_two = Expr{2} == 2.0;
    CHECK(is_two);
    CHECK((x != 0 && !(0 == x)));
}

}  // namespace teq
