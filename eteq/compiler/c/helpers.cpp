#include "eteq/compiler/c/helpers.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/compiler/c/text.hpp"

namespace teq::c_source {
namespace {

std::string_view code_of(std::string_view name) {
    for (const std::span<const Helper> helpers : {scalar_helpers(), matrix_helpers()})
        if (const auto found = std::ranges::find(helpers, name, &Helper::name);
            found != helpers.end())
            return found->code;
    refuse_op(name);
}

}  // namespace

void refuse_op(std::string_view name) {
    throw UnsupportedError{fmt::format("the op {} cannot be written in C", name),
                           "write it in terms of the built-in ops"};
}

std::string Helpers::use(std::string_view name, DType dtype) {
    std::string_view code = code_of(name);
    const bool single = dtype == DType::f32 && code.find('$') != std::string_view::npos;
    const std::string wanted = fmt::format("{}_{}{}", function_, name, single ? "f" : "");
    const auto [entry, is_new] = identifiers_.try_emplace(wanted);
    if (!is_new) return entry->second;
    entry->second = names_.claim(wanted);

    std::string definition;
    for (std::size_t mark = 0; (mark = code.find_first_of("@$")) != std::string_view::npos;) {
        definition += code.substr(0, mark);
        code.remove_prefix(mark);
        const std::string_view word = code.substr(0, code.find_first_of("( *)", 1));
        if (word.starts_with('@'))
            definition += use(word.substr(1), dtype);
        else if (word == "$real")
            definition += type_name(dtype);
        else
            definition += fmt::format("{}_{}", single ? "FLT" : "DBL", word.substr(1));
        code.remove_prefix(word.size());
    }
    definitions_ += definition.append(code);
    return entry->second;
}

}  // namespace teq::c_source
