#pragma once

#include <array>
#include <concepts>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include <teq/tensor.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// A dense matrix, vector or block that describes its memory as Eigen's do.
template <class Matrix>
concept EigenLike = requires(Matrix& matrix) {
    matrix.data();
    { matrix.rowStride() * matrix.colStride() * matrix.innerStride() } -> std::integral;
    std::remove_cvref_t<Matrix>::IsVectorAtCompileTime;
};

namespace detail {

/// Extents or strides. A few take no memory from the heap, since a view is made for each call.
class FewIntegers {
public:
    FewIntegers() = default;
    FewIntegers(std::initializer_list<std::int64_t> integers) { assign(integers); }
    FewIntegers(const Extents& integers) { assign(integers); }

    operator Extents() const { return {begin(), end()}; }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] const std::int64_t* begin() const {
        return size_ <= few_.size() ? few_.data() : many_.data();
    }
    [[nodiscard]] const std::int64_t* end() const { return begin() + size_; }
    std::int64_t operator[](std::size_t k) const { return begin()[k]; }

    friend bool operator==(const FewIntegers& a, const FewIntegers& b) {
        bool same = a.size_ == b.size_ && a.many_ == b.many_;
        for (std::size_t k = 0; k < a.few_.size(); ++k) same &= a.few_[k] == b.few_[k];
        return same;
    }

private:
    void assign(std::span<const std::int64_t> integers) {
        size_ = integers.size();
        if (size_ > few_.size()) many_.assign(integers.begin(), integers.end());
        for (std::size_t k = 0; k < size_ && k < few_.size(); ++k) few_[k] = integers[k];
    }

    std::size_t size_ = 0;
    std::array<std::int64_t, 4> few_{};
    Extents many_;
};

}  // namespace detail

/// Numbers in memory that belongs to someone else, and must outlive the view. It is made implicitly
/// from a Tensor, a number, a contiguous range such as std::vector, or an Eigen object.
template <class Void>
class BasicTensorView {
    template <class T>
    static constexpr bool can_view =
        Element<std::remove_const_t<T>> && std::convertible_to<T*, Void*>;
    template <class T>
    using Viewed = std::conditional_t<std::is_const_v<Void>, const T, T>;

public:
    /// `strides` count elements, one for each axis. Without them the order is row-major.
    template <class T>
        requires can_view<T>
    BasicTensorView(T* data, detail::FewIntegers extents, detail::FewIntegers strides = {})
        : BasicTensorView{data, dtype_of<std::remove_const_t<T>>, std::move(extents),
                          std::move(strides)} {}
    BasicTensorView(Void* data, DType dtype, detail::FewIntegers extents,
                    detail::FewIntegers strides = {})
        : data_{data}, dtype_{dtype}, extents_{std::move(extents)}, strides_{std::move(strides)} {}

    BasicTensorView(Viewed<Tensor>& tensor)
        : data_{tensor.bytes().data()}, dtype_{tensor.dtype()}, extents_{tensor.extents()} {}
    BasicTensorView(Viewed<double>& number) : data_{&number}, dtype_{DType::f64} {}
    template <class T>
        requires can_view<T>
    BasicTensorView(T& number) : data_{&number}, dtype_{dtype_of<std::remove_const_t<T>>} {}

    template <class Range>
        requires(!EigenLike<Range> &&
                 can_view<typename decltype(std::span{std::declval<Range&>()})::element_type>)
    BasicTensorView(Range&& range)
        : data_{std::data(range)},
          dtype_{dtype_of<std::ranges::range_value_t<Range>>},
          extents_{static_cast<std::int64_t>(std::size(range))} {}

    /// What Eigen knows at compile time to be a vector has one axis, and all else two.
    template <EigenLike Matrix>
        requires can_view<std::remove_pointer_t<decltype(std::declval<Matrix&>().data())>>
    BasicTensorView(Matrix&& matrix)
        : BasicTensorView{matrix.data(),
                          {matrix.rows(), matrix.cols()},
                          {matrix.rowStride(), matrix.colStride()}} {
        if constexpr (std::remove_cvref_t<Matrix>::IsVectorAtCompileTime) {
            extents_ = {matrix.size()};
            strides_ = {matrix.innerStride()};
        }
    }

    template <std::same_as<void> Mutable>
    BasicTensorView(const BasicTensorView<Mutable>& view)
        : BasicTensorView{view.data(), view.dtype(), view.extents(), view.strides()} {}

    [[nodiscard]] Void* data() const { return data_; }
    [[nodiscard]] DType dtype() const { return dtype_; }
    [[nodiscard]] const detail::FewIntegers& extents() const { return extents_; }
    [[nodiscard]] const detail::FewIntegers& strides() const { return strides_; }

private:
    Void* data_;
    DType dtype_;
    detail::FewIntegers extents_;
    detail::FewIntegers strides_;
};

using TensorView = BasicTensorView<const void>;
using MutableTensorView = BasicTensorView<void>;

/// A row-major copy.
Tensor to_tensor(const TensorView& view);
/// Copies the elements, converted as by `Tensor::cast`. Throws ValueError if the extents differ.
void copy_to(const TensorView& from, const MutableTensorView& to);

TEQ_END_EXPORTED_NAMESPACE
