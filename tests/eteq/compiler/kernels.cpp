#include <cmath>

#include <boost/multiprecision/cpp_bin_float.hpp>

#include <teq/derive.hpp>
#include <teq/parse.hpp>
#include <teq/simplify.hpp>
#include <teq/transform.hpp>

#include "tests/support/native.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

// Programs large enough to be blocked, packed and shared among threads, at sizes that divide
// nothing.
namespace teq::test {
namespace {

struct Workload {
    const char* program;
    Sizes sizes;
};

Bindings random_values(const std::vector<Expr>& symbols, const Sizes& sizes) {
    Random random{1};
    Bindings values;
    for (const Expr& symbol : bind_sizes(symbols, sizes))
        values.set(symbol.attribute<Symbol>().name,
                   random.tensor(extents(symbol.shape()), -0.5, 0.5));
    return values;
}

std::size_t gradient_scratch(const char* text, const Sizes& sizes) {
    const Program program = parse(text);
    return compile(program.symbols, derive(program.root, program.symbols), {.threads = 1})
        .executable(sizes)
        .scratch_bytes();
}

const char* const pairwise =
    "P: [n, 3]; s = 1/(sum((P[:, None] - P[None])^2, axis=2) + 1)^3; sum(s^2 - s)";

}  // namespace

TEST_CASE("large kernels equal the reference, and repeat bit for bit on any number of threads") {
    const std::vector<Workload> workloads{
        {"X: [m, n]; w: [n]; sum(softplus(X @ w))", {{"m", 7001}, {"n", 37}}},
        {"X: [m, n]; w: [n]; sum(sin(hessian(sum(softplus(X @ w)), w)))", {{"m", 1103}, {"n", 31}}},
        {"x: [n]; sum((x[2:] - x[1:-1]^2)*x[:-2])", {{"n", 200'003}}},
        {"U: [m, n]; sum((U[2:, 1:-1] + U[:-2, 1:-1]*U[1:-1, 2:] - sin(U[1:-1, :-2]))^2)",
         {{"m", 211}, {"n", 307}}},
        {pairwise, {{"n", 263}}},
        {"X: [m, n]; W: [n, k]; sum(log_softmax(tanh(X @ W))^2)",
         {{"m", 203}, {"n", 101}, {"k", 91}}},
        {"Q: [h, t, d]; sum((softmax(Q @ transpose(Q, [0, 2, 1])) @ Q)^2)",
         {{"h", 3}, {"t", 139}, {"d", 11}}},
        {"X: [n, 3, 18, 17]; F: [k, 3, 3, 2]; sum(max_pool(conv2d(X, F, padding=1), 2)^2)",
         {{"n", 11}, {"k", 13}}},
        {"X: [n, 3, 18, 17]; F: [k, 3, 3, 2]; sum(conv2d(X, F, stride=2)^2)",
         {{"n", 31}, {"k", 13}}},
        {"W: [h, h]; U: [h, d]; X: [t, d]; f(s, x) = tanh(W @ s/4 + U @ x); sum(scan(f, 0*U[:, 0], "
         "X)^2)",
         {{"h", 21}, {"d", 7}, {"t", 301}}},
        {"s: [n]; ts: [t]; f(u, t) = u + t*sin(u)*mean(u); sum(scan(f, s, ts)[-1]^2)",
         {{"n", 40'001}, {"t", 3}}},
        {"a: [m]; b: [n]; sum(concat([sin(a), b, a])^2*concat([b, a, a]))",
         {{"m", 30'011}, {"n", 50'021}}},
        {"A: [m, n, n]; sum((A + 2*eye(n))^3)", {{"m", 13}, {"n", 37}}},
        {"X: [m, n]; sum(max(X, axis=0)^2) + sum(min(X*X, axis=1)) + logsumexp(X)",
         {{"m", 401}, {"n", 403}}},
        {"X: [m, n]; sum(X[argmax(X, axis=1)]^2*X)", {{"m", 3001}, {"n", 43}}},
        {"x: [n]; max(x) + log(sum(exp(x - max(x)))) + sum(x*softmax(x - max(x)))",
         {{"n", 70'001}}},
        {"X: [m, n]; sum(X*softmax(X - max(X, axis=1, keepdims=True))) + sum(X*softmax(X - max(X, "
         "axis=0)))",
         {{"m", 43}, {"n", 43}}},
        {"X: [m, n]; sum(X*min(X - minimum(min(X, axis=0, keepdims=True), -2), axis=0))",
         {{"m", 43}, {"n", 37}}},
        // Floors make ties, which share the slope.
        {"P: [m, d]; C: [k, d]; sum(min(sum((P[:, None] - C)^2, axis=2), axis=1)) + "
         "sum(max(floor(3*P) @ floor(3*C).T + 0*P[:, :1] + (P - stop_gradient(P)) @ C.T, axis=0))",
         {{"m", 301}, {"k", 83}, {"d", 9}}},
        {"X: [m, d]; M: [k, d]; L: [k, d, d]; sum(logsumexp(-sum(einsum('kij,nkj->nki', tril(L), "
         "X[:, None] - M)^2, axis=2), axis=1))",
         {{"m", 601}, {"k", 31}, {"d", 29}}},
        {"Q: [t, d]; V: [t, e]; sum((tril(Q @ Q.T, -2) @ V)^2) + sum(sin(triu(V @ V.T, 3).T @ Q))",
         {{"t", 157}, {"d", 7}, {"e", 70}}},
        {"A: [m, n]; B: [n, m]; sum((triu(A, -5) @ tril(B, 1))^2) + sum(tril(A) @ B[:, 0])",
         {{"m", 37}, {"n", 101}}},
    };
    for (const Workload& workload : workloads) {
        CAPTURE(std::string{workload.program});
        const Program program = parse(workload.program);
        std::vector<Expr> roots = derive(program.root, program.symbols);
        roots.push_back(program.root);
        const Bindings values = random_values(program.symbols, workload.sizes);
        const std::vector<Tensor> native = run_native(roots, values, {.threads = 1});
        const std::vector<Tensor> reference = evaluate(simplify(roots, {Goal::work}), values);
        for (std::size_t k = 0; k < roots.size(); ++k) CHECK(native[k] == near(reference[k]));
        CHECK((run_native(roots, values, {.threads = 2}) == native));
    }
}

TEST_CASE("sines and cosines are within three units in the last place, even beside their zeros") {
    using Precise = boost::multiprecision::cpp_bin_float_50;
    std::vector<double> angles{1e-300, 1e22, 1e300, 999'999'999.9, 1'000'000'000.1};
    Random random{4};
    for (double turns = 1; turns < 1e11; turns = std::ceil(turns * 1.05)) {
        const auto zero = static_cast<double>(turns * boost::math::constants::half_pi<Precise>());
        angles.insert(angles.end(), {zero, -std::nextafter(zero, 0), zero / 2, 1 / zero});
        angles.push_back(turns * random.tensor({}).item());
    }
    const Expr x = symbol("x", {Dim{"n"}});
    const Function f = compile({x}, {sin(x), cos(x)});
    const std::vector<Tensor> results = f(angles);
    for (std::size_t k = 0; k < angles.size(); ++k) {
        CAPTURE(angles[k]);
        // Fifty digits cannot reduce the largest angles, but libm can.
        const bool is_huge = std::abs(angles[k]) > 1e20;
        const Precise angle = angles[k];
        const Precise sine = is_huge ? Precise{std::sin(angles[k])} : Precise{sin(angle)};
        const Precise cosine = is_huge ? Precise{std::cos(angles[k])} : Precise{cos(angle)};
        CHECK(abs(results[0].data<double>()[k] / sine - 1) < 3 * 0x1p-52);
        CHECK(abs(results[1].data<double>()[k] / cosine - 1) < 3 * 0x1p-52);
    }

    const Tensor special = f(std::vector<double>{-0.0, 0, 0, 0, 0, 0, INFINITY, NAN})[0];
    CHECK(special == near("[0, 0, 0, 0, 0, 0, nan, nan]"));
    CHECK(std::signbit(special.values()[0]));
    CHECK(!std::signbit(special.values()[1]));
}

TEST_CASE("a large product goes to BLAS in every arrangement") {
    const Sizes sizes{{"m", 641}, {"n", 643}, {"k", 647}};
    for (const std::string product :
         {"A: [m, k]; B: [k, n]; C = A @ B", "A: [k, m]; B: [n, k]; C = A.T @ B.T",
          "A: [n, k]; B: [k, m]; C = einsum('ik,kj->ji', A, B)"}) {
        CAPTURE(product);
        const Program program = parse(product + "; v: [n]; C @ v");
        const Bindings values = random_values(program.symbols, sizes);
        const Expr c = program.find("C");
        Bindings with_product = values;
        with_product.set(c, run_native({c}, values).front());
        CHECK(evaluate(program.root, with_product) ==
              near(evaluate(simplify(program.root, {Goal::work}), values)));
    }
}

TEST_CASE("a result is scaled where it lies") {
    CHECK(gradient_scratch("x: [n]; logsumexp(x)", {{"n", 100'003}}) < 100'003);
}

TEST_CASE("a sum over pairs needs memory in proportion to the points") {
    constexpr std::size_t points = 20'000;
    CHECK(gradient_scratch(pairwise, {{"n", points}}) < 200 * points * sizeof(double));
}

}  // namespace teq::test
