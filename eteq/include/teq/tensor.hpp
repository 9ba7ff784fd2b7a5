#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <teq/type.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

using Extents = std::vector<std::int64_t>;

/// A C++ type that tensors hold.
template <class T>
concept Element = std::same_as<T, double> || std::same_as<T, float> ||
                  std::same_as<T, std::int64_t> || std::same_as<T, bool>;

template <Element T>
inline constexpr DType dtype_of = std::same_as<T, double>  ? DType::f64
                                  : std::same_as<T, float> ? DType::f32
                                  : std::same_as<T, bool>  ? DType::boolean
                                                           : DType::i64;

/// The bytes of one element; throws ValueError for `untyped` and `tuple`, which no tensor has.
std::size_t element_bytes(DType dtype);

/// The number of elements. Throws LimitError, naming `what` and its size, if at `bytes_each` they
/// are more than the memory that this process may use.
std::size_t checked_size(const Extents& extents, std::size_t bytes_each, std::string_view what);

/// `[2, 3]`
std::string to_string(const Extents& extents);

namespace detail {
class TEQ_HIDDEN SpareMemory;
}

/// Row-major numbers in memory that the tensor owns. Elements are double, float, int64_t or bool.
class Tensor {
public:
    static constexpr std::size_t alignment = 64;

    /// Zeros. Throws LimitError about `what`, before allocating, if they cannot fit in memory.
    Tensor(DType dtype, Extents extents, std::string_view what = "a tensor");
    /// An f64 scalar.
    Tensor(double value = 0);
    /// The given values, converted to `dtype`.
    Tensor(const std::vector<double>& values, Extents extents, DType dtype = DType::f64);
    /// Like zeros, but for a caller that goes on to write every element.
    static Tensor uninitialized(DType dtype, Extents extents, std::string_view what = "a tensor");

    Tensor(const Tensor& other);
    Tensor(Tensor&& other) noexcept = default;
    Tensor& operator=(const Tensor& other) { return *this = Tensor{other}; }
    Tensor& operator=(Tensor&& other) noexcept = default;
    ~Tensor() = default;

    [[nodiscard]] DType dtype() const { return dtype_; }
    [[nodiscard]] const Extents& extents() const { return extents_; }
    [[nodiscard]] int rank() const { return static_cast<int>(extents_.size()); }
    /// The number of elements.
    [[nodiscard]] std::size_t size() const { return size_; }

    /// The memory, aligned to 64 bytes.
    [[nodiscard]] std::span<std::byte> bytes();
    [[nodiscard]] std::span<const std::byte> bytes() const;
    /// The elements; throws ValueError unless T is the element type.
    template <Element T>
    [[nodiscard]] std::span<T> data() {
        return {static_cast<T*>(elements(dtype_of<T>)), size_};
    }
    template <Element T>
    [[nodiscard]] std::span<const T> data() const {
        return {static_cast<const T*>(elements(dtype_of<T>)), size_};
    }

    /// The elements, converted to double.
    [[nodiscard]] std::vector<double> values() const;
    /// The only element; throws ValueError unless there is just one.
    [[nodiscard]] double item() const;
    /// Conversion to i64 truncates, and throws ValueError for a value that no i64 holds.
    [[nodiscard]] Tensor cast(DType dtype) const;
    /// The same elements under other extents; throws ValueError unless their number is the same.
    [[nodiscard]] Tensor reshaped(Extents extents) const;

    /// Whether types, extents and bits are the same, so NaN equals itself.
    friend TEQ_EXPORT bool operator==(const Tensor& a, const Tensor& b);

private:
    friend class detail::SpareMemory;

    /// Hands the memory back to where it was borrowed, or else frees it.
    struct Release {
        void operator()(std::byte* memory) const noexcept;

        std::weak_ptr<detail::SpareMemory> lender;
    };
    using Memory = std::unique_ptr<std::byte, Release>;

    /// Allocates, unless it is given memory that is large enough.
    Tensor(Memory memory, DType dtype, Extents extents, std::string_view what);
    [[nodiscard]] void* elements(DType expected) const;

    DType dtype_;
    Extents extents_;
    std::size_t size_;
    Memory memory_;
};

/// A number or nested lists, as in `[[1, 0.5], [nan, -inf]]`, in digits that read back exactly.
std::string to_string(const Tensor& tensor);

TEQ_END_EXPORTED_NAMESPACE
