// Lets a large temporary live in an output's memory. In y/sum(y) with y = exp(x), each element of
// the result replaces the same element of y, so y needs no memory of its own. In y[::-1]/sum(y) it
// does, since elements would be overwritten before they are read.

#include <map>
#include <set>

#include "eteq/compiler/schedule/block_group.hpp"
#include "eteq/compiler/schedule/passes.hpp"

namespace teq::compiler {
namespace {

/// Whether the kernel writes each element once, and the load reads just that element's place.
bool reads_in_step(const Plan& plan, const Kernel& kernel, const Access& load, const Loops& loops) {
    return !kernel.accumulates && !kernel.is_bundle && !kernel.has_reduction() &&
           load.indirect == none && kernel.output.indirect == none &&
           plan.address(load) == plan.address(kernel.output) &&
           std::ranges::all_of(loops, [&](const Repeat* loop) {
               return loop->count <= 1 || load.varies_with(loop->counter);
           });
}

/// Finds a temporary that the output can overwrite, or none. Every kernel that writes the output
/// must read it in step, and from the first of them on it must have no other use.
BufferId replaced_by(Plan& plan, BufferId output) {
    struct Census {
        int accesses = 0;
        int reads_in_step = 0;
        int readers = 0;
    };
    std::map<BufferId, Census> census;
    int writers = 0;
    for (Step& step : plan.steps) {
        step.for_each_access([&](const Access& access, bool writes) {
            writers += writes && plan.storage(access.buffer) == output ? 1 : 0;
        });
        if (writers == 0) continue;
        step.for_each_access(
            [&](const Access& access, bool) { ++census[plan.storage(access.buffer)].accesses; });
        for_each_kernel({&step, 1}, [&](const Kernel& kernel, const Loops& loops) {
            if (plan.storage(kernel.output.buffer) != output) return;
            std::set<BufferId> read;
            for (const Access* load : kernel.loads()) {
                if (!reads_in_step(plan, kernel, *load, loops)) continue;
                ++census[load->buffer].reads_in_step;
                census[load->buffer].readers += read.insert(load->buffer).second ? 1 : 0;
            }
        });
    }
    const Buffer& wanted = plan.buffers[output];
    for (const auto& [id, count] : census) {
        const Buffer& buffer = plan.buffers[id];
        if (buffer.kind == Buffer::Kind::scratch && buffer.dtype == wanted.dtype &&
            buffer.size() == wanted.size() && count.readers == writers &&
            count.accesses == count.reads_in_step)
            return id;
    }
    return none;
}

}  // namespace

void compute_in_outputs(Plan& plan) {
    for (BufferId output = 0; output < std::ssize(plan.buffers); ++output) {
        const Buffer& buffer = plan.buffers[output];
        if (buffer.kind != Buffer::Kind::output ||
            static_cast<double>(buffer.bytes()) <= second_level_bytes)
            continue;
        if (const BufferId temporary = replaced_by(plan, output); temporary != none) {
            for (BufferId id = 0; id < std::ssize(plan.buffers); ++id) {
                if (plan.storage(id) != temporary) continue;
                plan.buffers[id].kind = Buffer::Kind::view;
                plan.buffers[id].source = output;
            }
        }
    }
}

}  // namespace teq::compiler
