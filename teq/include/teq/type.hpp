#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <teq/dim.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// Element types, in the order of promotion. An `untyped` value, such as a constant, takes the
/// type of what it meets, and is computed in the widest float type of its graph's inputs.
/// A whole constant beside an i64 stays i64, whose arithmetic wraps around as NumPy's does.
enum class DType : std::uint8_t { boolean, i64, untyped, f32, f64, tuple };

/// Whether derivatives flow through values of this type.
constexpr bool is_real(DType dtype) {
    return dtype == DType::untyped || dtype == DType::f32 || dtype == DType::f64;
}

using Shape = std::vector<Dim>;

/// A tensor's element type and shape, or a tuple of tensors.
struct Type {
    DType dtype = DType::f64;
    Shape shape{};
    std::vector<Type> elements{};

    friend bool operator==(const Type&, const Type&) = default;
};

Dim element_count(const Shape& shape);
/// The sizes as integers; throws ValueError if one is still open.
std::vector<std::int64_t> extents(const Shape& shape);

/// `f64`, `bool`, ...
std::string_view to_string(DType dtype);
/// `[m, 3]`
std::string to_string(const Shape& shape);
/// `f64[m, 3]`, or `(f64[n], f64[])` for a tuple.
std::string to_string(const Type& type);

TEQ_END_EXPORTED_NAMESPACE
