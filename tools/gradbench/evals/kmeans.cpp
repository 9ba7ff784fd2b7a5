#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {

Problem kmeans(Input& input, Wanted wanted) {
    const Expr points = input.symbol("points", 2);
    const Expr centroids = input.symbol("centroids", 2);

    const Expr distances = sum(pow(expand_dims(points, 1) - centroids, 2), 2);
    const Expr cost = sum(min(distances, 1));
    if (wanted == Wanted::primal) return {{cost}};

    // The Hessian is diagonal, so its product with ones is that diagonal.
    return {{derive(cost, centroids) / hvp(cost, centroids, teq::ones(centroids.shape()))}};
}

}  // namespace gradbench::evals
