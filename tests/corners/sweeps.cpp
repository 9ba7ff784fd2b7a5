// Each formula is a subcase, so `-sc='Langevin*'` runs one. TEQ_SEEDS chooses the re-spellings, and
// TEQ_SEEDS=0:0 leaves only the formulas as they are written.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <teq/teq.hpp>

#include "tests/corners/respell.hpp"
#include "tests/corners/sweep.hpp"

namespace teq::test {
namespace {

using Evaluator = std::function<Tensor(const Bindings&)>;

Evaluator by_reference(const Expr& result) {
    return [=](const Bindings& point) { return evaluate(result, point); };
}

Evaluator by_native_code(const Program& program, const Expr& result) {
    return [&program, function = compile(program.symbols, {result})](const Bindings& point) {
        std::vector<Tensor> arguments;
        for (const Expr& input : program.symbols) arguments.push_back(*point.find(input));
        return function(arguments).front();
    };
}

Expr raw_derivative(const Expr& root, const Expr& target, int order) {
    return order == 0 ? stabilize(std::span{&root, 1}).front() : derivative(root, target, order);
}

// Mixes the name in, or all formulas would draw the same numbers.
Random random_for(const Textbook& formula, std::uint64_t seed) {
    for (const char letter : formula.name) seed = 31 * seed + static_cast<unsigned char>(letter);
    return Random{seed};
}

void check_formula(const Textbook& formula) {
    const Program program = parse(formula.program);
    const Expr target = program.find(formula.target);
    const Sweep sweep{formula};

    int compared = 0;
    const auto check = [&](std::string_view spelling, int order, std::string_view route,
                           const Evaluator& evaluator) {
        const Sweep::Verdict verdict = sweep.judge(order, evaluator);
        compared += verdict.compared;
        CHECK_MESSAGE(
            verdict.wrong == 0,
            fmt::format("{}, {}, order {}, {}: {} of {} points are wrong; {}", formula.name,
                        spelling, order, route, verdict.wrong, verdict.compared, verdict.worst));
    };

    for (const int order : {0, 1, 2}) {
        const Expr result = raw_derivative(program.root, target, order);
        check("as written", order, "reference", by_reference(result));
        check("as written", order, "native", by_native_code(program, result));
        check("as written", order, "simplified", by_native_code(program, simplify(result)));
    }
    for (const std::uint64_t seed : seeds(3)) {
        Random random = random_for(formula, seed);
        const Expr root = respell(program.root, random);
        std::string spelling = fmt::format("seed {}, as {}", seed, to_string(root));
        std::ranges::replace(spelling, '\n', ';');
        for (const int order : {0, 1, 2})
            check(spelling, order, "reference", by_reference(raw_derivative(root, target, order)));
    }
    // There are 18 sweeps, and the shortest path has more than 30 points.
    CHECK(compared >= floor_of(18 * 30));
}

void check_formulas(const std::vector<Textbook>& formulas) {
    for (const Textbook& formula : formulas) {
        SUBCASE(formula.name.c_str()) { check_formula(formula); }
    }
}

TEST_CASE("tails are right") { check_formulas(tails()); }

TEST_CASE("removable singularities are right") { check_formulas(removable_singularities()); }

TEST_CASE("smooth functions of kinks are right") { check_formulas(smooth_through_kinks()); }

TEST_CASE("zero weights and infinite bounds are right") { check_formulas(zeros_and_infinities()); }

TEST_CASE("repeated eigenvalues are right") { check_formulas(repeated_eigenvalues()); }

}  // namespace
}  // namespace teq::test
