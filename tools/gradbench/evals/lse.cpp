#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {

Problem lse(Input& input, Wanted wanted) {
    const Expr x = input.symbol("x", 1);
    const Expr y = max(x) + log(sum(exp(x - max(x))));
    if (wanted == Wanted::primal) return {{y}};

    // Without a builder, `derive` would put in the `logsumexp` op, which the eval asks to avoid.
    teq::DefaultGradientBuilder as_written;
    return {derive(y, {x}, as_written)};
}

}  // namespace gradbench::evals
