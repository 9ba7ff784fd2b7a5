#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/properties/samples.hpp"

namespace teq::test {
namespace {

void check_by_differences(const Trial& trial, const Expr& y, const Expr& claimed, int order = 1) {
    const DerivativeCheck check =
        check_derivative(y, trial.x, claimed, trial.values,
                         {.order = order, .sizes = trial.sizes, .max_directions = 6});
    INFO(to_string(check));
    CHECK(check.passed);
    CHECK(check.skipped * 10 <= check.compared);
}

/// The sum of a full derivative times v over its last axes.
Expr along(const Expr& derivative, const Expr& v) {
    std::vector<int> axes(v.rank());
    std::iota(axes.begin(), axes.end(), derivative.rank() - v.rank());
    return sum(derivative * v, axes);
}

// NaN matches NaN and empty matches empty, so without this a property could hold of nothing.
TEST_CASE("samples are finite, and most have a gradient that is not 0") {
    int sloped = 0;
    for_each_trial(200, {}, [&](Trial& trial) {
        const std::vector<double> slopes = trial.evaluate(derive(trial.root, trial.x)).values();
        for (const std::vector<double>& values : {trial.evaluate(trial.root).values(), slopes})
            CHECK(std::ranges::all_of(values, [](double x) { return std::isfinite(x); }));
        if (std::ranges::any_of(slopes, [](double x) { return x != 0; })) ++sloped;
    });
    CHECK(sloped >= floor_of(155));
}

TEST_CASE("a gradient equals finite differences") {
    for_each_trial(400, {.depth = 4}, [](Trial& trial) {
        const Expr y = sum(trial.root * trial.direction(trial.root));
        const Expr gradient = derive(y, trial.x);
        CHECK((gradient.type() == trial.x.type()));
        check_by_differences(trial, y, gradient);
    });
}

TEST_CASE("an f32 gradient equals the f64 one") {
    for_each_trial(100, {.dtype = DType::f32}, [](Trial& trial) {
        Substitutions wider;
        for (const Expr& input : trial.inputs) wider.emplace_back(input, cast(input, DType::f64));
        const Tensor gradient = trial.evaluate(derive(trial.root, trial.x));
        CHECK(gradient.dtype() == DType::f32);
        CHECK(gradient ==
              near_or_noise(trial.evaluate(derive(substitute(trial.root, wider), trial.x))));
    });
}

TEST_CASE("one sweep gives the gradient of every input") {
    for_each_trial(60, {}, [](Trial& trial) {
        const std::vector<Expr> gradients = derive(trial.root, trial.inputs);
        for (std::size_t i = 0; i < gradients.size(); ++i)
            CHECK(trial.evaluate(gradients[i]) ==
                  near_or_noise(trial.evaluate(derive(trial.root, trial.inputs[i]))));
    });
}

TEST_CASE("a gradient by an intermediate equals finite differences") {
    int compared = 0;
    for_each_trial(150, {}, [&](Trial& trial) {
        const Graph graph{trial.root};
        const Expr& target = graph[trial.random.below(graph.size())];
        if (target.dtype() != DType::f64 || !target.has_inputs()) return;
        // Moving a value such as relu(x) on its own may break a tie, so kinks are allowed here.
        const DerivativeCheck check =
            check_derivative(sum(trial.root), target, derive(trial.root, target), trial.values,
                             {.sizes = trial.sizes, .max_directions = 6});
        INFO(to_string(check));
        CHECK((check.passed || check.compared == 0));
        if (check.compared > 0) ++compared;
    });
    CHECK(compared >= floor_of(110));
}

TEST_CASE("a Jacobian equals finite differences") {
    for_each_trial(200, {.max_size = 4}, [](Trial& trial) {
        check_by_differences(trial, trial.root, jacobian(trial.root, trial.x));
    });
}

TEST_CASE("Hessians and third derivatives equal finite differences") {
    for_each_trial(150, {.max_size = 3, .scalar = true}, [](Trial& trial) {
        const int order = trial.size_of(trial.x) <= 4 ? 3 : 2;
        check_by_differences(trial, trial.root, derivative(trial.root, trial.x, order), order);
    });
}

TEST_CASE("jvp and vjp are products with the Jacobian") {
    for_each_trial(150, {.max_size = 4}, [](Trial& trial) {
        const Expr& y = trial.root;
        const Expr v = trial.direction(trial.x);
        const Expr u = trial.direction(y);
        const Expr tangent = jvp(y, trial.x, v);
        CHECK(trial.evaluate(tangent) ==
              near_or_noise(trial.evaluate(along(jacobian(y, trial.x), v))));
        CHECK(trial.evaluate(sum(vjp(y, trial.x, u) * v)) ==
              near_or_noise(trial.evaluate(sum(u * tangent))));
    });
}

TEST_CASE("every nesting of forward and reverse gives the product with the Hessian") {
    for_each_trial(120, {.max_size = 3, .scalar = true}, [](Trial& trial) {
        const Expr& y = trial.root;
        const Expr& x = trial.x;
        const Expr v = trial.direction(x);
        const Tensor expected = trial.evaluate(along(hessian(y, x), v));
        CHECK(trial.evaluate(hvp(y, x, v)) == near_or_noise(expected));
        CHECK(trial.evaluate(jvp(derive(y, x), x, v)) == near_or_noise(expected));
        CHECK(trial.evaluate(derive(jvp(y, x, v), x)) == near_or_noise(expected));
        CHECK(trial.evaluate(jvp(jvp(y, x, v), x, v)) ==
              near_or_noise(trial.evaluate(sum(hvp(y, x, v) * v))));
    });
}

TEST_CASE("vmap equals a loop, for values and for gradients") {
    for_each_trial(200, {.max_size = 4}, [](Trial& trial) {
        Shape shape = trial.x.shape();
        shape.insert(shape.begin(), 2);
        const Expr batch = trial.add_symbol(shape, DType::f64, trial.random, 0.5, 1.5);
        for (const Expr& y : {trial.root, derive(trial.root, trial.x)}) {
            const auto at = [&](const Expr& item) { return substitute(y, {{trial.x, item}}); };
            const Expr looped = stack({at(batch[0]), at(batch[1])});
            const Expr mapped = vmap(at, batch);
            CHECK(trial.evaluate(mapped) == near_or_noise(trial.evaluate(looped)));
            CHECK(trial.evaluate(derive(mapped, batch)) ==
                  near_or_noise(trial.evaluate(derive(looped, batch))));
        }
    });
}

TEST_CASE("binding sizes, stabilising and expanding keep the value") {
    for_each_trial(150, {}, [](Trial& trial) {
        const std::vector<Expr> roots{trial.root, derive(trial.root, trial.x)};
        for (const auto& changed : {bind_sizes(roots, trial.sizes), stabilize(roots),
                                    prune_loops(roots), expand_definitions(roots)})
            for (std::size_t i = 0; i < roots.size(); ++i)
                CHECK(trial.evaluate(changed[i]) == near_or_noise(trial.evaluate(roots[i])));
    });
}

}  // namespace
}  // namespace teq::test
