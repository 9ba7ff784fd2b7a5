// Chooses the axis along which each kernel runs in vectors, and lays out its result with that axis
// innermost. An operand that is read often, but lies across the vectors, is transposed first.
// A @ B.T becomes
//
//     for i1 < 64, i2 < 64 in vectors:
//       t3[i1, i2] = B[i2, i1]
//     for i0 < 64, i1 < 64, i2 < 64 in vectors:
//       out0[i0, i2] = sum(A[i0, i1] * t3[i1, i2])

#include <limits>
#include <map>

#include "eteq/compiler/schedule/passes.hpp"
#include "eteq/compiler/schedule/tile.hpp"
#include "eteq/compiler/schedule/vector_axis.hpp"
#include "teq/builders/labels.hpp"

namespace teq::compiler {
namespace {

/// Some of the kernels that read a buffer, each with the number of times that it runs.
using Readers = std::vector<std::pair<const Kernel*, double>>;

double runs_within(const Loops& loops) {
    double runs = 1;
    for (const Repeat* loop : loops) runs *= static_cast<double>(loop->count);
    return runs;
}

bool is_fill(const Kernel& kernel) {
    return std::ranges::all_of(kernel.formula, [](const Operation& operation) {
        return operation.kind == Operation::Kind::constant ||
               operation.kind == Operation::Kind::convert;
    });
}

/// The vector axis goes innermost. The other dimensions follow an operand that has them all.
std::vector<int> order_for(const Plan& plan, const Kernel& kernel, Variable vector_axis) {
    const Access& output = kernel.output;
    const auto loads = kernel.loads();
    const auto model = std::ranges::find_if(
        loads, [&](const Access* load) { return kernel.reach(*load) == kernel.points(); });
    std::vector<int> order = detail::consecutive(static_cast<int>(output.index.size()));
    std::ranges::sort(order, {}, [&](int dimension) {
        std::int64_t spacing = 0;
        for (const Axis& axis : kernel.axes)
            if (output.index[dimension].coefficient(axis.variable) != 0)
                spacing = std::max(
                    spacing,
                    model == loads.end() ? 1 : std::abs(plan.stride(**model, axis.variable)) + 1);
        return std::tuple{output.index[dimension].coefficient(vector_axis) == 1, spacing != 0,
                          -spacing, dimension};
    });
    return order;
}

/// The first kernel that writes a buffer lays it out, and counts the cost to its readers too.
void choose(Plan& plan, Kernel& kernel, double runs, const Readers& readers) {
    for (const Access* load : kernel.loads())
        if (plan.is_free(*load)) plan.buffers[load->buffer].lay_out_row_major();
    if (!plan.is_free(kernel.output)) {
        kernel.vector_axis = best_axis(plan, kernel);
        return;
    }
    Buffer& buffer = plan.buffers[kernel.output.buffer];
    double least = std::numeric_limits<double>::infinity();
    for (const Axis& axis : kernel.axes) {
        buffer.lay_out(order_for(plan, kernel, axis.variable));
        double cost = runs * cost_along(plan, kernel, axis);
        for (const auto& [reader, reader_runs] : readers) {
            const Variable best = best_axis(plan, *reader);
            cost += reader_runs * cost_along(plan, *reader, {best, reader->size_of(best)});
        }
        // A later axis, and so the natural layout, is given up only for a clear gain.
        if (cost <= least * 1.02)
            std::tie(least, kernel.vector_axis) = std::pair{cost, axis.variable};
    }
    buffer.lay_out(order_for(plan, kernel, kernel.vector_axis));
}

}  // namespace

void choose_layouts(Plan& plan) {
    std::map<BufferId, Readers> readers_of;
    for_each_kernel(plan.steps, [&](const Kernel& kernel, const Loops& loops) {
        constexpr std::size_t max_heeded = 8;
        for (const Access* load : kernel.loads())
            if (Readers& readers = readers_of[load->buffer];
                !kernel.axes.empty() && readers.size() < max_heeded &&
                (readers.empty() || readers.back().first != &kernel))
                readers.emplace_back(&kernel, runs_within(loops));
    });
    // A fill suits any layout, so it leaves the choice to the other kernels.
    for_each_kernel(plan.steps, [&](Kernel& kernel, const Loops& loops) {
        if (!kernel.axes.empty() && !is_fill(kernel))
            choose(plan, kernel, runs_within(loops), readers_of[kernel.output.buffer]);
    });
    lay_out_row_major(plan);
    expand_kernels(plan.steps, [&](Kernel kernel, std::vector<Step>& done) {
        if (is_fill(kernel)) kernel.vector_axis = best_axis(plan, kernel);
        if (!is_tiny(kernel) && kernel.points() > 0)
            for (Operation& operation : kernel.formula)
                if (can_pack(kernel, operation) &&
                    is_scattered(plan, kernel, operation.access, kernel.vector_axis))
                    done.emplace_back(pack(plan, kernel, operation, kernel.vector_axis));
        done.emplace_back(std::move(kernel));
    });
}

void lay_out_row_major(Plan& plan) {
    for (Buffer& buffer : plan.buffers)
        if (buffer.strides.empty()) buffer.lay_out_row_major();
}

}  // namespace teq::compiler
