#include "teq/language/syntax/characters.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <boost/locale/utf.hpp>

namespace teq::language {

Character first_character(std::string_view text) {
    namespace utf = boost::locale::utf;
    const char* end = text.data();
    const utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
    if (code == utf::illegal || code == utf::incomplete) return {};
    return {code, static_cast<std::size_t>(end - text.data())};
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
