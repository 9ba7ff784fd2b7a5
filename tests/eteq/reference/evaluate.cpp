#include <cmath>

#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

namespace teq::test {
namespace {

/// A constant tensor, from nested lists.
Expr given(std::string_view lists, DType dtype = DType::f64) {
    const Tensor tensor = parse_tensor(lists);
    return literal(tensor.values(), {tensor.extents().begin(), tensor.extents().end()}, dtype);
}

TEST_CASE("elementwise ops broadcast") {
    CHECK(evaluate(given("[[1], [2]]") * given("[1, 10, 100]") + 1) ==
          near("[[2, 11, 101], [3, 21, 201]]"));
    CHECK(evaluate(where(given("[1, -1]") > 0, 5, given("[nan, 7]"))) == near("[5, 7]"));
    CHECK(evaluate(given("[1, 2]") > 1).dtype() == DType::boolean);
}

TEST_CASE("every f32 step is rounded") {
    const Expr x = symbol("x", {}, DType::f32);
    CHECK(evaluate(x + 1e-9 - x, {{x, 1.0}}) == Tensor{0}.cast(DType::f32));
    CHECK(evaluate(x + 1e-9 - x, {{x, 1e39}}) == near("nan"));
    CHECK(evaluate(cast(x, DType::i64) + 16777217, {{x, -2.7}}).item() == 16777215);
}

TEST_CASE("einsum contracts, transposes, and reads and writes diagonals") {
    const Expr a = given("[[1, 2], [3, 4]]");
    CHECK(evaluate(einsum("ij,jk->ki", {a, a})) == near("[[7, 15], [10, 22]]"));
    CHECK(evaluate(einsum("ii,i->", {a, given("[3, 5]")})) == near(23));
    CHECK(evaluate(diag(given("[nan, inf]"))) == near("[[nan, 0], [0, inf]]"));
    CHECK(evaluate(broadcast_to(given("[1, 2]"), {2, 2})) == near("[[1, 2], [1, 2]]"));
    CHECK(evaluate(einsum("i,j,j->j", {zeros({0}), given("[nan]"), given("[1]")})) == near("[0]"));
    CHECK(evaluate(1 / transpose(given("[[-0.0]]"))) == near("[[-inf]]"));
}

TEST_CASE("a long chain of matrices is contracted in pairs") {
    const std::vector<Expr> factors(40, given("[[1, 1], [1, 0]]"));
    std::vector<Labels> labels;
    for (int i = 0; i < 40; ++i) labels.push_back({i, i + 1});
    CHECK(evaluate(einsum(factors, labels, {0, 40})[0][1]) == Tensor{102334155});
}

TEST_CASE("reductions go along their axes") {
    const Expr a = given("[[1, 5, 5], [4, nan, -2]]");
    CHECK(evaluate(prod(a, 0)) == near("[4, nan, -10]"));
    CHECK(evaluate(max(a, 1)) == near("[5, nan]"));
    CHECK(evaluate(min(a, 0)) == near("[1, nan, -2]"));
    CHECK(evaluate(argmax(a, 1)) == near("[1, 1]"));
    CHECK(evaluate(argmin(a, 0)) == near("[0, 1, 1]"));
    CHECK(evaluate(cumsum(a, 0)) == near("[[1, 5, 5], [5, nan, 3]]"));
    CHECK(evaluate(max(zeros({2, 0}), 1)) == near("[-inf, -inf]"));
    CHECK(evaluate(prod(zeros({0}))) == near(1));
}

TEST_CASE("composite ops are right at extremes") {
    CHECK(evaluate(logsumexp(given("[[1000, 1000], [-inf, -inf], [inf, 0]]"), 1)) ==
          near("[1000.6931471805599, -inf, inf]"));
    CHECK(evaluate(norm(given("[[3e200, 4e200], [3e-200, 4e-200], [0, 0]]"), 1)) ==
          relatively_near(parse_tensor("[5e200, 5e-200, 0]")));
    CHECK(evaluate(softmax(given("[1e18, 1e18, -inf]"))) == near("[0.5, 0.5, 0]"));
    CHECK(evaluate(log_softmax(given("[-900, 0]"))) == near("[-900, 0]"));
    CHECK(evaluate(tril(given("[[1, nan], [3, 4]]"))) == near("[[1, 0], [3, 4]]"));
    CHECK(evaluate(triu(given("[[1, 2, 3], [4, 5, 6]]"), 1)) == near("[[0, 2, 3], [0, 0, 6]]"));
    CHECK(evaluate(cross(given("[1, 2, 3]"), given("[4, 5, 6]"))) == near("[-3, 6, -3]"));
}

TEST_CASE("movement follows NumPy") {
    const Expr a = given("[[1, 2, 3], [4, 5, 6]]");
    CHECK(evaluate(slice(a, 1, {.step = -2})) == near("[[3, 1], [6, 4]]"));
    CHECK(evaluate(windows(a[1], 0, 2)) == near("[[4, 5], [5, 6]]"));
    CHECK(evaluate(reshape(a, {3, 2})) == near("[[1, 2], [3, 4], [5, 6]]"));
    CHECK(evaluate(concat({a, given("[[7], [8]]")}, 1)) == near("[[1, 2, 3, 7], [4, 5, 6, 8]]"));
    CHECK(evaluate(stack({a[0], a[1]}, 1)) == near("[[1, 4], [2, 5], [3, 6]]"));
    CHECK(evaluate(pad(a[0], 0, 1, 2, 9)) == near("[9, 1, 2, 3, 9, 9]"));

    const Expr indices = given("[[2, -1], [0, 1]]", DType::i64);
    CHECK(evaluate(gather(a, indices[0], 1)) == near("[[3, 3], [6, 6]]"));
    CHECK(evaluate(gather(a, indices, 1, 1)) == near("[[3, 3], [4, 5]]"));
    CHECK(evaluate(scatter_add(given("[[1, 2], [3, 4]]"), indices, 3, 1, 1)) ==
          near("[[0, 0, 3], [3, 4, 0]]"));
}

TEST_CASE("an index outside its axis is an error") {
    const Expr x = symbol("x", {Dim{"n"}});
    const Expr i = symbol("i", {}, DType::i64);
    const Tensor pair = parse_tensor("[1, 2]");
    CHECK_ERROR(evaluate(gather(x, i), {{x, pair}, {i, 2.0}}), ValueError, "index 2 is outside");
    CHECK_ERROR(evaluate(scatter_add(1, i, 2), {{i, -3.0}}), ValueError, "index -3 is outside");
    CHECK_ERROR(evaluate(x[5], {{x, pair}}), ShapeError, "index 5");
    CHECK_ERROR(evaluate(zeros({x.dim(0) - 3}), {}, {{"n", 2}}), ShapeError, "too small");
}

TEST_CASE("a convolution is the sum that defines it") {
    Random random{1};
    const Tensor image = random.tensor({1, 4, 9});
    const Tensor filter = random.tensor({2, 2, 3});
    std::vector<double> expected(8);
    for (int out = 0; out < 2; ++out)
        for (int i = 0; i < 4; ++i)
            for (int channel = 0; channel < 2; ++channel)
                for (int k = 0; k < 3; ++k)
                    if (const int at = 2 * i + 2 * k - 1; at >= 0 && at < 9)
                        expected[out * 4 + i] += image.values()[(2 * out + channel) * 9 + at] *
                                                 filter.values()[(2 * out + channel) * 3 + k];
    const Expr y = conv(symbol("x", {1, 4, 9}), symbol("w", {2, 2, 3}), {{2}, {2}, {1}, {2}}, 2);
    CHECK(evaluate(y, {{"x", image}, {"w", filter}}) == near({expected, {1, 2, 4}}));
    CHECK(evaluate(max_pool(given("[1, 5, 2, 0, 9]"), {2})) == near("[5, 2]"));
}

TEST_CASE("a loop carries its states in either direction") {
    const Expr xs = symbol("xs", {Dim{"n"}});
    const Expr base = symbol("base");
    const auto digits = [&](std::span<const Expr> h, std::span<const Expr> x) {
        return Step{{base * h[0] + x[0]}, {h[0]}};
    };
    const Bindings at{{xs, parse_tensor("[1, 2, 3]")}, {base, 10.0}};
    CHECK(evaluate(scan(digits, {0 * base}, {xs}).outputs[0], at) == near("[0, 1, 12]"));
    const Step backward = scan(digits, {0 * base}, {xs}, {.reverse = true});
    CHECK(evaluate(backward.states[0], at) == near(321));
    CHECK(evaluate(backward.outputs[0], at) == near("[32, 3, 0]"));
    CHECK(evaluate(scan(digits, {base}, {xs}).states[0], {{xs, parse_tensor("[]")}, {base, 7.0}}) ==
          near(7));
}

TEST_CASE("linear algebra works on each matrix of a batch") {
    const Expr a = given("[[[2, 0], [0, 4]], [[1, 2], [2, 4]], [[0, 1], [1, 0]]]");
    CHECK(evaluate(det(a)) == near("[8, 0, -1]"));
    CHECK(evaluate(solve(a, given("[2, 3]"))) == near("[[1, 0.75], [nan, nan], [3, 2]]"));
    CHECK(evaluate(eigh(a).values) == near("[[2, 4], [0, 5], [-1, 1]]"));
    CHECK(evaluate(det(zeros({2, 0, 0}))) == near("[1, 1]"));
    CHECK(evaluate(inv(zeros({0, 2, 2}))).extents() == Extents{0, 2, 2});
}

}  // namespace
}  // namespace teq::test
