#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {
namespace {

/// Lower triangular matrices from their diagonals and, column by column, what lies below.
Expr triangles(const Expr& diagonal, const Expr& below) {
    const std::int64_t d = diagonal.dim(1).value();
    const Expr entries =
        teq::concat({diagonal, reshape(below, {below.dim(0), d * (d - 1) / 2})}, 1);
    std::vector<double> places(d * d);
    std::int64_t next = d;
    for (std::int64_t j = 0; j < d; ++j)
        for (std::int64_t i = j; i < d; ++i) places[i * d + j] = i == j ? j : next++;
    return tril(gather(entries, teq::literal(places, {d, d}, DType::i64), 1));
}

Expr log_multivariate_gamma(const teq::Dim& d, const Expr& a) {
    const Expr halves = cast(teq::arange(d), DType::f64) / 2;
    return Expr{d * (d - 1)} / 4 * log(teq::pi()) + sum(lgamma(a - halves));
}

}  // namespace

Problem gmm(Input& input, Wanted wanted) {
    const Expr x = input.symbol("x", 2);
    const Expr alpha = input.symbol("alpha", 1);
    const Expr mu = input.symbol("mu", 2);
    const Expr q = input.symbol("q", 2);
    const Expr l = input.symbol("l", 2);
    const Expr m = input.symbol("m", 0);
    const Expr gamma = input.symbol("gamma", 0);
    const Expr n = x.dim(0), d = x.dim(1), k = alpha.dim(0);

    const Expr factors = triangles(exp(q), l);
    const Expr whitened = teq::einsum("kij,nkj->nki", {factors, expand_dims(x, 1) - mu});
    const Expr beta = alpha + sum(q, 1) - sum(pow(whitened, 2), 2) / 2;
    const Expr likelihood =
        sum(logsumexp(beta, 1)) - n * (d / 2 * log(2 * teq::pi()) + logsumexp(alpha));

    const Expr freedom = d + m + 1;
    const Expr normalizer =
        freedom * d * log(gamma / teq::sqrt(2)) - log_multivariate_gamma(x.dim(1), freedom / 2);
    const Expr prior = k * normalizer - pow(gamma, 2) / 2 * sum(pow(factors, 2)) + m * sum(q);

    if (wanted == Wanted::primal) return {{likelihood + prior}};
    return {derive(likelihood + prior, {alpha, mu, q, l}), [](const Results& slopes) {
                return Json{{"alpha", nested(slopes[0])},
                            {"mu", nested(slopes[1])},
                            {"q", nested(slopes[2])},
                            {"l", nested(slopes[3])}};
            }};
}

}  // namespace gradbench::evals
