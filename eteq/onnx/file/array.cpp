// Converts between ONNX's element types and ours. We compute with four, so int8 is read as i64 and
// float16 as f32. The other types are carried along as bytes.

#include "eteq/onnx/file/array.hpp"

#include <array>
#include <bit>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/io/formats.hpp"

namespace teq::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are copied as they are stored");

struct ElementRow {
    std::string_view name;
    int bits;
    std::optional<DType> dtype{};
    std::string_view packed{};
};

ElementRow element_row(ElementType element) {
    static constexpr auto rows = std::to_array<ElementRow>({
        {"undefined", 0},
        {"float", 32, DType::f32, "<f4"},
        {"uint8", 8, DType::i64, "|u1"},
        {"int8", 8, DType::i64, "|i1"},
        {"uint16", 16, DType::i64, "<u2"},
        {"int16", 16, DType::i64, "<i2"},
        {"int32", 32, DType::i64, "<i4"},
        {"int64", 64, DType::i64, "<i8"},
        {"string", 0},
        {"bool", 8, DType::boolean, "|b1"},
        {"float16", 16, DType::f32, "<f2"},
        {"double", 64, DType::f64, "<f8"},
        {"uint32", 32, DType::i64, "<u4"},
        {"uint64", 64, DType::i64, "<u8"},
        {"complex64", 64},
        {"complex128", 128},
        {"bfloat16", 16, DType::f32, "<f4"},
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

Shape named_shape(const ValueInfo& info) {
    if (!info.shape) throw ValueError{fmt::format("the shape of '{}' is not declared", info.name)};
    Shape shape = *info.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        if (shape[axis] == -1) shape[axis] = Dim{fmt::format("{}_dim_{}", info.name, axis)};
    return shape;
}

Node conversion(std::string name, ElementType element, const ValueInfo& result) {
    if (element == result.element) return {"Identity", {std::move(name)}, {result.name}};
    return {"Cast",
            {std::move(name)},
            {result.name},
            {{"to", static_cast<std::int64_t>(result.element)}}};
}

Array to_array(std::string name, const Tensor& tensor) {
    return {std::move(name), to_element(tensor.dtype()), tensor.extents(),
            std::make_shared<const std::string>(
                reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size())};
}

Tensor to_tensor(const Array& array) {
    to_dtype(array.element);
    const std::string name = fmt::format("the tensor '{}'", array.name);
    const ElementRow row = element_row(array.element);
    const std::size_t width = row.bits / 8;
    if (!array.bytes || array.bytes->size() != width * checked_size(array.extents, width, name))
        throw ValueError{fmt::format("the bytes of {} do not match its shape {}", name,
                                     to_string(array.extents))};
    if (array.element != ElementType::bf16)
        return io::unpack(*array.bytes, row.packed, array.extents, name);
    // A bfloat16 is the upper half of a float.
    std::string wide;
    for (std::size_t at = 0; at < array.bytes->size(); at += width)
        wide.append(width, '\0').append(*array.bytes, at, width);
    return io::unpack(wide, row.packed, array.extents, name);
}

}  // namespace teq::onnx
