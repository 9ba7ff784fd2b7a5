#include "eteq/linalg/routines.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/linalg/lapack.hpp"

// This must follow lapack.hpp, and bring in the C headers before the kernels do so inside a class.
#include "eteq/linalg/kernels/real.h"

// Within teq, names such as sqrt and log would mean the ops.
namespace {

using namespace teq::linalg::lapack;

#define IN_DOUBLE(function) Kernels<double>::function

/// In here, the static functions of C become static members. meson.build reads this list too.
template <class real>
struct Kernels {
#include "eteq/linalg/kernels/arrays.c"
#include "eteq/linalg/kernels/cofactor.c"
#include "eteq/linalg/kernels/coproduct.c"
#include "eteq/linalg/kernels/factors.c"
#include "eteq/linalg/kernels/qr.c"
#include "eteq/linalg/kernels/symmetric.c"
#include "eteq/linalg/kernels/triangles.c"
};

}  // namespace

namespace teq::linalg {
namespace {

template <class Parameter>
Parameter take_next(const std::int64_t*& sizes, void* const*& arrays) {
    if constexpr (std::is_pointer_v<Parameter>)
        return static_cast<Parameter>(*arrays++);
    else
        return *sizes++;
}

template <auto function, class... Parameters>
Kernel::Code code_of(void (* /*function*/)(Parameters...)) noexcept {
    const auto run = [](const std::int64_t* sizes, void* const* arrays) {
        // Braces take their elements in order, as a call's brackets need not.
        std::apply(function, std::tuple{take_next<Parameters>(sizes, arrays)...});
    };
    return {reinterpret_cast<const void*>(function), run};
}

#define CODE(function) code_of<function>(function)
#define KERNEL(name) \
    Kernel { #name, CODE(Kernels<float>::name), CODE(Kernels<double>::name) }

Arguments square(Cores cores) { return {{cores[0][0]}}; }

Arguments solve_arguments(Cores cores) {
    return {{cores[0][0], cores[1].size() == 2 ? cores[1][1] : 1}};
}

Arguments eigh_arguments(Cores cores) {
    // LAPACK counts its workspace in 32 bits.
    constexpr std::int64_t max_rows = 32766;
    const std::int64_t n = cores[0][0];
    if (n > max_rows)
        throw LimitError{
            fmt::format("eigh takes matrices of up to {} rows, but this one has {}", max_rows, n)};
    return {{n}, {{DType::f64, 2 * n * n + 11 * n + 4}}};
}

Arguments qr_arguments(Cores cores) {
    const std::int64_t m = cores[0][0];
    const std::int64_t n = cores[0][1];
    const std::int64_t k = std::min(m, n);
    return {{m, n, k}, {{DType::untyped, (m + 32) * n + k}}};
}

Arguments cofactor_arguments(Cores cores) {
    const std::int64_t n = cores[0][0];
    const std::int64_t k = std::ssize(cores) - 1;
    return {{n, k},
            {{DType::untyped, k == 0 ? factors_size(n) : 1},
             {DType::f64, (k + 2) * (n * n + k) + 2 * n},
             {DType::i64, k + 1}}};
}

Arguments coproduct_arguments(Cores cores) {
    const std::int64_t n = cores[0][0];
    const int k = static_cast<int>(cores.size()) - 1;
    // A size that no machine has is as good as a larger one, and does not wrap around.
    const double size = std::min(std::ldexp(static_cast<double>(n + 1), k), 0x1p57);
    return {{n, k}, {{DType::f64, k < n ? static_cast<std::int64_t>(size) : 1}}};
}

}  // namespace

const Routine* find_routine(Op op) {
    static const auto routines = std::to_array<Routine>({
        {.op = Op::det,
         .kernel = KERNEL(det),
         .arguments = square,
         .reads_factors = true,
         .transposed = KERNEL(det),
         .expansion = expand_det},
        {.op = Op::logdet,
         .kernel = KERNEL(logdet),
         .arguments = square,
         .reads_factors = true,
         .transposed = KERNEL(logdet),
         .expansion = expand_logdet},
        {.op = Op::inv,
         .kernel = KERNEL(inverse),
         .arguments = square,
         .reads_factors = true,
         .expansion = expand_inv},
        {.op = Op::solve,
         .kernel = KERNEL(solve),
         .arguments = solve_arguments,
         .reads_factors = true,
         .transposed = KERNEL(solve_transposed),
         .expansion = expand_solve},
        {.op = Op::cholesky,
         .kernel = KERNEL(cholesky),
         .arguments = square,
         .expansion = expand_cholesky},
        {.op = Op::eigh, .kernel = KERNEL(eigh), .arguments = eigh_arguments},
        {.op = Op::qr, .kernel = KERNEL(qr), .arguments = qr_arguments},
        {.op = Op::cofactor,
         .kernel = KERNEL(cofactor),
         .arguments = cofactor_arguments,
         .expansion = expand_cofactor},
        {.op = Op::coproduct,
         .kernel = KERNEL(coproduct),
         .arguments = coproduct_arguments,
         .expansion = expand_coproduct},
    });
    const auto* found = std::ranges::find(routines, op, &Routine::op);
    return found != routines.end() ? found : nullptr;
}

Kernel factor_kernel() { return KERNEL(factor); }
Kernel gemm_kernel() { return KERNEL(gemm); }

}  // namespace teq::linalg
