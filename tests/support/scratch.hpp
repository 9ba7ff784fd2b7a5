#pragma once

#include <filesystem>
#include <string_view>

namespace teq::test {

/// A new empty folder, which is removed with all in it.
class ScratchFolder {
public:
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    /// Writes a file in the folder, and returns its path.
    [[nodiscard]] std::filesystem::path file(std::string_view name, std::string_view content) const;

private:
    std::filesystem::path path_;
};

}  // namespace teq::test
