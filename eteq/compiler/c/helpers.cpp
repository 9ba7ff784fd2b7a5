// Copies functions from scalars.c and eteq/linalg/kernels into an exported file, together with all
// that they call. Each is given an element type, and a name that begins with the exported
// function's. In a function `f` on floats,
//
//     static void det(int64_t n, real* factors, real* result) { ... wide_det(n, factors, &e) ... }
//
// becomes
//
//     static void f_detf(int64_t n, float* factors, float* result) { ... f_wide_detf(n, ...) ... }

#include "eteq/compiler/c/helpers.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>
#include <utility>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/compiler/c/text.hpp"

namespace teq::c_source {
namespace {

constexpr const char* helper_source =
#include "eteq/compiler/c_helpers.inc"
    ;

/// The code of each function and struct, from the blank line above its comment.
using Definitions = std::map<std::string, std::string, std::less<>>;

Definitions read_definitions() {
    Definitions definitions;
    std::istringstream lines{helper_source};
    std::string name;
    std::string code;
    for (std::string line; std::getline(lines, line);) {
        if (line == "#ifdef WITH_LAPACK") {
            while (std::getline(lines, line) && line != "#endif") continue;
            continue;
        }
        if (name.empty() && line.empty()) code.clear();
        code += line + '\n';
        if (line.starts_with("static ") || line.starts_with("struct ")) {
            const std::string head = line.substr(0, std::min(line.find('('), line.find(" {")));
            name = head.substr(head.rfind(' ') + 1);
        }
        if (!line.starts_with(' ') && (line.ends_with('}') || line == "};"))
            definitions[std::exchange(name, {})] = code;
    }
    return definitions;
}

const Definitions& all_definitions() {
    static const Definitions definitions = read_definitions();
    return definitions;
}

/// Takes a comment, a word or one other character off the front of the code.
std::string_view take_token(std::string_view& code) {
    const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    const auto* end = code.starts_with("//") ? std::ranges::find(code, '\n')
                                             : std::ranges::find_if_not(code, is_in_word);
    const std::string_view token{code.begin(), std::max(end, code.begin() + 1)};
    code.remove_prefix(token.size());
    return token;
}

bool depends_on_type(std::string_view code) {
    while (!code.empty())
        if (take_token(code) == "real") return true;
    return false;
}

}  // namespace

void refuse_op(std::string_view name) {
    throw UnsupportedError{fmt::format("the op {} cannot be written in C", name),
                           "write it in terms of the built-in ops"};
}

std::string Helpers::use(std::string_view name, DType dtype) {
    const auto found = all_definitions().find(name);
    if (found == all_definitions().end()) refuse_op(name);
    const bool single = dtype == DType::f32 && depends_on_type(found->second);
    const std::string wanted = fmt::format("{}_{}{}", function_, name, single ? "f" : "");
    const auto [entry, is_new] = identifiers_.try_emplace(wanted);
    if (is_new) {
        entry->second = names_.claim(wanted);
        const std::string code = specialized(found->second, single ? DType::f32 : DType::f64);
        definitions_ += code;
    }
    return entry->second;
}

std::string Helpers::specialized(std::string_view code, DType dtype) {
    std::string text;
    while (!code.empty()) {
        const std::string_view token = take_token(code);
        if (token == "real") {
            text += type_name(dtype);
        } else if (token.starts_with("REAL_")) {
            text += fmt::format("{}_{}", dtype == DType::f32 ? "FLT" : "DBL", token.substr(5));
        } else if (token == "IN_DOUBLE") {
            const std::size_t end = code.find(')');
            text += use(code.substr(1, end - 1), DType::f64);
            code.remove_prefix(end + 1);
        } else if (text.ends_with("struct ") ||
                   (code.starts_with('(') && all_definitions().contains(token))) {
            text += use(token, dtype);
        } else {
            text += token;
        }
    }
    return text;
}

}  // namespace teq::c_source
