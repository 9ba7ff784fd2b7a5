#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include <teq/error.hpp>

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

}  // namespace

template <class T>
std::vector<T> along_axes(const Call& call) {
    std::vector<T> result = call.zeros<T>();
    if (result.empty()) return result;
    const Value operand = call.operand<T>(0);
    const auto entries = operand.entries<T>();
    auto [starts, steps] = lanes_along(call.extents(0), call.node.attribute<Along>().axes);
    if (call.node.op() == Op::reverse_cumsum) std::ranges::reverse(steps);
    std::vector<T> lane(steps.size());
    for (std::size_t i = 0; i < starts.size(); ++i) {
        for (std::size_t j = 0; j < steps.size(); ++j) lane[j] = entries[starts[i] + steps[j]];
        if (call.node.info().family == Family::reduction) {
            result[i] = reduce_lane(call.node, lane);
            continue;
        }
        std::partial_sum(lane.begin(), lane.end(), lane.begin(),
                         [](T a, T b) { return plus(a, b); });
        for (std::size_t j = 0; j < steps.size(); ++j) result[starts[i] + steps[j]] = lane[j];
    }
    return result;
}

template Numbers along_axes(const Call&);
template Integers along_axes(const Call&);

}  // namespace teq::reference
