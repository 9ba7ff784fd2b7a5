// Splits a program into tokens. Formulas are often pasted from papers, so typographic signs are
// read as their plain forms: `a − b ≤ ∞` has the same kinds of token as `a - b <= inf`. A sign from
// another notation, such as `√` or `.*`, is refused with the spelling to use.

#include "teq/language/syntax/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <teq/parse.hpp>

#include "teq/language/syntax/characters.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq::language {
namespace {

struct Spelled {
    std::string_view text;
    Kind kind;
};

// A sign comes before those that it starts with.
constexpr auto signs = std::to_array<Spelled>({
    {"(", Kind::open_round},  {")", Kind::close_round},   {"+", Kind::plus},
    {"-", Kind::minus},       {"**", Kind::power},        {"*", Kind::star},
    {"==", Kind::equal},      {"=", Kind::assign},        {";", Kind::semicolon},
    {",", Kind::comma},       {"^", Kind::power},         {"//", Kind::floor_slash},
    {"/", Kind::slash},       {"[", Kind::open_square},   {"]", Kind::close_square},
    {"@", Kind::at},          {":", Kind::colon},         {"...", Kind::ellipsis},
    {".", Kind::dot},         {"{", Kind::open_curly},    {"}", Kind::close_curly},
    {"<=", Kind::less_equal}, {"<", Kind::less},          {">=", Kind::greater_equal},
    {">", Kind::greater},     {"!=", Kind::not_equal},    {"&", Kind::ampersand},
    {"|", Kind::bar},         {"~", Kind::tilde},         {"%", Kind::percent},
    {"−", Kind::minus},       {"–", Kind::minus},         {"‐", Kind::minus},
    {"‑", Kind::minus},       {"×", Kind::times},         {"·", Kind::times},
    {"⋅", Kind::times},       {"∙", Kind::times},         {"∗", Kind::star},
    {"⊙", Kind::star},        {"÷", Kind::slash},         {"∕", Kind::slash},
    {"≤", Kind::less_equal},  {"≥", Kind::greater_equal}, {"≠", Kind::not_equal},
    {"∞", Kind::infinity},    {"…", Kind::ellipsis},      {"ᵀ", Kind::transposed},
});

constexpr auto reserved_words = std::to_array<Spelled>({
    {"pi", Kind::pi},
    {"π", Kind::pi},
    {"inf", Kind::infinity},
    {"None", Kind::none},
    {"True", Kind::yes},
    {"False", Kind::no},
});

constexpr std::string_view prime_hint = "write A.T for a transpose, or grad(f, x) for a derivative";

constexpr auto foreign_signs = std::to_array<Advice>({
    {"'", prime_hint},
    {"’", prime_hint},
    {"′", prime_hint},
    {".*", "write *, which is elementwise; @ multiplies matrices"},
    {"./", "write /, which is elementwise"},
    {".^", "write ^, which is elementwise"},
    {"&&", "write (a > 0) & (b > 0)"},
    {"||", "write (a > 0) | (b > 0) for or, and norm(x) for a length"},
    {"‖", "write norm(x)"},
    {"√", "write sqrt(x)"},
    {"∑", "write sum(x)"},
    {"∏", "write prod(x)"},
    {"∂", "write grad(f, x)"},
    {"∇", "write grad(f, x)"},
    {"⊗", "write outer(a, b)"},
    {"°", "angles are in radians: write x*pi/180"},
    {"½", "write (1/2)"},
    {"!", "write exp(lgamma(n + 1)) for a factorial, and ~ for not"},
    {"?", "write where(condition, a, b)"},
    {"\\", "write a/b for LaTeX's \\frac{a}{b}, sin(x) for \\sin x, and solve(A, b) for A\\b"},
    {"$", "write the formula without LaTeX, as in sin(x)/x^2"},
});

/// The fault for a character or sign that the language does not have.
Fault stray_sign(std::string_view source, std::uint32_t offset) {
    const std::string_view rest = source.substr(offset);
    for (const auto& [typed, hint] : foreign_signs)
        if (rest.starts_with(typed))
            return {offset, fmt::format("{} is not part of the language", typed),
                    std::string{hint}};
    const auto [code, length] = first_character(rest);
    if (code == 0) return {offset, "this is not UTF-8 text", "save the program as UTF-8"};
    return {offset,
            fmt::format("the character {}{}U+{:04X} is not part of the language",
                        code < ' ' ? "" : rest.substr(0, length), code < ' ' ? "" : " ",
                        static_cast<std::uint32_t>(code)),
            "remove it, or put a name that holds it between backquotes"};
}

bool is_quote(char32_t code) {
    return code == '"' || code == '\'' || (code >= U'‘' && code <= U'”');
}

/// π is a letter only beside an underscore or before an index, so that `πr` is not one name.
bool is_lone_pi(std::string_view before, std::string_view rest) {
    const Character pi = first_character(rest);
    if (pi.code != U'π' || before.ends_with('_')) return false;
    const char32_t after = first_character(rest.substr(pi.length)).code;
    return after != '_' && !is_digit(after) && (after < U'₀' || after > U'ₜ');
}

/// The length in bytes of the name that the text starts with.
std::size_t name_length(std::string_view text) {
    std::size_t length = 0;
    while (true) {
        const std::string_view rest = text.substr(length);
        const auto [code, size] = first_character(rest);
        if (!is_letter(code) && (length == 0 || !is_digit(code))) return length;
        if (size > 1 && is_lone_pi(text.substr(0, length), rest))
            return length == 0 ? size : length;
        length += size;
    }
}

Kind kind_of_word(std::string_view word) {
    const auto* reserved = std::ranges::find(reserved_words, word, &Spelled::text);
    return reserved == reserved_words.end() ? Kind::name : reserved->kind;
}

}  // namespace

