#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {

Problem llsq(Input& input, Wanted wanted) {
    const Expr x = input.symbol("x", 1);
    const std::int64_t n = input.size("n", 2);

    // An exact numerator keeps the middle point at 0, where the sign jumps.
    const Expr t = cast(2 * teq::arange(n) - (n - 1), DType::f64) / (n - 1);
    Expr polynomial = 0;
    for (std::int64_t j = x.dim(0).value(); j-- > 0;) polynomial = polynomial * t + x[j];
    return value_or_gradient(wanted, sum(pow(sign(t) - polynomial, 2)) / 2, x);
}

}  // namespace gradbench::evals
