// Reads files, and writes them whole or not at all. New content goes to a temporary file in the
// same folder, which is renamed over the old one once it is safely on the disk.

#include "eteq/io/file.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <list>
#include <optional>
#include <set>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <teq/error.hpp>
#include <teq/io.hpp>

#include "eteq/tensor/memory.hpp"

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

/// The next content of a file. Where the file system allows, it has no name until it is about to
/// take the file's place, so a process that is killed leaves nothing behind.
class Draft {
public:
    explicit Draft(fs::path target) : target_{std::move(target)} {
        static std::atomic<unsigned> serial = 0;
        const fs::path folder = target_.parent_path();
        name_ = folder / fmt::format(".teq-{}-{}.tmp", getpid(), serial++);
        // Held open, the old content is freed after the renames, which then follow in no time.
        if (fs::exists(target_)) {
            succeeded(access(target_.c_str(), W_OK));
            old_.emplace(open(target_.c_str(), O_PATH | O_CLOEXEC));
        }
        const int unnamed = access("/proc/self/fd", X_OK) == 0
                                ? open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                                : -1;
        named_ = unnamed < 0;
        file_.emplace(named_ ? open(name_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)
                             : unnamed);
        if (struct stat old{}; old_ && fstat(old_->number(), &old) == 0)
            fchmod(file_->number(), old.st_mode & 0777U);
    }
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft() {
        if (named_) unlink(name_.c_str());
    }

    [[nodiscard]] const fs::path& target() const { return target_; }

    void write(std::span<const std::string_view> pieces) const {
        file_->write_all(pieces);
        succeeded(fsync(file_->number()));
    }

    /// The last step that needs room on the disk.
    void take_name() {
        if (named_) return;
        succeeded(linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file_->number()).c_str(),
                         AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW));
        named_ = true;
    }

    void replace_target() {
        fs::rename(name_, target_);
        named_ = false;
    }

private:
    fs::path target_;
    fs::path name_;
    bool named_ = false;
    std::optional<Descriptor> old_;
    std::optional<Descriptor> file_;
};

/// Does the work, and reports a failure of the system as one to write `path`.
template <class Work>
void writing(const fs::path& path, const Work& work) try {
    work();
} catch (const std::system_error& error) {
    throw FileError{fmt::format("cannot write {}: {}", path.string(), error.code().message())};
}

}  // namespace

void io::write_files(std::span<const FileContent> files) {
    std::list<Draft> drafts;
    std::set<fs::path> targets;
    for (const FileContent& file : files)
        writing(file.path, [&] {
            const fs::path target = replaceable_target(file.path);
            if (target.empty())
                Descriptor{open(file.path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)}.write_all(
                    file.pieces);
            else if (targets.insert(fs::weakly_canonical(target)).second)
                drafts.emplace_back(target).write(file.pieces);
            else
                throw ValueError{file.path.string() + " is given for two different files"};
        });
    for (Draft& draft : drafts) writing(draft.target(), [&] { draft.take_name(); });
    for (Draft& draft : drafts) writing(draft.target(), [&] { draft.replace_target(); });
}

std::string read_file(const std::string& path) try {
    const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    std::string content;
    const auto make_room = [&](std::size_t size) {
        require_memory(static_cast<double>(content.size() + size), "reading " + path);
        content.reserve(size);
    };
    if (fs::is_regular_file(path)) make_room(fs::file_size(path));
    std::array<char, 1U << 16U> block{};
    while (const auto length =
               succeeded(TEMP_FAILURE_RETRY(read(file.number(), block.data(), block.size())))) {
        if (content.size() + length > content.capacity()) make_room(2 * (content.size() + length));
        content.append(block.data(), length);
    }
    return content;
} catch (const std::system_error& error) {
    throw FileError{fmt::format("cannot read {}: {}", path, error.code().message())};
}

void write_file(const std::string& path, std::string_view content) {
    write_file(path, std::span{&content, 1});
}

void write_file(const std::string& path, std::span<const std::string_view> pieces) {
    io::write_files(std::array{io::FileContent{path, pieces}});
}

}  // namespace teq
