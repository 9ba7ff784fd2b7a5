// Turns a loop into a loop over blocks around a loop within one block. `for i0 < 1000: y[i0] = ...`
// becomes `repeat i1 < 10: for i0 < 100: y[i0 + 100*i1] = ...`. A buffer that is written and read
// within one block shrinks to that block. Cache blocking and panels are both made with this.

#include "eteq/compiler/schedule/strip_mining.hpp"

#include "eteq/compiler/schedule/vector_axis.hpp"

namespace teq::compiler {

Repeat StripMined::blocks(Plan& plan, std::int64_t start, std::int64_t block, std::int64_t count,
                          std::vector<BufferId>* fresh) const {
    Repeat repeat{plan.new_variable(), count, {}};
    const Affine origin = count == 1 ? start : Affine::of(repeat.counter) * block + start;

    std::map<BufferId, BufferId> shrunk;
    for (const auto& [id, dimension] : private_buffers) {
        Buffer buffer = plan.buffers[id];
        const std::vector<int> order = buffer.order();
        if (dimension != none) buffer.extents[dimension] = block;
        buffer.lay_out(order);
        shrunk[id] = static_cast<BufferId>(plan.buffers.size());
        plan.buffers.push_back(std::move(buffer));
        if (fresh != nullptr) fresh->push_back(shrunk[id]);
    }
    for (const auto& member : members) {
        Kernel kernel = member.first;
        const Variable axis = member.second;
        const Affine within = block == 1 ? 0 : Affine::of(axis);
        if (axis != none) std::ranges::find(kernel.axes, axis, &Axis::variable)->size = block;
        std::erase_if(kernel.axes, [](const Axis& each) { return each.size == 1; });

        kernel.substitute(axis, origin + within);
        kernel.for_each_access([&](Access& access) {
            const auto dimension = private_buffers.find(access.buffer);
            if (dimension == private_buffers.end()) return;
            if (dimension->second != none) access.index[dimension->second] = within;
            access.buffer = shrunk[access.buffer];
        });
        if (block == 1 && axis != none && kernel.vector_axis == axis)
            kernel.vector_axis = best_axis(plan, kernel);
        repeat.steps.emplace_back(std::move(kernel));
    }
    return repeat;
}

}  // namespace teq::compiler
