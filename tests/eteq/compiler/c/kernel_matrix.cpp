#include <teq/teq.hpp>

#include "tests/support/exported.hpp"
#include "tests/support/near.hpp"

namespace teq::test {

TEST_CASE("a kernel matrix with jitter is not singular, in either evaluator or in C") {
    struct Case {
        DType dtype;
        double jitter;
        double logdet;
    };
    Exported exported;
    // The values are from mpmath.
    for (const Case& each :
         {Case{DType::f32, 3e-5, -2019.432167}, Case{DType::f32, 1e-5, -2231.57097},
          Case{DType::f64, 1e-13, -5737.566736}}) {
        const Expr t = symbol("t", {200}, each.dtype);
        const Expr root = logdet(exp(-2 * pow(expand_dims(t, 1) - t, 2)) + each.jitter * eye(200));
        const Tensor points = evaluate(cast(arange(200), DType::f64) / 199).cast(each.dtype);
        const auto check = [=](const std::vector<Tensor>& results) {
            CHECK(results[0] == near(each.logdet, 3e-3));
        };
        check({evaluate(root, {{t, points}})});
        check(compile({t}, {root})(points));
        exported.add("logdet", {root}, {{t, points}}, check);
    }
    exported.run("-O1");
}

}  // namespace teq::test
