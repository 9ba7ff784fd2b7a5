// No rewrite may make a result worse than the formula as it is written. Unless a comment says
// otherwise, the expected values are what NumPy gives for the same text.

#include "tests/properties/samples.hpp"
#include "tests/support/native.hpp"
#include "tests/support/routes.hpp"

namespace teq::test {
namespace {

TEST_CASE("what feeds a jump rounds as it is written") {
    Routes routes;
    routes.add("ceil(7*x/100)", "x=100", "7");
    routes.add("floor(x/49*49)", "x=1", "0");
    routes.add("floor(0.1*x + 0.7*x)", "x=10", "8");
    routes.add("ceil(0.1*x - 1)", "x=10", "0");
    routes.add("ceil(100*x^-2)", "x=10", "1");
    routes.add("floor(log2(57*x/57))", "x=8", "3");
    routes.add("where(7*x/100 > 7, 1, 2) + sign(7*x/100 - 7)", "x=100", "2");
    routes.add("(7*x/100) % 7", "x=100", "0");
    routes.add("x: [n]; ceil(sum(7*x/100))", "x=[100, 100, 100, 100, 100]", "35");
    routes.add("x, y: [n]; ceil(7*x[:, None]/y)[0]", "x=[100, 1]; y=[100, 700]", "[7, 1]");
    routes.add("u: [n]; f(h, x) = 7*h/100 + x; ceil(scan(f, a, u)[0])", "a=100; u=[0, 0]", "7");
    routes.add("u: [n]; f(h, x) = [7*x/100, ceil(h[0])]; scan(f, [0, 0], u)[1, 1]", "u=[100, 0]",
               "7");
}

TEST_CASE("the printed formula keeps what it rounds") {
    CHECK(to_string(simplify(parse("2*ceil(7*x/100)/2").root)) == "ceil(7*x/100)");
}

TEST_CASE("what cancels as written reaches the edge of a domain exactly") {
    Routes routes;
    routes.add("sqrt(x^2 - y^2)", "x=0.1; y=0.1", "0");
    routes.add("x*y + u*v", "x=0.1; y=0.7; u=-0.7; v=0.1", "0");
    routes.add("sqrt(x*x - z)", "x=0.1; z=0.010000000000000002", "0");
    routes.add("sqrt(7 - 7*x/100)", "x=100", "0");
    routes.add("acos(7*x/700)", "x=100", "0");
    routes.add("a, b: [3]; cross(a, b)", "a=[0.1, 0.7, 0.3]; b=[0.1, 0.7, 0.3]", "[0, 0, 0]");
}

TEST_CASE("a compensated sum is not cancelled") {
    Routes routes;
    routes.add("t = s + y; (t - s) - y", "s=1e16; y=1.5", "0.5");
    routes.add("s = a + b; v = s - a; (a - (s - v)) + (b - v)", "a=1e16; b=1.5", "-0.5");
    routes.add("(x + 6755399441055744) - 6755399441055744", "x=2.7", "3");
    routes.add("c = 134217729*a; c - (c - a)", "a=0.1", "0.09999999962747097");
    routes.add(
        "u: [n]; f(h, x) = {y = x - h[1]; t = h[0] + y; [t, (t - h[0]) - y]}\n"
        "scan(f, [0, 0], u)[-1, 0]",
        "u=[1e16, 1, 1, 1, 1]", "10000000000000004", 0);
}

TEST_CASE("a constant that keeps a product in range stays where it is") {
    Routes routes;
    const auto single = [&](const char* program, const char* at, const char* expected) {
        routes.add(program, at, expected, 1e-6, DType::f32);
    };
    single("6.674e-11*m1*m2/r^2", "m1=5.97e24; m2=7.35e22; r=3.84e8", "1.9860282e20");
    single("x*1e18/(y*1e18)", "x=1e-36; y=1e-30", "1e-6");
    single("x, y: [n]; (1e-15*x) @ y", "x=[1e25, 1e25]; y=[1e25, 1e25]", "2e35");
    single("x, y: [n]; (G*x) @ y", "G=1e-15; x=[1e25, 1e25]; y=[1e25, 1e25]", "2e35");
    single("x: [n]; sum(1e-15*x[:, None]*x)", "x=[1e25, 1e25]", "4e35");
    single("x*(y/z)*w/w", "x=1e30; y=1e30; z=1e30; w=2", "1e30");
    routes.add("1e-15*x*y", "x=1e160; y=1e160", "1e305");
}

// These values are the exact ones.
TEST_CASE("each row of weighted exponentials has its own shift") {
    Routes routes;
    const std::string declared = "W: [2, 2]; x: [2]; ";
    const std::string weights = "W=[[1, 0], [0.5, 0.5]]; ";
    for (const char* sums : {"W @ exp(x)", "sum(W*exp(x), axis=1)", "exp(x) @ W.T"}) {
        const std::string logs = "log(" + std::string{sums} + ")";
        routes.add(declared + logs, weights + "x=[-372, 372]", "[-372, 371.30685281944005]");
        routes.add(declared + logs, weights + "x=[-2000, 3000]", "[-2000, 2999.30685281944]");
        routes.add(declared + logs, weights + "x=[0, 0]", "[0, 0]");
        routes.add(declared + "jacobian(" + logs + ", x)", weights + "x=[-2000, 3000]",
                   "[[1, 0], [0, 1]]");
    }
    routes.add(declared + "(W @ (x*exp(x)))/(W @ exp(x))", weights + "x=[-2000, 3000]",
               "[-2000, 3000]");
    routes.add(declared + "log(W @ exp(x))", weights + "x=[-60, 60]", "[-60, 59.306854]", 1e-6,
               DType::f32);
    routes.add(declared + "f(h, u) = log(W @ exp(h)) + u*x; scan(f, x, ones(3))[-1]",
               weights + "x=[-300, 300]", "[-1200, 1197.9205584583202]");
    CHECK(to_string(simplify(parse(declared + "log(W @ exp(x))").root)) == "log(W @ exp(x))");
}

TEST_CASE("the logarithm of a negative determinant is NaN, however small that is") {
    Routes routes;
    const char* program = "S: [n, n]; log(det(S))";
    routes.add(program, "S=[[1, 2], [2, 1]]", "nan");
    routes.add(program, "S=[[1e-200, 0], [0, -1e-200]]", "nan");
    routes.add(program, "S=[[1e-200, 0], [0, 1e-200]]", "-921.0340371976183");
    routes.add(program, "S=[[0, 0], [0, -1]]", "-inf");
    CHECK(to_string(simplify(parse(program).root)) == "log(det(S))");
}

// NumPy sums in pairs only along the last axis, so these values are the exact ones.
TEST_CASE("a long sum in f32 does not stall") {
    const Expr a = symbol("a", {}, DType::f32);
    const Expr terms = a + 1e-3 * a * sin(cast(arange(3'000'000), DType::f32));
    const Expr columns = reshape(terms, {-1, 8});
    const Expr bins = mod(arange(terms.dim(0)), 2);
    const Expr x = symbol("x", {12'000'000}, DType::f32);
    Bindings at{{a, 0.1}};
    Tensor tenths{DType::f32, {12'000'000}};
    std::ranges::fill(tenths.data<float>(), 0.1F);
    at.set(x, std::move(tenths));

    const Expr untyped = cumsum(broadcast_to(0.1, terms.shape()))[-1] / 3'000'000;

    Exported exported;
    for (const Expr& average : {mean(terms), mean(columns, 0)[3], cumsum(terms)[-1] / 3'000'000,
                                (untyped + a) / 2, scatter_add(terms, bins, 2)[0] / 1'500'000,
                                mean(x), mean(reshape(x, {-1, 1000}), 0)[7]}) {
        INFO(to_string(average));
        const auto check = [](const auto& results) {
            CHECK(results[0] == relatively_near(0.1, 5e-6));
        };
        check(run_native({average}, at));
        exported.add(to_string(average), {average}, at, check);
    }
    exported.run("-O1");
}

TEST_CASE("a gradient in f32 does not stall over the steps of a long loop") {
    const Expr w = symbol("w", {}, DType::f32);
    const Expr a = symbol("a", {}, DType::f32);
    const auto mean_slope = [&](int steps) {
        const auto step = [&](const Expr& h, const Expr& u) { return 1e-9 * tanh(h) + w * u; };
        return derive(sum(scan(step, 0, broadcast_to(a, {steps}))), w) / steps;
    };
    const Bindings at{{w, 1}, {a, 0.1}};
    const auto check = [](const auto& results) { CHECK(results[0] == relatively_near(0.1, 1e-6)); };
    check(evaluate(std::vector{mean_slope(5'000)}, at));
    check(run_native({mean_slope(1'000'000)}, at));
    Exported exported;
    exported.add("loop", {mean_slope(1'000'000)}, at, check);
    exported.run("-O1");
}

TEST_CASE("log1p is right up to the greatest number") {
    Routes routes;
    routes.add("x: [4]; log1p(x)", "x=[1.7e308, 2e307, 1e-300, 0]",
               "[709.7268368932282, 707.5867707297319, 1e-300, 0]");
    routes.add("x: [4]; log1p(x)", "x=[3e38, 1e38, 1e-30, 0]", "[88.596846, 87.498234, 1e-30, 0]",
               1e-6, DType::f32);
}

TEST_CASE("a conversion between types is kept") {
    Routes routes;
    routes.add(R"(cast(x, "f32") - x)", "x=0.1", "1.4901161138336505e-09");
    routes.add(R"(x: [] f32; cast(x, "f64")/3)", "x=1", "0.3333333333333333");
    routes.add(R"(cast(x, "i64") + x)", "x=-2.5", "-4.5");
}

}  // namespace
}  // namespace teq::test
