#include <array>

#include <teq/derive.hpp>
#include <teq/print.hpp>

#include "tests/support/native.hpp"
#include "tests/support/near.hpp"
#include "tests/support/random_expr.hpp"

namespace teq::test {

TEST_CASE("native code equals the reference on random expressions and their gradients") {
    for (const auto seed : seeds(300)) {
        CAPTURE(seed);
        const Sample sample = random_sample(seed, {.dtype = seed % 5 == 0 ? DType::f32 : DType::f64,
                                                   .max_size = seed % 4 < 2 ? 5 : 19});
        INFO(to_string(sample.root));
        std::vector<Expr> roots = derive(sample.root, sample.inputs);
        roots.push_back(sample.root);
        const CompileOptions options{.sizes = sample.sizes,
                                     .simplify = seed % 2 == 0,
                                     .vector_bytes = std::array{16, 32, 64}[seed % 3]};
        const std::vector<Tensor> native = run_native(roots, sample.values, options);
        const std::vector<Tensor> reference = evaluate(roots, sample.values, sample.sizes);
        for (std::size_t k = 0; k < roots.size(); ++k)
            CHECK(native[k] == near_or_noise(reference[k]));
    }
}

}  // namespace teq::test
