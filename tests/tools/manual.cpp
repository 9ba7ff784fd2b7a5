#include <set>
#include <sstream>

#include <doctest/doctest.h>

#include <teq/io.hpp>

#include "tests/tools/shell.hpp"

namespace teq::test {
namespace {

std::set<std::string> manual_pages() {
    std::set<std::string> pages{"README.md"};
    for (const auto& entry : std::filesystem::directory_iterator{SOURCE_ROOT "/docs"})
        if (entry.path().extension() == ".md") pages.insert("docs" / entry.path().filename());
    return pages;
}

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

/// Runs the `$` lines of a block. Each line after one is its output, in which `...` is any text.
void check_session(const Shell& shell, const std::string& block) {
    std::istringstream expected{block};
    std::istringstream actual;
    std::string printed;
    for (std::string line; std::getline(expected, line);) {
        if (line.starts_with("$ ")) {
            CHECK_FALSE(std::getline(actual, printed));
            for (std::string more; line.ends_with('|') && std::getline(expected, more);)
                line += more;
            actual = std::istringstream{shell.run("{ " + line.substr(2) + "; } 2>&1").out};
            continue;
        }
        printed.clear();
        std::getline(actual, printed);
        const std::size_t gap = line.find("...");
        if (gap != std::string::npos && printed.starts_with(line.substr(0, gap)) &&
            printed.ends_with(line.substr(gap + 3)))
            continue;
        CHECK(printed == line);
    }
    CHECK_FALSE(std::getline(actual, printed));
}

TEST_CASE_FIXTURE(Checkout, "the manual's examples do what it says") {
    int sessions = 0;
    for (const std::string& name : manual_pages()) {
        const std::string page = source_text(name);
        for (const std::string& session : fenced_blocks(page, "console")) {
            CAPTURE(session);
            check_session(*this, session);
            ++sessions;
        }
        for (const std::string& program : fenced_blocks(page, "teq")) {
            CAPTURE(program);
            std::ignore = file("example.teq", program);
            CHECK(run("derive -f example.teq --check").status == 0);
        }
    }
    CHECK(sessions > 10);
}

/// The names that links give to the headings of a page.
std::set<std::string> anchors(const std::string& page) {
    std::set<std::string> found;
    std::istringstream lines{page};
    for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with("##")) continue;
        std::string anchor;
        for (const unsigned char c : line.substr(line.find(' ') + 1))
            if (std::isalnum(c) != 0 || c == ' ' || c == '-' || c == '_')
                anchor += static_cast<char>(c == ' ' ? '-' : std::tolower(c));
        found.insert(anchor);
    }
    return found;
}

TEST_CASE("the README lists every page, and every link leads somewhere") {
    for (const std::string& name : manual_pages()) {
        CAPTURE(name);
        if (name != "README.md") CHECK(source_text("README.md").find(name) != std::string::npos);
        const std::string page = source_text(name);
        for (auto at = page.find("]("); at != std::string::npos; at = page.find("](", at + 1)) {
            const std::string link = page.substr(at + 2, page.find(')', at) - at - 2);
            // Links to the web are passed over, and so are C++'s lambdas.
            if (link.starts_with("http") || page[at - 1] == '[' || page[at - 1] == '&') continue;
            CAPTURE(link);
            const std::size_t mark = link.find('#');
            const auto folder = std::filesystem::path{name}.parent_path();
            const std::string target = mark == 0 ? name : (folder / link.substr(0, mark)).string();
            CHECK(std::filesystem::exists(SOURCE_ROOT "/" + target));
            if (mark != std::string::npos)
                CHECK(anchors(source_text(target)).contains(link.substr(mark + 1)));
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
