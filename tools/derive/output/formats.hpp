#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/derive/job/job.hpp"

namespace command {

/// One way to write the results.
struct Format {
    /// What --format calls it; empty if only its extension asks for it.
    std::string_view name;
    std::string_view extension;
    /// Whether --at puts numbers into it.
    bool shows_values;
    /// Gives the bytes; null for a format that can only be a file.
    std::string (*render)(Job&);
    void (*save)(Job&) = nullptr;
};

std::vector<std::string> format_names();
/// The format that --format or the extension of -o asks for; throws teq::Error.
const Format& choose_format(const Request& request);
/// Writes the results where the job asks, whole or not at all.
void write_results(const Format& format, Job& job);

}  // namespace command
