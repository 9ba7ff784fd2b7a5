#include "teq/language/advice.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include <fmt/format.h>

#include "teq/language/characters.hpp"
#include "teq/language/functions.hpp"

namespace teq::language {
namespace {

constexpr std::size_t longest_quotation = 40;

struct Advice {
    std::string_view typed;
    std::string_view hint;
};

constexpr std::string_view prime_hint = "write A.T for a transpose, or grad(f, x) for a derivative";
constexpr std::string_view and_hint = "write (a > 0) & (b > 0)";
constexpr std::string_view or_hint = "write (a > 0) | (b > 0)";
constexpr std::string_view encoding_hint = "save the program as UTF-8";

constexpr auto foreign_signs = std::to_array<Advice>({
    {"'", prime_hint},
    {"’", prime_hint},
    {"′", prime_hint},
    {".*", "write *, which is elementwise; @ multiplies matrices"},
    {"./", "write /, which is elementwise"},
    {".^", "write ^, which is elementwise"},
    {"&&", and_hint},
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

constexpr auto foreign_words = std::to_array<Advice>({
    {"and", and_hint},
    {"or", or_hint},
    {"not", "write ~(a > 0)"},
    {"mod", "write a % b"},
    {"if", "write where(condition, a, b)"},
    {"for", "write scan(step, start, xs) or vmap(f, xs)"},
    {"while", "write while_loop(condition, step, start)"},
    {"def", "write f(x) = ..."},
    {"return", "write f(x) = ..."},
    {"import", "leave this line out; np.sin and the like need no import"},
    {"from", "leave this line out; np.sin and the like need no import"},
});

std::string shown(const Token& token) {
    if (token.kind == Kind::end) return "the end of the program";
    if (token.kind == Kind::line_end) return "the end of the line";
    return fmt::format("'{}'", abridged(token.text));
}

bool starts_operand(Kind kind) {
    return kind == Kind::name || kind == Kind::number || kind == Kind::pi ||
           kind == Kind::infinity || kind == Kind::open_round;
}

std::string juxtaposition_hint(std::string_view source, const Token& previous, const Token& token) {
    for (const auto& [word, hint] : foreign_words)
        if (word == token.text || word == previous.text) return std::string{hint};
    const std::string left = abridged(previous.span.in(source));
    const std::string right = token.kind == Kind::open_round ? "(...)" : abridged(token.text);
    if (previous.kind == Kind::name && is_function_name(previous.text))
        return fmt::format("write {}({})", left, right);
    if (previous.kind == Kind::number && token.kind == Kind::number)
        return "write a number without spaces, and put commas between the entries of a list";
    if (previous.kind == Kind::superscript || source.substr(0, previous.span.begin).ends_with('^'))
        return "write * between factors, and sin(x)^2 for the power of a function";
    if (previous.kind == Kind::close_round || previous.kind == Kind::close_square)
        return fmt::format("write {}*{}", previous.kind == Kind::close_round ? "(...)" : "[...]",
                           right);
    return fmt::format("write {}*{}", left, right);
}

/// The least number of insertions, deletions, replacements and swaps that turn a into b.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> older(b.size() + 1);
    std::vector<std::size_t> old(b.size() + 1);
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (std::size_t i = 1; i <= a.size(); ++i) {
        older.swap(old);
        old.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            row[j] =
                std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = std::min(row[j], older[j - 2] + 1);
        }
    }
    return row.back();
}

}  // namespace

Fault stray_sign(std::string_view source, std::uint32_t offset) {
    const std::string_view rest = source.substr(offset);
    for (const auto& [typed, hint] : foreign_signs)
        if (rest.starts_with(typed))
            return {offset, fmt::format("{} is not part of the language", typed),
                    std::string{hint}};
    const auto [code, length] = first_character(rest);
    if (code == 0) return {offset, "this is not UTF-8 text", std::string{encoding_hint}};
    return {offset,
            fmt::format("the character {}{}U+{:04X} is not part of the language",
                        code < ' ' ? "" : rest.substr(0, length), code < ' ' ? "" : " ",
                        static_cast<std::uint32_t>(code)),
            "remove it, or put a name that holds it between backquotes"};
}

Fault missing_operand(const Token& previous, const Token& token) {
    std::string hint = "write a number, a name or a bracket here";
    if (token.kind == Kind::line_end)
        hint = "to go on over several lines, put the whole in brackets";
    if (token.kind == Kind::bar || previous.kind == Kind::bar) hint = "write abs(x) for |x|";
    if (token.kind == Kind::open_curly) hint = "group with ( and )";
    if (token.kind == Kind::assign && previous.kind != Kind::line_end)
        hint = "write a = a + b, a <= b, a >= b or a != b";
    return {token.span.begin, fmt::format("expected an expression, but found {}", shown(token)),
            hint};
}

Fault missing_operator(std::string_view source, const Token& previous, const Token& token) {
    const std::uint32_t at = token.span.begin;
    if (starts_operand(token.kind))
        return {
            at,
            fmt::format("there is no operator between {} and {}", shown(previous), shown(token)),
            juxtaposition_hint(source, previous, token)};
    std::string hint;
    switch (token.kind) {
        case Kind::close_round:
        case Kind::close_square:
        case Kind::close_curly:
            return {at, fmt::format("this {} closes nothing", token.text),
                    "remove it, or add the opening bracket"};
        case Kind::comma:
            hint = decimal_comma_hint(source, at);
            if (hint.empty()) hint = "write [a, b] for a vector";
            break;
        case Kind::assign: hint = "write name = ... to define a name, and == to compare"; break;
        case Kind::colon: hint = "declare a tensor as in A: [m, n]"; break;
        case Kind::semicolon: hint = "write a matrix as [[1, 2], [3, 4]]"; break;
        case Kind::open_curly: hint = "group with ( and ), and write x_1 for x_{1}"; break;
        case Kind::tilde: hint = "write != for not equal"; break;
        default: hint = "write an operator here";
    }
    return {at, fmt::format("{} cannot stand here", shown(token)), hint};
}

std::string decimal_comma_hint(std::string_view source, std::size_t offset) {
    if (offset == 0 || offset + 1 >= source.size() || source[offset] != ',' ||
        !is_digit(source[offset - 1]) || !is_digit(source[offset + 1]))
        return {};
    constexpr std::string_view digits = "0123456789";
    const std::size_t first = source.find_last_not_of(digits, offset - 1) + 1;
    if (first > 0 &&
        (is_letter(static_cast<unsigned char>(source[first - 1])) || source[first - 1] == '.'))
        return {};
    const std::string whole = abridged(source.substr(first, offset - first));
    const std::string part = abridged(
        source.substr(offset + 1, source.find_first_not_of(digits, offset + 1) - offset - 1));
    if (part.size() == 3 && whole != "0")
        return fmt::format("write {0}.{1} for a decimal, or {0}{1}", whole, part);
    return fmt::format("write {}.{} for a decimal", whole, part);
}

std::string nearest_name_hint(std::string_view name, std::span<const std::string_view> candidates) {
    const std::string wanted = lower_case(name.substr(0, longest_quotation));
    std::size_t least = std::max<std::size_t>(2, wanted.size() / 3) + 1;
    std::string_view nearest;
    for (const std::string_view candidate : candidates) {
        const std::size_t distance =
            edit_distance(wanted, lower_case(candidate.substr(0, longest_quotation)));
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest.empty() ? "" : fmt::format("did you mean {}?", nearest);
}

bool is_slip_for(std::string_view typed, std::string_view name) {
    const auto letters = [](std::string_view word) {
        std::string plain = lower_case(word);
        std::erase(plain, '_');
        plain.erase(std::unique(plain.begin(), plain.end()), plain.end());
        return plain;
    };
    const std::string a = letters(typed.substr(0, longest_quotation));
    const std::string b = letters(name.substr(0, longest_quotation));
    constexpr std::size_t long_name = 8;
    if (edit_distance(a, b) > 1) return false;
    return std::ranges::is_permutation(a, b) || (b.size() >= long_name && a.size() < b.size() &&
                                                 a.front() == b.front() && a.back() == b.back());
}

std::pair<std::string_view, std::string_view> split_subscript(std::string_view name) {
    constexpr std::size_t nowhere = std::string_view::npos;
    for (std::size_t at = 1; at < std::min(name.size(), longest_quotation); ++at) {
        const std::string_view rest = name.substr(at);
        if (is_subscript(first_character(rest).code)) return {name.substr(0, at), rest};
        if (rest.front() != '_' || rest.size() == 1) continue;
        const bool is_one_letter = first_character(rest.substr(1)).length + 1 == rest.size();
        if (is_one_letter || rest.find_first_not_of("_0123456789ijkl") == nowhere)
            return {name.substr(0, at), rest.substr(1)};
    }
    return {};
}

std::string lower_case(std::string_view text) {
    std::string lower{text};
    for (char& c : lower)
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    return lower;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    if (const std::size_t place = text.find(from); place != std::string::npos)
        text.replace(place, from.size(), to);
    return text;
}

std::string abridged(std::string_view text) {
    std::size_t length = std::min({text.size(), text.find_first_of("\r\n"), longest_quotation});
    if (length == text.size()) return std::string{text};
    while (length > 0 && is_continuation(text[length])) --length;
    return std::string{text.substr(0, length)} + "...";
}

}  // namespace teq::language
