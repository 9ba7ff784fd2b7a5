#include "tools/derive/system/graphviz.hpp"

#include <array>
#include <cerrno>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <teq/error.hpp>

#include "tools/derive/system/streams.hpp"

namespace command {

std::string draw(std::string_view graph, std::string_view format) {
    // Nameless files, unlike pipes, cannot fill up while each side waits for the other.
    const File source{std::tmpfile()};
    const File picture{std::tmpfile()};
    if (!source || !picture ||
        std::fwrite(graph.data(), 1, graph.size(), source.get()) != graph.size() ||
        std::fseek(source.get(), 0, SEEK_SET) != 0)
        fail_with_errno("cannot write a temporary file");

    std::string name = "dot";
    std::string option = "-T" + std::string{format};
    const std::array<char*, 3> arguments{name.data(), option.data(), nullptr};
    posix_spawn_file_actions_t actions{};
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(source.get()), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(picture.get()), STDOUT_FILENO);
    pid_t child = 0;
    const int refusal =
        posix_spawnp(&child, name.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (refusal != 0)
        throw teq::UnsupportedError{"pictures need Graphviz, but its command dot cannot be run",
                                    "install the package graphviz, or write a .dot file"};

    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR) fail_with_errno("cannot wait for Graphviz");
    if (status != 0)
        throw teq::FileError{"Graphviz could not draw the graph",
                             "write a .dot file, and run dot on it"};
    if (std::fseek(picture.get(), 0, SEEK_SET) != 0) fail_with_errno("cannot read the picture");
    return read_stream(picture.get(), "the picture");
}

}  // namespace command
