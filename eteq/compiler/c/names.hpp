#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace teq::c_source {

/// Hands out the identifiers of one file: each once, and each safe in C and in C++.
class Names {
public:
    /// Throws ValueError if the function cannot have this name.
    explicit Names(const std::string& function);

    /// The free identifier nearest to any text.
    std::string claim(std::string_view wanted);
    /// The same for several, of which those that need no change choose first.
    std::vector<std::string> claim_all(const std::vector<std::string>& wanted);
    /// The first free one of stem1, stem2, ...
    std::string numbered(const std::string& stem);
    /// The counter of all loops that lie within `depth` others.
    std::string counter(std::size_t depth);

private:
    std::set<std::string> taken_;
    std::map<std::string, int> last_numbers_;
    std::vector<std::string> counters_;
};

}  // namespace teq::c_source
