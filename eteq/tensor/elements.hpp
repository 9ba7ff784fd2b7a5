#pragma once

#include <span>

#include <teq/tensor.hpp>

namespace teq {

/// Calls `use` with the tensor's elements as a span of their own type.
template <class AnyTensor, class Use>
decltype(auto) with_elements(AnyTensor& tensor, Use use) {
    switch (tensor.dtype()) {
        case DType::boolean: return use(tensor.template data<bool>());
        case DType::i64: return use(tensor.template data<std::int64_t>());
        case DType::f32: return use(tensor.template data<float>());
        default: return use(tensor.template data<double>());
    }
}

/// A tensor of the values, converted to `dtype`.
Tensor tensor_of(std::span<const double> values, Extents extents, DType dtype);

/// The position, one index per axis, of the entry at a row-major offset.
Extents position_of(std::size_t offset, const Extents& extents);

}  // namespace teq
