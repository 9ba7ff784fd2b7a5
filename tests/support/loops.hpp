#pragma once

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/native.hpp"
#include "tests/support/near.hpp"

namespace teq::test {

inline Expr integer(std::int64_t number) { return cast(number, DType::i64); }

/// The square root of `a` by Heron's method.
inline Expr heron(const Expr& a, const WhileOptions& options = {}) {
    return while_loop([&](States s) { return abs(s[0] * s[0] - a) > 1e-13 * a; },
                      [&](States s) { return std::vector{(s[0] + a / s[0]) / 2}; }, {a},
                      options)[0];
}

/// x^n, by a loop that counts up to the i64 n.
inline Expr counted_power(const Expr& x, const Expr& n, const WhileOptions& options = {}) {
    return while_loop([&](States s) { return s[0] < n; },
                      [&](States s) { return std::vector{s[0] + 1, s[1] * x}; }, {integer(0), 1},
                      options)[1];
}

/// Checks that the reference evaluator and native code both give the expected values.
inline void check_both(const std::vector<Expr>& roots, const Bindings& values,
                       const std::vector<Tensor>& expected, const CompileOptions& options = {}) {
    const std::vector<Tensor> reference = evaluate(roots, values, options.sizes);
    const std::vector<Tensor> native = run_native(roots, values, options);
    for (std::size_t k = 0; k < roots.size(); ++k) {
        INFO("root ", k);
        CHECK(reference[k] == near(expected[k]));
        CHECK(native[k] == near(expected[k]));
    }
}

inline std::size_t scratch_of(const std::vector<Expr>& roots, const CompileOptions& options = {}) {
    return compile(free_symbols(roots), roots, options).executable().scratch_bytes();
}

}  // namespace teq::test
