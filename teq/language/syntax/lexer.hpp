#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "teq/language/syntax/fault.hpp"

namespace teq::language {

enum class Kind : std::uint8_t {
    end,
    line_end,
    semicolon,
    name,
    number,
    text,
    pi,
    infinity,
    none,
    yes,
    no,
    ellipsis,
    superscript,
    transposed,
    open_round,
    close_round,
    open_square,
    close_square,
    open_curly,
    close_curly,
    comma,
    colon,
    dot,
    assign,
    plus,
    minus,
    star,
    times,
    slash,
    floor_slash,
    percent,
    at,
    power,
    less,
    less_equal,
    greater,
    greater_equal,
    equal,
    not_equal,
    ampersand,
    bar,
    tilde,
};

struct Token {
    Kind kind = Kind::end;
    Span span{};
    /// A name or text without its quotes, a number or superscript in plain digits, else as typed.
    std::string_view text{};
};

/// Splits a program into tokens, reading typographic signs as their ASCII forms.
class Lexer {
public:
    explicit Lexer(std::string_view source) : source_{source} {}

    /// The next token, whose text lives as long as the lexer; throws Fault.
    Token next();

private:
    [[nodiscard]] std::string_view rest() const { return source_.substr(position_); }
    [[nodiscard]] char peek(std::size_t ahead = 0) const {
        return position_ + ahead < source_.size() ? source_[position_ + ahead] : '\0';
    }
    [[nodiscard]] Token finish(Kind kind) const;
    Token finish(Kind kind, std::string text);

    void skip_blanks();
    void skip_digits();
    Token name();
    Token number();
    Token superscript();
    Token quoted_name();
    Token text();
    Token sign();

    std::string_view source_;
    std::uint32_t start_ = 0;
    std::uint32_t position_ = 0;
    std::deque<std::string> respelled_;
};

}  // namespace teq::language
