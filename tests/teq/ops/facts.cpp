#include <array>
#include <cmath>

#include <doctest/doctest.h>

#include <teq/teq.hpp>

#include "tests/support/near.hpp"
#include "tests/support/random.hpp"

// What the op table says of each op, against the op's own values.
namespace teq {
namespace {

constexpr std::array magnitudes{1e-9, 0.3, 0.9, 1.0, 1.7, 4.5, 30.0};

double value_at(const OpInfo& row, double a, double b = 1) {
    const std::array operands{a, b, b};
    return row.value(std::span{operands}.first(row.arity == OpInfo::variadic ? 2 : row.arity));
}

bool agree(double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= 1e-15 * std::abs(a);
}

TEST_CASE("an op with a parity has it") {
    int tested = 0;
    for (const OpInfo& row : op_table()) {
        if (row.facts.parity == 0) continue;
        INFO(row.name);
        REQUIRE(row.arity == 1);
        ++tested;
        for (const double x : magnitudes)
            CHECK(agree(value_at(row, -x), row.facts.parity * value_at(row, x)));
    }
    CHECK(tested >= 16);
}

TEST_CASE("an op that is never negative is not, at operands of either sign") {
    int tested = 0;
    for (const OpInfo& row : op_table()) {
        if (!row.facts.never_negative || !row.value) continue;
        INFO(row.name);
        ++tested;
        for (const double a : magnitudes)
            for (const double b : {-2.0, 0.0, 2.0})
                CHECK(!(value_at(row, a, b) < 0 || value_at(row, -a, b) < 0));
    }
    CHECK(tested >= 11);
}

TEST_CASE("a function has an edge at 0 or at whole numbers only where its values show one") {
    for (const OpInfo& row : op_table()) {
        if (!row.value || row.facts.is_stand_in || row.op == Op::pow) continue;
        INFO(row.name);
        const bool ends_at_zero =
            std::isnan(value_at(row, -1e-9)) && !std::isnan(value_at(row, 1e-9));
        if (row.arity == 1) CHECK(ends_at_zero == (row.facts.edge == Edge::at_zero));
        const auto jumps_at = [&](double x) {
            return std::abs(value_at(row, x + 1e-12) - value_at(row, x - 1e-12)) > 0.5;
        };
        CHECK((jumps_at(7) || jumps_at(7.5)) == (row.facts.edge == Edge::at_whole_numbers));
    }
}

TEST_CASE("an op with a core rank works on each entry of a batch alone, and on nothing smaller") {
    test::Random random{1};
    int tested = 0;
    for (const OpInfo& row : op_table()) {
        INFO(row.name);
        const int core = row.facts.core_rank;
        REQUIRE((core > 0) == (row.family == Family::linear_algebra));
        if (core == 0) continue;
        ++tested;
        const auto results_of = [&](const Expr& x) {
            std::vector operands{x};
            if (row.arity != 1) operands.push_back(sin(x));
            const bool has_diagonal = row.op == Op::tril || row.op == Op::triu;
            const Expr y = make(row.op, operands, has_diagonal ? Position{0} : Attribute{});
            std::vector<Expr> results;
            for (int k = 0; k < std::ssize(y.type().elements); ++k)
                results.push_back(project(y, k));
            return results.empty() ? std::vector{y} : results;
        };
        const Expr noise = symbol("noise", Shape(core + 1, 3));
        const Expr batch = noise + 4 * eye(3);
        const Bindings at{{noise, random.tensor(Extents(core + 1, 3))}};
        const std::vector<Expr> together = results_of(batch);
        for (int i = 0; i < 3; ++i)
            for (std::size_t k = 0; const Expr& alone : results_of(batch[i]))
                CHECK(evaluate(together[k++][i], at) == test::near(evaluate(alone, at)));
        CHECK_THROWS_AS(results_of(batch[0][0]), ShapeError);
    }
    CHECK(tested >= 10);
}

TEST_CASE("formulas cannot name the ops that stand in for stable forms") {
    CHECK(info(Op::log_cosh).facts.is_stand_in);
    CHECK_THROWS_AS(parse("log_cosh(x)"), Error);
    CHECK(parse("log_cosh(x) = x; log_cosh(y)").root == symbol("y"));
}

}  // namespace
}  // namespace teq
