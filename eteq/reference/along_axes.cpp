#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/linalg/kernels.hpp"
#include "eteq/reference/operations.hpp"

namespace teq::reference {
namespace {

/// The position of the first NaN, or else of the first greatest or least entry.
template <class T>
std::size_t extreme_position(const std::vector<T>& lane, bool greatest) {
    auto found = std::ranges::find_if(lane, [](T x) { return std::isnan(x); });
    if (found == lane.end())
        found = greatest ? std::ranges::max_element(lane) : std::ranges::min_element(lane);
    return static_cast<std::size_t>(found - lane.begin());
}

template <class T>
T reduce_lane(const Expr& node, const std::vector<T>& lane) {
    using Limits = std::numeric_limits<T>;
    constexpr T greatest = Limits::has_infinity ? Limits::infinity() : Limits::max();
    constexpr T least = Limits::has_infinity ? -greatest : Limits::min();
    switch (node.op()) {
        case Op::prod:
            return std::accumulate(lane.begin(), lane.end(), T{1},
                                   [](T a, T b) { return times(a, b); });
        case Op::max: return lane.empty() ? least : lane[extreme_position(lane, true)];
        case Op::min: return lane.empty() ? greatest : lane[extreme_position(lane, false)];
        default:
            if (lane.empty())
                throw ValueError{fmt::format("{} needs at least one entry", node.info().name)};
            return static_cast<T>(extreme_position(lane, node.op() == Op::argmax));
    }
}

Numbers coproduct_of(const std::vector<Numbers>& lanes) {
    using Kernels = linalg::Kernels<double>;
    const linalg::Index n = std::ssize(lanes.front());
    const linalg::Index directions = std::ssize(lanes) - 1;
    const auto words = Kernels::coproduct_bytes(n, directions) / sizeof(double);
    Numbers work(checked_size({static_cast<std::int64_t>(words)}, sizeof(double),
                              "the workspace for a derivative of prod"));
    std::vector<const double*> operands(lanes.size());
    std::ranges::transform(lanes, operands.begin(), [](auto& lane) { return lane.data(); });
    Numbers result(lanes.front().size());
    Kernels::coproduct(n, directions, operands.data(), 0, 1, result.data(), work.data());
    return result;
}

/// Maps one lane of each operand to a lane of the result.
template <class T>
std::vector<T> map_lane(const Expr& node, const std::vector<std::vector<T>>& lanes) {
    if constexpr (std::same_as<T, double>)
        if (node.op() == Op::coproduct) return coproduct_of(lanes);
    std::vector<T> sums = lanes.front();
    const auto add = [](T a, T b) { return plus(a, b); };
    if (node.op() == Op::cumsum)
        std::partial_sum(sums.begin(), sums.end(), sums.begin(), add);
    else
        std::partial_sum(sums.rbegin(), sums.rend(), sums.rbegin(), add);
    return sums;
}

}  // namespace

template <class T>
std::vector<T> along_axes(const Call& call) {
    const Extents extents = call.extents(0);
    const std::vector<int>& axes = call.node.attribute<Along>().axes;
    std::vector<int> other_axes;
    for (int axis = 0; axis < std::ssize(extents); ++axis)
        if (!std::ranges::binary_search(axes, axis)) other_axes.push_back(axis);

    std::vector<T> result = call.zeros<T>();
    if (result.empty()) return result;
    std::vector<Value> operands;
    for (std::size_t k = 0; k < call.operands.size(); ++k) operands.push_back(call.operand<T>(k));
    const auto starts = offsets_along(extents, other_axes);
    const auto steps = offsets_along(extents, axes);
    std::vector lanes(operands.size(), std::vector<T>(steps.size()));
    for (std::size_t i = 0; i < starts.size(); ++i) {
        for (std::size_t k = 0; k < lanes.size(); ++k) {
            const auto entries = operands[k].entries<T>();
            for (std::size_t j = 0; j < steps.size(); ++j)
                lanes[k][j] = entries[starts[i] + steps[j]];
        }
        if (call.node.info().family == Family::reduction) {
            result[i] = reduce_lane(call.node, lanes.front());
        } else {
            const std::vector<T> mapped = map_lane(call.node, lanes);
            for (std::size_t j = 0; j < steps.size(); ++j) result[starts[i] + steps[j]] = mapped[j];
        }
    }
    return result;
}

template Numbers along_axes(const Call&);
template Integers along_axes(const Call&);

}  // namespace teq::reference
