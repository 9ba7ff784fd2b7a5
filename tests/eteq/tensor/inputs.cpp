

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"

namespace teq::test {
namespace {

Tensor blank(Extents extents) { return {DType::f64, std::move(extents)}; }

TEST_CASE("named sizes follow from the values") {
    const Dim m{"m"};
    const Dim n{"n"};
    const auto infer = [](const std::vector<Expr>& inputs, const Bindings& values) {
        return infer_sizes(inputs, values);
    };
    CHECK(infer({symbol("A", {m, n})}, {{"A", blank({2, 0})}}) == Sizes{{"m", 2}, {"n", 0}});
    CHECK(infer({symbol("x", {n * 2 + 1})}, {{"x", blank({7})}}) == Sizes{{"n", 3}});
    CHECK(infer({symbol("x", {n * n})}, {{"x", blank({49})}}) == Sizes{{"n", 7}});
    CHECK(infer({symbol("x", {Dim{9} - n})}, {{"x", blank({2})}}) == Sizes{{"n", 7}});
    CHECK(infer({symbol("x", {m * n}), symbol("y", {n})}, {{"x", blank({6})}, {"y", blank({2})}}) ==
          Sizes{{"m", 3}, {"n", 2}});
    CHECK_ERROR(infer({symbol("x", {n * 2})}, {{"x", blank({7})}}), ValueError, "no single n");
    CHECK_ERROR(infer({symbol("x", {n.divided_down(2)})}, {{"x", blank({3})}}), ValueError,
                "no single n");
}

TEST_CASE("a missing or misshapen value is named") {
    const Dim n{"n"};
    const Expr x = symbol("x", {n});
    const Expr y = symbol("y", {n});
    CHECK_ERROR(evaluate(y + x), ValueError, "no value is given for x, y");
    CHECK_ERROR(evaluate(x, {{"x", 1.0}}), ValueError, "x is [n], but its value is a scalar");
    CHECK_ERROR(evaluate(symbol("p", {3}), {{"p", blank({4})}}), ValueError,
                "p is [3], but its value is [4]");
    CHECK_ERROR(evaluate(x + y, {{"x", blank({2})}, {"y", blank({3})}}), ValueError,
                "follows from");
    CHECK_ERROR(evaluate(x, {{"x", blank({2})}}, {{"n", 5}}), ValueError, "n = 5 is given");
    CHECK_ERROR(evaluate(ones({n})), ValueError, "n");
    CHECK_ERROR(evaluate(symbol("i", {}, DType::i64), {{"i", 1.5}}), ValueError, "1.5");
}

TEST_CASE("a symmetric symbol needs a value that is symmetric up to rounding") {
    const Expr s = symmetric_symbol("S", 2);
    CHECK(evaluate(sum(s), {{s, parse_tensor("[[1, 0.3], [0.30000000000000004, 1]]")}}) ==
          near(2.6));
    CHECK_ERROR(evaluate(s, {{s, parse_tensor("[[1, 2], [3, 1]]")}}), ValueError,
                "S[0, 1] = 2 and S[1, 0] = 3");
    CHECK_THROWS_AS(evaluate(s, {{s, parse_tensor("[[0, 1e-30], [0, 0]]")}}), ValueError);
}

TEST_CASE("a bound subexpression is not computed") {
    const Expr inner = exp(symbol("x", {Dim{"n"}}));
    CHECK(evaluate(mean(inner), {{inner, parse_tensor("[1, 2, 6]")}}) == near(3));
}

TEST_CASE("untyped values take the widest float type among the inputs") {
    const Expr single = symbol("s", {}, DType::f32);
    const Expr third = Expr{1} / 3;
    CHECK(evaluate(third) == Tensor{1.0 / 3});
    CHECK(evaluate({third, single}, {{"s", 1.0}})[0] == Tensor{1.0 / 3}.cast(DType::f32));
    CHECK(evaluate({third, single, symbol("d")}, {{"s", 1.0}, {"d", 1.0}})[0] == Tensor{1.0 / 3});
}

}  // namespace
}  // namespace teq::test
