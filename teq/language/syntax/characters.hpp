#pragma once

#include <cstddef>
#include <string_view>

namespace teq::language {

/// A code point and its length in bytes, which is 0 at the end of the text or if it is not UTF-8.
struct Character {
    char32_t code = 0;
    std::size_t length = 0;
};

Character first_character(std::string_view text);

constexpr bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }
constexpr bool is_continuation(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}
/// Whether a name may start with it: `_`, or a letter of any script.
bool is_letter(char32_t code);
/// Whether it is a lowered letter or digit, as in `xᵢ`.
constexpr bool is_subscript(char32_t code) {
    return (code >= U'ᵢ' && code <= U'ᵪ') || (code >= U'₀' && code <= U'ₜ') || code == U'ⱼ';
}
/// Spaces of all widths, tabs and the byte order mark, but no line end.
bool is_blank(char32_t code);
bool is_line_end(char32_t code);
/// The digit or sign that a superscript such as `²` raises, or 0.
char lowered(char32_t code);

}  // namespace teq::language
