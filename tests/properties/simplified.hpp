#pragma once

#include "tests/properties/samples.hpp"

namespace teq::test {

/// Checks that simplifying for either goal keeps the type and the value.
inline void check_simplified(const Expr& raw, const Bindings& at, const Sizes& sizes,
                             std::optional<double> tolerance = {}) {
    const Tensor expected = evaluate(raw, at, sizes);
    for (const Goal goal : {Goal::length, Goal::work}) {
        INFO("goal ", static_cast<int>(goal), ": ", to_string(raw));
        Expr simple = raw;
        CHECK_NOTHROW(simple = simplify(raw, {.goal = goal}));
        INFO("became ", to_string(simple));
        CHECK((simple.type() == raw.type()));
        CHECK(evaluate(simple, at, sizes) == near_or_noise(expected, tolerance));
    }
}

}  // namespace teq::test
