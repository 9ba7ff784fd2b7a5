#include <cmath>

#include <malloc.h>
#include <sys/resource.h>

#include "tests/properties/samples.hpp"
#include "tests/support/stack.hpp"

namespace teq::test {
namespace {

TEST_CASE("a chain a million nodes deep needs 1 MB of stack and under 1 GB of memory") {
    const std::size_t nodes_before = live_node_count();
    with_stack_of(1024, [] {
        const Expr x = symbol("x");
        Expr y = x;
        double value = 0.5;
        double slope = 1;
        for (int step = 0; step < 500'000; ++step) {
            y = sin(y) + x;
            slope = std::cos(value) * slope + 1;
            value = std::sin(value) + 0.5;
        }
        const Expr derivative = simplify(derive(y, x));
        CHECK(to_string(derivative).size() > 1'000'000);
        CHECK(evaluate(y, {{x, 0.5}}) == near(value));
        CHECK(evaluate(derivative, {{x, 0.5}}) == near(slope));
    });
    // Rules and constants that were set up on first use stay.
    CHECK(live_node_count() < nodes_before + 10'000);

    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    // AddressSanitizer pads each block and keeps freed ones. Its heap reads as empty.
    if (mallinfo2().arena > 0) CHECK(usage.ru_maxrss < 1'000'000'000 / 1024);
}

TEST_CASE("a graph with 2^100 paths stays as small as it is") {
    const Expr x = symbol("x");
    Expr doubled = x;
    Expr averaged = x;
    for (int step = 0; step < 100; ++step) {
        doubled = doubled + doubled;
        averaged = (averaged + sin(averaged)) / 2;
    }
    CHECK(evaluate(simplify(derive(doubled, x)), {{x, 3.0}}) == Tensor{0x1p100});

    const Expr second = simplify(hessian(averaged, x));
    CHECK(check_derivative(averaged, x, second, {{x, 0.3}}, {.order = 2}).passed);
    const std::string text = to_string(second);
    CHECK(text.size() < 100'000);
    CHECK(evaluate(parse(text).root, {{x, 0.3}}) == near(evaluate(second, {{x, 0.3}})));
}

}  // namespace
}  // namespace teq::test
