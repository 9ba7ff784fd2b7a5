#include "teq/language/characters.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace teq::language {

Character first_character(std::string_view text) {
    if (text.empty()) return {};
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80U) return {lead, 1};
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || length > text.size()) return {};
    char32_t code = lead & (0x7FU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        if (!is_continuation(byte)) return {};
        code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
    }
    constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least[length - 2] || code > 0x10FFFF || surrogate ? Character{}
                                                                    : Character{code, length};
}

bool is_letter(char32_t code) {
    if (code < 0x80) return code == '_' || ((code | 0x20U) >= 'a' && (code | 0x20U) <= 'z');
    // The blocks of letters, without the signs that stand among them.
    constexpr auto letters = std::to_array<std::pair<char32_t, char32_t>>({
        {U'µ', U'µ'},
        {U'À', U'Ö'},
        {U'Ø', U'ö'},
        {U'ø', 0x2AF},
        {0x300, 0x37D},
        {0x388, 0x167F},
        {0x1D62, 0x1D6A},
        {0x1E00, 0x1FFF},
        {U'₀', U'₉'},
        {0x2090, 0x209C},
        {0x2100, 0x214F},
        {0x3040, 0xD7FF},
        {0x1D400, 0x1D7CB},
        {0x20000, 0x3FFFF},
    });
    return std::ranges::any_of(
        letters, [&](const auto& block) { return code >= block.first && code <= block.second; });
}

bool is_blank(char32_t code) {
    if (code < 0x80) return code == ' ' || code == '\t' || code == '\f' || code == '\v';
    return code == 0xA0 || (code >= 0x2000 && code <= 0x200F) || code == 0x202F || code == 0x205F ||
           code == 0x2060 || code == 0x3000 || code == 0xFEFF;
}

bool is_line_end(char32_t code) {
    return code == '\n' || code == '\r' || code == 0x2028 || code == 0x2029;
}

char lowered(char32_t code) {
    const std::size_t place = std::u32string_view{U"⁰¹²³⁴⁵⁶⁷⁸⁹⁻"}.find(code);
    return place == std::u32string_view::npos ? '\0' : std::string_view{"0123456789-"}[place];
}

}  // namespace teq::language
