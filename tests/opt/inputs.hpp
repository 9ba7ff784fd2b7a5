#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <teq/attribute.hpp>
#include <teq/derive.hpp>
#include <teq/evaluate.hpp>
#include <teq/graph.hpp>
#include <teq/parse.hpp>
#include <teq/print.hpp>

#include "tests/support/random.hpp"

namespace teq::test {

inline const Sizes& small_sizes() {
    static const Sizes sizes{{"m", 5}, {"n", 4}, {"k", 3}, {"p", 2}};
    return sizes;
}

/// A value from `draw` for each entry of each symbol. Square matrices are well-conditioned.
template <class Draw>
Bindings inputs_for(const std::vector<Expr>& roots, const Draw& draw) {
    Bindings bindings;
    for (const Expr& input : free_symbols(roots)) {
        Shape shape = input.shape();
        for (Dim& size : shape) size = size.bind(small_sizes());
        std::vector<double> values(element_count(shape).value());
        std::ranges::generate(values, draw);
        const std::int64_t rows = input.rank() == 2 && shape[0] == shape[1] ? shape[0].value() : 0;
        for (std::int64_t i = 0; i < rows; ++i) {
            values[i * rows + i] += 9;
            for (std::int64_t j = 0; j < i && input.attribute<Symbol>().symmetric; ++j)
                values[i * rows + j] = values[j * rows + i];
        }
        bindings.set(input, Tensor{values, extents(shape)});
    }
    return bindings;
}

/// Whether the value is finite only by way of an infinity, as 1/(1/x) is at 0. Choices do not
/// count.
inline bool passes_through_infinity(const Expr& root, const Bindings& inputs) {
    const Graph graph{root};
    bool infinite = false;
    for (const Expr& node : graph) {
        if (node.op() == Op::where || node.op() == Op::zero_at) return false;
        const std::vector<double> values = evaluate(node, inputs, small_sizes()).values();
        infinite = infinite || std::ranges::any_of(values, [](double x) { return std::isinf(x); });
    }
    return infinite;
}

/// The promise of a rewrite: no finite entry changes. Returns how many entries were finite.
inline int check_same_value(const Expr& before, const Expr& after, const Bindings& inputs) {
    REQUIRE(before.shape() == after.shape());
    const std::vector<Tensor> values = evaluate({before, after}, inputs, small_sizes());
    const std::vector<double> expected = values[0].values();
    const std::vector<double> actual = values[1].values();
    int finite = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
        if (!std::isfinite(expected[i])) continue;
        ++finite;
        // Where terms near 1 cancel, their rounding errors are all that is left.
        if (std::abs(actual[i] - expected[i]) <= 1e-8 * std::abs(expected[i]) + 1e-13) continue;
        if (passes_through_infinity(before, inputs)) return 0;
        FAIL_CHECK(to_string(before), " is ", expected[i], ", but ", to_string(after), " is ",
                   actual[i]);
    }
    return finite;
}

inline Expr derivative_of(const std::string& program, const std::string& target, int order = 1) {
    const Program parsed = parse(program);
    return derivative(parsed.root, parsed.find(target), order);
}

}  // namespace teq::test
