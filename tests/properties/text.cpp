#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "tests/properties/samples.hpp"

namespace teq::test {
namespace {

std::string declarations_for(const Trial& trial) {
    std::string text = "sizes: [m, n]\n";
    for (const Expr& input : free_symbols({&trial.root, 1}))
        text +=
            fmt::format("{}: {} {}\n", input, to_string(input.shape()), to_string(input.dtype()));
    return text;
}

/// Text shows the textbook form, so that is the value which it must have. Returns how many
/// values were compared, which is 0 if that form is not finite.
int check_round_trip(const Trial& trial, const Expr& expr) {
    const std::string text = declarations_for(trial) + to_string(expr);
    INFO(text);
    const Tensor expected = trial.evaluate(textbook_form({&expr, 1}).front());
    if (std::ranges::any_of(expected.values(), [](double x) { return !std::isfinite(x); }))
        return 0;
    Expr read;
    CHECK_NOTHROW(read = parse(text).root);
    if (!read.defined()) return 0;
    CHECK(trial.evaluate(read) == near_or_noise(expected));
    return 1;
}

TEST_CASE("printed text reads back with the same value") {
    int compared = 0;
    for_each_trial(300, {}, [&](Trial& trial) {
        for (const Expr& expr : {trial.root, derive(trial.root, trial.x)})
            compared += check_round_trip(trial, expr);
    });
    CHECK(compared >= floor_of(570));
}

TEST_CASE("printed higher derivatives read back with the same value") {
    int compared = 0;
    for_each_trial(100, {.depth = 2, .max_size = 3}, [&](Trial& trial) {
        compared += check_round_trip(trial, jacobian(trial.root, trial.x));
        compared += check_round_trip(trial, hessian(sum(trial.root), trial.x));
    });
    CHECK(compared >= floor_of(190));
}

TEST_CASE("every format can show every expression") {
    for_each_trial(100, {}, [](Trial& trial) {
        const Expr gradient = derive(trial.root, trial.x);
        const std::string latex = to_latex(gradient);
        CHECK(std::ranges::count(latex, '{') == std::ranges::count(latex, '}'));
        CHECK(to_numpy(gradient).find("def derivative(") != std::string::npos);
        CHECK(to_dot(gradient).starts_with("digraph"));
    });
}

}  // namespace
}  // namespace teq::test
