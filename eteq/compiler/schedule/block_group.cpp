// Finds the kernels that can be blocked together with a given one. A kernel joins if each of its
// blocks reads only what the same block of another member wrote. So exp(x) and the sum over it can
// share blocks, but the division by that sum cannot, as it needs all of them finished.

#include "eteq/compiler/schedule/block_group.hpp"

#include "eteq/compiler/schedule/tile.hpp"

namespace teq::compiler {
namespace {

/// The part of a buffer that a block of a kernel touches: rows of one dimension, from an offset on.
struct Slice {
    BufferId buffer;
    int dimension;
    Affine offset;

    Slice(const Kernel& kernel, const Access& access, Variable axis)
        : buffer{access.buffer},
          dimension{sliced_dimension(kernel, access, axis)},
          offset{dimension == none ? 0 : access.index[dimension].with(axis, 0)} {}

    friend bool operator==(const Slice&, const Slice&) = default;
};

/// Whether a kernel can be cut into blocks along an axis. If it sums along that axis, each block
/// passes over the whole result, which pays only if the sum is long or the result is small.
bool can_cut(const Kernel& kernel, const Axis& axis, std::int64_t size) {
    constexpr std::int64_t small_result = 4096;
    constexpr std::int64_t long_sum = 512;
    const std::int64_t results = kernel.reach(kernel.output);
    return axis.size == size && (!kernel.reduces(axis.variable) || results <= small_result ||
                                 kernel.points() / results >= long_sum);
}

class GroupGrower {
public:
    GroupGrower(const Plan& plan, std::span<const Step> steps, double max_block)
        : plan_{plan}, steps_{steps}, max_block_{max_block} {}

    Group grow(std::size_t seed, const Axis& axis) && {
        group_.size = axis.size;
        join(seed, axis.variable);
        Footprint too_late;
        std::vector<bool> independent(steps_.size(), true);
        independent[seed] = false;
        for (std::size_t k = seed + 1; k < steps_.size(); ++k) {
            const bool waits = must_follow(k, too_late);
            if (!waits && !must_follow(k, members_)) continue;
            independent[k] = false;
            if (waits || !try_to_join(k)) note(k, too_late);
        }

        // A step that the members read from joins them if it lines up, unless one of the steps that
        // must come before the group reads from it too.
        Footprint before;
        for (std::size_t k = steps_.size(); k-- > 0;) {
            if (!independent[k]) continue;
            const bool for_others = must_precede(k, before);
            if (!for_others && (!must_precede(k, members_) || try_to_join(k))) continue;
            group_.before.insert(k);
            note(k, before);
        }
        return std::move(group_);
    }

private:
    [[nodiscard]] const Kernel& kernel_at(std::size_t k) const {
        return std::get<Kernel>(steps_[k]);
    }

    /// For each buffer that some steps use, whether they write it.
    using Footprint = std::map<BufferId, bool>;

    template <class Conflicts>
    [[nodiscard]] bool conflicts(std::size_t k, const Footprint& others,
                                 const Conflicts& rule) const {
        bool found = false;
        steps_[k].for_each_access([&](const Access& access, bool writes) {
            const auto use = others.find(plan_.storage(access.buffer));
            found = found || (use != others.end() && rule(writes, use->second));
        });
        return found;
    }

    [[nodiscard]] bool must_follow(std::size_t k, const Footprint& earlier) const {
        return conflicts(k, earlier, [](bool, bool written_earlier) { return written_earlier; });
    }

    [[nodiscard]] bool must_precede(std::size_t k, const Footprint& later) const {
        return conflicts(k, later, [](bool writes, bool) { return writes; });
    }

    void note(std::size_t k, Footprint& footprint) const {
        steps_[k].for_each_access([&](const Access& access, bool writes) {
            footprint[plan_.storage(access.buffer)] |= writes;
        });
    }

    void join(std::size_t k, Variable axis) {
        group_.axes[k] = axis;
        note(k, members_);
    }

    /// Whether each block of the reader takes just what the same block of the writer gave.
    [[nodiscard]] bool feeds_in_line(std::size_t writer, Variable writer_axis, std::size_t reader,
                                     Variable reader_axis) const {
        std::vector<Slice> written;
        for (const Access* output : kernel_at(writer).outputs())
            if (const Slice slice{kernel_at(writer), *output, writer_axis};
                std::ranges::count(written, slice) == 0)
                written.push_back(slice);
        bool all = true;
        steps_[reader].for_each_access([&](const Access& access, bool) {
            for (const Slice& slice : written)
                if (plan_.storage(access.buffer) == plan_.storage(slice.buffer))
                    all = all && slice.dimension != none &&
                          slice == Slice{kernel_at(reader), access, reader_axis};
        });
        return all;
    }

    bool try_to_join(std::size_t k) {
        const auto* kernel = std::get_if<Kernel>(&steps_[k]);
        if (kernel == nullptr) return false;
        const auto fits = [&](const Axis& axis) {
            return can_cut(*kernel, axis, group_.size) &&
                   least_block(plan_, *kernel, axis) <= max_block_ &&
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
    double max_block_;
    Group group_;
    Footprint members_;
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

double bytes_reached(const Plan& plan, const Kernel& kernel, const Access& access) {
    const Buffer& buffer = plan.buffers[access.buffer];
    std::int64_t reach = kernel.reach(access);
    // A bundle has an access for each entry of a row, and this one stands for them all.
    for (std::size_t k = 0; kernel.is_bundle && k < access.index.size(); ++k)
        if (access.index[k].is_constant() &&
            (access.indirect == none || std::cmp_not_equal(k, access.indirect_dimension)))
            reach *= buffer.extents[k];
    return static_cast<double>(std::min(reach, buffer.size())) *
           static_cast<double>(element_bytes(buffer.dtype));
}

double least_block(const Plan& plan, const Kernel& kernel, const Axis& axis) {
    double least = axis.variable == kernel.vector_axis ? 4.0 * lanes_of(kernel, plan.target) : 1;
    const std::int64_t per_row = kernel.points() / axis.size;
    for (const Access* access : kernel.accesses()) {
        if (kernel.moves(*access, axis.variable)) continue;
        const bool is_near = access != &kernel.output &&
                             bytes_reached(plan, kernel, *access) <= 2 * second_level_bytes;
        const double passes = kernel.is_product() ? 48 : is_near ? 1 : 12;
        least = std::max(least, passes * static_cast<double>(kernel.reach(*access)) /
                                    static_cast<double>(per_row));
    }
    return least;
}

Group grow_group(const Plan& plan, std::span<const Step> steps, std::size_t seed, const Axis& axis,
                 double max_block) {
    if (!can_cut(std::get<Kernel>(steps[seed]), axis, axis.size)) return {};
    return GroupGrower{plan, steps, max_block}.grow(seed, axis);
}

}  // namespace teq::compiler
