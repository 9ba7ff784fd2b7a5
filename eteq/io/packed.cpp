// Reads the elements of a .npy file or an ONNX tensor, in either byte order. Their type is spelt as
// NumPy does: `<f4` is a little-endian float of 4 bytes, and `>i2` a big-endian integer of 2.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/io/formats.hpp"

namespace teq::io {
namespace {

constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// The bits of a half-precision float.
enum class Half : std::uint16_t {};

float widen(Half half) {
    const auto bits = static_cast<unsigned>(half);
    const auto exponent = static_cast<int>((bits >> 10U) & 31U);
    const auto fraction = static_cast<float>(bits & 1023U);
    float magnitude =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31)
        magnitude = fraction == 0 ? std::numeric_limits<float>::infinity()
                                  : std::numeric_limits<float>::quiet_NaN();
    return (bits >> 15U) != 0 ? -magnitude : magnitude;
}

struct Packed {
    std::string_view bytes;
    bool swapped;
    const Extents& extents;
    std::string_view source;

    template <class Stored, class T>
    [[nodiscard]] T element(std::size_t i) const {
        std::array<char, sizeof(Stored)> own{};
        std::memcpy(own.data(), bytes.data() + i * own.size(), own.size());
        if (swapped) std::ranges::reverse(own);
        const auto stored = std::bit_cast<Stored>(own);
        if constexpr (std::same_as<Stored, std::uint64_t>)
            if (!std::in_range<std::int64_t>(stored))
                throw UnsupportedError{
                    fmt::format("{} holds {}, which does not fit an i64", source, stored)};
        if constexpr (std::same_as<Stored, Half>)
            return widen(stored);
        else
            return static_cast<T>(stored);  // NOLINT(bugprone-signed-char-misuse)
    }

    template <class Stored, class T>
    [[nodiscard]] Tensor read() const {
        double needed = sizeof(Stored);
        for (const std::int64_t extent : extents)
            needed = extent == 0 ? 0 : needed * static_cast<double>(extent);
        if (needed > static_cast<double>(bytes.size()))
            throw FileError{
                fmt::format("{} is truncated: the shape {} needs {} bytes of data, but it has {}",
                            source, to_string(extents), needed, bytes.size())};

        Tensor tensor = Tensor::uninitialized(dtype_of<T>, extents, source);
        const std::span<T> elements = tensor.data<T>();
        if (std::same_as<Stored, T> && !swapped)
            std::ranges::copy(std::as_bytes(std::span{bytes}).first(elements.size_bytes()),
                              tensor.bytes().begin());
        else
            for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = element<Stored, T>(i);
        return tensor;
    }
};

}  // namespace

Tensor unpack(std::string_view bytes, std::string_view type, const Extents& extents,
              std::string_view source) {
    const Packed packed{bytes, type.front() == (native_order == '<' ? '>' : '<'), extents, source};
    const std::string_view kind = type.substr(1);
    if (kind == "f8") return packed.read<double, double>();
    if (kind == "f4") return packed.read<float, float>();
    if (kind == "f2") return packed.read<Half, float>();
    if (kind == "f16" && sizeof(long double) == 16) return packed.read<long double, double>();
    if (kind == "b1") return packed.read<std::uint8_t, bool>();
    if (kind == "i1") return packed.read<std::int8_t, std::int64_t>();
    if (kind == "i2") return packed.read<std::int16_t, std::int64_t>();
    if (kind == "i4") return packed.read<std::int32_t, std::int64_t>();
    if (kind == "i8") return packed.read<std::int64_t, std::int64_t>();
    if (kind == "u1") return packed.read<std::uint8_t, std::int64_t>();
    if (kind == "u2") return packed.read<std::uint16_t, std::int64_t>();
    if (kind == "u4") return packed.read<std::uint32_t, std::int64_t>();
    if (kind == "u8") return packed.read<std::uint64_t, std::int64_t>();
    throw UnsupportedError{fmt::format(
        "{} holds the type {}, which is not a float, integer or bool", source, excerpt(type))};
}

std::string packed_type(DType dtype) {
    if (dtype == DType::boolean) return "|b1";
    return fmt::format("{}{}{}", native_order, is_real(dtype) ? 'f' : 'i', element_bytes(dtype));
}

}  // namespace teq::io
