#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace command {

struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// Throws teq::FileError with what failed and the system's reason.
[[noreturn]] void fail_with_errno(const std::string& what);

/// The extension of a file's name in lower case, with its dot.
std::string extension_of(const std::string& path);

/// The rest of a stream, or a little more than `limit` bytes of a longer one.
std::string read_stream(std::FILE* stream, const std::string& name,
                        std::size_t limit = std::string::npos);
/// The program in a file, or on standard input for `-`.
std::string read_program(const std::string& path);

/// Writes to standard output; throws teq::FileError if it cannot.
void print_result(std::string_view text);
/// Writes a line to standard error.
void print_remark(std::string_view line);

}  // namespace command
