#include <array>

#include <teq/derive.hpp>
#include <teq/movement.hpp>
#include <teq/parse.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "tests/support/exported.hpp"
#include "tests/support/native.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random.hpp"
#include "tests/support/random_element.hpp"
#include "tests/support/routes.hpp"

namespace teq::test {
namespace {

void check_native(const std::vector<Expr>& roots, const Bindings& at, std::uint64_t seed) {
    const std::vector<Tensor> native =
        run_native(roots, at, {.vector_bytes = std::array{16, 32, 64}[seed % 3]});
    const std::vector<Tensor> reference = evaluate(roots, at);
    for (std::size_t k = 0; k < roots.size(); ++k)
        CHECK(native[k] == near_or_noise(reference[k], 1e-7));
}

std::string plan_of(const Expr& y) {
    std::string plan;
    const auto note = [&](std::string_view stage, std::string_view text) {
        if (stage == "lower") plan = text;
    };
    std::ignore = compile(free_symbols({&y, 1}), {y}, {.on_stage = note}).executable();
    return plan;
}

}  // namespace

TEST_CASE("small Jacobians and Hessians, worked out entry by entry, equal the reference") {
    const Expr x = symbol("x", {6});
    Exported exported;
    for (const auto seed : seeds(60)) {
        CAPTURE(seed);
        const Expr y = random_element(seed, x);
        std::vector roots{y, jacobian(y, x)};
        if (seed % 4 == 0) roots.push_back(hessian(sum(y * y), x));
        const Bindings at{{x, Random{seed}.tensor({6})}};
        check_native(roots, at, seed);
        if (seed % 5 == 0) exported.compare(std::to_string(seed), roots, at);
    }
    exported.run();
}

TEST_CASE("batches of small tensors equal the reference, at any count of rows") {
    for (const auto seed : seeds(24)) {
        CAPTURE(seed);
        // These fill less than a vector, leave a remainder, and need blocks and tasks.
        const int rows = std::array{3, 11, 67, 9001}[seed % 4];
        Random random{seed};
        std::vector<double> corners(2 * static_cast<std::size_t>(rows));
        for (double& corner : corners) corner = random.below(20);
        const Expr x = symbol("x", {20, 3});
        const Expr pairs = symbol("pairs", {rows, 2}, DType::i64);
        const Expr points = reshape(gather(x, pairs), {rows, 6});
        const auto element = [&](const Expr& p) { return random_element(seed, p); };
        const auto slopes = [&](const Expr& p) { return jacobian(element(p), p); };
        const Expr values = vmap(element, points);
        check_native({values, vmap(slopes, points), derive(sum(sin(values)), x)},
                     {{x, random.tensor({20, 3})}, {pairs, Tensor{corners, {rows, 2}, DType::i64}}},
                     seed);
    }
}

TEST_CASE("the zeros and ones of a small matrix cost nothing") {
    const Expr y = parse(
                       "t: [100]; Rz(a) = [[cos(a), -sin(a), 0], [sin(a), cos(a), 0], [0, 0, 1]]\n"
                       "vmap(Rz, t) @ [1, 0, 2]")
                       .root;
    const std::string plan = plan_of(y);
    CAPTURE(plan);
    CHECK(plan.find("sin(") != std::string::npos);
    CHECK(plan.find('*') == std::string::npos);
    CHECK(plan.find('+') == std::string::npos);
}

TEST_CASE("a few entries of a large tensor do not have it written out") {
    for (const char* text :
         {"x: [31, 9, 31, 29]; grad(sum(sin(x[3, 2, 1]*x[9, 5, 4] + x[7, 7, 7])), x)",
          "x: [129, 17, 17]; k: [3] int; t = tril(x)\n"
          "grad(sum(cos([t[3, 2, 1]*t[9, 5, 4], t[7, 7, 7] - t[1, 1, 1]][k])) + sum(t^2), x)"})
        CHECK(plan_of(parse(text).root).size() < 100'000);
}

TEST_CASE("an infinite slope stays in its own entry of a small Jacobian") {
    Routes routes;
    routes.add("x: [3]; jacobian([where(x[0] > 0, sqrt(x[0]), 0), x[1]*x[2], x[2]/x[1]], x)",
               "x=[-1, 2, 4]", "[[0, 0, 0], [0, 4, 2], [0, -1, 0.5]]");
    routes.add("x: [3]; jacobian([sqrt(x[0]), x[1]*x[2], x[2]/x[1]], x)[:, 1:]", "x=[0, 2, 4]",
               "[[0, 0], [4, 2], [-1, 0.5]]");
}

}  // namespace teq::test
