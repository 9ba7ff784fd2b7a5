#include <array>

#include <teq/type.hpp>

#include "teq/ir/lists.hpp"

namespace teq {

Dim element_count(const Shape& shape) {
    Dim count = 1;
    for (const Dim& dim : shape) count = count * dim;
    return count;
}

std::vector<std::int64_t> extents(const Shape& shape) { return mapped(shape, &Dim::value); }

std::string_view to_string(DType dtype) {
    constexpr std::array names{"bool", "i64", "untyped", "f32", "f64", "tuple"};
    return names.at(static_cast<std::size_t>(dtype));
}

std::string to_string(const Shape& shape) {
    std::string text;
    for (const Dim& dim : shape) text += (text.empty() ? "" : ", ") + dim.to_string();
    return "[" + text + "]";
}

std::string to_string(const Type& type) {
    if (type.dtype != DType::tuple)
        return std::string{to_string(type.dtype)} + to_string(type.shape);
    std::string text;
    for (const Type& element : type.elements)
        text += (text.empty() ? "" : ", ") + to_string(element);
    return "(" + text + ")";
}

}  // namespace teq
