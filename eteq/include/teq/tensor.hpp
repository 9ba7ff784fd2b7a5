#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <teq/type.hpp>

namespace teq {

using Extents = std::vector<std::int64_t>;

/// Row-major numbers in memory that the tensor owns. Elements are double, float, int64_t or bool.
class Tensor {
public:
    /// Zeros. Throws LimitError, before allocating, if they cannot fit in memory.
    Tensor(DType dtype, Extents extents);
    /// An f64 scalar.
    Tensor(double value = 0);
    /// The given values, converted to `dtype`.
    Tensor(const std::vector<double>& values, Extents extents, DType dtype = DType::f64);

    [[nodiscard]] DType dtype() const;
    [[nodiscard]] const Extents& extents() const;
    /// The number of elements.
    [[nodiscard]] std::size_t size() const;

    /// The memory, aligned to 64 bytes.
    [[nodiscard]] std::span<std::byte> bytes();
    [[nodiscard]] std::span<const std::byte> bytes() const;
    /// The elements; throws ValueError unless T is the element type.
    template <class T>
    [[nodiscard]] std::span<T> data();
    template <class T>
    [[nodiscard]] std::span<const T> data() const;

    /// The elements, converted to double.
    [[nodiscard]] std::vector<double> values() const;
    [[nodiscard]] Tensor cast(DType dtype) const;
};

}  // namespace teq
