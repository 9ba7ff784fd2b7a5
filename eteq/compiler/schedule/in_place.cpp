// Lets a large temporary live in an output's memory. In y/sum(y) with y = exp(x), each element of
// the result replaces the same element of y, so y needs no memory of its own. In y[::-1]/sum(y) it
// does, since elements would be overwritten before they are read.

#include <map>
#include <set>

#include "eteq/compiler/schedule/block_group.hpp"
#include "eteq/compiler/schedule/passes.hpp"

namespace teq::compiler {
namespace {

/// Calls visit(kernel, counters) for the kernels in a step, with the loops around each.
template <class Visit>
void for_each_kernel_in(Step& step, const Few<Variable>& counters, const Visit& visit) {
    if (auto* kernel = std::get_if<Kernel>(&step)) visit(*kernel, counters);
    if (auto* repeat = std::get_if<Repeat>(&step)) {
        Few<Variable> inner = counters;
        if (repeat->count > 1) inner.push_back(repeat->counter);
        for (Step& each : repeat->steps) for_each_kernel_in(each, inner, visit);
    }
}

/// Whether the kernel writes each element once, and the load reads just that element's place.
bool reads_in_step(const Plan& plan, const Kernel& kernel, const Access& load,
                   const Few<Variable>& counters) {
    return !kernel.accumulates && !kernel.has_reduction() && load.indirect == none &&
           kernel.output.indirect == none && plan.address(load) == plan.address(kernel.output) &&
           std::ranges::all_of(counters,
                               [&](Variable counter) { return load.varies_with(counter); });
}

/// A temporary that every writer of the output reads in step, and that has no other use once the
/// output is begun; or none.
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
        for_each_kernel_in(step, {}, [&](const Kernel& kernel, const Few<Variable>& counters) {
            std::set<BufferId> read;
            for (const Access* load : kernel.loads()) {
                if (plan.storage(kernel.output.buffer) != output ||
                    !reads_in_step(plan, kernel, *load, counters))
                    continue;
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
