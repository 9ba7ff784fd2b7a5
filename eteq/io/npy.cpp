// Reads and writes NumPy's .npy files. One starts with a magic word, a version and the length of
// its header. The header is a Python dictionary, and the elements follow it:
//
//     {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <teq/error.hpp>
#include <teq/io.hpp>

#include "eteq/io/formats.hpp"
#include "eteq/tensor/strides.hpp"
#include "teq/ir/max_rank.hpp"

namespace teq {
namespace io {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

class NpyReader {
public:
    NpyReader(std::string_view bytes, std::string_view source) : rest_{bytes}, source_{source} {}

    Tensor read() && {
        read_header();
        Tensor tensor = unpack(rest_, descr_, extents_, source_);
        if (!fortran_order_) return tensor;
        // Fortran's order is the row-major order of the transpose.
        const Extents reversed{extents_.rbegin(), extents_.rend()};
        return to_tensor(transposed(TensorView{tensor.bytes().data(), tensor.dtype(), reversed}));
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
        if (colon == nowhere) fail(fmt::format("is damaged: its header has no {}", key));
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
        if (descr.starts_with('['))
            throw UnsupportedError{
                fmt::format("{} holds records with fields, not plain numbers", source_)};
        if (descr.size() < 3 || std::string_view{"<>|="}.find(descr[1]) == nowhere)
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
            if (extent < 0 || extents_.size() == detail::max_rank)
                fail("is damaged: its header has no valid shape");
            extents_.push_back(extent);
            text.remove_prefix(end - text.data());
            // Python 2 marked long integers with an L.
            text.remove_prefix(std::min(text.find_first_not_of("L, "), text.size()));
        }
    }

    std::string_view rest_;
    std::string_view source_;
    std::string_view header_;
    std::string_view descr_;
    bool fortran_order_ = false;
    Extents extents_;
};

}  // namespace

Tensor decode_npy(std::string_view bytes, std::string_view source) {
    return NpyReader{bytes, source}.read();
}

std::string encode_npy(const Tensor& tensor) {
    std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                     packed_type(tensor.dtype()), fmt::join(tensor.extents(), ", "),
                                     tensor.rank() == 1 ? "," : "");
    // The data starts at a multiple of 64, after the magic, the version and the header's length.
    header.append(63 - (npy_magic.size() + 4 + header.size()) % 64, ' ') += '\n';

    std::string bytes{npy_magic};
    bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
    bytes += header;
    bytes.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
    return bytes;
}

}  // namespace io

Tensor read_npy(const std::string& path) { return io::decode_npy(read_file(path), path); }

void write_npy(const std::string& path, const Tensor& tensor) {
    write_file(path, io::encode_npy(tensor));
}

}  // namespace teq
