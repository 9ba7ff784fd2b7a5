#include "tests/teq/print/samples.hpp"

#include <array>
#include <random>

#include <teq/attribute.hpp>
#include <teq/derive.hpp>
#include <teq/graph.hpp>
#include <teq/linalg.hpp>
#include <teq/parse.hpp>
#include <teq/pointwise.hpp>

namespace teq::samples {
namespace {

constexpr auto differentiable_programs = std::to_array<std::string_view>({
    "sin(a)*cos(a)/tan(a) - asin(a/2)^acos(a/2) + atan(a) + atan2(a, c)",
    "sinh(a) + cosh(a)*tanh(a) + asinh(a) + acosh(a + 1) + atanh(a/2)",
    "exp(a)*expm1(a) + log(a)*log1p(a) + log2(a)*log10(a) + sqrt(a)*cbrt(a) + a^c",
    "abs(a - 1)*sign(a) + floor(3*a)*ceil(a) + round(5*a) + a % 0.3 + a // 0.3 + hypot(a, c)*pi",
    "erf(a)*erfc(a) + lgamma(a) + digamma(a) + polygamma(2, a)",
    "sigmoid(x)*softplus(x) + relu(x - 0.5) + maximum(x, y)*minimum(x, 0.5)",
    "where((x < y) & (x <= 0.7) | ~(x > 0.4) | (x == y), x^2, 3)*(x >= y)*(x != y)",
    "(x > 0.5) + (x > 0.6) - (x < y) + -(x > y) + exp(x > y) + (A > 0.5)[0] @ (x > 0.5)",
    "x*stop_gradient(x) + x[cast(x*4, \"i64\")] + arange(n)/n + cast(x, \"f32\")",
    "prod(A) + prod(A, axis=1) + max(A, axis=1) + min(A) + norm(A, axis=1) + logsumexp(A, axis=1)",
    "sqrt(x^2 + 2*y^2 + 1) + log(cosh(x)) + log(erfc(x)) + log(det(Q)) + sum(log(A^2 @ exp(x))) + "
    "log(sum(y^2*exp(x)))",
    "log(exp(x^2 + 1) - 1) + log(1 - exp(-x^2 - 1))",
    "prod(T, axis=(0, 2)) + argmax(A, axis=1) + argmin(d) + mean(A, axis=1)",
    "softmax(A)*log_softmax(A, axis=0) + cumsum(A, axis=0)^2 + A/sum(A, axis=1, keepdims=True)",
    "reshape(A, [n, m])[1:, 0]^2 + x[:-1]*x[::-1][1:] + A[-1, 1:]^2",
    "x[::2]^2*x[1]*x[-1]",
    "concat([A, W], axis=1)^2",
    "stack([x, y, x*y], axis=1)^2",
    "[[a, a^2], [1, sin(a)]] @ [1.5, -2]",
    "v[[2, 0, 2]]^2*v[0] + cross(v, v^2) + A[0, [1, 1, 3]]",
    "x[cast([0, 2], \"i64\") + 1]*x[unslice(arange(1), start=1, size=2)]*where(stop_gradient(a > "
    "0.5), 1, 2)",
    "gather(A, argmax(W, axis=1), axis=1, batch=1)^2",
    "slice(x, start=1, steps=[1, 1], sizes=[2, 2])^2",
    "tril(Q)*triu(Q, -1)*det(Q) + logdet(Q)*inv(Q) + solve(Q, R)",
    "solve(Q, x) + cholesky(Q) @ x",
    "eigh(Q)[0]^2 + eigh(Q)[1] @ y",
    "qr(A)[0] @ sin(qr(A)[1]) @ x",
    "(T @ U)^2",
    "conv2d(X, K, stride=2, padding=1)^2",
    "conv(X, K[:, :2], stride=[1, 2], dilation=2, padding=[1, 0], padding_after=1, groups=2)^2",
    "max_pool(X, 2)*avg_pool(X, 2)",
    "step(h, u) = tanh(Q @ h + u); scan(step, x, A)",
    "f(h, g, u) = { t = sin(h*u + g); (t*t + t, g*a, t + u) }\n"
    "r = loop(f, [x, y], [A], reverse=True); r[0]*r[1] + r[2] + r[4]",
    "outer_step(h, u) = { inner(s, e) = sin(s*e + h*a); sum(scan(inner, h, u)) }\n"
    "scan(outer_step, a, A)",
    "f(h) = (h*cos(h*a),); loop(f, [a], [], length=n)[0]",
});

}  // namespace

Expr read(std::string_view program) {
    return parse(std::string{declarations}.append(program)).root;
}

std::vector<Expr> every_op() {
    std::vector<Expr> roots;
    for (const std::string_view program : differentiable_programs) {
        roots.push_back(read(program));
        const Expr target = free_symbols(std::span{&roots.back(), 1}).front();
        for (int order = 0; order < 2; ++order) roots.push_back(derive(sin(roots.back()), target));
    }
    return roots;
}

std::vector<Expr> random_einsums(int count) {
    std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): tests repeat.
    const auto below = [&](std::size_t bound) { return static_cast<int>(random() % bound); };
    // Each label has a size of its own, and each operand a label for each of its axes.
    const std::array<Dim, 7> size_of{Dim{"m"}, Dim{"m"}, Dim{"n"}, Dim{"n"}, Dim{"k"}, Dim{"p"}, 1};
    const std::vector<std::pair<Expr, Labels>> choices{
        {read("a"), {}},
        {read("-2/3"), {}},
        {read("x"), {2}},
        {read("-y"), {2}},
        {read("b"), {0}},
        {read("A"), {0, 2}},
        {read("W.T"), {2, 0}},
        {read("B"), {2, 4}},
        {read("C"), {4, 0}},
        {read("Q"), {2, 2}},
        {read("S"), {2, 2}},
        {read("inv(R)"), {2, 2}},
        {read("T"), {5, 0, 2}},
        {read("U"), {5, 2, 4}},
        {read("1.0*(x > y)"), {2}},
        {read("T @ R @ transpose(V, [0, 2, 1])"), {5, 0, 0}},
    };
    std::vector<Expr> roots;
    while (std::ssize(roots) < count) {
        std::vector<Expr> operands;
        std::vector<Labels> inputs;
        Labels seen;
        for (int left = 1 + below(4); left > 0; --left) {
            auto [operand, labels] = choices[static_cast<std::size_t>(below(choices.size()))];
            for (int& label : labels) seen.push_back(label += label < 4 ? below(2) : 0);
            operands.push_back(operand);
            inputs.push_back(labels);
        }
        Labels output;
        Shape shape;
        for (int left = below(4); left > 0; --left) {
            const bool is_new = seen.empty() || below(6) == 0;
            output.push_back(is_new ? below(size_of.size())
                                    : seen[static_cast<std::size_t>(below(seen.size()))]);
            shape.push_back(size_of[static_cast<std::size_t>(output.back())]);
        }
        const Expr product = einsum(operands, inputs, output, shape);
        roots.push_back(below(4) == 0 ? product * einsum({read("c")}, {{}}, Labels(output), shape)
                                      : product);
    }
    return roots;
}

Bindings values_for(const Expr& root) {
    std::mt19937 random{2};  // NOLINT(cert-msc32-c,cert-msc51-cpp): tests repeat.
    Bindings bindings;
    for (const Expr& input : free_symbols(std::span{&root, 1})) {
        Extents lengths;
        for (const Dim& dim : input.shape()) lengths.push_back(dim.bind(sizes).value());
        Tensor value{DType::f64, lengths};
        const auto entries = value.data<double>();
        for (double& entry : entries) entry = 0.2 + static_cast<double>(random() % 7001) / 10000;
        if (input.rank() == 2 && input.dim(0) == input.dim(1)) {
            const auto n = static_cast<std::size_t>(lengths[0]);
            for (std::size_t i = 0; i < n; ++i) {
                entries[i * n + i] += 3 + static_cast<double>(i);
                for (std::size_t j = 0; j < i && input.attribute<Symbol>().symmetric; ++j)
                    entries[i * n + j] = entries[j * n + i];
            }
        }
        bindings.set(input, value);
    }
    return bindings;
}

}  // namespace teq::samples
