// What to say where an operand or an operator is missing. Such text mostly comes from another
// notation, so the hint gives this language's spelling: for `2x` it is "write 2*x".

#include <array>

#include <fmt/format.h>

#include "teq/language/syntax/parser.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq::language {
namespace {

constexpr auto foreign_words = std::to_array<Advice>({
    {"and", "write (a > 0) & (b > 0)"},
    {"or", "write (a > 0) | (b > 0)"},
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

std::string juxtaposition_hint(std::string_view source, const Vocabulary& vocabulary,
                               const Token& previous, const Token& token) {
    for (const auto& [word, hint] : foreign_words)
        if (word == token.text || word == previous.text) return std::string{hint};
    const std::string left = abridged(previous.span.in(source));
    const std::string right = token.kind == Kind::open_round ? "(...)" : abridged(token.text);
    if (previous.kind == Kind::name && vocabulary.is_function(previous.text))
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

}  // namespace

Fault Parser::missing_operand(const Token& previous, const Token& token) {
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

Fault Parser::missing_operator(const Token& previous, const Token& token) const {
    const std::uint32_t at = token.span.begin;
    if (starts_operand(token.kind))
        return {
            at,
            fmt::format("there is no operator between {} and {}", shown(previous), shown(token)),
            juxtaposition_hint(source_, vocabulary_, previous, token)};
    std::string hint;
    switch (token.kind) {
        case Kind::close_round:
        case Kind::close_square:
        case Kind::close_curly:
            return {at, fmt::format("this {} closes nothing", token.text),
                    "remove it, or add the opening bracket"};
        case Kind::comma:
            hint = decimal_comma_hint(source_, at);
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

}  // namespace teq::language
