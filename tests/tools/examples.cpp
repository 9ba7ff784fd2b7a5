#include <cmath>
#include <sstream>

#include <doctest/doctest.h>

#include "tests/tools/shell.hpp"

namespace teq::test {
namespace {

/// The words of the text that are numbers.
std::vector<double> numbers_in(const std::string& text) {
    std::vector<double> numbers;
    std::istringstream words{text};
    for (std::string word; words >> word;)
        if (double number = 0; std::istringstream{word} >> number) numbers.push_back(number);
    return numbers;
}

TEST_CASE_FIXTURE(Checkout, "the fit gives the figures of R's glm") {
    std::vector<double> fit = numbers_in(output("build/tools/examples/likelihood | tail -n 3"));
    fit.resize(5);
    CHECK(fit == std::vector{15.0429, 7.3786, -0.2322, 0.1082, 20.315});
}

TEST_CASE_FIXTURE(Checkout, "the Kalman filter finds the falling body") {
    const auto found =
        numbers_in(output("build/tools/examples/kalman < tools/examples/ranges.txt"));
    REQUIRE(found.size() == 6);
    // The ranges are of a fall from (90, 6, 3), integrated by SciPy, with normal noise added.
    const std::vector<double> truth{8.71450, 0.15655, 3};
    // A filter in NumPy, with complex-step Jacobians and Joseph's form of the update.
    const std::vector<double> other{8.691074, 0.022483, 0.156610, 0.000076, 2.987592, 0.011814};
    for (std::size_t k = 0; k < 3; ++k)
        CHECK(std::abs(found[2 * k] - truth[k]) < 3 * found[2 * k + 1]);
    for (std::size_t k = 0; k < 6; ++k) CHECK(std::abs(found[k] - other[k]) < 1e-5);
    CHECK(run("echo 80 km | build/tools/examples/kalman").status == 1);
}

TEST_CASE_FIXTURE(Checkout, "the fastest wire is the cycloid") {
    // The cycloid r*(t - sin(t), 1 - cos(t)) passes through (2, 1), and t grows evenly with time.
    double end = 3;
    for (int k = 0; k < 9; ++k)
        end -= (end - std::sin(end) - 2 * (1 - std::cos(end))) /
               (1 - std::cos(end) - 2 * std::sin(end));
    const double radius = 1 / (1 - std::cos(end));

    const std::vector<double> found = numbers_in(output("build/tools/examples/trajectory"));
    REQUIRE(found.size() == 10);
    CHECK(std::abs(found[0] - end * std::sqrt(radius / 9.81)) < 2e-5);
    for (int quarter = 1; quarter <= 4; ++quarter) {
        const double t = end * quarter / 4;
        CHECK(std::abs(found[2 * quarter] - radius * (t - std::sin(t))) < 1e-4);
        CHECK(std::abs(found[2 * quarter + 1] - radius * (1 - std::cos(t))) < 1e-4);
    }
}

}  // namespace
}  // namespace teq::test
