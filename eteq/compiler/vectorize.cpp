#include <limits>

#include "eteq/compiler/cut.hpp"
#include "eteq/compiler/group.hpp"
#include "eteq/compiler/passes.hpp"
#include "eteq/compiler/tile.hpp"
#include "teq/build/labels.hpp"

namespace teq::compiler {
namespace {

class Vectorizer {
public:
    explicit Vectorizer(Plan& plan) : plan_{plan} {}

    /// A buffer is laid out to suit the first kernel that computes into it.
    void run(std::vector<Step>& steps) {
        std::vector<Step> done;
        done.reserve(steps.size());
        for (Step& step : steps) {
            if (auto* repeat = std::get_if<Repeat>(&step)) run(repeat->steps);
            auto* kernel = std::get_if<Kernel>(&step);
            if (kernel != nullptr && !kernel->axes.empty() && !is_fill(*kernel))
                schedule(std::move(*kernel), done);
            else
                done.push_back(std::move(step));
        }
        steps = std::move(done);
    }

    /// Kernels that only write a constant follow whatever layout the others chose.
    void finish_fills(std::vector<Step>& steps) {
        for (Step& step : steps) {
            if (auto* repeat = std::get_if<Repeat>(&step)) finish_fills(repeat->steps);
            if (auto* kernel = std::get_if<Kernel>(&step); kernel != nullptr && is_fill(*kernel))
                kernel->vector_axis = best_axis(*kernel);
        }
    }

private:
    static bool is_fill(const Kernel& kernel) {
        return std::ranges::all_of(kernel.terms, [](const Term& term) {
            return term.kind == Term::Kind::constant || term.kind == Term::Kind::convert;
        });
    }

    [[nodiscard]] bool is_free(const Access& access) const {
        return plan_.buffers[access.buffer].strides.empty();
    }

    [[nodiscard]] std::int64_t stride(const Access& access, Variable axis) const {
        return plan_.address(access).coefficient(axis);
    }

    [[nodiscard]] bool is_scattered(const Kernel& kernel, const Access& access,
                                    Variable axis) const {
        if (!kernel.moves(access, axis)) return false;
        if (!access.varies_with(axis)) return true;
        return is_free(access) ? sliced_dimension(kernel, access, axis) == none
                               : stride(access, axis) != 1;
    }

    static bool can_pack(const Kernel& kernel, const Term& load) {
        constexpr std::int64_t least_reuse = 4;
        return load.kind == Term::Kind::load && load.operands.empty() &&
               load.access.indirect == none &&
               kernel.reach(load.access) * least_reuse <= kernel.points();
    }

    /// How far the axis runs on in memory, with the outer axes that continue it.
    [[nodiscard]] std::int64_t run_length(const Kernel& kernel, const Axis& axis) const {
        std::vector<const Access*> accesses = kernel.loads();
        if (!is_free(kernel.output)) accesses.push_back(&kernel.output);
        if (std::ranges::any_of(kernel.terms, [&](const Term& term) {
                return term.affine.coefficient(axis.variable) != 0;
            }))
            return axis.size;
        std::int64_t length = axis.size;
        const auto continues = [&](const Axis& outer) {
            return kernel.reduces(outer.variable) == kernel.reduces(axis.variable) &&
                   std::ranges::all_of(accesses, [&](const Access* access) {
                       return stride(*access, outer.variable) ==
                              length * stride(*access, axis.variable);
                   });
        };
        std::vector<Axis> others = kernel.axes;
        std::erase_if(others, [&](const Axis& other) { return other.variable == axis.variable; });
        for (auto next = others.begin();
             (next = std::ranges::find_if(others, continues)) != others.end(); others.erase(next))
            length *= next->size;
        return length;
    }

    /// Estimated instructions for the whole kernel with vectors along this axis.
    [[nodiscard]] double cost_along(const Kernel& kernel, const Axis& axis) const {
        const std::int64_t length = run_length(kernel, axis);
        const std::int64_t lanes = std::min<std::int64_t>(lanes_of(kernel, plan_.target), length);
        const std::int64_t per_run = (length + lanes - 1) / lanes;
        const double vectors_per_point = static_cast<double>(per_run) / static_cast<double>(length);
        const auto points = static_cast<double>(kernel.points());
        const auto pieces = static_cast<double>(kernel.breaks(axis).size());
        const double vectors = points * (vectors_per_point + pieces / static_cast<double>(length));
        const double remainder = length % lanes == 0 ? 0 : points / static_cast<double>(length);

        double cost = vectors * (kernel.is_product() ? 1 : kernel.point_cost());
        for (const Term& term : kernel.terms) {
            if (term.kind != Term::Kind::load || !kernel.moves(term.access, axis.variable))
                continue;
            const auto reach = static_cast<double>(kernel.reach(term.access));
            // An operand that no tile shares is loaded anew for every product.
            const double share =
                kernel.is_product() && kernel.reach(kernel.output) > axis.size ? 0.25 : 1;
            if (!is_scattered(kernel, term.access, axis.variable))
                cost += (vectors + remainder) * share;
            else
                cost +=
                    can_pack(kernel, term) ? (vectors + remainder) * share + 2 * reach : 2 * points;
        }
        const auto results = static_cast<double>(kernel.reach(kernel.output));
        if (kernel.reduces(axis.variable)) return cost + 10 * results;
        return cost + (is_scattered(kernel, kernel.output, axis.variable)
                           ? 2.5 * results
                           : results * vectors_per_point);
    }

