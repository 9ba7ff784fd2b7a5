#include "teq/algebra/analysis.hpp"

#include <teq/teq.hpp>

#include "tests/support/near.hpp"
#include "tests/support/random_expr.hpp"

namespace teq::test {
namespace {

using algebra::properties;

algebra::Properties of(const std::string& formula) {
    return properties(parse("A: [n, n]; v: [n]; " + formula).root);
}

TEST_CASE("the analysis reads signs through arithmetic") {
    CHECK(of("1 + x^2/exp(y)").never_negative);
    CHECK(of("x*x - -abs(y)").never_negative);
    CHECK(of("-sum(v^2)/n - 1").never_positive);
    CHECK(!of("x^3").never_negative);
    CHECK(!of("x^2 - y^2").never_negative);
    CHECK(!of("x^2 - y^2").never_positive);
}

TEST_CASE("the analysis finds diagonals, outer products, roots and exponentials") {
    CHECK(of("2*diag(v)*A/x").has_diagonal);
    CHECK(!of("A/diag(v)").has_diagonal);
    CHECK(of("x*outer(v, v)").is_outer_product);
    CHECK(!of("A*outer(v, v)").is_outer_product);
    CHECK(of("A*v*x").has_structure);
    CHECK(!of("A*A*x").has_structure);
    CHECK(of("-y/sqrt(x)").has_root);
    CHECK(!of("y*(1 + sqrt(x))").has_root);
    CHECK(of("1 + cosh(x)^2").grows_fast);
    CHECK(!of("sin(exp(x))").grows_fast);
}

TEST_CASE("no depth hides a sign") {
    Expr chain = pow(symbol("x"), 2);
    for (int k = 0; k < 100'000; ++k) chain = chain / 2 + 1;
    CHECK(properties(chain).never_negative);
    CHECK(properties(-chain).never_positive);
}

TEST_CASE("every sign that the analysis claims shows in the values") {
    int compared = 0;
    for (const auto seed : seeds(300)) {
        CAPTURE(seed);
        const Sample sample = random_sample(seed, {});
        const Graph graph{sample.root};
        for (const Expr& node : graph) {
            const algebra::Properties found = properties(node);
            if (!node.has_inputs() || !(found.never_negative || found.never_positive)) continue;
            INFO(to_string(node));
            CHECK(sample.evaluate(any(found.never_negative ? node < 0 : node > 0)).item() == 0);
            ++compared;
        }
    }
    CHECK(compared >= floor_of(100));
}

}  // namespace
}  // namespace teq::test
