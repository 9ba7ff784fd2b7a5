#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include <doctest/doctest.h>

#include "tests/support/near.hpp"
#include "tests/tools/gradbench/client.hpp"

namespace {

using client::Json;
using Numbers = std::vector<double>;

/// Every number in a value; an object's come in the order of its keys.
Numbers numbers_in(const Json& value) {
    if (value.is_number()) return {value.get<double>()};
    Numbers all;
    for (const Json& item : value)
        for (const double number : numbers_in(item)) all.push_back(number);
    return all;
}

Json output(const char* module, const char* function, const Json& input) {
    const Json response = client::ask(module, function, input);
    REQUIRE(response.value("error", "") == "");
    return response.at("output");
}

void check_near(const Json& actual, const Numbers& expected, double tolerance = 1e-12) {
    const Numbers numbers = numbers_in(actual);
    REQUIRE(numbers.size() == expected.size());
    const teq::Extents extents{std::ssize(numbers)};
    CHECK(teq::Tensor{numbers, extents} == teq::test::near({expected, extents}, tolerance));
}

Json random_rows(int rows, int columns) {
    std::mt19937 generator(rows * 100 + columns);
    std::vector<Numbers> matrix(rows, Numbers(columns));
    for (Numbers& row : matrix)
        for (double& entry : row) entry = std::uniform_real_distribution{-1.0, 1.0}(generator);
    return matrix;
}

/// Adds `step` times a fixed pattern to the numbers in `value`, and appends that pattern.
void nudge(Json& value, double step, Numbers& direction) {
    if (value.is_number())
        value = value.get<double>() + step * direction.emplace_back(std::cos(direction.size()));
    else
        for (Json& item : value) nudge(item, step, direction);
}

/// Checks the rows of a Jacobian, whose columns are the entries of `fields`, against a central
/// difference of the objective along one direction.
void check_slopes(const char* module, const Json& input, const std::vector<const char*>& fields,
                  const Json& jacobian) {
    constexpr double step = 1e-6;
    Numbers direction;
    const auto objective = [&](double distance) {
        Json moved = input;
        direction.clear();
        for (const char* field : fields) nudge(moved[field], distance, direction);
        return numbers_in(output(module, "objective", moved));
    };
    const Numbers above = objective(step), below = objective(-step), slopes = numbers_in(jacobian);
    REQUIRE(slopes.size() >= direction.size());
    for (std::size_t row = 0; row < slopes.size() / direction.size(); ++row) {
        double change = 0;
        for (std::size_t i = 0; i < direction.size(); ++i)
            change += slopes[row * direction.size() + i] * direction[i];
        CHECK(change ==
              doctest::Approx((above.at(row) - below.at(row)) / (2 * step)).epsilon(1e-6));
    }
}

/// A chain of 22 bones that all rest at the origin, with one triangle and one measured point.
Json hand() {
    const Json identity = Json::parse("[[1,0,0,0], [0,1,0,0], [0,0,1,0], [0,0,0,1]]");
    std::vector<int> parents;
    for (int bone = 0; bone < 22; ++bone) parents.push_back(bone - 1);
    Json input = Json::parse(R"({"us": [[0.25, 0.5]], "data": {
        "correspondences": [0], "points": [[0, 0, 0]],
        "model": {"base_positions": [[1, 0, 0, 1], [0, 2, 0, 1], [0, 0, 4, 1]],
                  "triangles": [[0, 1, 2]], "is_mirrored": true}}})");
    Json& model = input["data"]["model"];
    model["parents"] = parents;
    model["base_relatives"] = model["inverse_base_absolutes"] = Json(22, identity);
    model["weights"] = Json(3, Numbers(22, 1.0 / 22));
    input["theta"] = Numbers(26, 0);
    return input;
}

}  // namespace

TEST_CASE("hello") {
    check_near(output("hello", "square", 3), {9});
    check_near(output("hello", "double", 3), {6});
}

TEST_CASE("lse does not overflow, and its gradient is right at a tie") {
    const Json input{{"x", {1000, 1000, 0}}};
    check_near(output("lse", "primal", input), {1000 + std::numbers::ln2});
    check_near(output("lse", "gradient", input), {0.5, 0.5, 0});
}

TEST_CASE("llsq") {
    // At t = -1, 0, 1, the polynomial less the sign is 3, 1, 5.
    const Json input{{"x", {1, 2, 3}}, {"n", 3}};
    check_near(output("llsq", "primal", input), {17.5});
    check_near(output("llsq", "gradient", input), {9, 2, 8});
}

