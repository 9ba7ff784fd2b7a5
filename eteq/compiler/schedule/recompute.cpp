// Computes a large, cheap operand once for each product that reads it. With D = p[:, None] - p,
// D @ V and D @ W then each have their own D. That looks like more work, but blocking can now
// shrink each copy to a few rows, where a shared D would have to go through main memory.

#include <map>

#include "eteq/compiler/schedule/block_group.hpp"
#include "eteq/compiler/schedule/passes.hpp"

namespace teq::compiler {
namespace {

/// Whether a kernel spreads small operands over a large result, as x[:, None] - y does, for less
/// than it would cost to fetch that result from memory.
bool is_cheap_and_wide(const Plan& plan, const Kernel& kernel) {
    constexpr double max_cost = 4;
    constexpr std::int64_t least_spread = 8;
    const Buffer& buffer = plan.buffers[kernel.output.buffer];
    return buffer.kind == Buffer::Kind::scratch && !kernel.accumulates && !kernel.is_bundle &&
           kernel.points() == buffer.size() && !kernel.has_reduction() &&
           static_cast<double>(buffer.bytes()) > 16 * second_level_bytes &&
           kernel.point_cost() <= max_cost && !kernel.loads().empty() &&
           std::ranges::all_of(kernel.loads(), [&](const Access* load) {
               return kernel.reach(*load) * least_spread <= kernel.points();
           });
}

/// A kernel that is worth repeating, and whether some product reads its buffer already.
struct Producer {
    Kernel kernel;
    bool is_taken = false;
};

}  // namespace

void recompute_operands(Plan& plan) {
    std::map<BufferId, Producer> producers;
    for (Step& step : std::exchange(plan.steps, {})) {
        auto* kernel = std::get_if<Kernel>(&step);
        if (kernel != nullptr && kernel->is_product())
            for (Operation& operation : kernel->formula) {
                // The first product keeps the buffer, and each later one reads a copy.
                const auto producer = producers.find(operation.access.buffer);
                if (producer == producers.end() || !std::exchange(producer->second.is_taken, true))
                    continue;
                Kernel copy = producer->second.kernel;
                copy.output.buffer = operation.access.buffer =
                    static_cast<BufferId>(plan.buffers.size());
                plan.buffers.push_back(plan.buffers[producer->first]);
                plan.steps.emplace_back(std::move(copy));
            }
        step.for_each_access([&](const Access& access, bool writes) {
            if (writes) producers.erase(access.buffer);
        });
        if (kernel != nullptr && is_cheap_and_wide(plan, *kernel))
            producers.emplace(kernel->output.buffer, Producer{*kernel});
        plan.steps.push_back(std::move(step));
    }
}

}  // namespace teq::compiler
