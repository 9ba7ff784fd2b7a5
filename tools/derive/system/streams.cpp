#include "tools/derive/system/streams.hpp"

#include <array>
#include <cctype>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include <teq/parse.hpp>

namespace command {

void fail_with_errno(const std::string& what) {
    throw teq::FileError{what + ": " + std::generic_category().message(errno)};
}

std::string extension_of(const std::string& path) {
    std::string extension = std::filesystem::path{path}.extension();
    for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return extension;
}

std::string read_stream(std::FILE* stream, const std::string& name, std::size_t limit) {
    std::string content;
    std::array<char, 1U << 14U> block{};
    while (content.size() <= limit && std::feof(stream) == 0) {
        content.append(block.data(), std::fread(block.data(), 1, block.size(), stream));
        if (std::ferror(stream) != 0) fail_with_errno("cannot read " + name);
    }
    return content;
}

std::string read_program(const std::string& path) {
    if (path == "-") return read_stream(stdin, "standard input", teq::max_program_bytes);
    const File file{std::fopen(path.c_str(), "rb")};
    if (!file) fail_with_errno("cannot read " + path);
    return read_stream(file.get(), path, teq::max_program_bytes);
}

void print_result(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
        fail_with_errno("cannot write to standard output");
}

void print_remark(std::string_view line) {
    const std::string whole = std::string{line} + '\n';
    std::fwrite(whole.data(), 1, whole.size(), stderr);
}

}  // namespace command
