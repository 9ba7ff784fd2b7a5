// Cache blocking. Kernels that share a long axis run together, one block of that axis at a time. A
// buffer that only they use shrinks to one block, and a large input is read from memory once. The
// blocks are dealt out to tasks, and each task has its own total for a sum. With y = exp(x),
// sum(y) + sum(y*x) becomes
//
//     repeat i6 < 250 in 66 tasks i3:
//       for i0 < 4000 in vectors:
//         t7[i0] = exp(x[i0 + 4000*i6])
//       for i1 < 4000 in vectors:
//         t5[i3] += sum(t7[i1])
//       for i2 < 4000 in vectors:
//         t6[i3] += sum(t7[i2] * x[i2 + 4000*i6])

#include <cmath>

#include "eteq/compiler/schedule/block_group.hpp"
#include "eteq/compiler/schedule/passes.hpp"
#include "eteq/compiler/schedule/strip_mining.hpp"
#include "eteq/compiler/schedule/tasks.hpp"
#include "eteq/compiler/schedule/vector_axis.hpp"

namespace teq::compiler {
namespace {

/// A group with the size of its blocks.
struct Choice {
    Group group;
    StripMined strips{};
    std::int64_t block = 0;
    double gain = 0;
    double work = 0;
};

class Blocker {
public:
    /// `own` are the buffers that nothing outside the steps uses. Only outermost blocks go to
    /// threads.
    Blocker(Plan& plan, std::set<BufferId> own, bool outermost, int levels)
        : plan_{plan}, own_{std::move(own)}, outermost_{outermost}, levels_{levels} {}

    std::vector<Step> run(std::vector<Step> steps) && {
        count_uses(steps, uses_);
        schedule(std::move(steps));
        return std::move(scheduled_);
    }

private:
    using Uses = std::map<BufferId, int>;

    void count_uses(std::span<const Step> steps, Uses& uses) const {
        for (const Step& step : steps)
            step.for_each_access([&](const Access& access, bool) {
                if (plan_.buffers[access.buffer].size() > 1) ++uses[plan_.storage(access.buffer)];
            });
    }

    [[nodiscard]] bool is_large(const Step& step) const {
        const auto* kernel = std::get_if<Kernel>(&step);
        if (kernel == nullptr || kernel->axes.empty() || kernel->loads().empty()) return false;
        // Within a block, panels already keep a product's operands in cache.
        double bytes = 0;
        for (const Access* access : kernel->accesses())
            if (outermost_ || !kernel->is_product() || access == &kernel->output)
                bytes = std::max(bytes, bytes_reached(plan_, *kernel, *access));
        return bytes > second_level_bytes * (outermost_ ? 0.5 : 1.5) ||
               (outermost_ && work_of(*kernel) > 2 * task_work);
    }

    void schedule(std::vector<Step> steps) {
        for (std::size_t k = 0; k < steps.size();) {
            const std::optional<Choice> choice =
                is_large(steps[k]) ? choose(steps, k) : std::nullopt;
            if (!choice) {
                ++k;
                continue;
            }
            std::vector<Step> before;
            std::vector<Step> after;
            for (std::size_t j = 0; j < steps.size(); ++j)
                if (!choice->group.axes.contains(j))
                    (choice->group.before.contains(j) ? before : after)
                        .push_back(std::move(steps[j]));
            schedule(std::move(before));
            add_blocks(*choice);
            steps = std::move(after);
            k = 0;
        }
        for (Step& step : steps) {
            if (auto* repeat = std::get_if<Repeat>(&step)) block_body(*repeat);
            scheduled_.push_back(std::move(step));
        }
    }

    /// A loop's own buffers are those that its body alone uses.
    void block_body(Repeat& repeat) {
        Uses inside;
        count_uses(repeat.steps, inside);
        std::set<BufferId> own;
        for (const auto& [buffer, count] : inside)
            if (count == uses_[buffer] && own_.contains(buffer)) own.insert(buffer);
        repeat.steps = Blocker{plan_, std::move(own), false, levels_}.run(std::move(repeat.steps));
    }

    /// A kernel that needs long blocks may be better left out, so that the others' blocks fit in
    /// cache.
    [[nodiscard]] std::optional<Choice> choose(std::span<const Step> steps,
                                               std::size_t seed) const {
        std::optional<Choice> best;
        for (const Axis& axis : std::get<Kernel>(steps[seed]).axes)
            for (const double max_block : {static_cast<double>(axis.size) / 2, 8.0}) {
                Choice choice{grow_group(plan_, steps, seed, axis, max_block)};
                for (const auto& [position, variable] : choice.group.axes)
                    choice.strips.members.emplace_back(std::get<Kernel>(steps[position]), variable);
                if (choice.strips.members.empty()) break;
                find_private_buffers(steps, choice);
                measure(choice);
                if (choice.block * 2 <= axis.size && (!best || choice.gain > best->gain * 1.01))
                    best = std::move(choice);
            }
        return best;
    }

