#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {

Problem lse(Input& input, Wanted wanted) {
    const Expr x = input.symbol("x", 1);
    return value_or_gradient(wanted, max(x) + log(sum(exp(x - max(x)))), x);
}

}  // namespace gradbench::evals
