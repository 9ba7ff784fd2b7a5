#include <algorithm>
#include <cstdint>
#include <string>

#include <fmt/format.h>

#include <teq/graph.hpp>
#include <teq/teq.hpp>

#include "tests/support/near.hpp"
#include "tests/support/routes.hpp"

namespace teq::test {
namespace {

TEST_CASE("a zero stops an infinity in forward mode too") {
    Routes routes;
    routes.add("x: [3]; jvp(sum(1/(1 + (x/K)^(-s))), K, 1)", "x=[0, 2, 2]; K=2; s=1.5", "-0.375");
    routes.add("x: [2]; jvp(sqrt(sum((x - mean(x))^2)/(n - 1)) + x[0], x, [1, 1])", "x=[2, 2]; n=2",
               "1");
    routes.add("jvp(sqrt(z^2 + z^4), z, 1)", "z=0", "0");
}

TEST_CASE("a tall Jacobian forms no square of its rows, and keeps its values and its text") {
    constexpr std::int64_t rows = 1024;
    // The first row is at a corner of most of the formulas, and x saturates the exponentials.
    const Expr row = cast(arange(rows), DType::f64);
    const Bindings at{{"W", evaluate(stack({row / 64, sin(row)}, 1), {})},
                      {"x", evaluate(parse("[400, 0.5]").root, {})}};
    for (const char* formula :
         {"softmax(z)", "exp(z)/(1 + sum(exp(z)))", "z/norm(z)", "relu(z)/sum(relu(z))",
          "sqrt(z^2 + z^4)", "(sin(z)/z)/sum(sin(z)/z)", "1/(1 + (W[:, 0]/x[0])^(-x[1]))",
          "exp(-sqrt(W[:, 0]/x[1]^2))", "x[0]*exp(-x[1]*W[:, 0])"}) {
        INFO(std::string{formula});
        const Program program = parse(fmt::format("W: [m, 2]; x: [2]; z = W @ x; {}", formula));
        const Expr x = program.target("x");
        const auto sized = [&](const Expr& e) {
            return bind_sizes({&e, 1}, {{"m", rows}}).front();
        };
        // While the rows have only a name, the Jacobian is taken in reverse.
        const Expr reverse = sized(jacobian(program.root, x));
        const Expr tall = jacobian(sized(program.root), x);
        CHECK(evaluate(tall, at) == near(evaluate(reverse, at)));
        CHECK(to_string(simplify(tall)) == to_string(simplify(reverse)));
        for (const Expr& node : Graph{final_form({tall}, {Goal::work})})
            CHECK(std::ranges::count(node.shape(), Dim{rows}) <= 1);
    }
}

}  // namespace
}  // namespace teq::test
