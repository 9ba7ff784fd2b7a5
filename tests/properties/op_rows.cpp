#include <cmath>
#include <limits>

#include "tests/properties/samples.hpp"

namespace teq::test {
namespace {

/// A node of a pointwise row on scalar symbols, with comparisons where it needs conditions.
Expr instance_of(const OpInfo& row) {
    const bool logical = row.op == Op::logical_and || row.op == Op::logical_or ||
                         row.op == Op::logical_not || row.op == Op::rarely;
    std::vector<Expr> operands;
    for (int i = 0; i < (row.arity != OpInfo::variadic ? row.arity : row.definition ? 2 : 3); ++i) {
        const Expr x = symbol(std::string{"abcc"[i]});
        const bool condition =
            logical ||
            (i == 0 && (row.op == Op::where || row.op == Op::zero_at || row.op == Op::patched));
        operands.push_back(condition ? x > 0 : x);
    }
    if (row.op == Op::polygamma) operands[0] = 2;
    if (row.op == Op::shown_as) operands[0] = operands[1];
    if (row.op == Op::patched) operands[2] = operands[3] = 0;
    if (row.op == Op::log_given_magnitude) operands[0] = log(abs(operands[1]));
    return row.op == Op::cast ? cast(operands[0], DType::f32) : make(row.op, operands);
}

void for_each_pointwise_row(const std::function<void(const OpInfo&, const Expr&)>& test) {
    for (const OpInfo& row : op_table()) {
        if (row.family != Family::pointwise) continue;
        INFO(std::string{row.name});
        test(row, instance_of(row));
    }
}

TEST_CASE("every pointwise slope equals finite differences, up to the second order") {
    int compared = 0;
    for_each_pointwise_row([&](const OpInfo& /*row*/, const Expr& node) {
        if (!is_real(node.dtype())) return;
        int points = 0;
        for (const std::uint64_t seed : seeds(16)) {
            Random random{seed};
            const Bindings at{{"a", random.uniform(-2, 3)},
                              {"b", random.uniform(-2, 3)},
                              {"c", random.uniform(-2, 3)}};
            if (!std::isfinite(evaluate(node, at).item())) continue;
            ++points;
            for (const Expr& x : free_symbols({&node, 1})) {
                const DerivativeCheck check =
                    check_derivative(node, x, hessian(node, x), at, {.order = 2});
                INFO(to_string(check));
                CHECK(check.passed);
            }
        }
        CHECK(points >= floor_of(3));
        compared += points;
    });
    CHECK(compared >= floor_of(800));
}

TEST_CASE("every pointwise definition equals the value, at the corners too") {
    constexpr double inf = std::numeric_limits<double>::infinity();
    const Tensor corners{{0, -0.0, 1, -1, 0.3, -2.5, 1e-200, 40, -40, 800, -800, 1e200, -1e200, inf,
                          -inf, std::nan("")},
                         {16}};
    const Expr column = symbol("column", {16, 1});
    const Expr row_vector = symbol("row", {16});
    const Bindings at{{column, corners.reshaped({16, 1})}, {row_vector, corners}};
    for_each_pointwise_row([&](const OpInfo& row, const Expr& node) {
        if (!row.definition) return;
        const Expr y = vmap({&node, 1}, {{symbol("a"), broadcast_to(column, {16, 16})},
                                         {symbol("b"), broadcast_to(row_vector, {16, 16})}})
                           .front();
        CHECK(evaluate(expand_definitions({&y, 1}).front(), at) ==
              relatively_near(evaluate(y, at), 1e-14));
    });
}

TEST_CASE("every pointwise textbook form equals the value at ordinary points") {
    for_each_pointwise_row([](const OpInfo& row, const Expr& node) {
        if (!row.textbook || row.op == Op::zero_at || row.op == Op::patched || row.op == Op::rarely)
            return;
        for (const double a : {-1.7, 0.4, 2.2})
            CHECK(evaluate(row.textbook(node), {{"a", a}, {"b", 0.6}}) ==
                  near(evaluate(node, {{"a", a}, {"b", 0.6}})));
    });
}

}  // namespace
}  // namespace teq::test
