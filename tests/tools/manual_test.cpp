#include <array>
#include <sstream>

#include <doctest/doctest.h>

#include <teq/io.hpp>

#include "tests/tools/shell.hpp"

namespace teq::test {
namespace {

constexpr std::array pages{"docs/c-export.md", "docs/command.md", "docs/language.md"};

std::string source_text(std::string_view path) {
    return read_file(std::filesystem::path{SOURCE_ROOT} / path);
}

std::vector<std::string> fenced_blocks(const std::string& page, const std::string& kind) {
    const std::string fence = "```" + kind + '\n';
    std::vector<std::string> blocks;
    for (std::size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
        at += fence.size();
        blocks.push_back(page.substr(at, page.find("```", at) - at));
    }
    return blocks;
}

/// Runs the `$` lines of a block. Each line after one is its output, in which `...` ends a prefix.
void check_session(const Shell& shell, const std::string& block) {
    std::istringstream expected{block};
    std::istringstream actual;
    std::string printed;
    for (std::string line; std::getline(expected, line);) {
        if (line.starts_with("$ ")) {
            CHECK_FALSE(std::getline(actual, printed));
            actual = std::istringstream{shell.run("{ " + line.substr(2) + "; } 2>&1").out};
            continue;
        }
        printed.clear();
        std::getline(actual, printed);
        if (line.ends_with("...")) printed = printed.substr(0, line.size() - 3) + "...";
        CHECK(printed == line);
    }
    CHECK_FALSE(std::getline(actual, printed));
}

TEST_CASE_FIXTURE(Shell, "the manual's examples do what it says") {
    for (const char* name : pages) {
        const std::string page = source_text(name);
        const std::vector<std::string> sessions = fenced_blocks(page, "console");
        CHECK_FALSE(sessions.empty());
        for (const std::string& session : sessions) {
            CAPTURE(session);
            check_session(*this, session);
        }
        for (const std::string& program : fenced_blocks(page, "teq")) {
            CAPTURE(program);
            std::ignore = file("example.teq", program);
            CHECK(run("derive -f example.teq --check").status == 0);
        }
    }
}

TEST_CASE_FIXTURE(Shell, "the help's examples run, and its options are in both manuals") {
    std::ignore = file("loss.teq", "w: [n]; sum(w^2)");
    write_npz(path() / "data.npz", {{"w", parse_tensor("[1, 2]")}});
    const std::string page = source_text("docs/command.md");
    std::string manual = source_text("tools/derive/derive.1");
    std::erase(manual, '\\');

    std::istringstream help{output("derive --help")};
    int checked = 0;
    for (std::string line; std::getline(help, line);) {
        CAPTURE(line);
        if (line.starts_with("  derive ") && line.find(".svg") == std::string::npos) {
            CHECK(run(line.substr(0, line.find("  ", 2))).status == 0);
            ++checked;
        } else if (line.starts_with("  -")) {
            const std::string option = line.substr(2, line.find_first_of(" ,", 2) - 2);
            CHECK(page.find(option) != std::string::npos);
            CHECK(manual.find(option) != std::string::npos);
            ++checked;
        }
    }
    CHECK(checked > 15);
}

}  // namespace
}  // namespace teq::test
