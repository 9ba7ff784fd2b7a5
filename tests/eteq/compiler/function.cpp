#include <cmath>
#include <thread>

#include <teq/custom.hpp>
#include <teq/teq.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/native.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

namespace teq::test {

TEST_CASE("a function takes its sizes from each call") {
    const Expr x = symbol("x", {Dim{"n"}});
    const Function f = compile({x}, {mean(x), derive(sum(pow(x, 3)), x)});
    CHECK(f(Tensor{{1, 2}, {2}})[0] == near(1.5));
    CHECK(f(Tensor{{1, 2, 3}, {3}})[1] == near("[3, 12, 27]"));
    CHECK_ERROR(f(Tensor{2.0}), ValueError, "x");
    CHECK_ERROR(std::ignore = f.executable(), ValueError, "the size n has no value");
}

TEST_CASE("the slope of log(cosh(x)) does not overflow") {
    const Expr x = symbol("x");
    CHECK(compile({x}, {derive(log(cosh(x)), x)})(-1000.0)[0] == near(-1.0));
}

TEST_CASE("any subexpression can be an input, and no symbol may be missing") {
    const Expr x = symbol("x");
    CHECK(compile({exp(x)}, {2 * exp(x)})(3.0)[0] == near(6.0));
    CHECK_ERROR(compile({exp(x)}, {x * exp(x)}), ValueError, "depend on x");
}

TEST_CASE("one executable serves many threads on their own memory") {
    constexpr int n = 30'000;
    const Expr x = symbol("x", {n});
    const Executable code = compile({x}, {sum(softmax(x) * x)}).executable();
    const auto work = [&](double fill, double& result) {
        const std::vector<double> input(n, fill);
        for (int k = 0; k < 20; ++k)
            code.run(std::array<const void*, 1>{input.data()}, std::array<void*, 1>{&result});
    };
    double first = 0;
    double second = 0;
    {
        const std::jthread other{[&] { work(2, first); }};
        work(-7, second);
    }
    CHECK(first == doctest::Approx(2));
    CHECK(second == doctest::Approx(-7));
}

TEST_CASE("an index out of range is an error, and a negative one counts from the end") {
    const Expr x = symbol("x", {3});
    const Expr picks = symbol("picks", {Dim{"n"}}, DType::i64);
    const Function f = compile({x, picks}, {gather(x, picks), derive(gather(x, picks), x)});
    const Tensor values{{10, 20, 30}, {3}};
    CHECK(f(values, Tensor{{-1, 2, 0, 0, 1}, {5}, DType::i64})[0] == near("[30, 30, 10, 10, 20]"));
    CHECK(f(values, Tensor{{-1, 2, 0, 0, 1}, {5}, DType::i64})[1] == near("[2, 1, 2]"));
    CHECK_ERROR(f(values, Tensor{{0, 0, 0, 3, 0}, {5}, DType::i64}), ValueError,
                "index 3 is outside");
}

TEST_CASE("users' ops run in native code, and their exceptions come through") {
    const CustomOp root = CustomOp::pointwise(
        "root", 1,
        [](std::span<const double> x) {
            if (x[0] < 0) throw ValueError{"a negative number"};
            return std::sqrt(x[0]);
        },
        [](const Expr& y, std::size_t) { return 1 / (2 * y); });
    const CustomOp scaled = CustomOp::tensor(
        "scaled", 2, [](std::span<const Expr> operands) { return operands[1].shape(); },
        [](auto operands, auto, std::span<double> result) {
            for (std::size_t k = 0; k < result.size(); ++k)
                result[k] = operands[0][0] * operands[1][k];
        },
        {});
    const Expr x = symbol("x", {2}, DType::f32);
    const Function f = compile({x}, {scaled(x[0], derive(root(x), x))});
    CHECK(f(Tensor{{4, 16}, {2}})[0] == near("[1, 0.5]"));
    CHECK_ERROR(f(Tensor{{4, -1}, {2}}), ValueError, "a negative number");
}

TEST_CASE("what cannot fit in memory is refused by name, before anything is allocated") {
    const Expr x = symbol("x", {3'000'000});
    CHECK_ERROR(std::ignore = compile({x}, {logdet(sin(outer(x, x)))}).executable(), LimitError,
                "[3000000, 3000000]");
}

TEST_CASE("every elementwise function agrees with its row, from tiny to huge, in vectors") {
    std::vector<double> points{0,
                               -0.0,
                               1,
                               -1,
                               std::numeric_limits<double>::infinity(),
                               -std::numeric_limits<double>::infinity(),
                               std::numeric_limits<double>::quiet_NaN(),
                               709.7,
                               -740,
                               88.6,
                               -100,
                               1e200,
                               -1e200};
    Random random{3};
    for (int k = 0; k < 2000; ++k)
        points.push_back(random.uniform(-1, 1) *
                         std::pow(10, random.uniform(k % 2 == 0 ? -1 : -20, 3)));
    for (const DType dtype : {DType::f64, DType::f32}) {
        const Expr x = symbol("x", {points.size()}, dtype);
        const Bindings values{{"x", Tensor{points, {std::ssize(points)}, dtype}}};
        for (const OpInfo& row : op_table()) {
            if (row.family != Family::pointwise || row.arity != 1 || row.op == Op::cast ||
                row.op == Op::logical_not)
                continue;
            CAPTURE(row.name);
            const Expr y = make(row.op, {x});
            const std::vector<double> native = run_native({y}, values).front().values();
            const std::vector<double> reference = evaluate(y, values).values();
            const bool single = dtype == DType::f32;
            const double unit = single ? 0x1p-23 : 0x1p-52;
            // Where a function passes 1, only the absolute error of its logarithm is small.
            const bool is_logarithm = row.op == Op::lgamma || row.op == Op::log_cosh;
            const double floor = is_logarithm ? 8 * unit : single ? 0x1p-124 : 0x1p-1020;
            int wrong = 0;
            for (std::size_t k = 0; k < points.size(); ++k) {
                const bool same = native[k] == reference[k] ||
                                  (std::isnan(native[k]) && std::isnan(reference[k]));
                if (same ||
                    std::abs(native[k] - reference[k]) <= 6 * unit * std::abs(reference[k]) + floor)
                    continue;
                if (wrong++ == 0)
                    MESSAGE("at ", points[k], ": ", native[k], " against ", reference[k]);
            }
            CHECK(wrong == 0);
        }
    }
}

}  // namespace teq::test
