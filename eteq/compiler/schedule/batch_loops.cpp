// Lets threads share a loop whose states are a batch, as in the simulation of 2,000 pendulums. One
// step is too short to deal out, but each block of the batch can take all steps alone:
//
//     repeat i3 < 10 in 10 tasks i4:
//       repeat i0 < 200:
//         for i1 < 200 in vectors:
//           t5[i0 + 1, i1 + 200*i3] = sin(t5[i0, i1 + 200*i3])
//
// The steps of a loop without states, such as the factorisations of a batch of matrices, are dealt
// out as they are.

#include "eteq/compiler/schedule/block_group.hpp"
#include "eteq/compiler/schedule/passes.hpp"
#include "eteq/compiler/schedule/strip_mining.hpp"
#include "eteq/compiler/schedule/tasks.hpp"

namespace teq::compiler {
namespace {

/// Gives each kernel of a loop's body the axis of the batch, if blocks of it need nothing from
/// each other.
class BatchFinder {
public:
    /// `outside` are the buffers that other steps use too.
    BatchFinder(const Plan& plan, const Repeat& loop, const std::set<BufferId>& outside)
        : plan_{plan}, outside_{outside} {
        for (const Step& step : loop.steps) {
            found_.members.emplace_back(std::get<Kernel>(step), none);
            for (const Access* output : std::get<Kernel>(step).outputs())
                written_.insert(plan.storage(output->buffer));
        }
    }

    std::optional<StripMined> run(std::size_t seed, const Axis& batch) && {
        if (!assign(seed, batch.variable)) return std::nullopt;
        for (bool has_grown = true; std::exchange(has_grown, false);)
            for (std::size_t k = 0; k < found_.members.size(); ++k) {
                const Variable axis =
                    found_.members[k].second == none ? axis_of(k, batch.size) : none;
                if (axis != none && !assign(k, axis)) return std::nullopt;
                has_grown |= axis != none;
            }
        for (std::size_t k = 0; k < found_.members.size(); ++k)
            if (found_.members[k].second == none && !assign(k, none)) return std::nullopt;

        // Every block computes what is no part of the batch for itself, in memory of its own.
        for (const auto& [buffer, dimension] : dimensions_) {
            const Buffer& memory = plan_.buffers[buffer];
            const bool is_own = memory.kind == Buffer::Kind::scratch && !outside_.contains(buffer);
            if (dimension == none && !is_own) return std::nullopt;
            if (is_own && (dimension == none || memory.extents[dimension] == batch.size))
                found_.private_buffers[buffer] = dimension;
        }
        return std::move(found_);
    }

private:
    /// The axis with which a kernel goes through a buffer that is known to hold the batch.
    [[nodiscard]] Variable axis_of(std::size_t k, std::int64_t size) const {
        const Kernel& kernel = found_.members[k].first;
        for (const Access* access : kernel.accesses())
            if (const auto known = dimensions_.find(access->buffer);
                known != dimensions_.end() && known->second != none)
                for (const Axis& axis : kernel.axes)
                    if (axis.size == size &&
                        access->index[known->second] == Affine::of(axis.variable))
                        return axis.variable;
        return none;
    }

    bool assign(std::size_t k, Variable axis) {
        auto& [kernel, own] = found_.members[k];
        own = axis;
        if (axis != none && kernel.reduces(axis)) return false;
        return std::ranges::all_of(kernel.accesses(), [&, &kernel = kernel](const Access* access) {
            if (!written_.contains(plan_.storage(access->buffer))) return true;
            const bool moves = axis != none && kernel.moves(*access, axis);
            const int dimension = moves ? sliced_dimension(kernel, *access, axis) : none;
            return plan_.storage(access->buffer) == access->buffer &&
                   (!moves ||
                    (dimension != none && access->index[dimension] == Affine::of(axis))) &&
                   dimensions_.try_emplace(access->buffer, dimension).first->second == dimension;
        });
    }

    const Plan& plan_;
    const std::set<BufferId>& outside_;
    StripMined found_;
    std::set<BufferId> written_;
    /// For each buffer that the loop writes, the dimension that holds the batch, or none.
    std::map<BufferId, int> dimensions_;
};

/// The loops that together do the work of this one, block by block. Empty if it has no batch.
std::vector<Step> in_blocks(Plan& plan, const Repeat& loop, const std::set<BufferId>& outside,
                            double work) {
    const auto is_kernel = [](const Step& step) { return std::holds_alternative<Kernel>(step); };
    if (loop.bound || !loop.carried.empty() || !std::ranges::all_of(loop.steps, is_kernel))
        return {};
    const auto heaviest = std::ranges::max_element(
        loop.steps, {}, [](const Step& step) { return work_of(std::get<Kernel>(step)); });
    for (const Axis& batch : std::get<Kernel>(*heaviest).axes) {
        const auto strips =
            BatchFinder{plan, loop, outside}.run(heaviest - loop.steps.begin(), batch);
        if (!strips) continue;
        // Long runs suit the processor's prefetching, so more tasks are made only for large
        // batches.
        const auto size = static_cast<double>(batch.size);
        double least = std::min(size / 4, 256.0);
        for (const auto& [kernel, axis] : strips->members)
            if (axis != none)
                least = std::max(least, least_block(plan, kernel, {axis, batch.size}));
        const int most = count_tasks(work, static_cast<std::int64_t>(size / std::max(least, 1.0)));
        if (most < 2) continue;
        // A remainder would need a second copy of the code.
        int count = most;
        while (batch.size % count != 0 && 2 * (count - 2) >= most) count -= 2;
        if (batch.size % count != 0) count = most;
        const std::int64_t block = batch.size / count;

        std::vector<Step> runs;
        const auto add_run = [&](std::int64_t start, std::int64_t rows, std::int64_t blocks) {
            Repeat outer = strips->blocks(plan, start, rows, blocks);
            Repeat inner{loop.counter, loop.count, std::exchange(outer.steps, {}), loop.parity};
            outer.steps.emplace_back(std::move(inner));
            outer.tasks = static_cast<int>(blocks);
            outer.task = plan.new_variable();
            runs.emplace_back(std::move(outer));
        };
        add_run(0, block, count);
        if (batch.size > count * block) add_run(count * block, batch.size - count * block, 1);
        return runs;
    }
    return {};
}

}  // namespace

void share_loops(Plan& plan) {
    std::map<BufferId, int> users;
    const auto buffers_of = [&](const Step& step) {
        std::set<BufferId> all;
        step.for_each_access(
            [&](const Access& access, bool) { all.insert(plan.storage(access.buffer)); });
        return all;
    };
    for (const Step& step : plan.steps)
        for (const BufferId buffer : buffers_of(step)) ++users[buffer];

    for (Step& step : std::exchange(plan.steps, {})) {
        auto* loop = std::get_if<Repeat>(&step);
        const double work = loop != nullptr && suits_threads(step) ? work_of(step) : 0;
        std::vector<Step> runs;
        if (work >= 2 * task_work && loop->is_independent) {
            loop->tasks = count_tasks(work, loop->count);
            loop->task = plan.new_variable();
        } else if (work >= 2 * task_work) {
            std::set<BufferId> outside = buffers_of(step);
            std::erase_if(outside, [&](BufferId buffer) { return users[buffer] == 1; });
            runs = in_blocks(plan, *loop, outside, work);
        }
        if (runs.empty()) runs.push_back(std::move(step));
        std::ranges::move(runs, std::back_inserter(plan.steps));
    }
}

}  // namespace teq::compiler