    void find_private_buffers(std::span<const Step> steps, Choice& choice) const {
        Uses inside;
        for (const auto& [position, axis] : choice.group.axes)
            count_uses(steps.subspan(position, 1), inside);
        std::set<BufferId> whole;
        for (const auto& [kernel, axis] : choice.strips.members)
            for (const Access* output : kernel.outputs()) {
                const BufferId buffer = output->buffer;
                const int dimension = sliced_dimension(kernel, *output, axis);
                if (dimension != none && own_.contains(buffer) &&
                    inside[buffer] == uses_.at(buffer) &&
                    plan_.buffers[buffer].extents[dimension] == choice.group.size)
                    choice.strips.private_buffers[buffer] = dimension;
                else
                    whole.insert(buffer);
            }
        for (const BufferId buffer : whole) choice.strips.private_buffers.erase(buffer);
    }

    /// A block should fit the first cache, but be long enough for each member, and leave long runs
    /// in memory. The gain is the traffic that blocks keep near the processor.
    void measure(Choice& choice) const {
        const auto size = static_cast<double>(choice.group.size);
        std::map<BufferId, double> cut_bytes;
        double least = 1;
        double preferred = 1;
        std::int64_t unit = 1;
        for (const auto& [kernel, axis] : choice.strips.members) {
            choice.work += work_of(kernel);
            least = std::max(least, least_block(plan_, kernel, {axis, choice.group.size}));
            if (axis == kernel.vector_axis) unit = 16;
            for (const Access* access : kernel.accesses()) {
                const double bytes = bytes_reached(plan_, kernel, *access);
                if (!access->varies_with(axis)) {
                    // Every block reads this operand in full. If it does not fit the second cache,
                    // blocks should be long, so that each reading serves many rows.
                    const double rows = 192 * size * static_cast<double>(kernel.reach(*access)) /
                                        static_cast<double>(kernel.points());
                    if (kernel.is_product() && bytes > second_level_bytes)
                        preferred = std::max(preferred, rows);
                    continue;
                }
                const auto run = static_cast<double>(
                    std::max(std::abs(plan_.stride(*access, axis)), std::int64_t{1}));
                const bool is_private = choice.strips.private_buffers.contains(access->buffer);
                const bool is_inner = run * size < static_cast<double>(kernel.reach(*access)) &&
                                      bytes > (outermost_ ? first_level_bytes : second_level_bytes);
                if (!is_private && is_inner) least = std::max(least, 64 / run);
                cut_bytes[access->buffer] = std::max(cut_bytes[access->buffer], bytes);
                choice.gain += bytes * (is_private ? 2 : is_inner ? 0.5 : 1);
            }
        }
        double row_bytes = 1 / size;
        for (const auto& [buffer, bytes] : cut_bytes) row_bytes += bytes / size;
        // Not all buffers are in use at once.
        const auto buffers = static_cast<double>(cut_bytes.size());
        const double live_row_bytes = row_bytes / std::sqrt(std::max(buffers, 1.0));
        constexpr double short_loop_bytes = 512;
        const double wanted =
            std::max({least, std::min(preferred, std::floor(size / 32) * 16),
                      first_level_bytes / live_row_bytes, short_loop_bytes * buffers / row_bytes});
        choice.block = rounded_block(static_cast<std::int64_t>(std::ceil(std::min(wanted, size))),
                                     unit, choice.group.size);
        // A block that overflows the second cache still stays in the third, which is a gain only
        // for the outermost blocks.
        const double overflow =
            static_cast<double>(choice.block) * live_row_bytes / second_level_bytes;
        choice.gain /= std::max(outermost_ ? std::sqrt(overflow / 4) : overflow, 1.0);
    }

    /// Rounds a block up to whole tiles. A divisor of the size is preferred, since a remainder
    /// needs a second copy of the code.
    static std::int64_t rounded_block(std::int64_t wanted, std::int64_t unit, std::int64_t size) {
        unit = std::max<std::int64_t>(unit, wanted < 8 ? 1 : 4);
        const std::int64_t first = (wanted + unit - 1) / unit * unit;
        for (std::int64_t block = first; block <= 2 * first && 2 * block <= size; block += unit)
            if (size % block == 0) return block;
        return first;
    }

