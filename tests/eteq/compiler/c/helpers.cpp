#include <fmt/format.h>

#include <teq/teq.hpp>

#include "tests/support/exported.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

namespace teq::test {
namespace {

/// Compares entry by entry, so that a large one hides no small one's error.
void compare_entries(Exported& exported, const Expr& root, const Bindings& at, double tolerance) {
    const auto check = [=, expected = evaluate(root, at)](const std::vector<Tensor>& results) {
        CHECK(results[0] == relatively_near(expected, tolerance));
    };
    exported.add(to_string(root), {root}, at, check, {.simplify = false});
}

}  // namespace

TEST_CASE("C code has every pointwise op, at awkward numbers too") {
    const Tensor numbers = parse_tensor("[0, 0.25, -0.75, 1, 2, 3, -2.5, 40, nan, inf, -inf]");
    const Bindings at{{"x", numbers}, {"y", numbers.reshaped({11, 1})}};
    Exported exported;
    for (const DType dtype : {DType::f64, DType::f32})
        for (const OpInfo& op : op_table()) {
            const bool takes_numbers = (op.op < Op::logical_and || op.op > Op::cast) &&
                                       op.op != Op::polygamma && op.op != Op::patched;
            if (op.family != Family::pointwise || !takes_numbers) continue;
            const Expr x = symbol("x", {11}, dtype);
            const Expr y = symbol("y", {11, 1}, dtype);
            compare_entries(exported, op.arity == 1 ? make(op.op, {x}) : make(op.op, {x, y}), at,
                            dtype == DType::f64 ? 1e-13 : 1e-5);
        }
    exported.run();
}

TEST_CASE("C code has polygamma to any order") {
    const Tensor points = parse_tensor("[0, 1e-9, -1e-9, 0.3, 1, 7.5, 19, 300, -0.3, -41.8, inf]");
    const Tensor orders = parse_tensor("[[0], [1], [2], [3], [6], [15], [-1], [0.5], [nan]]");
    Exported exported;
    compare_entries(exported, polygamma(symbol("n", {9, 1}), symbol("x", {11})),
                    {{"n", orders}, {"x", points}}, 1e-12);
    exported.run();
}

TEST_CASE("C code has the matrix functions, in batches") {
    Random random{1};
    Exported exported;
    for (const auto& [dtype, n] : {std::pair{DType::f64, 1}, {DType::f64, 7}, {DType::f32, 4}}) {
        const Expr a = symbol("a", {3, n, n}, dtype);
        const Expr b = symbol("b", {3, n, 2}, dtype);
        const Eigensystem system = eigh(a);
        exported.compare(fmt::format("size {}", n),
                         {solve(a, b), solve(matrix_transpose(a), b), inv(a), det(a), logdet(a),
                          cholesky(a + n * eye(n)), system.values, system.vectors,
                          make(Op::cofactor, {a, a * a, sin(a), cos(a)}),
                          make(Op::coproduct, {a, a * a, sin(a)}, Along{{2}})},
                         {{"a", random.tensor({3, n, n})}, {"b", random.tensor({3, n, 2})}},
                         {.simplify = false});
    }
    exported.run("-O1");
}

TEST_CASE("C code factors a definite matrix, in both precisions within one function") {
    const Expr x = symbol("x", {40, 40});
    const Expr a = (x + transpose(x)) / 40 + eye(40);
    std::vector<Expr> roots;
    for (const Expr& m : {a, cast(a, DType::f32)})
        roots.insert(roots.end(), {inv(m), solve(m, m[0] + 1), logdet(m), eigh(m).values,
                                   make(Op::cofactor, {m}), make(Op::cofactor, {m, m})});
    Exported exported;
    exported.compare("definite", roots, {{x, Random{1}.tensor({40, 40})}}, {.simplify = false});
    exported.run("-O1");
}

TEST_CASE("C code treats singular and badly scaled matrices as the reference does") {
    const Expr a = symbol("a", {Dim{"count"}, 3, 3});
    const Tensor matrices = parse_tensor(R"([
        [[1, 2, 3], [4, 5, 6], [7, 8, 9]],
        [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]],
        [[1, 2, 3], [2, 4, 6], [3, 6, 9]],
        [[0, 0, 0], [0, 0, 0], [0, 0, 0]],
        [[1, 0, 0], [0, nan, 0], [0, 0, 1]],
        [[1, 0, inf], [0, 1, 0], [0, 0, 1]],
        [[1e-200, 0, 0], [0, 1e-200, 0], [0, 0, 1e150]],
        [[2e100, 1, 3e-100], [1e100, 5, 1e-100], [4e100, 1, 1e-100]],
        [[2e100, 1e100, 4e100], [1, 5, 1], [3e-100, 1e-100, 1e-100]]])");
    Exported exported;
    for (const Expr& root : {inv(a), det(a), logdet(a), cholesky(a)})
        compare_entries(exported, root, {{"a", matrices}}, 1e-12);
    const Expr plain = slice(a, 0, {.stop = 6});
    exported.compare(
        "cofactors",
        {make(Op::cofactor, {plain}), make(Op::cofactor, {plain, cos(plain)}), eigh(plain).values},
        {{"a", matrices}}, {.simplify = false});
    exported.run();
}

TEST_CASE("C code has large matrix products") {
    Random random{1};
    const Expr a = symbol("a", {640, 641}, DType::f32);
    const Expr b = symbol("b", {640, 642}, DType::f32);
    const Bindings at{{"a", random.tensor({640, 641})}, {"b", random.tensor({640, 642})}};
    const Expr product = matmul(matrix_transpose(a), b);
    const Tensor expected = compile({a, b}, {product})(*at.find(a), *at.find(b))[0];
    Exported exported;
    exported.add("product", {product}, at,
                 [&](const std::vector<Tensor>& results) { CHECK(results[0] == near(expected)); });
    exported.run("-O2");
}

}  // namespace teq::test
