#include <array>
#include <atomic>
#include <cctype>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <teq/error.hpp>
#include <teq/io.hpp>

namespace teq {
namespace {

namespace fs = std::filesystem;

/// Passes on a system call's result, or throws its error.
template <class Result>
Result succeeded(Result result) {
    if (result < 0) throw std::system_error{errno, std::generic_category()};
    return result;
}

class Descriptor {
public:
    explicit Descriptor(int number) : number_{succeeded(number)} {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { close(number_); }

    [[nodiscard]] int number() const { return number_; }

    void write_all(std::span<const std::string_view> pieces) const {
        for (std::string_view rest : pieces)
            while (!rest.empty())
                rest.remove_prefix(
                    succeeded(TEMP_FAILURE_RETRY(write(number_, rest.data(), rest.size()))));
    }

private:
    int number_;
};

/// The file that links lead to, which need not exist. Empty for one that must be written in place:
/// a device, a pipe, or an open descriptor such as /dev/stdout.
fs::path replaceable_target(fs::path path) {
    if (fs::exists(path) && !fs::is_regular_file(path)) return {};
    path = fs::absolute(path);
    while (fs::is_symlink(path)) {
        const fs::path folder = fs::canonical(path.parent_path());
        if (folder.native().starts_with("/proc/")) return {};
        path = folder / fs::read_symlink(path);
    }
    return path;
}

void replace_file(const fs::path& target, std::span<const std::string_view> content) {
    struct stat old{};
    const bool exists = stat(target.c_str(), &old) == 0;
    if (exists) succeeded(access(target.c_str(), W_OK));

    static std::atomic<unsigned> serial = 0;
    const fs::path folder = target.parent_path();
    const fs::path draft = folder / fmt::format(".teq-{}-{}.tmp", getpid(), serial++);
    // Where the file system allows, the draft has no name until it is whole, so a kill leaves none.
    const int unnamed = access("/proc/self/fd", X_OK) == 0
                            ? open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                            : -1;
    const Descriptor file{unnamed >= 0
                              ? unnamed
                              : open(draft.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)};
    try {
        if (exists) fchmod(file.number(), old.st_mode & 0777U);
        file.write_all(content);
        succeeded(fsync(file.number()));
        if (unnamed >= 0)
            succeeded(linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", unnamed).c_str(), AT_FDCWD,
                             draft.c_str(), AT_SYMLINK_FOLLOW));
        fs::rename(draft, target);
    } catch (const std::system_error&) {
        unlink(draft.c_str());
        throw;
    }
}

}  // namespace

std::string read_file(const fs::path& path) try {
    const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    std::string content;
    if (fs::is_regular_file(path))
        content.reserve(checked_size({static_cast<std::int64_t>(fs::file_size(path))}, 1,
                                     "the content of " + path.string()));
    std::array<char, 1U << 16U> block{};
    while (const auto length =
               succeeded(TEMP_FAILURE_RETRY(read(file.number(), block.data(), block.size()))))
        content.append(block.data(), length);
    return content;
} catch (const std::system_error& error) {
    throw FileError{fmt::format("cannot read {}: {}", path.string(), error.code().message())};
}

void write_file(const fs::path& path, std::string_view content) {
    write_file(path, std::span{&content, 1});
}

void write_file(const fs::path& path, std::span<const std::string_view> pieces) try {
    if (const fs::path target = replaceable_target(path); !target.empty())
        replace_file(target, pieces);
    else
        Descriptor{open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)}.write_all(pieces);
} catch (const std::system_error& error) {
    throw FileError{fmt::format("cannot write {}: {}", path.string(), error.code().message())};
}

Tensor read_tensor(const fs::path& path, int rank) {
    std::string extension = path.extension().string();
    for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (extension == ".npy") return read_npy(path);
    if (extension != ".csv" && extension != ".tsv" && extension != ".txt")
        throw FileError{fmt::format("cannot read one array from {}", path.string()),
                        "use a .npy, .csv, .tsv or .txt file"};

    Tensor table = read_csv(path);
    if (rank == 0 && table.size() == 1) return table.reshaped({});
    if (rank == 1 && (table.extents()[0] == 1 || table.extents()[1] == 1))
        return table.reshaped({static_cast<std::int64_t>(table.size())});
    return table;
}

}  // namespace teq
