// Integers are NumPy's int64 along every route. The expected values are from NumPy.

#include <limits>

#include "tests/properties/samples.hpp"
#include "tests/support/native.hpp"
#include "tests/support/routes.hpp"

namespace teq::test {
namespace {

Tensor integers(const std::vector<std::int64_t>& values) {
    Tensor tensor{DType::i64, {std::ssize(values)}};
    std::ranges::copy(values, tensor.data<std::int64_t>().begin());
    return tensor;
}

constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t greatest = std::numeric_limits<std::int64_t>::max();

/// Checks formulas in the vectors a and b, digit by digit.
struct Digits {
    void operator()(const std::string& formula, const std::string& expected) {
        routes.add(formula, parse("a, b: [n] int; " + formula).root, at,
                   [expected](const Tensor& result) { CHECK(to_string(result) == expected); });
    }

    Bindings at;
    Routes routes{};
};

TEST_CASE("integer division and remainder round down, and never trap") {
    Digits check_digits{{{"a", integers({7, -7, 7, -7, 5, least, greatest, 100})},
                         {"b", integers({2, 2, -2, -2, 0, -1, 10, 1})}}};
    check_digits("a // b", "[3, -4, -4, 3, 0, -9223372036854775808, 922337203685477580, 100]");
    check_digits("a % b", "[1, 1, -1, -1, 0, 0, 7, 0]");
    check_digits("a[1] // 4 + a[1] % 4", "-1");
    check_digits("255*a[-1]//100", "255");
}

TEST_CASE("integers keep all 64 bits") {
    Digits check_digits{
        {{"a", integers({1700000000000000001, 1700000000000000100, -9007199254740993})},
         {"b", integers({1, 0, 3})}}};
    check_digits("a[1:] - a[:-1]", "[99, -1709007199254741093]");
    check_digits("a - 1700000000000000003", "[-2, 97, -1709007199254740996]");
    check_digits("a[:3] - [1700000000000000300, 1, 2*3]",
                 "[-299, 1700000000000000099, -9007199254740999]");
    check_digits("a == 1700000000000000000", "[0, 0, 0]");
    check_digits("a % (2*n + 1)", "[2, 3, 2]");
    check_digits("[max(a), min(a), sum(a), a @ b, argmax(a[:2])]",
                 "[1700000000000000100, -9007199254740993, 3390992800745259108, "
                 "1672978402235777022, 1]");
    check_digits("cumsum(abs(a))[-1]", "3409007199254741094");
    check_digits("concat([a, b])[b] + where(b > 0, b, maximum(a, 0))",
                 "[1700000000000000101, 3400000000000000101, 4]");
    check_digits("max(a[2:] - 8000000000000000000)", "-8009007199254740993");
    check_digits("(b + 3037000490)^2 % 1000", "[81, 100, 49]");
    check_digits("(a[1] - a[0])/2", "49.5");
}

TEST_CASE("integer arithmetic wraps around, unless a decimal makes it real") {
    Digits check_digits{{{"a", integers({greatest, 100})}, {"b", integers({1, 2})}}};
    check_digits("b + -9223372036854775808", "[-9223372036854775807, -9223372036854775806]");
    check_digits("a + b", "[-9223372036854775808, 102]");
    check_digits("step(h, k) = 6364136223846793005*h + k; scan(step, b[1], b)",
                 "[-5718471626015965605, 2959187598757911297]");
    check_digits("c = 1e18; c*a[1]", "1e+20");
    check_digits("a[0]/2 + a[0]/2", "9.223372036854776e+18");
    const Expr k = symbol("k", {}, DType::i64);
    CHECK(evaluate(k * 1e18, {{k, 100.0}}).item() == 1e20);
}

TEST_CASE("real floor division is that of the exact quotient") {
    Routes{}.add("x, y: [n]; x // y",
                 "x=[1, -1, 5.5, 1, 0, inf, 1, 6]; y=[0.1, 0.1, -2, 0, 0, 2, -inf, 3]",
                 "[9, -10, -3, inf, nan, nan, -1, 2]", 0);
}

TEST_CASE("NaN is no index") {
    const Expr root = parse(R"(x: [2]; x[cast(t, "i64")])").root;
    const Bindings at{{"x", parse_tensor("[1, 2]")}, {"t", parse_tensor("nan")}};
    CHECK_THROWS_AS(evaluate(root, at), ValueError);
    CHECK_THROWS_AS(run_native({root}, at), ValueError);
}

}  // namespace
}  // namespace teq::test
