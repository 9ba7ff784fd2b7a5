// Packs the wide operand of a matrix product into narrow, contiguous panels, as BLAS libraries do.
// A panel is as wide as a register tile, and stays in cache while all rows pass. A @ B becomes
//
//     repeat i3 < 20:
//       for i1 < 256, i2 < 12 in vectors:
//         t4[i1, i2] = B[i1, i2 + 12*i3]
//       for i0 < 32, i1 < 256, i2 < 12 in vectors:
//         out0[i0, i2 + 12*i3] = sum(A[i0, i1] * t4[i1, i2])

#include "eteq/compiler/schedule/passes.hpp"
#include "eteq/compiler/schedule/strip_mining.hpp"
#include "eteq/compiler/schedule/tile.hpp"
#include "eteq/compiler/schedule/vector_axis.hpp"

namespace teq::compiler {
namespace {

/// A tile walks down a narrow strip of the operand again and again. If the operand's rows are long,
/// the strip's lines crowd into few cache sets and defeat prefetching.
bool wants_panel(const Plan& plan, const Kernel& kernel, const Operation& load) {
    constexpr std::int64_t least_reuse = 24;
    constexpr std::int64_t least_depth = 48;
    constexpr std::int64_t long_row_bytes = 512;
    if (!can_pack(kernel, load) || plan.stride(load.access, kernel.vector_axis) != 1 ||
        kernel.points() < least_reuse * kernel.reach(load.access))
        return false;
    const std::int64_t long_row =
        long_row_bytes / static_cast<std::int64_t>(element_bytes(load.dtype));
    std::int64_t depth = 1;
    for (const Axis& axis : kernel.axes)
        if (kernel.reduces(axis.variable) &&
            std::abs(plan.stride(load.access, axis.variable)) >= long_row)
            depth *= axis.size;
    const std::int64_t rows = kernel.reach(load.access) / kernel.size_of(kernel.vector_axis);
    return depth >= least_depth && plan.buffers[load.access.buffer].size() / rows >= long_row;
}

/// The other operand, if it is transposed, gives a tile a few numbers from each of many pages.
bool wants_dense_rows(const Plan& plan, const Kernel& kernel, const Operation& load,
                      const Tile& tile) {
    constexpr std::int64_t least_reuse = 96;
    constexpr std::int64_t least_bytes = 32 << 10;
    if (!can_pack(kernel, load) || load.access.varies_with(kernel.vector_axis) ||
        plan.stride(load.access, tile.row_axis) != 1)
        return false;
    const std::int64_t reach = kernel.reach(load.access);
    return kernel.points() >= least_reuse * reach &&
           reach * static_cast<std::int64_t>(element_bytes(load.dtype)) >= least_bytes &&
           std::ranges::all_of(kernel.axes, [&](const Axis& axis) {
               return !kernel.reduces(axis.variable) ||
                      std::abs(plan.stride(load.access, axis.variable)) >=
                          2 * kernel.size_of(tile.row_axis);
           });
}

void add_in_panels(Plan& plan, Kernel kernel, std::vector<Step>& done) {
    const Variable axis = kernel.vector_axis;
    const Tile tile = choose_tile(kernel, plan.target);
    const std::int64_t width = std::int64_t{tile.lanes} * tile.vectors;
    const std::int64_t length = kernel.size_of(axis);
    for (Operation& operation : kernel.formula)
        if (wants_dense_rows(plan, kernel, operation, tile))
            done.emplace_back(pack(plan, kernel, operation, tile.row_axis));

    StripMined panels;
    for (Operation& operation : kernel.formula)
        if (wants_panel(plan, kernel, operation)) {
            panels.members.emplace_back(pack(plan, kernel, operation, axis), axis);
            panels.private_buffers[operation.access.buffer] =
                static_cast<int>(operation.access.index.size()) - 1;
        }
    if (panels.members.empty()) {
        done.emplace_back(std::move(kernel));
        return;
    }
    panels.members.emplace_back(std::move(kernel), axis);
    if (length >= width) done.emplace_back(panels.blocks(plan, 0, width, length / width));
    if (length % width != 0)
        done.emplace_back(panels.blocks(plan, length / width * width, length % width, 1));
}

}  // namespace

void pack_panels(Plan& plan) {
    expand_kernels(plan.steps, [&](Kernel kernel, std::vector<Step>& done) {
        if (kernel.is_product() && kernel.vector_axis != none && kernel.sparse_factor == none &&
            !kernel.reduces(kernel.vector_axis))
            add_in_panels(plan, std::move(kernel), done);
        else
            done.emplace_back(std::move(kernel));
    });
}

}  // namespace teq::compiler
