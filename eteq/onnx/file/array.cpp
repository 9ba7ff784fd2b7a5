#include "eteq/onnx/file/array.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include <teq/error.hpp>

namespace teq::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are copied as they are stored");

struct ElementRow {
    std::string_view name;
    int bits;
    std::optional<DType> dtype{};
};

ElementRow element_row(ElementType element) {
    static constexpr auto rows = std::to_array<ElementRow>({
        {"undefined", 0},
        {"float", 32, DType::f32},
        {"uint8", 8, DType::i64},
        {"int8", 8, DType::i64},
        {"uint16", 16, DType::i64},
        {"int16", 16, DType::i64},
        {"int32", 32, DType::i64},
        {"int64", 64, DType::i64},
        {"string", 0},
        {"bool", 8, DType::boolean},
        {"float16", 16, DType::f32},
        {"double", 64, DType::f64},
        {"uint32", 32, DType::i64},
        {"uint64", 64, DType::i64},
        {"complex64", 64},
        {"complex128", 128},
        {"bfloat16", 16},
        {"float8e4m3fn", 8},
        {"float8e4m3fnuz", 8},
        {"float8e5m2", 8},
        {"float8e5m2fnuz", 8},
        {"uint4", 4},
        {"int4", 4},
        {"float4e2m1", 4},
        {"float8e8m0", 8},
    });
    const auto number = static_cast<std::size_t>(element);
    return rows[number < rows.size() ? number : 0];
}

float from_half(std::uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    float magnitude = std::ldexp(fraction + (exponent == 0 ? 0 : 1024), std::max(exponent, 1) - 25);
    if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 == 0 ? magnitude : -magnitude;
}

template <class Stored, class Wide, class Convert = std::identity>
void widen(const std::string& bytes, Tensor& tensor, Convert convert = {}) {
    const char* next = bytes.data();
    for (Wide& entry : tensor.data<Wide>()) {
        Stored stored;
        std::memcpy(&stored, std::exchange(next, next + sizeof stored), sizeof stored);
        entry =
            static_cast<Wide>(convert(stored));  // NOLINT(bugprone-signed-char-misuse): a number
    }
}

}  // namespace

int element_bits(ElementType element) { return element_row(element).bits; }

DType to_dtype(ElementType element) {
    const ElementRow row = element_row(element);
    if (!row.dtype)
        throw UnsupportedError{fmt::format("the element type {} is not supported", row.name)};
    return *row.dtype;
}

ElementType to_element(DType dtype) {
    switch (dtype) {
        case DType::boolean: return ElementType::boolean;
        case DType::i64: return ElementType::i64;
        case DType::f32: return ElementType::f32;
        default: return ElementType::f64;
    }
}

ValueInfo declaration(std::string name, ElementType element, Shape shape) {
    for (Dim& size : shape)
        if (!size.literal() && !size.name()) size = -1;
    return {std::move(name), element, std::move(shape)};
}

Array to_array(std::string name, const Tensor& tensor) {
    return {std::move(name), to_element(tensor.dtype()), tensor.extents(),
            std::make_shared<const std::string>(
                reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size())};
}

Tensor to_tensor(const Array& array) {
    Tensor tensor = Tensor::uninitialized(to_dtype(array.element), array.extents, array.name);
    if (!array.bytes || array.bytes->size() * 8 != tensor.size() * element_bits(array.element))
        throw ValueError{fmt::format("the bytes of the tensor '{}' do not match its shape {}",
                                     array.name, to_string(array.extents))};
    const std::string& bytes = *array.bytes;
    switch (array.element) {
        case ElementType::boolean: widen<std::uint8_t, bool>(bytes, tensor); break;
        case ElementType::u8: widen<std::uint8_t, std::int64_t>(bytes, tensor); break;
        case ElementType::i8: widen<std::int8_t, std::int64_t>(bytes, tensor); break;
        case ElementType::u16: widen<std::uint16_t, std::int64_t>(bytes, tensor); break;
        case ElementType::i16: widen<std::int16_t, std::int64_t>(bytes, tensor); break;
        case ElementType::u32: widen<std::uint32_t, std::int64_t>(bytes, tensor); break;
        case ElementType::i32: widen<std::int32_t, std::int64_t>(bytes, tensor); break;
        case ElementType::f16: widen<std::uint16_t, float>(bytes, tensor, from_half); break;
        default: std::ranges::copy(std::as_bytes(std::span{bytes}), tensor.bytes().begin());
    }
    return tensor;
}

}  // namespace teq::onnx
