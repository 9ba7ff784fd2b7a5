#include <array>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/parse.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "tests/eteq/sparse/matrices.hpp"
#include "tests/support/native.hpp"
#include "tests/support/random.hpp"
#include "tests/support/random_element.hpp"

namespace teq::test {
namespace {

/// Some are negative, and some repeat within an element.
Expr random_indices(Random& random, const Shape& shape, int size) {
    std::vector<double> indices(element_count(shape).value());
    for (double& index : indices) index = random.below(2 * std::int64_t{size}) - size;
    return literal(std::move(indices), shape, DType::i64);
}

void check_both_orders(const Expr& y, const Expr& x, const Bindings& at) {
    check_against(sparse_jacobian(y, x), jacobian(y, x), at);
    const Expr total = sum(y * sin(reshape(arange(element_count(y.shape())) + 1.0, y.shape())));
    const Dim n = element_count(x.shape());
    const Expr dense = reshape(hessian(total, x), {n, n});
    check_against(sparse_hessian(total, x), dense, at);
    check_against(sparse_hessian(total, x, Triangle::upper), triu(dense), at);
    const SparseMatrix lower = sparse_hessian(total, x, Triangle::lower);
    if (lower.values.has_inputs())
        CHECK(filled_in(lower.pattern, run_native({lower.values}, at).front()) ==
              near_or_noise(evaluate(tril(dense), at), 1e-7));
}

}  // namespace

TEST_CASE("derivatives by element equal the dense ones on random meshes") {
    const Expr x = symbol("x", {7, 3});
    for (const auto seed : seeds(20)) {
        CAPTURE(seed);
        Random random{seed};
        const Expr points = reshape(gather(x, random_indices(random, {9, 2}, 7)), {9, 6});
        Expr y = vmap([&](const Expr& p) { return random_element(seed, p); }, points);
        if (random.one_in(2)) y = y * sin(index(x, {Dim{0}, Dim{1}}));
        if (random.one_in(2)) y = scatter_add(y, random_indices(random, {9}, 4), 4);
        if (random.one_in(3)) y = concat({reshape(y, {-1}), cumsum(exp(index(x, {Dim{2}})))});
        check_both_orders(y, x, {{x, random.tensor({7, 3})}});
    }
}

TEST_CASE("derivatives by element hold for models that only look like elements") {
    const std::string start = R"(x: [6]; f = cast([0, 2, 2, 5, 1], "i64")
        t = cast([1, 2, 3, 0, -1], "i64"); u = x[f]; v = x[t]; )";
    for (const char* model : {
             "u*v",
             "u*sum(v)",
             "u*v[::-1]",
             "sin(u - v)[t % 5]",
             "sin(u + v)*x[:5]",
             "sin(scatter_add(u*v, f, 6))",
             "scatter_add(u*v, f, 6) - 2*scatter_add(exp(u), t, 6) + x^2",
             "scatter_add(u*v, f, 6)/(2 + x)",
             "u[:, None]*v",
             "diag(u*v)",
             "sum(u[:, None]*[u, v].T, axis=0)",
             "stop_gradient(u)*v^2",
             "where(u > v, u*u, v*u)",
             "softmax(u*v)",
             "cumsum(u*v)",
             "step(s, w) = sin(s*w); scan(step, u, [v, u, v])",
             "step(s, w) = sin(s*w); scan(step, 1.0, u*v)",
             "block(a, b) = det([[a, b], [b*b, a]]); vmap(block, u, v)",
             "concat([u*v, zeros([2]), u - 1])[1::2]",
             "ones([3, 1])*(u*v)",
         }) {
        CAPTURE(model);
        const Program program = parse(start + model);
        check_both_orders(program.root, program.find("x"), {{"x", Random{3}.tensor({6})}});
    }
}

TEST_CASE("the work for a network does not grow with the degree of its nodes") {
    const Expr x = symbol("x", {201});
    std::vector<double> hub(200);
    const Expr angles =
        gather(x, literal(std::move(hub), {200}, DType::i64)) - slice(x, 0, {.start = 1});
    const Expr flows = sin(angles) * slice(x, 0, {.start = 1});
    const Expr balance = scatter_add(flows, cast(arange(200) > 100, DType::i64), 2);
    CHECK(sparse_jacobian(balance, x).colors <= 3);
    CHECK(sparse_hessian(sum(balance), x).colors <= 3);
}

TEST_CASE("indices may be data that is fixed at set-up") {
    const Dim n{"n"};
    const Expr x = symbol("x", {4});
    const Expr from = symbol("from", {n}, DType::i64);
    const Expr y = sin(gather(x, from)) * gather(x, from + 1);
    const Bindings fixed{{"from", Tensor{{2, 0}, {2}, DType::i64}}};
    const SparseMatrix matrix = sparse_jacobian(y, x, fixed);
    CHECK(matrix.pattern.indices == std::vector{2, 3, 0, 1});
    CHECK(jacobian_pattern(y, x, fixed).indices == matrix.pattern.indices);
    CHECK(evaluate(matrix.values, {{"x", Tensor{{0, 2, 0, 3}, {4}}}}) == near("[3, 0, 2, 0]"));
    CHECK(sparse_hessian(sum(y), x, Triangle::lower, fixed).pattern.nonzeros() == 4);

    CHECK_THROWS_AS(sparse_jacobian(y, x, {{"from", Tensor{{3}, {1}, DType::i64}}}), ValueError);
    CHECK_THROWS_AS(sparse_jacobian(x * x, x, {{"x", Random{1}.tensor({4})}}), ValueError);
}

}  // namespace teq::test
