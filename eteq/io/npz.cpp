// Reads and writes NumPy's .npz files, which are zip archives of one .npy file for each array.

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include <fmt/format.h>
#include <zip.h>

#include <teq/error.hpp>
#include <teq/io.hpp>

#include "eteq/io/formats.hpp"
#include "eteq/tensor/memory.hpp"

namespace teq {
namespace {

constexpr std::string_view member_suffix = ".npy";

template <class T, auto release>
using Handle = std::unique_ptr<T, std::integral_constant<decltype(release), release>>;

/// A zip archive in memory.
class Archive {
public:
    /// Failures are reported as `context`, followed by their cause.
    Archive(std::string_view bytes, int flags, std::string context)
        : context_{std::move(context)},
          source_{zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr)} {
        zip_error_t error;
        zip_error_init(&error);
        const Handle<zip_error_t, zip_error_fini> cleanup{&error};
        zip_.reset(zip_open_from_source(source_.get(), flags, &error));
        require(zip_ != nullptr, &error);
        zip_source_keep(source_.get());
    }

    [[nodiscard]] zip_uint64_t size() const { return zip_get_num_entries(zip_.get(), 0); }

    [[nodiscard]] std::string name(zip_uint64_t member) const {
        const char* text = zip_get_name(zip_.get(), member, ZIP_FL_ENC_RAW);
        require(text != nullptr);
        return text;
    }

    /// The bytes that a member is said to unpack to.
    [[nodiscard]] zip_uint64_t stated_size(zip_uint64_t member) const {
        zip_stat_t status;
        require(zip_stat_index(zip_.get(), member, 0, &status) == 0);
        return status.size;
    }

    [[nodiscard]] std::string content(zip_uint64_t member) const {
        const Handle<zip_file_t, zip_fclose> file{zip_fopen_index(zip_.get(), member, 0)};
        require(file != nullptr);
        const zip_uint64_t stated = stated_size(member);
        std::string bytes;
        bytes.reserve(stated);
        std::array<char, 1U << 16U> block{};
        while (const zip_int64_t length = zip_fread(file.get(), block.data(), block.size())) {
            require(length > 0, zip_file_get_error(file.get()));
            if (bytes.size() + length > stated)
                throw FileError{context_ + ": an array is longer than the archive states"};
            bytes.append(block.data(), length);
        }
        return bytes;
    }

    /// The bytes must live until `finish`.
    void add(const std::string& name, std::string_view bytes) {
        zip_source_t* source = zip_source_buffer(zip_.get(), bytes.data(), bytes.size(), 0);
        const zip_int64_t member = zip_file_add(zip_.get(), name.c_str(), source, ZIP_FL_ENC_GUESS);
        if (member < 0) zip_source_free(source);
        require(member >= 0);
        require(zip_set_file_compression(zip_.get(), member, ZIP_CM_STORE, 0) == 0);
        // The first day that the format knows, so that equal arrays give equal bytes.
        require(zip_file_set_dostime(zip_.get(), member, 0, 0x21, 0) == 0);
    }

    std::string finish() && {
        // libzip writes nothing for an empty archive, which is its end record alone.
        if (size() == 0) return std::string{"PK\5\6"}.append(18, '\0');
        require(zip_close(zip_.get()) == 0);
        std::ignore = zip_.release();

        zip_source_t* source = source_.get();
        zip_stat_t status;
        require(zip_source_stat(source, &status) == 0 && zip_source_open(source) == 0,
                zip_source_error(source));
        std::string bytes(status.size, '\0');
        require(zip_source_read(source, bytes.data(), bytes.size()) == std::ssize(bytes),
                zip_source_error(source));
        return bytes;
    }

private:
    void require(bool success, zip_error_t* error = nullptr) const {
        if (success) return;
        throw FileError{
            fmt::format("{}: {}", context_,
                        zip_error_strerror(error != nullptr ? error : zip_get_error(zip_.get())))};
    }

    std::string context_;
    Handle<zip_source_t, zip_source_free> source_;
    Handle<zip_t, zip_discard> zip_;
};

}  // namespace

NamedTensors io::read_arrays(const std::string& path,
                             const std::function<bool(const std::string&)>& is_wanted) {
    const std::string bytes = read_file(path);
    if (!bytes.starts_with("PK"))
        throw FileError{fmt::format("{} is {}", path, bytes.empty() ? "empty" : "not a .npz file")};
    const Archive archive{bytes, ZIP_RDONLY, path + " is truncated or damaged"};

    // A small archive can unpack to any size. Each array is held twice while it is decoded.
    double total = 0;
    double largest = 0;
    std::vector<std::pair<zip_uint64_t, std::string>> members;
    for (zip_uint64_t member = 0; member < archive.size(); ++member) {
        std::string name = archive.name(member);
        if (name.ends_with(member_suffix)) name.resize(name.size() - member_suffix.size());
        if (!is_wanted(name)) continue;
        members.emplace_back(member, std::move(name));
        const auto size = static_cast<double>(archive.stated_size(member));
        total += size;
        largest = std::max(largest, size);
    }
    require_memory(total + largest, "unpacking " + path);

    NamedTensors tensors;
    for (const auto& [member, name] : members)
        tensors.emplace_back(name, decode_npy(archive.content(member),
                                              fmt::format("{} in {}", archive.name(member), path)));
    return tensors;
}

NamedTensors read_npz(const std::string& path) {
    return io::read_arrays(path, [](const std::string& /*name*/) { return true; });
}

void write_npz(const std::string& path, const NamedTensors& tensors) {
    std::set<std::string_view> names;
    std::vector<std::string> members;
    for (const auto& [name, tensor] : tensors) {
        if (!names.insert(name).second)
            throw ValueError{fmt::format("two arrays are named {}", io::excerpt(name))};
        if (name.find('\0') != std::string::npos)
            throw ValueError{fmt::format("a .npz file cannot hold the name {}", io::excerpt(name))};
        members.push_back(io::encode_npy(tensor));
    }

    Archive archive{{}, ZIP_TRUNCATE, "cannot write " + path};
    for (std::size_t i = 0; i < tensors.size(); ++i)
        archive.add(tensors[i].first + std::string{member_suffix}, members[i]);
    write_file(path, std::move(archive).finish());
}

}  // namespace teq