Token Lexer::next() {
    const std::uint32_t previous_end = position_;
    skip_blanks();
    start_ = position_;
    if (position_ == source_.size()) return finish(Kind::end);

    const auto [code, length] = first_character(rest());
    if (is_letter(code)) return name();
    if (is_digit(code) || (code == '.' && is_digit(peek(1)))) return number();
    if (is_line_end(code)) {
        position_ += length;
        return finish(Kind::line_end);
    }
    if (code == '`') return quoted_name();
    // Straight after an operand, as in A', a quote opens no text.
    if (is_quote(code) &&
        (start_ != previous_end || start_ == 0 ||
         std::string_view{"(,=["}.find(source_[start_ - 1]) != std::string_view::npos))
        return text();
    return length > 1 && lowered(code) != '\0' ? superscript() : sign();
}

Token Lexer::finish(Kind kind) const {
    const Span span{start_, position_};
    return {kind, span, span.in(source_)};
}

Token Lexer::finish(Kind kind, std::string text) {
    return {kind, {start_, position_}, respelled_.emplace_back(std::move(text))};
}

void Lexer::skip_blanks() {
    while (true) {
        const auto [code, length] = first_character(rest());
        if (is_blank(code))
            position_ += length;
        else if (code == '#')
            position_ = std::min(source_.find_first_of("\r\n", position_), source_.size());
        else if (code == '\\' && is_line_end(peek(1)))
            position_ += rest().starts_with("\\\r\n") ? 3 : 2;
        else
            return;
    }
}

void Lexer::skip_digits() {
    while (is_digit(peek()) || (peek() == '_' && position_ > start_ && is_digit(peek(1))))
        ++position_;
}

Token Lexer::name() {
    position_ += name_length(rest());
    // The name of a derivative rule, as in f'(x) = cos(x).
    if (rest().starts_with("'(")) ++position_;
    Token token = finish(Kind::name);
    token.kind = kind_of_word(token.text);
    return token;
}

Token Lexer::number() {
    skip_digits();
    if (peek() == '.') ++position_;
    skip_digits();
    if (peek() == 'e' || peek() == 'E') {
        const std::size_t sign = rest().substr(1).starts_with("−")  ? std::string_view{"−"}.size()
                                 : peek(1) == '-' || peek(1) == '+' ? 1
                                                                    : 0;
        if (is_digit(peek(1 + sign))) {
            position_ += 1 + sign;
            skip_digits();
        }
    }
    const Token typed = finish(Kind::number);
    if (std::ranges::none_of(typed.text, [](char c) { return c == '_' || is_continuation(c); }))
        return typed;
    std::string plain{typed.text};
    std::erase(plain, '_');
    return finish(Kind::number, boost::replace_first_copy(plain, "−", "-"));
}

Token Lexer::superscript() {
    std::string digits;
    while (true) {
        const auto [code, length] = first_character(rest());
        const char digit = lowered(code);
        if (digit == '\0' || (digit == '-' && !digits.empty())) break;
        digits += digit;
        position_ += length;
    }
    if (digits == "-") throw Fault{start_, "a superscript must be a whole number", "write x^(-y)"};
    return finish(Kind::superscript, std::move(digits));
}

Token Lexer::quoted_name() {
    std::string name;
    for (++position_; peek() != '`'; ++position_) {
        if (position_ >= source_.size() || peek() == '\n')
            throw Fault{start_, "this ` is never closed", "a quoted name is written `like this`"};
        const std::string escape{rest().substr(0, 4)};
        unsigned char byte = 0;
        if (escape.starts_with("\\x") && escape.size() == 4 &&
            std::from_chars(&escape[2], &escape[4], byte, 16).ptr == &escape[4]) {
            name += static_cast<char>(byte);
            position_ += 3;
            continue;
        }
        if (rest().starts_with("\\\\") || rest().starts_with("\\`")) ++position_;
        name += peek();
    }
    ++position_;
    if (name.empty()) throw Fault{start_, "a name cannot be empty"};
    return finish(Kind::name, std::move(name));
}

Token Lexer::text() {
    position_ += first_character(rest()).length;
    const std::uint32_t first = position_;
    while (true) {
        const auto [code, length] = first_character(rest());
        if (length == 0 || is_line_end(code)) throw Fault{start_, "this quote is never closed"};
        const Span inside{first, position_};
        position_ += length;
        if (is_quote(code)) return {Kind::text, {start_, position_}, inside.in(source_)};
    }
}

Token Lexer::sign() {
    const char first = peek();
    const bool foreign = (first == '.' && (peek(1) == '*' || peek(1) == '/' || peek(1) == '^')) ||
                         ((first == '&' || first == '|') && peek(1) == first);
    const auto* found = std::ranges::find_if(signs, [&](const Spelled& sign) {
        return sign.text[0] == first && rest().starts_with(sign.text);
    });
    if (foreign || found == signs.end()) throw stray_sign(source_, start_);
    position_ += found->text.size();
    return finish(found->kind);
}

}  // namespace teq::language

std::string teq::quote_name(std::string_view name) {
    using language::Kind;
    if (!name.empty() && language::name_length(name) == name.size() &&
        language::kind_of_word(name) == Kind::name)
        return std::string{name};
    std::string quoted = "`";
    while (!name.empty()) {
        const auto [code, length] = language::first_character(name);
        if (code == '`' || code == '\\') quoted += '\\';
        const bool readable = code >= ' ' && code != 0x7F;
        quoted += readable ? std::string{name.substr(0, length)}
                           : fmt::format("\\x{:02x}", static_cast<unsigned char>(name[0]));
        name.remove_prefix(readable ? length : 1);
    }
    return quoted + '`';
}
