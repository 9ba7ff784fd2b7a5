#include "eteq/compiler/group.hpp"

namespace teq::compiler {
namespace {

/// Whether each block of the reader takes just what the same block of the writer gave.
bool lines_up(const Kernel& writer, Variable writer_axis, const Kernel& reader, const Access& read,
              Variable reader_axis) {
    const int dimension = sliced_dimension(writer, writer.output, writer_axis);
    return dimension != none && read.buffer == writer.output.buffer &&
           sliced_dimension(reader, read, reader_axis) == dimension &&
           read.index[dimension].with(reader_axis, 0) ==
               writer.output.index[dimension].with(writer_axis, 0);
}

/// Each block passes over a sum's whole result, which pays only if the sum is long or the result
/// small.
bool can_cut(const Kernel& kernel, const Axis& axis, std::int64_t size) {
    constexpr std::int64_t small_result = 4096;
    constexpr std::int64_t long_sum = 1024;
    const std::int64_t results = kernel.reach(kernel.output);
    return axis.size == size && (!kernel.reduces(axis.variable) || results <= small_result ||
                                 kernel.points() / results >= long_sum);
}

class GroupGrower {
public:
    GroupGrower(const Plan& plan, std::span<const Step> steps) : plan_{plan}, steps_{steps} {}

    Group grow(std::size_t seed, const Axis& axis) && {
        group_.size = axis.size;
        join(seed, axis.variable);
        std::set<BufferId> too_late;
        std::vector<bool> independent(steps_.size(), true);
        independent[seed] = false;
        for (std::size_t k = seed + 1; k < steps_.size(); ++k) {
            const bool waits =
                touches(k, false, [&](BufferId buffer) { return too_late.contains(buffer); });
            if (!waits &&
                !touches(k, false, [&](BufferId buffer) { return written_.contains(buffer); }))
                continue;
            independent[k] = false;
            if (waits || !try_to_join(k)) note_buffers(k, true, too_late);
        }

        // What the members need is taken in too where it lines up, unless an earlier step needs it.
        std::set<BufferId> needed_before;
        for (std::size_t k = steps_.size(); k-- > 0;) {
            if (!independent[k]) continue;
            const bool for_others =
                touches(k, true, [&](BufferId buffer) { return needed_before.contains(buffer); });
            if (!for_others &&
                !touches(k, true, [&](BufferId buffer) { return read_.contains(buffer); }))
                continue;
            if (!for_others && try_to_join(k)) continue;
            group_.before.insert(k);
            note_buffers(k, false, needed_before);
        }
        return std::move(group_);
    }

private:
    [[nodiscard]] const Kernel& kernel_at(std::size_t k) const {
        return std::get<Kernel>(steps_[k]);
    }

    template <class Predicate>
    [[nodiscard]] bool touches(std::size_t k, bool by_writing, const Predicate& is_sought) const {
        bool found = false;
        steps_[k].for_each_access([&](const Access& access, bool writes) {
            found = found || (writes == by_writing && is_sought(plan_.storage(access.buffer)));
        });
        return found;
    }

    void note_buffers(std::size_t k, bool written, std::set<BufferId>& buffers) const {
        steps_[k].for_each_access([&](const Access& access, bool writes) {
            if (writes == written) buffers.insert(plan_.storage(access.buffer));
        });
    }

    void join(std::size_t k, Variable axis) {
        group_.axes[k] = axis;
        note_buffers(k, true, written_);
        note_buffers(k, false, read_);
    }

    [[nodiscard]] bool feeds_in_line(std::size_t writer, Variable writer_axis, std::size_t reader,
                                     Variable reader_axis) const {
        bool all = true;
        steps_[reader].for_each_access([&](const Access& access, bool writes) {
            if (!writes &&
                plan_.storage(access.buffer) == plan_.storage(kernel_at(writer).output.buffer))
                all = all && lines_up(kernel_at(writer), writer_axis, kernel_at(reader), access,
                                      reader_axis);
        });
        return all;
    }

    bool try_to_join(std::size_t k) {
        const auto* kernel = std::get_if<Kernel>(&steps_[k]);
        if (kernel == nullptr) return false;
        const auto fits = [&](const Axis& axis) {
            return can_cut(*kernel, axis, group_.size) &&
                   std::ranges::all_of(group_.axes, [&](const auto& member) {
                       return member.first < k
                                  ? feeds_in_line(member.first, member.second, k, axis.variable)
                                  : feeds_in_line(k, axis.variable, member.first, member.second);
                   });
        };
        const auto axis = std::ranges::find_if(kernel->axes, fits);
        constexpr std::size_t max_members = 64;
        if (axis == kernel->axes.end() || group_.axes.size() >= max_members) return false;
        join(k, axis->variable);
        return true;
    }

    const Plan& plan_;
    std::span<const Step> steps_;
    Group group_;
    std::set<BufferId> written_;
    std::set<BufferId> read_;
};

}  // namespace

int sliced_dimension(const Kernel& kernel, const Access& access, Variable axis) {
    const auto has_axis = [&](const Affine& index) { return index.coefficient(axis) != 0; };
    if (std::ranges::count_if(access.index, has_axis) != 1) return none;
    const auto index = std::ranges::find_if(access.index, has_axis);
    const auto dimension = static_cast<int>(index - access.index.begin());
    const bool alone = std::ranges::all_of(kernel.axes, [&](const Axis& other) {
        return index->coefficient(other.variable) == (other.variable == axis ? 1 : 0);
    });
    return alone && (access.indirect == none || access.indirect_dimension != dimension) ? dimension
                                                                                        : none;
}

Group grow_group(const Plan& plan, std::span<const Step> steps, std::size_t seed,
                 const Axis& axis) {
    if (!can_cut(std::get<Kernel>(steps[seed]), axis, axis.size)) return {};
    return GroupGrower{plan, steps}.grow(seed, axis);
}

}  // namespace teq::compiler
