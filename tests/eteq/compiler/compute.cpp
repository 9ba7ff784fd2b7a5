#include <cmath>

#include <teq/teq.hpp>

#include "tests/support/near.hpp"

namespace teq::test {
namespace {

TEST_CASE("compiling pays for much work in few nodes, and not for a long chain") {
    const Expr x = symbol("x", {Dim{"n"}});
    const auto is_compiled = [&](const Expr& root, std::int64_t n) {
        bool has_code = false;
        const auto note = [&](const Executable* code, const auto& /*run*/) {
            has_code = code != nullptr;
        };
        compute({root}, {{x, Tensor{DType::f64, {n}}}},
                {.compile = {.simplify = false}, .runner = note});
        return has_code;
    };
    CHECK(!is_compiled(sum(sin(x)), 100));
    CHECK(is_compiled(sum(sin(x)), 10'000'000));

    Expr chain = x;
    for (int k = 0; k < 100; ++k) chain = sin(chain) * x;
    CHECK(!is_compiled(chain, 10'000));
    CHECK(is_compiled(chain, 1'000'000));
}

TEST_CASE("either evaluator stabilises, converts its inputs, and gives constants a type") {
    const Expr x = symbol("x", {Dim{"n"}});
    const std::vector roots{log(1 + exp(x)), Expr{3}};
    for (const Backend backend : {Backend::reference, Backend::native}) {
        const std::vector<Tensor> results =
            compute(roots, {{x, Tensor{{0, 1000}, {2}, DType::i64}}}, {backend, DType::f32});
        CHECK(results[0] == near(Tensor{{std::log(2.0), 1000}, {2}}));
        CHECK(results[1] == Tensor{{3}, {}, DType::f32});
        CHECK_THROWS_AS(compute(roots, {}, {backend}), ValueError);
        CHECK_THROWS_AS(compute(roots, {{x, 1.0}}, {backend}), ValueError);
    }
}

}  // namespace
}  // namespace teq::test
