#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {

Problem hello(Input& input, Wanted wanted) {
    const Expr x = input.symbol("", 0);
    return value_or_gradient(wanted, x * x, x);
}

}  // namespace gradbench::evals
