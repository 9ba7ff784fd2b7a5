#include "eteq/reference/layout.hpp"

#include <fmt/format.h>

#include <teq/error.hpp>

#include "teq/ir/lists.hpp"

namespace teq::reference {

std::size_t count(std::span<const std::int64_t> extents) {
    std::size_t product = 1;
    for (const std::int64_t extent : extents) product *= static_cast<std::size_t>(extent);
    return product;
}

Strides row_major_strides(const Extents& extents) {
    Strides strides(extents.size());
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
        strides[axis] = count(std::span{extents}.subspan(axis + 1));
    return strides;
}

Strides broadcast_strides(const Extents& extents, std::size_t rank) {
    Strides strides = row_major_strides(extents);
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
        if (extents[axis] == 1) strides[axis] = 0;
    strides.insert(strides.begin(), rank - extents.size(), 0);
    return strides;
}

Extents LabelSpace::extents(const Labels& labels) const {
    return mapped(labels, [&](int label) { return sizes[label]; });
}

Strides LabelSpace::strides(const Labels& labels, const Labels& loops) const {
    const Strides own = row_major_strides(extents(labels));
    Strides result(loops.size());
    for (std::size_t loop = 0; loop < loops.size(); ++loop)
        for (std::size_t axis = 0; axis < labels.size(); ++axis)
            if (labels[axis] == loops[loop]) result[loop] += own[axis];
    return result;
}

Labels union_of(Labels labels, const Labels& more) {
    append(labels, more);
    sort_distinct(labels);
    return labels;
}

Lanes lanes_along(const Extents& extents, const std::vector<int>& axes) {
    Extents along(extents.size(), 1);
    Extents across = extents;
    for (const int axis : axes) std::swap(along[axis], across[axis]);
    const std::vector<Strides> strides{row_major_strides(extents)};
    Lanes lanes;
    for_each_position(across, strides, [&](auto at) { lanes.starts.push_back(at[0]); });
    for_each_position(along, strides, [&](auto at) { lanes.steps.push_back(at[0]); });
    return lanes;
}

Picks window_picks(const Window& window, const Sizes& named) {
    const auto value = [&](const Dim& dim) { return dim.bind(named).value(); };
    const std::int64_t whole = value(window.whole);
    const Extents sizes = mapped(window.sizes, value);
    Extents positions{value(window.start)};
    for (std::size_t k = 0; k < sizes.size(); ++k) {
        Extents longer;
        for (const std::int64_t start : positions)
            for (std::int64_t i = 0; i < sizes[k]; ++i)
                longer.push_back(start + i * window.steps[k]);
        positions = std::move(longer);
    }
    for (const std::int64_t position : positions)
        if (position < 0 || position >= whole)
            throw ShapeError{fmt::format("index {} is outside an axis of size {} = {}", position,
                                         window.whole.to_string(), whole)};
    return {static_cast<std::size_t>(window.axis), 0, {positions.begin(), positions.end()}};
}

}  // namespace teq::reference
