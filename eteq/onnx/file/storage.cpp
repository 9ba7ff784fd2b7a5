// Takes the bytes of a tensor from wherever a model keeps them: as raw data, in one of the typed
// lists, or in an external file. A model is not trusted, so sizes are checked before anything is
// allocated, and an external file must lie within the model's folder.

#include "eteq/onnx/file/storage.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/onnx/file/array.hpp"

namespace teq::onnx {
namespace {

namespace fs = std::filesystem;

/// Calls of functions, and external data that many tensors share, can make a small model huge. It
/// may grow by this much, besides a multiple of its external data.
constexpr std::size_t max_growth = std::size_t{1} << 29U;
constexpr std::size_t max_sharing = 4;

/// The low `width` bytes of each number.
template <class T>
void append_packed(std::string& bytes, const google::protobuf::RepeatedField<T>& numbers,
                   std::size_t width = sizeof(T)) {
    for (const T& number : numbers)
        bytes.append(reinterpret_cast<const char*>(&number), std::min(width, sizeof number));
}

}  // namespace

Storage::Storage(const fs::path& model)
    : folder_{fs::canonical(fs::absolute(model).parent_path())}, room_{max_growth} {}

void Storage::grow_by(std::size_t bytes) {
    if (bytes > room_)
        throw LimitError{fmt::format(
            "by calls of functions or shared external data, the model grows by more than {} MiB, "
            "which is the limit",
            max_growth >> 20U)};
    room_ -= bytes;
}

std::string Storage::read_external(const ::onnx::TensorProto& tensor, std::uint64_t expected) {
    std::map<std::string, std::string> entries;
    for (const auto& entry : tensor.external_data()) entries[entry.key()] = entry.value();
    const auto refuse = [&](std::string_view cause) {
        return FileError{fmt::format("the external data '{}' of the tensor '{}' {}",
                                     entries["location"], tensor.name(), cause)};
    };
    const auto number = [&](const std::string& key, std::uint64_t value) {
        const std::string& text = entries[key];
        const char* end = text.data() + text.size();
        if (const auto [stop, error] = std::from_chars(text.data(), end, value);
            !text.empty() && (stop != end || error != std::errc{}))
            throw refuse("has a malformed " + key);
        return value;
    };

    std::error_code error;
    const fs::path path = fs::weakly_canonical(folder_ / entries["location"], error);
    if (error || std::ranges::mismatch(folder_, path).in1 != folder_.end())
        throw refuse("is outside the model's folder");
    if (!fs::is_regular_file(path, error)) throw refuse("is missing");
    const std::uint64_t size = fs::file_size(path);
    const std::uint64_t offset = number("offset", 0);
    const std::uint64_t length = number("length", expected);
    if (offset > size || length > size - offset) throw refuse("is truncated");
    if (length != expected)
        throw refuse(fmt::format("has {} bytes, but its shape needs {}", length, expected));
    if (opened_.insert(path).second) room_ += max_sharing * size;
    grow_by(length);

    std::string bytes(length, '\0');
    if (!std::ifstream{path, std::ios::binary}
             .seekg(static_cast<std::streamoff>(offset))
             .read(bytes.data(), static_cast<std::streamsize>(length)))
        throw refuse("cannot be read");
    return bytes;
}

Array Storage::take_array(::onnx::TensorProto& tensor) {
    Array array{tensor.name(),
                static_cast<ElementType>(tensor.data_type()),
                {tensor.dims().begin(), tensor.dims().end()}};
    if (array.element == ElementType::string) {
        ::onnx::TensorProto strings;
        strings.mutable_string_data()->Swap(tensor.mutable_string_data());
        array.bytes = std::make_shared<const std::string>(strings.SerializeAsString());
        return array;
    }
    const int bits = element_bits(array.element);
    if (bits == 0)
        throw UnsupportedError{
            fmt::format("the tensor '{}' has an unknown element type", array.name)};
    if (std::ranges::any_of(array.extents, [](std::int64_t size) { return size < 0; }))
        throw FileError{fmt::format("the tensor '{}' has a negative size", array.name)};
    const std::size_t count =
        checked_size(array.extents, (bits + 7) / 8, "the tensor '" + array.name + "'");
    const std::size_t expected = (count * bits + 7) / 8;

    std::string bytes = tensor.data_location() == ::onnx::TensorProto::EXTERNAL
                            ? read_external(tensor, expected)
                            : std::move(*tensor.mutable_raw_data());
    append_packed(bytes, tensor.float_data());
    append_packed(bytes, tensor.double_data());
    append_packed(bytes, tensor.int64_data());
    append_packed(bytes, tensor.int32_data(), (bits + 7) / 8);
    append_packed(bytes, tensor.uint64_data(), (bits + 7) / 8);
    if (bytes.size() != expected)
        throw FileError{fmt::format("the tensor '{}' has {} bytes, but its shape {} needs {}",
                                    array.name, bytes.size(), to_string(array.extents), expected)};
    array.bytes = std::make_shared<const std::string>(std::move(bytes));
    return array;
}

}  // namespace teq::onnx
