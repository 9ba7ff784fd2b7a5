#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>

#include <teq/error.hpp>
#include <teq/tensor.hpp>

#include "eteq/tensor/elements.hpp"
#include "eteq/tensor/spare_memory.hpp"

namespace teq {
namespace {

template <class From, class To>
void convert_elements(std::span<const From> from, std::span<To> to) {
    for (std::size_t i = 0; i < from.size(); ++i) {
        if constexpr (std::floating_point<From> && std::same_as<To, std::int64_t>)
            if (!(std::abs(from[i]) < From{0x1p63}))
                throw ValueError{fmt::format("{} does not fit an i64", from[i])};
        to[i] = static_cast<To>(from[i]);
    }
}

/// Large blocks ask for huge pages, which are far quicker to touch for the first time.
std::byte* allocate_aligned(std::size_t bytes) {
    constexpr std::size_t huge_page = std::size_t{1} << 21U;
    const bool is_large = bytes >= 2 * huge_page;
    void* memory = nullptr;
    if (posix_memalign(&memory, is_large ? huge_page : Tensor::alignment,
                       std::max<std::size_t>(bytes, 1)) != 0)
        return nullptr;
    if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);
    return static_cast<std::byte*>(memory);
}

void require_count(std::size_t count, const Extents& extents) {
    if (checked_size(extents, 1, "a tensor") != count)
        throw ValueError{
            fmt::format("{} values do not fill the shape {}", count, to_string(extents))};
}

/// Appends the entries that start at `next` along the remaining axes, and moves `next` past them.
template <class T>
void append_nested(std::string& text, std::span<const std::int64_t> extents, const T*& next) {
    if (extents.empty()) {
        const T value = *next++;
        if constexpr (std::floating_point<T>)
            text += std::isnan(value) ? "nan" : fmt::to_string(value);
        else
            text += fmt::to_string(static_cast<std::int64_t>(value));
        return;
    }
    text += '[';
    for (std::int64_t i = 0; i < extents.front(); ++i) {
        if (i > 0) text += ", ";
        append_nested(text, extents.subspan(1), next);
    }
    text += ']';
}

}  // namespace

std::size_t element_bytes(DType dtype) {
    switch (dtype) {
        case DType::boolean: return sizeof(bool);
        case DType::f32: return sizeof(float);
        case DType::i64:
        case DType::f64: return sizeof(double);
        default:
            throw ValueError{
                fmt::format("a tensor holds f64, f32, i64 or bool, not {}", to_string(dtype))};
    }
}

Tensor::Tensor(Memory memory, DType dtype, Extents extents, std::string_view what)
    : dtype_{dtype},
      extents_{std::move(extents)},
      size_{checked_size(extents_, element_bytes(dtype), what)},
      memory_{std::move(memory)} {
    if (!memory_) memory_.reset(allocate_aligned(size_ * element_bytes(dtype)));
    if (!memory_)
        throw LimitError{
            fmt::format("there is no memory left for {} of shape {}", what, to_string(extents_))};
}

Tensor::Tensor(DType dtype, Extents extents, std::string_view what)
    : Tensor{Memory{}, dtype, std::move(extents), what} {
    std::ranges::fill(bytes(), std::byte{0});
}

Tensor::Tensor(double value) : Tensor{tensor_of({&value, 1}, {}, DType::f64)} {}

Tensor::Tensor(const std::vector<double>& values, Extents extents, DType dtype)
    : Tensor{tensor_of(values, std::move(extents), dtype)} {}

Tensor::Tensor(const Tensor& other) : Tensor{uninitialized(other.dtype_, other.extents_)} {
    std::ranges::copy(other.bytes(), memory_.get());
}

Tensor Tensor::uninitialized(DType dtype, Extents extents, std::string_view what) {
    return {Memory{}, dtype, std::move(extents), what};
}

void Tensor::Release::operator()(std::byte* memory) const noexcept {
    const auto home = lender.lock();
    if (!home || !home->keep(memory)) std::free(memory);
}

std::span<std::byte> Tensor::bytes() { return {memory_.get(), size_ * element_bytes(dtype_)}; }

std::span<const std::byte> Tensor::bytes() const {
    return {memory_.get(), size_ * element_bytes(dtype_)};
}

void* Tensor::elements(DType expected) const {
    if (expected != dtype_)
        throw ValueError{
            fmt::format("the tensor holds {}, not {}", to_string(dtype_), to_string(expected)),
            "convert it with cast(), or read it with values()"};
    return memory_.get();
}

std::vector<double> Tensor::values() const {
    std::vector<double> result(size_);
    with_elements(*this, [&](auto from) { convert_elements(from, std::span{result}); });
    return result;
}

double Tensor::item() const {
    if (size_ != 1)
        throw ValueError{
            fmt::format("item needs a single element, but the shape is {}", to_string(extents_))};
    return with_elements(*this, [](auto from) { return static_cast<double>(from.front()); });
}

Tensor Tensor::cast(DType dtype) const {
    Tensor result = uninitialized(dtype, extents_);
    with_elements(*this, [&](auto from) {
        with_elements(result, [&](auto to) { convert_elements(from, to); });
    });
    return result;
}

Tensor Tensor::reshaped(Extents extents) const {
    require_count(size_, extents);
    Tensor result = *this;
    result.extents_ = std::move(extents);
    return result;
}

bool operator==(const Tensor& a, const Tensor& b) {
    return a.dtype_ == b.dtype_ && a.extents_ == b.extents_ &&
           std::ranges::equal(a.bytes(), b.bytes());
}

Tensor tensor_of(std::span<const double> values, Extents extents, DType dtype) {
    require_count(values.size(), extents);
    Tensor result = Tensor::uninitialized(dtype, std::move(extents));
    with_elements(result, [&](auto to) { convert_elements(values, to); });
    return result;
}

Extents position_of(std::size_t offset, const Extents& extents) {
    Extents position(extents.size());
    auto rest = static_cast<std::int64_t>(offset);
    for (std::size_t axis = extents.size(); axis-- > 0; rest /= extents[axis])
        position[axis] = rest % extents[axis];
    return position;
}

std::string to_string(const Extents& extents) {
    return fmt::format("[{}]", fmt::join(extents, ", "));
}

std::string to_string(const Tensor& tensor) {
    std::string text;
    with_elements(tensor, [&](auto elements) {
        const auto* next = elements.data();
        append_nested(text, tensor.extents(), next);
    });
    return text;
}

}  // namespace teq
