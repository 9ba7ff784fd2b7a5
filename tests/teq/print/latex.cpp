#include <algorithm>
#include <array>

#include <doctest/doctest.h>

#include <teq/pointwise.hpp>
#include <teq/print.hpp>

#include "tests/teq/print/samples.hpp"

namespace teq {
namespace {

void check_latex(std::initializer_list<std::array<std::string_view, 2>> cases) {
    for (const auto& [program, expected] : cases)
        CHECK(to_latex(samples::read(program)) == expected);
}

TEST_CASE("LaTeX for scalars") {
    check_latex({
        {"-2*a*c/(3*(a + 1)^2)", R"(-\frac{2 a c}{3 (a + 1)^{2}})"},
        {"(a/c)^(3/2)", R"(\left( \frac{a}{c} \right)^{3/2})"},
        {"sin(a)^2*exp(-a^2)", R"(\sin^{2}(a) e^{-a^{2}})"},
        {"e*exp(a)", R"(e \exp(a))"},
        {"sqrt(abs(a))*log1p(-c)", R"(\sqrt{\lvert a \rvert} \log(1 - c))"},
        {"2*3^a + 1.5e-8*a", R"(2 \cdot 3^{a} + 1.5 \times 10^{-8} a)"},
        {"a*(a >= 0)", R"(a [a \ge 0])"},
        {"where(a > 0, a, 2)",
         R"(\begin{cases} a & \text{if } a > 0 \\ 2 & \text{otherwise} \end{cases})"},
        {"sigmoid(a)", R"(\sigma(a))"},
        {"sigmoid(sigma)", R"(\operatorname{sigmoid}(\sigma))"},
    });
}

TEST_CASE("LaTeX for vectors and matrices") {
    check_latex({
        {"2*A.T @ (A @ x - b)", R"(2 A^{\top} (A x - b))"},
        {"x @ Q @ y/2", R"(\frac{1}{2} x^{\top} Q y)"},
        {"-A.T @ (b*d)", R"(-A^{\top} (b \odot d))"},
        {"b*(A @ x)", R"(b \odot (A x))"},
        {"inv(Q).T + lambda*eye(n)", R"(Q^{-\top} + \lambda I_{n})"},
        {"outer(solve(Q.T, x), y)", R"(Q^{-\top} x y^{\top})"},
        {"x/norm(x) + norm(A)", R"(\frac{x}{\lVert x \rVert} + \lVert A \rVert_{F})"},
        {"Q^2", R"(Q^{\odot 2})"},
        {"A + x - b[:, None]", R"(A + \mathbf{1} x^{\top} - b \mathbf{1}^{\top})"},
        {"sum(x*log(y))", R"(\sum_{i} x_{i} \log(y_{i}))"},
        {"sum(y)*x", R"(\left( \sum_{i} y_{i} \right) x)"},
        {"einsum(\"bij,bik->jk\", T, V)", R"(\left[ \sum_{k,l} T_{kli} V_{klj} \right]_{ij})"},
        {"[[a, 0], [x[1], c]]", R"(\begin{bmatrix} a & 0 \\ x_{1} & c \end{bmatrix})"},
    });
}

TEST_CASE("LaTeX for names") {
    check_latex({
        {"theta1 + θ_max + m_0 + x_hat + mass",
         R"(\theta_{1} + \theta_{\mathrm{max}} + m_{0} + \hat{x} + \mathit{mass})"},
        {"q1 + q_1", R"(\textit{q1} + \textit{q\_1})"},
    });
    CHECK(to_latex(symbol("\\end%中")) == R"(\textit{\textup{\texttt{\symbol{92}}}end\%[U+4E2D]})");
}

TEST_CASE("LaTeX aligns labelled results and named parts") {
    const Expr part = samples::read("sigmoid(a*c + 1)");
    const std::array formulas{Formula{part * symbol("c"), "", "a"}, Formula{-part, "", "mu", 2}};
    CHECK(to_latex(formulas) == R"(\begin{aligned}
\frac{\partial f}{\partial a} &= s c \\
\frac{\partial^{2} f}{\partial \mu^{2}} &= -s \\
\text{where} \quad s &= \sigma(a c + 1)
\end{aligned})");
    CHECK(to_latex(part * (1 - part)) == R"(\begin{aligned}
&s (1 - s) \\
&\text{where} \quad s = \sigma(a c + 1)
\end{aligned})");
}

TEST_CASE("LaTeX of every op has balanced groups") {
    for (const Expr& root : samples::every_op()) {
        const std::string latex = to_latex(root);
        CAPTURE(latex);
        CHECK(std::ranges::count(latex, '{') == std::ranges::count(latex, '}'));
    }
}

}  // namespace
}  // namespace teq
