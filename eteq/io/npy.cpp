#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/io.hpp>

#include "eteq/io/formats.hpp"

namespace teq {
namespace io {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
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

/// Copies entries from column-major to row-major order.
template <class T>
void from_fortran_order(const Extents& extents, std::span<const T> from, std::span<T> to) {
    for (std::size_t i = 0; i < from.size(); ++i) {
        std::size_t offset = 0;
        std::size_t rest = i;
        for (const std::int64_t extent : extents) {
            offset = offset * extent + rest % extent;
            rest /= extent;
        }
        to[offset] = from[i];
    }
}

class NpyReader {
public:
    NpyReader(std::string_view bytes, std::string_view source) : rest_{bytes}, source_{source} {}

    Tensor read() && {
        read_header();
        const std::string_view type = std::string_view{descr_}.substr(1);
        if (type == "f8") return read_data<double, double>();
        if (type == "f4") return read_data<float, float>();
        if (type == "f2") return read_data<Half, float>();
        if (type == "f16" && sizeof(long double) == 16) return read_data<long double, double>();
        if (type == "b1") return read_data<std::uint8_t, bool>();
        if (type == "i1") return read_data<std::int8_t, std::int64_t>();
        if (type == "i2") return read_data<std::int16_t, std::int64_t>();
        if (type == "i4") return read_data<std::int32_t, std::int64_t>();
        if (type == "i8") return read_data<std::int64_t, std::int64_t>();
        if (type == "u1") return read_data<std::uint8_t, std::int64_t>();
        if (type == "u2") return read_data<std::uint16_t, std::int64_t>();
        if (type == "u4") return read_data<std::uint32_t, std::int64_t>();
        if (type == "u8") return read_data<std::uint64_t, std::int64_t>();
        fail(fmt::format("holds the type {}, which is not a float, integer or bool",
                         excerpt(descr_)));
    }

private:
    [[noreturn]] void fail(std::string_view cause) const {
        throw FileError{fmt::format("{} {}", source_, cause)};
    }

    std::string_view take(std::size_t length) {
        if (rest_.size() < length) fail("is truncated: it ends within its header");
        const std::string_view taken = rest_.substr(0, length);
        rest_.remove_prefix(length);
        return taken;
    }

    /// What follows a key in the header, which is a Python dictionary.
    [[nodiscard]] std::string_view field(std::string_view key) const {
        const std::size_t colon = header_.find(':', header_.find(key));
        if (colon == std::string_view::npos)
            fail(fmt::format("is damaged: its header has no {}", key));
        return trimmed(header_.substr(colon + 1));
    }

    void read_header() {
        if (!npy_magic.starts_with(rest_.substr(0, npy_magic.size()))) fail("is not a .npy file");
        take(npy_magic.size());
        const int version = static_cast<unsigned char>(take(2).front());
        if (version < 1 || version > 3)
            fail(fmt::format("has the unknown .npy version {}", version));
        std::size_t length = 0;
        std::size_t weight = 1;
        for (const char byte : take(version == 1 ? 2 : 4))
            length += static_cast<unsigned char>(byte) * std::exchange(weight, weight * 256);
        header_ = take(length);

        const std::string_view descr = field("descr");
        if (descr.starts_with('[')) fail("holds records with fields, not plain numbers");
        if (descr.size() < 3 || std::string_view{"<>|="}.find(descr[1]) == std::string_view::npos)
            fail("is damaged: its header has no valid descr");
        descr_ = descr.substr(1, std::max<std::size_t>(descr.find(descr.front(), 1), 2) - 1);
        fortran_order_ = field("fortran_order").starts_with("True");
        if (!fortran_order_ && !field("fortran_order").starts_with("False"))
            fail("is damaged: its header has no valid fortran_order");
        read_shape(field("shape"));
    }

    void read_shape(std::string_view text) {
        if (!text.starts_with('(')) fail("is damaged: its header has no valid shape");
        for (text = trimmed(text.substr(1)); !text.starts_with(')');) {
            std::int64_t extent = -1;
            const char* end = std::from_chars(text.data(), text.data() + text.size(), extent).ptr;
            if (extent < 0 || extents_.size() == max_rank)
                fail("is damaged: its header has no valid shape");
            extents_.push_back(extent);
            text.remove_prefix(end - text.data());
            // Python 2 marked long integers with an L.
            text.remove_prefix(std::min(text.find_first_not_of("L, "), text.size()));
        }
    }

    template <class Stored, class T>
    [[nodiscard]] T read_element(std::size_t i, bool swapped) const {
        std::array<char, sizeof(Stored)> bytes{};
        std::memcpy(bytes.data(), rest_.data() + i * bytes.size(), bytes.size());
        if (swapped) std::ranges::reverse(bytes);
        const auto stored = std::bit_cast<Stored>(bytes);
        if constexpr (std::same_as<Stored, std::uint64_t>)
            if (!std::in_range<std::int64_t>(stored))
                fail(fmt::format("holds {}, which does not fit an i64", stored));
        if constexpr (std::same_as<Stored, Half>)
            return widen(stored);
        else
            return static_cast<T>(stored);  // NOLINT(bugprone-signed-char-misuse)
    }

    template <class Stored, class T>
    [[nodiscard]] Tensor read_data() const {
        double needed = sizeof(Stored);
        for (const std::int64_t extent : extents_)
            needed = extent == 0 ? 0 : needed * static_cast<double>(extent);
        if (needed > static_cast<double>(rest_.size()))
            fail(fmt::format("is truncated: the shape {} needs {} bytes of data, but it has {}",
                             to_string(extents_), needed, rest_.size()));

        Tensor tensor = Tensor::uninitialized(dtype_of<T>, extents_, source_);
        const std::span<T> elements = tensor.data<T>();
        const bool swapped = descr_.front() == (native_order == '<' ? '>' : '<');
        for (std::size_t i = 0; i < elements.size(); ++i)
            elements[i] = read_element<Stored, T>(i, swapped);
        if (fortran_order_) from_fortran_order<T>(extents_, Tensor{tensor}.data<T>(), elements);
        return tensor;
    }

    std::string_view rest_;
    std::string_view source_;
    std::string_view header_;
    std::string descr_;
    bool fortran_order_ = false;
    Extents extents_;
};

}  // namespace

Tensor decode_npy(std::string_view bytes, std::string_view source) {
    return NpyReader{bytes, source}.read();
}

std::string encode_npy(const Tensor& tensor) {
    if (tensor.extents().size() > max_rank)
        throw LimitError{fmt::format("a .npy file holds at most {} axes", max_rank)};
    const std::string descr =
        tensor.dtype() == DType::boolean
            ? "|b1"
            : fmt::format("{}{}{}", native_order, is_real(tensor.dtype()) ? 'f' : 'i',
                          element_bytes(tensor.dtype()));
    std::string header =
        fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", descr,
                    fmt::join(tensor.extents(), ", "), tensor.rank() == 1 ? "," : "");
    // The data starts at a multiple of 64, after the magic, the version and the header's length.
    header.append(63 - (npy_magic.size() + 4 + header.size()) % 64, ' ') += '\n';

    std::string bytes{npy_magic};
    bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
    bytes += header;
    bytes.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
    return bytes;
}

}  // namespace io

Tensor read_npy(const std::filesystem::path& path) {
    return io::decode_npy(read_file(path), path.string());
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
    write_file(path, io::encode_npy(tensor));
}

}  // namespace teq
