#pragma once

#include <concepts>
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
    BasicTensorView(T* data, Extents extents, Extents strides = {})
        : BasicTensorView{data, dtype_of<std::remove_const_t<T>>, std::move(extents),
                          std::move(strides)} {}
    BasicTensorView(Void* data, DType dtype, Extents extents, Extents strides = {})
        : data_{data}, dtype_{dtype}, extents_{std::move(extents)}, strides_{std::move(strides)} {}

    BasicTensorView(Viewed<Tensor>& tensor)
        : BasicTensorView{tensor.bytes().data(), tensor.dtype(), tensor.extents()} {}
    BasicTensorView(Viewed<double>& number) : BasicTensorView{&number, {}} {}
    template <class T>
        requires can_view<T>
    BasicTensorView(T& number) : BasicTensorView{&number, {}} {}

    template <class Range>
        requires(!EigenLike<Range> &&
                 can_view<typename decltype(std::span{std::declval<Range&>()})::element_type>)
    BasicTensorView(Range&& range)
        : BasicTensorView{std::data(range), {static_cast<std::int64_t>(std::size(range))}} {}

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
    [[nodiscard]] const Extents& extents() const { return extents_; }
    [[nodiscard]] const Extents& strides() const { return strides_; }

private:
    Void* data_;
    DType dtype_;
    Extents extents_;
    Extents strides_;
};

using TensorView = BasicTensorView<const void>;
using MutableTensorView = BasicTensorView<void>;

/// A row-major copy.
Tensor to_tensor(const TensorView& view);
/// Copies the elements, converted as by `Tensor::cast`. Throws ValueError if the extents differ.
void copy_to(const TensorView& from, const MutableTensorView& to);

TEQ_END_EXPORTED_NAMESPACE
