// The ops that are computed on whole matrices or vectors, one row each. A row ties an op to a C
// function in kernels/, and both evaluators and the exports read the rows rather than name an op.
// Each entry of a batch is one call,
//
//     kernel(sizes..., operands..., results..., work...)
//
// so eigh of a 3 x 3 matrix is eigh(3, a, values, vectors, work). The operands of a variadic op lie
// one after another in a single array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <teq/op_table.hpp>
#include <teq/tensor.hpp>

#include "eteq/linalg/expansions.hpp"

namespace teq::linalg {

/// The stack that the kernels and BLAS need, on one thread and on several. OpenBLAS's threaded
/// LU recurses, with half a MiB of job records in each frame.
inline constexpr std::size_t serial_stack_bytes = std::size_t{128} << 10U;
inline constexpr std::size_t threaded_stack_bytes = std::size_t{6} << 20U;

/// A function in kernels/, as it is compiled into the library for each element type.
struct Kernel {
    struct Code {
        const void* address;
        /// Calls it with these sizes and then these arrays.
        void (*run)(const std::int64_t* sizes, void* const* arrays);
    };

    std::string_view name;
    Code f32;
    Code f64;

    [[nodiscard]] const Code& in(DType dtype) const { return dtype == DType::f32 ? f32 : f64; }
};

/// What a kernel takes besides its operands and results.
struct Arguments {
    /// An array to work in. An untyped one has the element type of the call.
    struct Work {
        DType dtype;
        std::int64_t size;
    };

    Extents sizes;
    std::vector<Work> work{};
};

/// The shape of one entry of the batch, for each operand.
using Cores = std::span<const Extents>;

struct Routine {
    Op op;
    Kernel kernel;
    /// Throws LimitError if the operands are too large for the kernel.
    Arguments (*arguments)(Cores);
    /// Whether the kernel takes, for its first operand, the factors that `factor_kernel` leaves.
    bool reads_factors = false;
    /// If it has a name, the kernel that does the same from the factors of the operand's transpose.
    Kernel transposed{};
    /// For an export that cannot hold C. Without one, such an export refuses the op.
    Expansion* expansion = nullptr;
};

/// Null if the op has no routine.
const Routine* find_routine(Op op);

/// The types of the elements of a tuple, or else the node's own.
inline std::span<const Type> result_types(const Expr& node) {
    return node.dtype() == DType::tuple ? std::span{node.type().elements}
                                        : std::span{&node.type(), 1};
}

/// factor(n, a, factors) fills `factors_size(n)` numbers, which any number of routines may read.
Kernel factor_kernel();
constexpr std::int64_t factors_size(std::int64_t n) { return n * n + 4 * n + 3; }

/// gemm(m, n, k, a_transposed, b_transposed, a, b, c) multiplies two matrices.
Kernel gemm_kernel();

}  // namespace teq::linalg
