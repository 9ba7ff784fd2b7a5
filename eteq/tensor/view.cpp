#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/tensor/strides.hpp"

namespace teq {
namespace {

bool has_no_elements(const TensorView& view) { return std::ranges::count(view.extents(), 0) != 0; }

/// Calls `use` with the distance in bytes of each element from the first, in row-major order.
template <class Use>
void for_each_offset(const TensorView& view, Use use) {
    if (has_no_elements(view)) return;
    const Extents strides = strides_of(view);
    const auto bytes = static_cast<std::int64_t>(element_bytes(view.dtype()));
    Extents position(strides.size());
    for (std::int64_t offset = 0;;) {
        use(offset * bytes);
        std::size_t axis = position.size();
        for (; axis > 0 && ++position[axis - 1] == view.extents()[axis - 1]; --axis)
            offset -= (std::exchange(position[axis - 1], 0) - 1) * strides[axis - 1];
        if (axis == 0) return;
        offset += strides[axis - 1];
    }
}

/// The lowest address of the elements, and that just past the highest.
std::pair<std::intptr_t, std::intptr_t> address_range(const TensorView& view) {
    const Extents strides = strides_of(view);
    const auto bytes = static_cast<std::int64_t>(element_bytes(view.dtype()));
    auto low = reinterpret_cast<std::intptr_t>(view.data());
    auto high = low + bytes;
    for (std::size_t axis = 0; axis < strides.size(); ++axis)
        (strides[axis] < 0 ? low : high) += (view.extents()[axis] - 1) * strides[axis] * bytes;
    return {low, high};
}

void require_valid(const TensorView& view) {
    const auto& extents = view.extents();
    if (std::ranges::any_of(extents, [](std::int64_t extent) { return extent < 0; }))
        throw ValueError{"a view cannot have the shape " + to_string(extents)};
    if (!view.strides().empty() && view.strides().size() != extents.size())
        throw ValueError{fmt::format("a view of shape {} cannot have the strides {}",
                                     to_string(extents), to_string(view.strides()))};
    if (view.data() == nullptr && !has_no_elements(view))
        throw ValueError{fmt::format("a view of shape {} has a null pointer", to_string(extents))};
}

}  // namespace

Extents strides_of(const TensorView& view) {
    require_valid(view);
    if (!view.strides().empty()) return view.strides();
    Extents strides(view.extents().size(), 1);
    for (std::size_t axis = strides.size(); axis > 1; --axis)
        strides[axis - 2] = strides[axis - 1] * view.extents()[axis - 1];
    return strides;
}

bool is_row_major(const TensorView& view) {
    require_valid(view);
    std::int64_t expected = 1;
    for (std::size_t axis = view.strides().size(); axis-- > 0; expected *= view.extents()[axis])
        if (view.extents()[axis] != 1 && view.strides()[axis] != expected) return false;
    return true;
}

bool may_overlap(const TensorView& a, const TensorView& b) {
    if (has_no_elements(a) || has_no_elements(b)) return false;
    const auto [a_low, a_high] = address_range(a);
    const auto [b_low, b_high] = address_range(b);
    return a_low < b_high && b_low < a_high;
}

Tensor to_tensor(const TensorView& view) {
    Tensor result = Tensor::uninitialized(view.dtype(), view.extents());
    const std::size_t bytes = element_bytes(view.dtype());
    const auto* from = static_cast<const std::byte*>(view.data());
    std::byte* to = result.bytes().data();
    if (is_row_major(view))
        std::copy_n(from, result.bytes().size(), to);
    else
        for_each_offset(view, [&](std::int64_t at) { to = std::copy_n(from + at, bytes, to); });
    return result;
}

void copy_to(const TensorView& from, const MutableTensorView& to) {
    if (from.extents() != to.extents())
        throw ValueError{fmt::format("cannot copy the shape {} to {}", to_string(from.extents()),
                                     to_string(to.extents()))};
    const Tensor converted = to_tensor(from).cast(to.dtype());
    const std::size_t bytes = element_bytes(to.dtype());
    const std::byte* next = converted.bytes().data();
    for_each_offset(to, [&](std::int64_t at) {
        std::memcpy(static_cast<std::byte*>(to.data()) + at, next, bytes);
        next += bytes;
    });
}

}  // namespace teq
