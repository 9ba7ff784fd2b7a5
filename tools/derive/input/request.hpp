#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <teq/compute.hpp>

namespace command {

inline constexpr int max_order = 100;

/// What the command line asks for.
struct Request {
    /// The program's text, unless it is in `file`.
    std::string program;
    std::string file;
    std::vector<std::string> targets;
    int order = 1;
    /// Whether the root itself is the first result, as it always is at order 0.
    bool with_value = false;

    std::string format;
    /// Empty for standard output.
    std::string output;
    std::string function_name = "derivative";

    /// The arguments of --at and of --size, as they were typed.
    std::vector<std::string> values;
    std::vector<std::string> sizes;
    teq::DType dtype = teq::DType::f64;
    teq::Backend backend = teq::Backend::automatic;
    int threads = 0;

    /// For a model: the files of its forward and backward passes, if they are to be apart.
    std::vector<std::string> split;
    bool training = false;

    bool raw = false;
    bool steps = false;
    bool stages = false;
    bool check = false;
    bool time = false;
};

/// Reads the arguments after the command's name; throws teq::Error. Gives nothing if it has
/// answered --help or --version. `formats` are the words that --format takes.
std::optional<Request> read_request(std::span<char* const> arguments,
                                    std::vector<std::string> formats);

}  // namespace command
