#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/linalg/kernels.hpp"
#include "eteq/reference/operations.hpp"

namespace teq::reference {
namespace {

/// The position of the first NaN, or else of the first greatest or least entry.
std::size_t extreme_position(const Numbers& lane, bool greatest) {
    auto found = std::ranges::find_if(lane, [](double x) { return std::isnan(x); });
    if (found == lane.end())
        found = greatest ? std::ranges::max_element(lane) : std::ranges::min_element(lane);
    return static_cast<std::size_t>(found - lane.begin());
}

double reduce_lane(const Expr& node, const Numbers& lane) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    switch (node.op()) {
        case Op::prod: return std::accumulate(lane.begin(), lane.end(), 1.0, std::multiplies{});
        case Op::max: return lane.empty() ? -infinity : lane[extreme_position(lane, true)];
        case Op::min: return lane.empty() ? infinity : lane[extreme_position(lane, false)];
        default:
            if (lane.empty())
                throw ValueError{fmt::format("{} needs at least one entry", node.info().name)};
            return static_cast<double>(extreme_position(lane, node.op() == Op::argmax));
    }
}

/// Maps one lane of each operand to a lane of the result.
Numbers map_lane(const Expr& node, const std::vector<Numbers>& lanes) {
    const Numbers& x = lanes.front();
    Numbers result(x.size());
    if (node.op() == Op::cumsum) {
        std::partial_sum(x.begin(), x.end(), result.begin());
    } else if (node.op() == Op::reverse_cumsum) {
        std::partial_sum(x.rbegin(), x.rend(), result.rbegin());
    } else {
        using Kernels = linalg::Kernels<double>;
        const linalg::Index n = std::ssize(x);
        const linalg::Index directions = std::ssize(lanes) - 1;
        const auto words = Kernels::coproduct_bytes(n, directions) / sizeof(double);
        Numbers work(checked_size({static_cast<std::int64_t>(words)}, sizeof(double),
                                  "the workspace for a derivative of prod"));
        std::vector<const double*> operands(lanes.size());
        std::ranges::transform(lanes, operands.begin(), [](auto& lane) { return lane.data(); });
        Kernels::coproduct(n, directions, operands.data(), 0, 1, result.data(), work.data());
    }
    return result;
}

}  // namespace

Numbers along_axes(const Call& call) {
    const Extents extents = call.extents(0);
    const std::vector<int>& axes = call.node.attribute<Along>().axes;
    std::vector<int> other_axes;
    for (int axis = 0; axis < std::ssize(extents); ++axis)
        if (!std::ranges::binary_search(axes, axis)) other_axes.push_back(axis);

    Numbers result = call.zeros();
    if (result.empty()) return result;
    const auto starts = offsets_along(extents, other_axes);
    const auto steps = offsets_along(extents, axes);
    std::vector<Numbers> lanes(call.operands.size(), Numbers(steps.size()));
    for (std::size_t i = 0; i < starts.size(); ++i) {
        for (std::size_t k = 0; k < lanes.size(); ++k)
            for (std::size_t j = 0; j < steps.size(); ++j)
                lanes[k][j] = call.numbers(k)[starts[i] + steps[j]];
        if (call.node.info().family == Family::reduction) {
            result[i] = reduce_lane(call.node, lanes.front());
        } else {
            const Numbers mapped = map_lane(call.node, lanes);
            for (std::size_t j = 0; j < steps.size(); ++j) result[starts[i] + steps[j]] = mapped[j];
        }
    }
    return result;
}

}  // namespace teq::reference
