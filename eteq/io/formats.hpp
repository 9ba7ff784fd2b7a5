#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <teq/io.hpp>

namespace teq::io {

inline constexpr std::size_t nowhere = std::string_view::npos;
inline constexpr std::string_view digits = "0123456789";
/// What an error says that a number for an integer must be.
inline constexpr std::string_view whole_number = "a whole number that fits 64 bits";

/// The array in the bytes of a `.npy` file. Errors name it as `source`.
Tensor decode_npy(std::string_view bytes, std::string_view source);
std::string encode_npy(const Tensor& tensor);
/// The arrays of a NumPy archive whose names are wanted. The others are not even unpacked.
NamedTensors read_arrays(const std::string& path,
                         const std::function<bool(const std::string&)>& is_wanted);

using NamedType = std::pair<std::string, DType>;
/// Those of the wanted columns that a table has, each as an n x 1 matrix. There must be one.
NamedTensors read_columns(const std::string& path, std::span<const NamedType> wanted);

/// The text without the blanks around it.
std::string_view trimmed(std::string_view text);
/// The number that is the whole of `text`: a decimal, `inf`, `nan`, `true` or `false`. T is double,
/// or int64_t for whole numbers only, which are then exact.
template <class T>
std::optional<T> parse_number(std::string_view text);
/// The start of the text, in quotes, for an error message.
std::string excerpt(std::string_view text);

/// Calls `read` with a value of the type in which text is parsed for `dtype`, and converts what it
/// returns. Integers never pass through a double.
template <class Read>
Tensor read_numbers_as(DType dtype, const Read& read) {
    Tensor tensor = dtype == DType::i64 ? read(std::int64_t{}) : read(double{});
    if (tensor.dtype() == dtype) return tensor;
    return tensor.cast(dtype);
}

/// The tensor whose elements lie one after another in `bytes`. Their `type` is spelled as NumPy
/// does, as in `<f8`. Integers become i64, and half floats f32. Errors name it as `source`.
Tensor unpack(std::string_view bytes, std::string_view type, const Extents& extents,
              std::string_view source);

/// How `unpack` spells the elements of a tensor in memory.
std::string packed_type(DType dtype);

}  // namespace teq::io
