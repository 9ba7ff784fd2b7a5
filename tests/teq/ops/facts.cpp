#include <algorithm>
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

/// A node of each op that a row calls linear, or that has a form for its tails.
std::vector<Expr> sample_nodes() {
    const Graph graph{parse(R"(
        A, B: [3, 3]; u, v: [3]; X: [1, 1, 3, 3]; W: [1, 1, 2, 2]
        L = [A + B, A - B, A*B, A/B, -A, A @ B, where(u > 0, A, B), stop_gradient(A), tril(A),
             triu(A), solve(A, B), cumsum(A, axis=0), grad(sum(cumsum(A, axis=0)*B), A), A[[2, 0, 0]],
             grad(sum(A[[2, 0, 0]]*B), A), concat([A, B])[::2], grad(sum(A[1:]*B[1:]), A), cross(A, B),
             cast(A, "f32"), grad(norm(A), A), exp(A), expm1(A), cosh(A), sigmoid(A), erf(A), erfc(A),
             softmax(A), grad(sum(tanh(A)), A), tanh(A), atan(A), sinh(A), softplus(A)]
        sum(reshape(L, [-1])) + sum(conv2d(X, W)) + det(A))")
                          .root};
    return {graph.begin(), graph.end()};
}

/// Calls `test` on a node of each row for which `holds`, with symbols for its real operands.
void for_each_row(bool (*holds)(const OpInfo&),
                  const std::function<void(const Expr&, const Bindings&)>& test) {
    const std::vector<Expr> nodes = sample_nodes();
    test::Random random{2};
    for (const OpInfo& row : op_table()) {
        if (!holds(row)) continue;
        INFO(row.name);
        const auto sample = std::ranges::find(nodes, row.op, &Expr::op);
        REQUIRE(sample != nodes.end());
        std::vector<Expr> operands{sample->operands().begin(), sample->operands().end()};
        for (int k = 0; Expr & operand : operands)
            if (is_real(operand.dtype()))
                operand = symbol("x" + std::to_string(k++), operand.shape());
        const Expr y = rebuild(*sample, operands);
        Bindings at;
        for (const Expr& x : free_symbols({&y, 1})) at.set(x, random.tensor(extents(x.shape())));
        test(y, at);
    }
}

TEST_CASE("an op is linear where its row says so") {
    const auto is_linear = [](const OpInfo& row) { return row.facts.linear != Linear::in_none; };
    for_each_row(is_linear, [](const Expr& y, const Bindings& at) {
        const auto check_in = [&](std::span<const Expr> operands) {
            const auto moved = [&](Expr (*move)(const Expr&)) {
                Substitutions changes;
                for (const Expr& x : operands)
                    if (is_real(x.dtype())) changes.emplace_back(x, move(x));
                return substitute(y, changes);
            };
            CHECK(evaluate(moved([](const Expr& x) { return sin(x) - 2 * x; }), at) ==
                  test::near(evaluate(moved(sin) - 2 * y, at)));
        };
        const Linear linear = y.info().facts.linear;
        if (linear == Linear::in_all) check_in(y.operands());
        if (linear == Linear::in_first || linear == Linear::in_each)
            check_in(y.operands().first(1));
        if (linear == Linear::in_last || linear == Linear::in_each) check_in(y.operands().last(1));
    });
}

TEST_CASE("an op's complement and logarithm are 1 - y and log(y)") {
    for_each_row([](const OpInfo& row) { return row.complement || row.logarithm; },
                 [](const Expr& y, const Bindings& at) {
                     const OpInfo& row = y.info();
                     if (row.complement)
                         CHECK(evaluate(row.complement(y), at) == test::near(evaluate(1 - y, at)));
                     if (row.logarithm)
                         CHECK(evaluate(row.logarithm(y), at) == test::near(evaluate(log(y), at)));
                 });
}

TEST_CASE("an op's tail and saturation add up to its value, near 0 and far out") {
    for_each_row(
        [](const OpInfo& row) { return row.tail || row.saturation; },
        [](const Expr& node, const Bindings& at) {
            for (const int scale : {-14, -1, 1, 14}) {
                const Expr y = rebuild(node, std::array{scale * node.operand(0)});
                const auto check = [&](const Expr& whole) {
                    CHECK(evaluate(whole, at) == test::relatively_near(evaluate(y, at), 1e-12));
                };
                if (y.info().tail) check(y.info().tail(y)[0] * exp(y.info().tail(y)[1]));
                if (y.info().saturation)
                    check(y.info().saturation(y)[0] + y.info().saturation(y)[1]);
            }
        });
}

TEST_CASE("a function grows fast exactly if it overflows at 1000") {
    for (const OpInfo& row : op_table()) {
        if (!row.value || row.arity != 1) continue;
        INFO(row.name);
        CHECK(row.facts.grows_fast == std::isinf(value_at(row, 1000)));
    }
}

TEST_CASE("formulas cannot name the ops that stand in for stable forms") {
    CHECK(info(Op::log_cosh).facts.is_stand_in);
    CHECK_THROWS_AS(parse("log_cosh(x)"), Error);
    CHECK(parse("log_cosh(x) = x; log_cosh(y)").root == symbol("y"));
}

}  // namespace
}  // namespace teq
