#pragma once

#include <string>
#include <string_view>

#include <boost/locale/encoding_utf.hpp>

namespace teq::printing {

/// The characters of UTF-8 text.
inline std::u32string code_points(std::string_view text) {
    return boost::locale::conv::utf_to_utf<char32_t>(text.data(), text.data() + text.size());
}

inline std::string to_utf8(char32_t c) { return boost::locale::conv::utf_to_utf<char>(&c, &c + 1); }

constexpr bool is_ascii_letter(char32_t c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
constexpr bool is_ascii_digit(char32_t c) { return c >= '0' && c <= '9'; }
/// One of the accented letters of Latin-1.
constexpr bool is_accented_letter(char32_t c) {
    return c >= U'À' && c <= U'ÿ' && c != U'×' && c != U'÷';
}

}  // namespace teq::printing