    [[nodiscard]] int tasks_for(const Choice& choice, std::int64_t blocks) const {
        if (!outermost_) return 1;
        std::int64_t partials = 0;
        for (const auto& [kernel, axis] : choice.strips.members) {
            const bool overlaps =
                kernel.accumulates && sliced_dimension(kernel, kernel.output, axis) == none;
            if (overlaps || !suits_threads(kernel)) return 1;
            if (kernel.reduces(axis)) partials += kernel.reach(kernel.output);
        }
        // Each task of a reduction has its own partial result, which takes time and memory.
        const std::int64_t most = std::max<std::int64_t>(32, (1 << 19) / (partials + 1));
        return count_tasks(choice.work, std::min(blocks, most),
                           100 * static_cast<double>(partials));
    }

    /// Makes a kernel that reduces the cut axis add into one partial result for each task, and
    /// returns the kernel that combines those, if there are several. An f32 result would stall
    /// over many blocks, so then they are added in f64.
    std::optional<Kernel> split_reduction(Kernel& kernel, std::int64_t blocks, int tasks,
                                          Variable task) {
        constexpr std::int64_t many_blocks = 256;
        const DType dtype = plan_.buffers[kernel.output.buffer].dtype;
        const bool widens =
            dtype == DType::f32 && kernel.combine == Op::add && blocks > many_blocks * tasks;
        Kernel start = plan_.fill_output(kernel);
        std::vector<Axis>& kept = start.axes;
        kernel.accumulates = true;
        std::optional<Kernel> total;
        if (tasks > 1 || widens) {
            std::ranges::sort(kept, {}, [&](const Axis& axis) {
                return std::pair{axis.variable == kernel.vector_axis,
                                 -plan_.stride(kernel.output, axis.variable)};
            });
            kept.insert(kept.begin(), {plan_.new_variable(), tasks});
            start.output = plan_.buffer_over(kept, widens ? DType::f64 : dtype);
            total = plan_.transfer(kept, start.output, kernel.output);
            total->combine = kernel.combine;
            total->vector_axis = best_axis(plan_, *total);
            kernel.output = start.output;
            kernel.output.index.front() = Affine::of(task);
        }
        start.vector_axis = best_axis(plan_, start);
        scheduled_.emplace_back(std::move(start));
        return total;
    }

    void add_blocks(Choice choice) {
        // Conditions near the ends, as a stencil has, are kept out of the main run of blocks.
        std::int64_t head = 0;
        std::int64_t end = choice.group.size;
        for (const auto& [kernel, axis] : choice.strips.members)
            for (const std::int64_t position : kernel.breaks({axis, choice.group.size})) {
                if (position < choice.block) head = std::max(head, position);
                if (position > choice.group.size - choice.block) end = std::min(end, position);
            }
        const std::int64_t count = (end - head) / choice.block;
        const int tasks = tasks_for(choice, count);
        const Variable task = plan_.new_variable();
        std::vector<Kernel> totals;
        for (auto& [kernel, axis] : choice.strips.members)
            if (kernel.reduces(axis) && !kernel.accumulates)
                if (auto total = split_reduction(kernel, count, tasks, task))
                    totals.push_back(std::move(*total));

        const auto add_run = [&](std::int64_t start, std::int64_t block, std::int64_t blocks,
                                 int run_tasks) {
            if (block * blocks == 0) return;
            std::vector<BufferId> fresh;
            Repeat repeat = choice.strips.blocks(plan_, start, block, blocks, &fresh);
            repeat.tasks = run_tasks;
            repeat.task = task;
            if (levels_ > 1)
                repeat.steps = Blocker{plan_, {fresh.begin(), fresh.end()}, false, levels_ - 1}.run(
                    std::move(repeat.steps));
            scheduled_.emplace_back(std::move(repeat));
        };
        const std::int64_t tail = head + count * choice.block;
        add_run(0, head, 1, 1);
        add_run(head, choice.block, count, tasks);
        add_run(tail, choice.group.size - tail, 1, 1);
        std::ranges::move(totals, std::back_inserter(scheduled_));
    }

    Plan& plan_;
    std::set<BufferId> own_;
    bool outermost_;
    int levels_;
    Uses uses_;
    std::vector<Step> scheduled_;
};

}  // namespace

void block_for_cache(Plan& plan) {
    std::set<BufferId> own;
    for (BufferId id = 0; id < std::ssize(plan.buffers); ++id)
        if (const Buffer& buffer = plan.buffers[id];
            buffer.kind == Buffer::Kind::scratch && buffer.size() > 1)
            own.insert(id);
    plan.steps = Blocker{plan, std::move(own), true, 2}.run(std::move(plan.steps));
}

}  // namespace teq::compiler
