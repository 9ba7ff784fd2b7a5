// Tests of the oracle and the re-speller themselves, so that a failed sweep is the engine's fault.

#include <algorithm>
#include <cmath>
#include <set>

#include <doctest/doctest.h>

#include <teq/teq.hpp>

#include "tests/corners/respell.hpp"
#include "tests/corners/sweep.hpp"

namespace teq::test {
namespace {

// A distance along every path at which plain arithmetic is good enough.
constexpr double harmless = 0.61;

std::vector<Textbook> all_formulas() {
    std::vector<Textbook> all;
    for (const auto kind : {tails, removable_singularities, smooth_through_kinks,
                            zeros_and_infinities, repeated_eigenvalues})
        for (const Textbook& formula : kind()) all.push_back(formula);
    return all;
}

bool agree(const std::vector<double>& found, const std::vector<double>& expected) {
    double size = 0;
    for (const double entry : expected) size = std::max(size, std::abs(entry));
    return std::ranges::equal(found, expected,
                              [=](double a, double b) { return std::abs(a - b) <= 1e-12 * size; });
}

Derivatives oracle_of(const std::string& text, const Textbook& formula, const Bindings& point) {
    const Program program = parse(text);
    return exact_derivatives(program.root, program.find(formula.target), point);
}

TEST_CASE("the oracle gives known limits and asymptotes") {
    const auto gives = [](const char* program, double x, const std::vector<double>& expected) {
        const auto [value, slope, curvature] =
            exact_derivatives(parse(program).root, symbol("x"), {{"x", x}}, {1});
        return agree({value[0], slope[0], curvature[0]}, expected);
    };
    CHECK(gives("(cos(x) - 1 + x^2/2)/x^4", 0, {1.0 / 24, 0, -1.0 / 360}));
    CHECK(gives("x/(exp(x) - 1)", 0, {1, -1.0 / 2, 1.0 / 6}));
    CHECK(gives("sqrt(pi)*erf(x)/x", 0, {2, 0, -4.0 / 3}));
    CHECK(gives("sum(log(eigvalsh([[1 + x, 2*x], [2*x, 1]])))", 0, {0, 1, -9}));
    CHECK(gives("log(erfc(x)*x*sqrt(pi)) + x^2", 1e8, {-0.5e-16, 1e-24, -3e-32}));
}

TEST_CASE("the oracle's spelling of a formula is the same function") {
    for (const Textbook& formula : all_formulas()) {
        if (formula.without_cancellation.empty()) continue;
        for (const double distance : {-3.0, harmless, 7.0}) {
            INFO(formula.name, " at distance ", distance);
            const Bindings point = point_along(formula, distance);
            CHECK(std::ranges::equal(oracle_of(formula.without_cancellation, formula, point),
                                     oracle_of(formula.program, formula, point), agree));
        }
    }
}

TEST_CASE("every change of spelling applies somewhere, and keeps the value") {
    std::set<std::string_view> applied;
    for (const Textbook& formula : all_formulas()) {
        const Expr root = parse(formula.program).root;
        const Bindings point = point_along(formula, harmless);
        const std::vector<double> exact = oracle_of(formula.program, formula, point)[0];
        for (const Expr& node : Graph{root})
            for (const Change& change : all_changes()) {
                const Expr spelling = change(node);
                if (!spelling.defined()) continue;
                applied.insert(change.name);
                INFO(formula.name, " with ", std::string{change.name});
                CHECK(agree(evaluate(substitute(root, {{node, spelling}}), point).values(), exact));
            }
    }
    for (const Change& change : all_changes())
        CHECK_MESSAGE(applied.contains(change.name), std::string{change.name});
}

}  // namespace
}  // namespace teq::test
