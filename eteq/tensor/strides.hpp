#pragma once

#include <teq/view.hpp>

namespace teq {

/// One stride for each axis. Throws ValueError for a view that describes no memory.
Extents strides_of(const TensorView& view);

/// Whether the elements lie side by side, with the last axis varying fastest.
bool is_row_major(const TensorView& view);

/// The same memory with the axes in reverse order.
template <class Void>
BasicTensorView<Void> transposed(const BasicTensorView<Void>& view) {
    const Extents extents = view.extents();
    const Extents strides = strides_of(view);
    return {view.data(), view.dtype(), Extents{extents.rbegin(), extents.rend()},
            Extents{strides.rbegin(), strides.rend()}};
}

/// Whether the two ranges of addresses meet.
bool may_overlap(const TensorView& a, const TensorView& b);

}  // namespace teq
