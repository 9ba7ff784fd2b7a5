// The cost of running a kernel in vectors along one axis. A load is cheap if neighbours along the
// axis are neighbours in memory, and dear if each lane must be fetched alone. For A @ x with a
// row-major A, that favours the summed axis; for A.T @ x, the axis of the result.

#include "eteq/compiler/schedule/vector_axis.hpp"

#include <limits>

#include "eteq/compiler/schedule/tile.hpp"

namespace teq::compiler {
namespace {

/// How far the axis runs on in memory, with the outer axes that continue it.
std::int64_t run_length(const Plan& plan, const Kernel& kernel, const Axis& axis) {
    if (std::ranges::any_of(kernel.formula, [&](const Operation& operation) {
            return operation.affine.coefficient(axis.variable) != 0;
        }))
        return axis.size;
    const std::vector<const Access*> accesses = kernel.accesses();
    std::int64_t length = axis.size;
    const auto continues = [&](const Axis& outer) {
        return std::ranges::all_of(accesses, [&](const Access* access) {
            if (plan.is_free(*access))
                return access->varies_with(outer.variable) == access->varies_with(axis.variable);
            return plan.stride(*access, outer.variable) ==
                   length * plan.stride(*access, axis.variable);
        });
    };
    std::vector<Axis> others = kernel.axes;
    std::erase_if(others, [&](const Axis& other) { return other.variable == axis.variable; });
    for (auto next = others.begin();
         (next = std::ranges::find_if(others, continues)) != others.end(); others.erase(next))
        length *= next->size;
    return length;
}

}  // namespace

bool is_scattered(const Plan& plan, const Kernel& kernel, const Access& access, Variable axis) {
    if (!kernel.moves(access, axis)) return false;
    if (!plan.is_free(access)) return plan.stride(access, axis) != 1;
    const auto steps_by = [&](std::int64_t step) {
        return std::ranges::count(access.index, step,
                                  [&](const Affine& index) { return index.coefficient(axis); });
    };
    return steps_by(1) != 1 || steps_by(0) + 1 != std::ssize(access.index);
}

bool can_pack(const Kernel& kernel, const Operation& load) {
    constexpr std::int64_t least_reuse = 4;
    return load.is_load() && load.operands.empty() && load.access.indirect == none &&
           kernel.reach(load.access) * least_reuse <= kernel.points();
}

double cost_along(const Plan& plan, const Kernel& kernel, const Axis& axis) {
    if (kernel.points() == 0) return 0;
    const std::int64_t length = run_length(plan, kernel, axis);
    const std::int64_t lanes = std::min<std::int64_t>(lanes_of(kernel, plan.target), length);
    const std::int64_t per_run = (length + lanes - 1) / lanes;
    const auto points = static_cast<double>(kernel.points());
    const double runs = points / static_cast<double>(length);
    const double vectors = runs * static_cast<double>(per_run + std::ssize(kernel.breaks(axis)));
    const double loads = vectors + (length % lanes == 0 ? 0 : runs);
    // A tile shares each load of a product among its rows.
    const double share = kernel.is_product() && kernel.reach(kernel.output) > axis.size ? 0.25 : 1;

    double cost = vectors * (kernel.is_product() ? 1 : kernel.point_cost());
    for (const Operation& operation : kernel.formula) {
        if (!operation.is_load() || !kernel.moves(operation.access, axis.variable)) continue;
        if (!is_scattered(plan, kernel, operation.access, axis.variable))
            cost += loads * share;
        else
            cost += can_pack(kernel, operation)
                        ? loads * share + 3 * static_cast<double>(kernel.reach(operation.access))
                        : 3 * points;
    }
    const auto results = static_cast<double>(kernel.reach(kernel.output));
    if (kernel.reduces(axis.variable)) return cost + 10 * results;
    return cost +
           results *
               (is_scattered(plan, kernel, kernel.output, axis.variable) ? 3 : vectors / points);
}

Variable best_axis(const Plan& plan, const Kernel& kernel) {
    Variable best = none;
    double least = std::numeric_limits<double>::infinity();
    for (const Axis& axis : kernel.axes)
        if (const double cost = cost_along(plan, kernel, axis); cost <= least)
            std::tie(least, best) = std::pair{cost, axis.variable};
    return best;
}

Kernel pack(Plan& plan, const Kernel& kernel, Operation& load, Variable innermost) {
    std::vector<Axis> axes;
    std::ranges::copy_if(kernel.axes, std::back_inserter(axes),
                         [&](const Axis& axis) { return load.access.varies_with(axis.variable); });
    std::ranges::sort(axes, {}, [&](const Axis& axis) {
        return std::tuple{axis.variable == innermost, kernel.reduces(axis.variable),
                          -plan.leading_stride(kernel, axis.variable), axis.variable};
    });
    const Access packed = plan.buffer_over(axes, load.dtype);
    Kernel copy = plan.transfer(axes, std::exchange(load.access, packed), packed);
    copy.vector_axis = innermost;
    return copy;
}

}  // namespace teq::compiler
