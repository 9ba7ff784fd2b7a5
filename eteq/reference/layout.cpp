#include "eteq/reference/layout.hpp"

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

std::vector<std::size_t> offsets_along(const Extents& extents, const std::vector<int>& axes) {
    Extents along(extents.size(), 1);
    for (const int axis : axes) along[axis] = extents[axis];
    std::vector<std::size_t> offsets;
    for_each_position(along, {row_major_strides(extents)},
                      [&](auto at) { offsets.push_back(at[0]); });
    return offsets;
}

}  // namespace teq::reference
