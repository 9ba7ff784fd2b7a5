// Single points, along every route. The values are from closed forms, or from mpmath at 60 digits.

#include <cmath>

#include <teq/teq.hpp>

#include "tests/support/near.hpp"
#include "tests/support/routes.hpp"

namespace teq::test {
namespace {

TEST_CASE("logarithms of products, differences and running sums hold in the tails") {
    Routes routes;
    routes.add("grad(log(a*sigmoid(x)^3*exp(2*x)), x)", "a=2; x=-900", "5");
    routes.add("grad(log(sigmoid(x - 1) - sigmoid(x - 3)), x)", "x=900", "-1");
    routes.add("grad(log1p(-tanh(x)), x)", "x=500", "-2");
    routes.add("grad(log(sinh(x)), x) + grad(log(softplus(-x)), x)*3", "x=900", "-2");
    routes.add("grad(log(1 - exp(-exp(x))), x)", "x=-900", "1");
    routes.add("x: [3]; grad(sum(log(cumsum(exp(x)))), x)", "x=[-2000, 0, 2000]", "[1, 1, 1]");
    routes.add("p: [4]; log(prod(p))/log(10)", "p=[1e-200, 1e-200, 1e-200, 1]", "-600");
    routes.add("grad(log(p^k*(1 - p)^k), p)", "p=0.25; k=3000", "8000");
    routes.add("log(1 - (1 - p)^k)/log(10)", "p=1e-30; k=100", "-28");
    routes.add("grad(log(0.5 + atan(x)/pi), x)", "x=-1e20", "1e-20");
    routes.add("log((1 + erf(x))/2)", "x=10", "-1.0442437918812724e-45", 1e-13);
    routes.add("x: [2]; grad(log(softmax(x))[0], x)", "x=[50, 0]",
               "[1.9287498479639178e-22, -1.9287498479639178e-22]");
    routes.add("grad(log(erfc(x)), x)", "x=12", "-24.08276", 1e-5, DType::f32);
}

TEST_CASE("a pole that cancels has its limit, in whatever quantity it lies") {
    Routes routes;
    routes.add("(exp(-a*t) - 1/exp(b*t))/(b - a)", "a=0; b=0; t=3", "3");
    routes.add("grad((c^(1 - g) - 1)/(1 - g), c)", "c=4; g=1", "0.25");
    routes.add("grad((1 - q^k)/(1 - q), q)", "q=1; k=5", "10");
    routes.add("grad(log(x) - log(1 - exp(-x)), x)", "x=0", "0.5");
    routes.add("grad(1/(1 + k/x), x)", "x=0; k=4", "0.25");
    routes.add("x: [2]; grad(log(mean(exp(t*x)))/t, t)", "t=0; x=[1, 5]", "2");
    routes.add("W: [2, 2]; t = norm(W, axis=1)[:, None]; grad(sum(sin(t)*(W/t)), W)[0]",
               "W=[[0, 0], [3, 4]]", "[1, 1]");
    routes.add("grad(acos(clip(u, -1, 1))^2, u)", "u=0.99999999999999989", "-2");
    routes.add("grad((1 - cos(x))/x, x)", "x=1e-5", "0.5", 1e-6, DType::f32);
    routes.add("step(s, x) = s*expm1(k*x)/k; grad(scan(step, 1, [2, 3])[-1], k)", "k=0", "15");
}

TEST_CASE("a pole cancels at every multiple of pi") {
    const std::string second = "; grad(grad(f, x), x)";
    Routes routes;
    for (const char* at : {"x=3.141592653589793", "x=6.283185307179586", "x=-21.99114857512"})
        routes.add("f = sin(5*x)/sin(x)" + second, at, "-40");
    routes.add("f = sin(3*a*x)/sin(a*x)" + second, "a=2; x=1.5707963267948966", "-32");
    routes.add("f = sin(3*pi*x/7)/sin(pi*x/7)/pi^2*49" + second, "x=14", "-8");
    routes.add("f = (sin(n*x)/sin(x))^2" + second, "n=4; x=3.141592653589793", "-160");
    routes.add("f = x/2/tan(x/2)" + second, "x=3.141592653589793", "-0.5");
    routes.add("grad((1 + cos(x))/sin(x), x)", "x=3.141592654", "-0.5");
    routes.add("grad(1/cos(x) - tan(x), x)", "x=1.5707963267948966", "-0.5");
    routes.add("(pi - x)/sin(x)", "x=3.141592653589793", "1");
    routes.add("grad(1/x^2 - (1 + cos(x))/(2*x*sin(x)), x)", "x=3.141592653589793",
               "0.015074402679548688");
}

TEST_CASE("a pole that the data does not cancel stays, until the formula does") {
    Routes routes;
    routes.add("sin(n*x)/sin(x)", "n=4.5; x=3.1", "23.629622145903285");
    routes.add("grad(log(a + b + x)/x - log(a + b)/x, x)", "a=1; b=1; x=0", "-0.125");
    routes.add("(sin(pi*(a + x))/x - sin(pi*a)/x)/pi", "a=0.25; x=0", "0.7071067811865476");
    routes.add("log(a + b + x)/x*sin(x)/log(2)", "a=1; b=1; x=0", "1");
    routes.add("(pi - x)/sin(x)", "x=9.4", "-252.60544397884466");
}

TEST_CASE("a pole is found at the roots of powers, and where a numerator is 0") {
    Routes routes;
    routes.add("grad(r/(1 - (1 + r)^(-n)), r)", "r=0; n=4", "0.625");
    routes.add("cos(pi*x)/(1 - 4*x^2)*4/pi", "x=-0.5", "1");
    routes.add("grad((x - 4)/(sqrt(x) - 2), x)", "x=4", "0.25");
    routes.add("grad((x^2 - 4)/(x^2 - 3*x + 2), x)", "x=2", "-3");
    routes.add("(x - 3)/(2^x - 8)*log(2)", "x=3", "0.125");
    routes.add("x/(1 - x) - (n + 1)*x^(n + 1)/(1 - x^(n + 1))", "x=1; n=4", "2");
}

TEST_CASE("an epsilon under a root does not hide a pole that cancels") {
    Routes routes;
    for (const std::string squares : {"v @ v", "sum(v^2)", "v[0]^2 + v[1]*v[1]"})
        for (const char* epsilon : {"1e-32", "1e-16"})
            routes.add(
                "v: [2]; a = sqrt(" + squares + " + " + epsilon + "); hessian(3*sin(a)/a, v)[1, 1]",
                "v=[1e-9, 0]", "-1");
}

TEST_CASE("a patch gives way to the limit, but only if it is the limit") {
    const std::string second = "; grad(grad(f, x), x)";
    Routes routes;
    routes.add("f = where(abs(x) < 1e-8, 1, tan(x)/x)" + second, "x=1e-9", "0.6666666666666666");
    routes.add("u = where(x != 0, x, 1); f = where(x != 0, tan(u)/u, 1)" + second, "x=0",
               "0.6666666666666666");
    routes.add("f = where(x == 0, 7, tan(x)/x); f + grad(grad(f, x), x)", "x=0", "7");
    routes.add("grad(where(m == 0, 0, a*tan(x)/x), a)", "m=0; a=0; x=0", "0");
}

TEST_CASE("kinks that cancel have true derivatives, and others keep their conventions") {
    Routes routes;
    routes.add("grad(relu(x) - relu(-x), x)", "x=0", "1");
    routes.add("q = minimum(abs(x), d); grad(grad(q*(abs(x) - q/2), x), x)", "x=0; d=2", "1");
    routes.add("grad(grad((abs(x)/a)^p, x), x)", "x=0; a=2; p=2", "0.5");
    routes.add("grad(grad(relu(x)^2 + exp(-abs(x)), x), x)", "x=0", "0");
    routes.add("x: [2]; A: [2, 2]; grad(sqrt(x @ A @ x) + x[0], x)", "x=[0, 0]; A=[[2, 1], [1, 2]]",
               "[1, 0]");
    routes.add("x: [2]; hessian(maximum(x @ x, 0) + relu(x[0]^2), x)[0]", "x=[0, 0]", "[4, 0]");
    routes.add("grad(sqrt(x*y), x)", "x=-2; y=-8", "-1");
}

TEST_CASE("kinks cancel for the data that makes them, and else keep their conventions") {
    const std::string leaky = "grad(relu(x) - a*relu(-x), x)";
    const std::string damped = "grad(grad(exp(-abs(x)/a)*(1 + abs(x)/b), x), x)";
    Routes routes;
    const std::string spring = "x: [2]; hessian((norm(x) - a)^2, x)";
    routes.add(spring, "x=[0, 0]; a=0", "[[2, 0], [0, 2]]");
    routes.add(spring, "x=[0, 0]; a=1", "[[0, 0], [0, 0]]");
    routes.add(leaky, "x=0; a=1", "1");
    routes.add(leaky, "x=0; a=0.5", "0");
    routes.add(damped, "x=0; a=2; b=2", "-0.25");
    routes.add(damped, "x=0; a=2; b=3", "0");
    routes.add("grad(relu(x) + a*expm1(minimum(x, 0)), x)", "x=0; a=1", "1");
    routes.add("grad(grad(a*relu(x)^2 + b*relu(-x)^2, x), x)", "x=0; a=2; b=2", "4");
    routes.add("grad(log(a*exp(-abs(x)/b) + (1 - a)*exp(-abs(x))), x)", "x=3000; a=0.3; b=2",
               "-0.5");
}

TEST_CASE("a kink is followed through indices, lists and into loops") {
    const std::string second = "; grad(grad(f, t), t)";
    const std::string rows = "X: [2, 2]; r = norm(X + t, axis=1); f = ";
    const std::string at = "X=[[0, 0], [1, 2]]; t=0";
    Routes routes;
    routes.add(rows + "cos(r[0])" + second, at, "-2");
    routes.add(rows + "3*sin(r)[0]/r[0]" + second, at, "-2");
    routes.add(rows + "sum(r[[0, 0, 1]]^2)" + second, at, "12");
    routes.add(rows + "sum(reshape(abs(X + t), [4])[1:]^2)" + second, at, "6");
    routes.add(rows + "sum([1, 2, 3, 4]*concat([r, r])^2)" + second, at, "40");
    routes.add("x: [2]; grad(relu(x)[0] - relu(-x)[0], x)", "x=[0, 1]", "[1, 0]");
    routes.add("f = norm([norm([t, 2*t]), 1])" + second, "t=0", "5");
    routes.add("norm([abs(t), t])/t + grad(norm([abs(t), t]), t)", "t=1e200", "2.8284271247461903");
    routes.add("r = [norm([t, 2*t]), t - 1]; f = r @ r" + second, "t=0", "12");
    routes.add("r = [[abs(t), 1], [2, abs(t)]]; f = sum(r*r) + r[0][0]^2" + second, "t=0", "6");
    routes.add(
        "r = norm([t, 2*t]); step(s, x) = s + sin(r*x)/r; f = scan(step, 0, [1, 2])[-1]" + second,
        "t=0", "-15");
    routes.add("x: [2]; grad(sum([abs(x[0]), abs(x)[1]]*[2, 3]), x)", "x=[0, -1]", "[0, -3]");
}

TEST_CASE("a series serves only as far as its branch and its sign hold") {
    Routes routes;
    routes.add("g: [2]; g*minimum(1, 1/norm(g))", "g=[3, 4]", "[0.6, 0.8]");
    routes.add("grad(minimum((r/s)^2, 1), r)", "r=1; s=2", "0.5");
    routes.add("maximum(x^1.5, x)", "x=4", "8");
    routes.add("abs(x - 100*x^2)/abs(x)", "x=0.03", "2");
    routes.add("grad(grad(abs(x/hypot(a, b)) + a^2, a), a)", "x=0; a=3; b=4", "2");
    routes.add("sqrt(m*v*v)", "m=1; v=-2", "2");
    routes.add("(relu(x)*x)^1.5", "x=-1", "0");
    routes.add("grad(grad(x*sqrt(abs(x)), x), x)", "x=-1", "-0.75");
    routes.add(
        "w, V = eigh([[t, 0], [0, -2e-7]]); grad((V @ diag(1 + hypot(w, 0)) @ V.T)[0, 0], t)",
        "t=1e-7", "1", 1e-8);
}

TEST_CASE("corners are found in mixtures, dot products and formulas by cases") {
    Routes routes;
    routes.add("(a*K^r + (1 - a)*L^r)^(1/r)", "a=0.5; K=2; L=8; r=0", "4");
    routes.add("p: [2]; grad(log(p @ exp(t*[1, 5]))/t, t)", "p=[0.5, 0.5]; t=0", "2");
    routes.add("(p^q + (1 - p)^q)^(1/(1 - q)) + (p^q + r^q)^(1/(1 - q))", "p=0.5; r=0.5; q=1", "4");
    routes.add("p: [2]; sum(p^q)^(1/(1 - q))", "p=[0.5, 0.5]; q=1", "2");
    routes.add("grad((sqrt(b^2 - 4*a*c) - b)/(2*a), a)", "a=0; b=2; c=-3", "-1.125");
    routes.add("(exp(a*t) - 1)/(t*a)", "a=2; t=0", "1");
    routes.add("grad(sign(x)*log(abs(x) + sqrt(x^2 + 1)), x)", "x=0", "1");
    routes.add("z: [2]; [1, 0] @ log_softmax(z)", "z=[3, -inf]", "0");
    routes.add("sin(pi*x)/(pi*x*(1 - x^2))", "x=1", "0.5");
    routes.add("e = exp(-abs(x)); grad(where(x >= 0, 1/(1 + e), e/(1 + e)), x)", "x=0", "0.25");
    routes.add("X: [1, 2]; r = norm(X, axis=1); hessian(r @ r, X)[0, 0, 0]", "X=[[0, 0]]",
               "[2, 0]");
    routes.add("grad(log(1 - (g + (1 - g)*sigmoid(z))), z)", "g=0.2; z=45", "-1");
    routes.add("z: [2]; grad(log(1 - mean(sigmoid(z))), z)", "z=[50, 50]", "[-0.5, -0.5]");
    routes.add("grad(logsumexp([log(w) + a, log(1 - w)]), w)", "w=1; a=0", "0");
    routes.add("p: [2]; grad(softmax(log(p)/T)[0], T)", "p=[1, 0]; T=2", "0");
}

TEST_CASE("a zero stops an infinity") {
    Routes routes;
    routes.add("y: [2]; p: [2]; f = y @ log(p); f + grad(f, p)", "y=[0, 2]; p=[0, 1]", "[0, 2]");
    routes.add("x: [2]; r = norm(x); f = r^2*log(r); f + grad(f + x[0], x)", "x=[0, 0]", "[1, 0]");
    routes.add("grad(sigmoid(log(w) + b), w)", "w=0; b=0", "1");
    routes.add("grad(exp(-k*low) - exp(-k*high), k)", "k=2; low=0; high=inf", "0");
    routes.add("E: [2]; grad(sum(E*exp(-E/T)), T)", "E=[0, inf]; T=2", "0");
    routes.add(
        "B: [2, 2]; L = log([[0.5, 0.5], [0, 1]]);"
        "step(a, b) = logsumexp(a[:, None] + L, axis=0) + b;"
        "grad(logsumexp(scan(step, [-inf, 0], B)[-1]), B)",
        "B=[[1, 2], [3, 4]]", "[[0, 1], [0, 1]]");
}

TEST_CASE("functions of a matrix hold at repeated eigenvalues, however they are multiplied out") {
    const std::string system = "S: [2, 2]; w, V = eigh(S + t*[[1, 2], [2, -1]]); ";
    const std::string at = "S=[[4, 0], [0, 4]]; t=0";
    Routes routes;
    routes.add(system + "grad(((V*sqrt(w)) @ V.T)[0, 1], t)", at, "0.5");
    routes.add(system + "grad(grad(sum((V.T @ [1, 0])^2/w), t), t)", at, "0.15625");
    routes.add(system + "grad(grad(grad((V @ diag(w^3) @ V.T)[0, 1], t), t), t)", at, "60");
    routes.add(system + "grad(grad(logsumexp(w) + w[0]*w[1], t), t)", at, "-5");
    routes.add(system + "grad(grad((V @ diag(exp(k*w)) @ V.T)[0, 1], k), t)", at + "; k=0", "2");
}

TEST_CASE("a derivative that is out of reach is NaN") {
    const auto is_nan = [](const std::string& program, const Bindings& at) {
        return std::isnan(evaluate(parse(program).root, at).item());
    };
    CHECK(is_nan("w, V = eigh([[1, t], [t, 1]]); grad(V[0, 0], t)", {{"t", 1e-17}}));
    CHECK(is_nan("w, V = eigh([[1, t], [t, 1]]); jvp(V[0, 0], t, 1)", {{"t", 0.0}}));
    CHECK(is_nan("grad(cbrt(t^3 + t^4), t)", {{"t", 0.0}}));
    CHECK(is_nan("grad(grad(grad(grad(grad(log1p(t)/t, t), t), t), t), t)", {{"t", 0.01}}));
    CHECK(
        !is_nan("w, V = eigh([[1, 0, t], [0, 1, 0], [t, 0, 2]]); grad(V[0, 2], t)", {{"t", 0.0}}));
}

TEST_CASE("high orders hold on both sides of a series' edge") {
    const Expr x = symbol("x");
    const Expr twelfth = derivatives(x / (exp(x) - 1), {x}, {.order = 12}).front();
    CHECK(evaluate(twelfth, {{x, 0.0}}) == relatively_near(-691.0 / 2730, 1e-14));
    CHECK(evaluate(twelfth, {{x, 0.9}}) == relatively_near(0.060977890738263113, 1e-12));
    CHECK(evaluate(twelfth, {{x, 2.5}}) == relatively_near(-0.020301278855085222, 1e-6));
}

TEST_CASE("the text stays the textbook's") {
    const Expr x = symbol("x");
    const Expr slope = simplify(derive(sin(x) / x, x));
    CHECK(to_string(slope) == to_string(final_form({slope}).front()));
    CHECK(to_string(slope).find("where") == std::string::npos);
    CHECK(to_dot(slope).find("shown_as") == std::string::npos);
    CHECK(evaluate(slope, {{x, 3e-9}}) == relatively_near(-1e-9, 1e-14));
}

TEST_CASE("a wave of a pole gets no series, and costs the other corners nothing") {
    // A power of a quaternion. At q[3] = -1 its logarithm has a true pole, whose sine has no limit.
    const auto power = [](const std::string& scale) {
        return "q: [4]; t = acos(q[3]); v = a*q[:3]*(" + scale +
               "); r = norm(v); grad(sin(r)/r*v[0], q)";
    };
    const auto size_of = [](const std::string& program) {
        return Graph{stabilize(std::array{parse(program).root})}.size();
    };
    CHECK(size_of(power("t/sin(t)")) < 2 * size_of(power("sin(t)/t")));

    Routes routes;
    routes.add(power("t/sin(t)"), "q=[0, 0, 0, 1]; a=0.25", "[0.25, 0, 0, 0]");
    routes.add("sin(1/x)*(1 - cos(x))/x^2", "x=9.313225746154785e-10", "-0.30866320752302107");
}

TEST_CASE("a stabilised result can be built upon") {
    const Expr x = symbol("x");
    const Expr t = symbol("t");
    const Expr slope = derive(expm1(x) / x, x);
    const Expr inner = 1 / t - 1 / tan(t);
    CHECK(evaluate(stabilize(std::array{substitute(slope, {{x, inner}})}).front(), {{t, 0.0}}) ==
          near(0.5));
    CHECK(evaluate(derive(substitute(slope, {{x, inner}}), t), {{t, 0.0}}) == near(1.0 / 9));
    CHECK(evaluate(derive(sin(2 * t) / (2 * t), 2 * t), {{t, 0.0}}) == near(0.0));
    CHECK(compile({x}, {simplify(derive(log(t * erfc(x)), x))})(Tensor{0.0}).front() ==
          near(-2 / std::sqrt(M_PI)));
}

}  // namespace
}  // namespace teq::test
