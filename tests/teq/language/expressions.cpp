#include <doctest/doctest.h>

#include <teq/convolution.hpp>
#include <teq/derive.hpp>
#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/parse.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

namespace teq {
namespace {

struct Reading {
    std::string text;
    Expr expected;
};

/// Variables to build expected expressions from, which every text is given too.
struct Declared {
    Dim m{"m"};
    Dim n{"n"};
    Expr x = symbol("x");
    Expr y = symbol("y");
    Expr z = symbol("z");
    Expr v = symbol("v", {n});
    Expr u = symbol("u", {m});
    Expr a = symbol("A", {m, n});
    Expr s = symbol("S", {n, n});
    Expr k = symbol("k", {m}, DType::i64);
    Expr image = symbol("I", {m, 2, 8, 8});
    Expr filter = symbol("F", {3, 2, 3, 3});

    static void check(const std::vector<Reading>& readings) {
        const std::string declarations =
            "v: [n]; u: [m]; A: [m, n]; S: [n, n]; k: [m] int; I: [m, 2, 8, 8]; F: [3, 2, 3, 3]\n";
        for (const Reading& reading : readings) {
            CAPTURE(reading.text);
            CHECK((parse(declarations + reading.text).root == reading.expected));
        }
    }
};

TEST_CASE_FIXTURE(Declared, "operators have Python's precedence") {
    check({
        {"x + y*z", x + y * z},
        {"x - y - z", (x - y) - z},
        {"x/y*z", (x / y) * z},
        {"-x^2", -pow(x, 2)},
        {"x**y**z", pow(x, pow(y, z))},
        {"x^-y*z", pow(x, -y) * z},
        {"+x - -y", x - (-y)},
        {"x % y // z", floor_divide(mod(x, y), z)},
        {"2*A.T @ u", matmul(2 * transpose(a), u)},
        {"x + 1 <= y", x + 1 <= y},
        {"(x > 0) | (y == 0) & ~(z != 1)", (x > 0) | (equal(y, 0) & ~not_equal(z, 1))},
        {"0 < x <= y < z", (0 < x) & ((x <= y) & (y < z))},
        {"-v[0]^2", -pow(v[0], 2)},
    });
}

TEST_CASE_FIXTURE(Declared, "numbers are exact") {
    check({
        {"0.1", Number{1, 10}},
        {"-1/3", Number{-1, 3}},
        {"2^3^2", 512},
        {"(-3)^2", 9},
        {"-3^2", -9},
        {"10^-2", Number{1, 100}},
        {".5e1", 5},
        {"1.E+2", 100},
        {"1_000", 1000},
        {"-7//2", -4},
        {"-inf", -Number::infinity()},
        {"0/0", Number::nan()},
        {"2*pi", 2 * pi()},
        {"2^(1/2)", pow(2, Number{1, 2})},
        {"x/2/3", x / 2 / 3},
        {"[[1, -2], [0.5, inf]]", literal({1, -2, 0.5, Number::infinity().to_double()}, {2, 2})},
        {"[1/3, 1]", stack({Number{1, 3}, 1})},
        {"[x, 1,]", stack({x, 1})},
        {"[]", literal({}, {0})},
    });
}

TEST_CASE_FIXTURE(Declared, "what people paste is read as they meant it") {
    check({
        {"−x × y·z ÷ 2", -x * y * z / 2},
        {"2*π*x²", 2 * pi() * pow(x, 2)},
        {"x⁻¹²", pow(x, -12)},
        {"-x²", -pow(x, 2)},
        {"2^x²", pow(2, pow(x, 2))},
        {"Aᵀ", transpose(a)},
        {"1e−3", Number{1, 1000}},
        {"x\u00A0+\t y\u200B\r\n", x + y},
        {"(x +\r\n y) # sum", x + y},
        {"x + \\\n y", x + y},
        {"x ≤ ∞", x <= infinity()},
        {"np.sin(x)*np.pi", sin(x) * pi()},
        {"Sin(x) + ArcTan(y)", sin(x) + atan(y)},
        {"ln(x) + arcsin(y) + arccos(z)", log(x) + asin(y) + acos(z)},
        {"scipy.special.expit(x)", sigmoid(x)},
        {"np.linalg.inv(S)", inv(s)},
        {"max(x, 0) + min(x, y)", maximum(x, 0) + minimum(x, y)},
        {"torch.sum(A, dim=1, keepdim=True)", sum(a, 1, true)},
        {"np.array([x, y])", stack({x, y})},
        {"scipy.special.softmax(A)", softmax(a, Axes{})},
        {"einsum(“ij->j”, A)", einsum("ij->j", {a})},
        {"v[:, np.newaxis]", index(v, {Slice{}, NewAxis{}})},
        {"F.T", transpose(filter)},
        {"math.pow(x, y)", pow(x, y)},
    });
    CHECK((parse("\uFEFFx\r").root == x));
}

TEST_CASE("every pointwise row without an operator is a function") {
    for (const OpInfo& row : op_table()) {
        if (row.family != Family::pointwise || !row.spelling.infix.empty() || row.op == Op::cast ||
            row.arity == OpInfo::variadic || row.facts.is_stand_in)
            continue;
        CAPTURE(row.name);
        std::string text =
            row.name + (row.op == Op::where || row.op == Op::zero_at ? "(x > 0" : "(1");
        for (int k = 1; k < row.arity; ++k) text += ", x";
        CHECK(parse(text + ")").root.op() == row.op);
    }
}

TEST_CASE_FIXTURE(Declared, "functions have NumPy's meaning") {
    check({
        {"sum(A)", sum(a)},
        {"sum(A, 0)", sum(a, 0)},
        {"mean(A, axis=-1, keepdims=True)", mean(a, 1, true)},
        {"prod(I, axis=(0, 2))", prod(image, {0, 2})},
        {"max(A, axis=[1])", max(a, 1)},
        {"min(A, axis=None)", min(a)},
        {"logsumexp(A, axis=0)", logsumexp(a, 0)},
        {"norm(A)", norm(a)},
        {"norm(A, 'fro')", norm(a)},
        {"norm(v, 1)", sum(abs(v))},
        {"norm(A, ord=inf, axis=1)", max(abs(a), 1)},
        {"norm(v, 2)", norm(v)},
        {"softmax(A)", softmax(a, 1)},
        {"log_softmax(A, axis=0)", log_softmax(a, 0)},
        {"cumsum(A)", cumsum(a)},
        {"argmax(A, axis=0)", argmax(a, 0)},
        {"argmin(A)", argmin(reshape(a, {m * n}))},
        {"any(v > 0)", any(v > 0)},
        {"clip(x, 0, 1)", clip(x, 0, 1)},
        {"clip(x, None, 1)", minimum(x, 1)},
        {"dot(A, v)", dot(a, v)},
        {"outer(u, v)", outer(u, v)},
        {"trace(S)", trace(s)},
        {"diag(v)", diag(v)},
        {"B: [2, 3]; diag(B)", diag(slice(symbol("B", {2, 3}), 1, {0, 2}))},
        {"tril(S, -1) + triu(S)", tril(s, -1) + triu(s)},
        {"solve(S, v)", solve(s, v)},
        {"det(S) + logdet(cholesky(S))", det(s) + logdet(cholesky(s))},
        {"eigh(S)[1]", eigh(s).vectors},
        {"w, V = eigh(S); w", eigh(s).values},
        {"einsum('ij,j', A, v)", einsum("ij,j", {a, v})},
        {"reshape(A, (-1, 1))", reshape(a, {m * n, 1})},
        {"transpose(I, [0, 2, 3, 1])", transpose(image, {0, 2, 3, 1})},
        {"I.mT", matrix_transpose(image)},
        {"broadcast_to(v, A.shape)", broadcast_to(v, {m, n})},
        {"concat([u, v, [1]])", concat({u, v, literal({1}, {1})})},
        {"stack((v, 0), axis=1)", stack({v, 0}, 1)},
        {"conv2d(I, F, stride=2, padding=1)", conv2d(image, filter, 2, 1)},
        {"max_pool(I, 2) + avg_pool(I, (2, 2))", max_pool(image, {2, 2}) + avg_pool(image, {2, 2})},
    });
}

TEST_CASE_FIXTURE(Declared, "sizes are computed with, and are scalars too") {
    check({
        {"sum(v)/n", sum(v) / n},
        {"zeros(n - 1)", zeros({n - 1})},
        {"ones([m, n])", ones({m, n})},
        {"ones((2*m*n, n^2))", ones({2 * m * n, n * n})},
        {"eye((n + 1)//2)", eye((n + 1).divided_down(2))},
        {"arange(n)", arange(n)},
        {"p = 3; w: [p + n]; w", symbol("w", {n + 3})},
        {"zeros(A.shape[1])", zeros({n})},
        {"x*q + sum(ones(q))", x * Dim{"q"} + sum(ones({Dim{"q"}}))},
    });
}

TEST_CASE_FIXTURE(Declared, "subscripts") {
    check({
        {"v[-1]", v[-1]},
        {"v[n - 2]", v[n - 2]},
        {"v[1:]", slice(v, 0, {1})},
        {"v[::-2]", slice(v, 0, {{}, {}, -2})},
        {"v[:n//2]", slice(v, 0, {{}, n.divided_down(2)})},
        {"A[..., 0]", index(a, {Ellipsis{}, Dim{0}})},
        {"A[:, None, 1:-1:]", index(a, {Slice{}, NewAxis{}, Slice{1, -1}})},
        {"v[k]", gather(v, k)},
        {"v[[2, 0]]", gather(v, literal({2, 0}, {2}, DType::i64))},
        {"v[k//2]", gather(v, floor_divide(k, 2))},
        {"v[argmax(v)]", gather(v, argmax(v))},
        {"(x, y)[-1]", y},
    });
}

TEST_CASE_FIXTURE(Declared, "derivatives within a program") {
    const Expr f = sum(sin(v));
    check({
        {"grad(sum(sin(v)), v)", derive(f, v)},
        {"jacobian(A @ v, v)", jacobian(matmul(a, v), v)},
        {"hessian(sum(sin(v)), v)", hessian(f, v)},
        {"jvp(sin(v), v, 2*v)", jvp(sin(v), v, 2 * v)},
        {"vjp(A @ v, v, u)", vjp(matmul(a, v), v, u)},
        {"hvp(sum(sin(v)), v, v)", hvp(f, v, v)},
        {"r = x^2; grad(sin(r), r)", derive(sin(pow(x, 2)), pow(x, 2))},
        {"grad(sin, y)", derive(sin(y), y)},
        {"grad(norm, v)", derive(norm(v), v)},
        {"vmap(norm, A)", vmap([](const Expr& row) { return norm(row); }, a)},
        {"step(h, r) = tanh(S @ h + r); scan(step, v, A)",
         scan([&](const Expr& h, const Expr& row) { return tanh(matmul(s, h) + row); }, v, a)},
    });
}

TEST_CASE_FIXTURE(Declared, "the ops that derivatives bring in have spellings") {
    const Expr out = conv2d(image, filter, 2, 1);
    const Expr seed = symbol("Y", out.shape());
    const std::string declared = "Y: [m, 3, 4, 4]; ";
    const auto count_down = [&](std::span<const Expr> states, std::span<const Expr> items) {
        return Step{{states[0] * items[0] + x}, {sin(states[0])}};
    };
    check({
        {"cast(x, \"f32\")", cast(x, DType::f32)},
        {"cast([2, 0], \"i64\")", literal({2, 0}, {2}, DType::i64)},
        {"cast([2.5], \"i64\")", cast(literal({2.5}, {1}), DType::i64)},
        {"slice(v, axis=0, start=0, steps=[1, 1], sizes=[n - 2, 3])", windows(v, 0, 3)},
        {"unslice(u, start=1, steps=[2], size=n)",
         make(Op::unslice, {u}, Window{0, n, 1, {2}, {m}})},
        {"unslice(u, axis=1, start=2, steps=[], size=n)", make(Op::unslice, {u}, Window{1, n, 2})},
        {"gather(A, k, axis=1, batch=1)", gather(a, k, 1, 1)},
        {"scatter_add(u, k, size=n)", scatter_add(u, k, n)},
        {"reverse_cumsum(A, axis=1)", make(Op::reverse_cumsum, {a}, Along{{1}})},
        {"coproduct(A, A, axis=0)", make(Op::coproduct, {a, a}, Along{{0}})},
        {"cofactor(S)", make(Op::cofactor, {s})},
        {"einsum(\"j->jjk\", v, shape=[n, n, m])", einsum({v}, {{0}}, {0, 0, 1}, {n, n, m})},
        {declared + "conv_input(F, Y, shape=I.shape, stride=2, padding=1)", vjp(out, image, seed)},
        {declared + "conv_filter(I, Y, shape=F.shape, stride=[2, 2], padding=1)",
         vjp(out, filter, seed)},
        {"body(h, r, c) = { t = h*r\n (t + c, sin(h)) }; loop(body, [y], [v], [x], "
         "reverse=True)[2]",
         scan(count_down, {y}, {v}, {.reverse = true}).outputs[0]},
    });
}

}  // namespace
}  // namespace teq