TEST_CASE("kmeans steps from each centroid to the mean of its points") {
    const Json input =
        Json::parse(R"({"points": [[0, 0], [2, 0], [9, 7]], "centroids": [[0, 1], [8, 9]]})");
    check_near(output("kmeans", "cost", input), {11});
    check_near(output("kmeans", "dir", input), {-1, 1, -1, 2});
}

TEST_CASE("ode is exact up to degree four") {
    // y[i] = x[0]*...*x[i]*t^(i + 1)/(i + 1)!
    const Json input{{"x", {1, 2, 3, 5}}, {"s", 3}};
    check_near(output("ode", "primal", input), {2, 4, 8, 20});
    check_near(output("ode", "gradient", input), {20, 10, 20.0 / 3, 4});
}

TEST_CASE("det's gradient is the matrix of cofactors") {
    const Json input{{"A", {1, 2, 3, 4, 5, 6, 7, 8, 10}}, {"ell", 3}};
    check_near(output("det", "primal", input), {-3});
    check_near(output("det", "gradient", input), {2, 2, -3, 4, -11, 6, -3, 6, -3});
}

TEST_CASE("gmm") {
    // One standard normal at 1, times the chi-squared density with two degrees of freedom at 1.
    Json input = Json::parse(
        R"({"x": [[1]], "alpha": [3], "mu": [[0]], "q": [[0]], "l": [[]], "m": 0, "gamma": 1})");
    check_near(output("gmm", "objective", input),
               {-std::log(2 * std::numbers::pi) / 2 - 1 - std::numbers::ln2});

    input = {{"x", random_rows(5, 4)},
             {"alpha", {0.3, -0.2}},
             {"mu", random_rows(2, 4)},
             {"q", random_rows(2, 4)},
             {"l", random_rows(2, 6)},
             {"m", 2},
             {"gamma", 0.7}};
    check_slopes("gmm", input, {"alpha", "l", "mu", "q"}, output("gmm", "jacobian", input));
}

TEST_CASE("lstm") {
    Json input{{"main_params", random_rows(4, 12)},
               {"extra_params", random_rows(3, 3)},
               {"state", random_rows(4, 3)},
               {"sequence", {{1, 0, 1}, {0, 1, 1}, {1, 0, 0}}}};
    check_slopes("lstm", input, {"main_params", "extra_params"}, output("lstm", "jacobian", input));

    // Every score is 0, and half of the bits to predict are set.
    input["extra_params"] = Json(3, Numbers(3, 0));
    check_near(output("lstm", "objective", input), {std::log(2 + 3) / 2});
}

TEST_CASE("ba") {
    Json input = Json::parse(R"({"n": 2, "m": 3, "p": 11, "x": [2, 4, 2], "w": 3, "feat": [1, 1],
                                 "cam": [0, 0, 0, 0, 0, 0, 10, 1, 2, 0.2, 0.04]})");
    const Json errors = output("ba", "objective", input);
    check_near(errors["reproj_error"]["elements"], {90, 183});
    check_near(errors["w_err"], {-8, 11});

    for (const double turn : {0.0, 0.3}) {
        input["cam"][1] = turn;
        const Json jacobian = output("ba", "jacobian", input);
        const Numbers values = jacobian["vals"];
        check_slopes("ba", input, {"cam", "x", "w"}, Numbers(values.begin(), values.end() - 1));
        CHECK(values.back() == -6);
        CHECK(jacobian["cols"] == Json{0, 1, 2, 3, 4, 5, 6, 7, 8, 9,  10, 22, 23, 24, 31, 0,
                                       1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 22, 23, 24, 31, 41});
        check_near({jacobian["rows"][1], jacobian["rows"][23], jacobian["rows"][30]},
                   {15, 331, 341});
    }
}

TEST_CASE("ht") {
    Json input = hand();
    check_near(output("ht", "objective", input), {0.25, -1, -1});

    input["theta"] = random_rows(1, 26)[0];
    check_slopes("ht", input, {"us", "theta"}, output("ht", "jacobian", input));
    input["us"] = Json::array();
    check_slopes("ht", input, {"theta"}, output("ht", "jacobian", input));
}

// The values are those that GradBench validates against.
TEST_CASE("particle and saddle, in every pair of modes") {
    for (const char* modes : {"ff", "fr", "rf", "rr"}) {
        INFO(modes);
        check_near(Json::array({output("particle", modes, {{"w", 0}})}), {0.2071918746486116});
        const Numbers point = output("saddle", modes, {{"start", {1, 1}}});
        REQUIRE(point.size() == 4);
        for (const double coordinate : point)
            CHECK(coordinate * 1e6 == doctest::Approx(8.246324826140356).epsilon(1e-9));
    }
}
