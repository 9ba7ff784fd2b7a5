#include <algorithm>

#include <fmt/format.h>

#include <teq/parse.hpp>

#include "teq/language/syntax/characters.hpp"

namespace teq {
namespace {

/// How many bytes of a line are shown on either side of the fault.
constexpr std::size_t context_bytes = 70;

std::size_t character_count(std::string_view text) {
    return text.size() - std::ranges::count_if(text, language::is_continuation);
}

/// The text with one visible character in the place of each, so that a caret lines up.
std::string displayed(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        const auto [code, length] = language::first_character(text);
        const bool control = code < ' ' || (code >= 0x7F && code < 0xA0);
        shown += language::is_blank(code) ? " " : control ? "?" : text.substr(0, length);
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return shown;
}

std::size_t line_count(std::string_view text) {
    std::size_t lines = 1;
    for (std::size_t k = 0; k < text.size(); ++k)
        if (text[k] == '\n' || (text[k] == '\r' && !text.substr(k).starts_with("\r\n"))) ++lines;
    return lines;
}

}  // namespace

ParseError::ParseError(const std::string& cause, std::string hint, std::string_view text,
                       std::size_t offset)
    : Error{cause, std::move(hint)} {
    text = text.substr(0, text.find_last_not_of("\r\n") + 1);
    offset = std::min(offset, text.size());
    std::string_view before = text.substr(0, offset);
    line_ = line_count(before);
    several_lines_ = line_ > 1 || text.find_first_of("\r\n") != std::string_view::npos;
    before.remove_prefix(before.find_last_of("\r\n") + 1);
    if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
        before.starts_with(byte_order_mark))
        before.remove_prefix(byte_order_mark.size());
    column_ = character_count(before) + 1;
    const std::string_view after = text.substr(offset, text.find_first_of("\r\n", offset) - offset);

    std::size_t first = before.size() - std::min(before.size(), context_bytes);
    while (first > 0 && language::is_continuation(before[first])) --first;
    std::size_t last = std::min(after.size(), context_bytes);
    while (last < after.size() && last > 0 && language::is_continuation(after[last])) --last;
    source_line_ = (first > 0 ? "..." : "") + displayed(before.substr(first));
    caret_ = character_count(source_line_);
    source_line_ += displayed(after.substr(0, last)) + (last < after.size() ? "..." : "");
}

std::string ParseError::report() const {
    const std::string margin = several_lines_ ? fmt::format("  line {}: ", line_) : "  ";
    return fmt::format("{}\n{}{}\n{}^{}{}", what(), margin, source_line_,
                       std::string(margin.size() + caret_, ' '), hint().empty() ? "" : " ", hint());
}

}  // namespace teq
