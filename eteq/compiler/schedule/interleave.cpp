// Interleaves distant rows of a scatter. Data is often sorted by group, and then each update of
// t[g[i]] += u[i] must wait for the one before it. Rows from several stretches seldom share a
// group:
//
//     for i0 < 125, i1 < 8 in vectors:
//       t[g[i0 + 125*i1]] += u[i0 + 125*i1]

#include "eteq/compiler/schedule/passes.hpp"

namespace teq::compiler {
namespace {

constexpr std::int64_t stretches = 8;

/// A longer formula needs neighbouring rows for its vectors, and has work to do while it waits.
bool waits_on_updates(const Kernel& kernel) {
    return kernel.accumulates && kernel.output.indirect != none && kernel.axes.size() == 1 &&
           kernel.points() >= 16 * stretches && kernel.point_cost() <= 2 &&
           kernel.loads().size() <= 3 && kernel.breaks(kernel.axes[0]).empty();
}

}  // namespace

void interleave_scatters(Plan& plan) {
    expand_kernels(plan.steps, [&](Kernel kernel, std::vector<Step>& done) {
        if (waits_on_updates(kernel)) {
            const auto [row, rows] = kernel.axes[0];
            // With an even length, the stretches could all fall into one set of the cache.
            const std::int64_t length = (rows / stretches - 1) | 1;
            Kernel most = kernel;
            most.vector_axis = plan.new_variable();
            most.axes = {{row, length}, {most.vector_axis, stretches}};
            most.substitute(row, Affine::of(row) + Affine::of(most.vector_axis) * length);
            done.emplace_back(std::move(most));
            kernel.axes[0].size = rows - stretches * length;
            kernel.substitute(row, Affine::of(row) + stretches * length);
        }
        done.emplace_back(std::move(kernel));
    });
}

}  // namespace teq::compiler