    [[nodiscard]] Variable best_axis(const Kernel& kernel) const {
        Variable best = none;
        if (plan_.target.vector_bytes == 0) return best;
        double least = std::numeric_limits<double>::infinity();
        for (const Axis& axis : kernel.axes)
            if (const double cost = cost_along(kernel, axis); cost <= least)
                std::tie(least, best) = std::pair{cost, axis.variable};
        return best;
    }

    /// The vector axis goes innermost. The other dimensions follow the largest operand that has
    /// them all.
    void lay_out_output(const Kernel& kernel) {
        const Access& output = kernel.output;
        const auto loads = kernel.loads();
        const auto model = std::ranges::find_if(
            loads, [&](const Access* load) { return kernel.reach(*load) == kernel.points(); });
        std::vector<int> order = detail::consecutive(static_cast<int>(output.index.size()));
        if (kernel.vector_axis != none)
            std::ranges::sort(order, {}, [&](int dimension) {
                std::int64_t spacing = 0;
                for (const Axis& axis : kernel.axes)
                    if (output.index[dimension].coefficient(axis.variable) != 0)
                        spacing =
                            std::max(spacing, model == loads.end()
                                                  ? 1
                                                  : std::abs(stride(**model, axis.variable)) + 1);
                return std::tuple{output.index[dimension].coefficient(kernel.vector_axis) == 1,
                                  spacing != 0, -spacing, dimension};
            });
        plan_.buffers[output.buffer].lay_out(order);
    }

    /// An operand that is read many times is first copied so that its vectors are whole and, in a
    /// product, follow one another.
    [[nodiscard]] bool wants_packing(const Kernel& kernel, const Term& load,
                                     std::int64_t panel_width) const {
        const Variable axis = kernel.vector_axis;
        if (!can_pack(kernel, load) || !load.access.varies_with(axis)) return false;
        if (is_scattered(kernel, load.access, axis)) return true;
        constexpr std::int64_t least_reuse = 48;
        constexpr std::int64_t least_depth = 96;
        const std::int64_t reach = kernel.reach(load.access);
        return kernel.is_product() && !kernel.reduces(axis) &&
               kernel.points() >= least_reuse * reach &&
               reach >= least_depth * kernel.size_of(axis) &&
               kernel.size_of(axis) > 4 * panel_width;
    }

    void schedule(Kernel kernel, std::vector<Step>& done) {
        for (const Access* load : kernel.loads())
            if (is_free(*load)) plan_.buffers[load->buffer].lay_out_row_major();
        kernel.vector_axis = best_axis(kernel);
        if (is_free(kernel.output)) lay_out_output(kernel);
        const Variable axis = kernel.vector_axis;
        const Tile tile = choose_tile(kernel, plan_.target);
        const std::int64_t width = std::int64_t{tile.lanes} * tile.vectors;

        Cut panels;
        std::int64_t packed_bytes = 0;
        for (Term& term : kernel.terms) {
            if (axis == none || is_tiny(kernel) || !wants_packing(kernel, term, width)) continue;
            std::vector<Axis> axes;
            std::ranges::copy_if(kernel.axes, std::back_inserter(axes), [&](const Axis& each) {
                return term.access.varies_with(each.variable);
            });
            std::ranges::sort(axes, {}, [&](const Axis& each) {
                return std::tuple{each.variable == axis, kernel.reduces(each.variable),
                                  -std::abs(stride(term.access, each.variable)), each.variable};
            });
            const Access packed = plan_.buffer_over(axes, term.dtype);
            panels.members.emplace_back(
                plan_.transfer(axes, std::exchange(term.access, packed), packed), axis);
            panels.private_buffers[packed.buffer] = static_cast<int>(axes.size()) - 1;
            packed_bytes += plan_.buffers[packed.buffer].bytes();
        }
        for (auto& [copy, cut_axis] : panels.members) copy.vector_axis = axis;
        const std::int64_t length = kernel.size_of(axis);
        constexpr std::int64_t first_cache = 16 << 10;
        const bool in_panels = kernel.is_product() && !kernel.reduces(axis) &&
                               packed_bytes > first_cache && length > width;
        panels.members.emplace_back(std::move(kernel), axis);

        std::vector<BufferId> fresh;
        if (in_panels) {
            done.emplace_back(panels.blocks(plan_, 0, width, length / width, &fresh));
            if (length % width != 0)
                done.emplace_back(
                    panels.blocks(plan_, length / width * width, length % width, 1, &fresh));
        } else {
            for (const auto& [buffer, dimension] : panels.private_buffers) fresh.push_back(buffer);
            for (auto& [member, cut_axis] : panels.members) done.emplace_back(std::move(member));
        }
        for (const BufferId buffer : fresh) plan_.buffers[buffer].lay_out_row_major();
    }

    Plan& plan_;
};

}  // namespace

void vectorize(Plan& plan) {
    Vectorizer vectorizer{plan};
    vectorizer.run(plan.steps);
    for (Buffer& buffer : plan.buffers)
        if (buffer.strides.empty()) buffer.lay_out_row_major();
    vectorizer.finish_fills(plan.steps);
}

}  // namespace teq::compiler
