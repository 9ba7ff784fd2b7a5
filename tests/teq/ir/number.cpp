#include <limits>
#include <random>

#include <doctest/doctest.h>

#include <teq/dim.hpp>
#include <teq/error.hpp>
#include <teq/number.hpp>

namespace teq {

TEST_CASE("decimals are exact") {
    CHECK(Number::parse("0.1") + Number::parse("0.2") == Number::parse("0.3"));
    CHECK(Number::parse("-12.5e-3") == Number{-1, 80});
    CHECK(Number::parse("007") == 7);
    CHECK(Number::from_double(0.1) == Number{1, 10});
    CHECK(Number::parse("1e30") * Number::parse("1e-30") == 1);
    CHECK_THROWS_AS(Number::parse("1.2.3"), ValueError);
    CHECK_THROWS_AS(Number::parse("1e999999999999"), LimitError);
}

TEST_CASE("every double survives the trip through a number") {
    std::mt19937_64 random{1};
    for (int k = 0; k < 300; ++k) {
        const auto value = std::bit_cast<double>(random());
        if (value == value) CHECK(Number::from_double(value).to_double() == value);
    }
    for (const double edge : {5e-324, 2.2250738585072014e-308, 1.7976931348623157e308})
        CHECK(Number::from_double(edge).to_double() == edge);
    CHECK(Number::parse("1e400").to_double() == std::numeric_limits<double>::infinity());
    CHECK(Number::parse("1e-400").to_double() == 0);
}

TEST_CASE("numbers print in their shortest exact form") {
    CHECK(Number{1, 4}.to_decimal() == "0.25");
    CHECK(Number{-25, 2}.to_decimal() == "-12.5");
    CHECK(Number{100000}.to_decimal() == "100000");
    CHECK(Number::parse("6.02e23").to_decimal() == "6.02e23");
    CHECK(Number::parse("1e-8").to_decimal() == "1e-8");
    CHECK(Number{1, 3}.to_decimal() == std::nullopt);
    CHECK(Number{2, -6}.to_string() == "-1/3");
}

TEST_CASE("powers are exact or declined") {
    CHECK(Number{8, 27}.power({-2, 3}) == Number{9, 4});
    CHECK(Number{-2}.power(3) == Number{-8});
    CHECK(Number{2}.power({1, 2}) == std::nullopt);
    CHECK(Number{-8}.power({1, 3}) == std::nullopt);
    CHECK(Number{9}.power(387420489) == std::nullopt);
    CHECK(Number{0}.power(-1) == Number::infinity());
}

TEST_CASE("infinities follow IEEE") {
    CHECK((Number::infinity() - Number::infinity()).is_nan());
    CHECK((Number::infinity() * 0).is_nan());
    CHECK(Number{-3} / 0 == -Number::infinity());
    CHECK(Number{3} / Number::infinity() == 0);
    CHECK(Number::parse("1e400") < Number::infinity());
}

TEST_CASE("sizes are canonical polynomials") {
    const Dim m{"m"};
    const Dim n{"n"};
    CHECK((m + 1) * (n - 1) == n * m - m + n - 1);
    CHECK((n - n).literal() == 0);
    CHECK((3 - 2 * n).to_string() == "3 - 2*n");
    CHECK((2 * n + 1).divided_down(2) == n);
    CHECK((n + 1).divided_down(2).to_string() == "(n + 1)//2");
    CHECK((m * n - m).divided_exactly(n - 1) == m);
    CHECK((m * n + 1).divided_exactly(n) == std::nullopt);
    for (int value = 0; value < 9; ++value)
        CHECK((6 * n + 3).divided_down(4).bind({{"n", value}}) == (6 * value + 3) / 4);
    CHECK_THROWS_WITH_AS(std::ignore = n.value(), "the size n has no value", ValueError);
}

}  // namespace teq
