// Sets names as mathematicians would. The first word is the base, and becomes a Greek letter if it
// is the name of one. Its digits and later words become subscripts or accents: `theta1_hat` is
// \hat{\theta}_{1}.

#include "teq/print/latex/names.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/format.h>

#include "teq/print/characters.hpp"

namespace teq::printing {
namespace {

struct NamedLetter {
    std::string_view name;
    char32_t letter;
};

/// The letters for which LaTeX has a command.
constexpr auto named_letters = std::to_array<NamedLetter>({
    {"alpha", U'α'},      {"beta", U'β'},   {"gamma", U'γ'},   {"delta", U'δ'}, {"epsilon", U'ϵ'},
    {"varepsilon", U'ε'}, {"zeta", U'ζ'},   {"eta", U'η'},     {"theta", U'θ'}, {"vartheta", U'ϑ'},
    {"iota", U'ι'},       {"kappa", U'κ'},  {"lambda", U'λ'},  {"mu", U'μ'},    {"mu", U'µ'},
    {"nu", U'ν'},         {"xi", U'ξ'},     {"pi", U'π'},      {"rho", U'ρ'},   {"sigma", U'σ'},
    {"varsigma", U'ς'},   {"tau", U'τ'},    {"upsilon", U'υ'}, {"phi", U'ϕ'},   {"varphi", U'φ'},
    {"chi", U'χ'},        {"psi", U'ψ'},    {"omega", U'ω'},   {"Gamma", U'Γ'}, {"Delta", U'Δ'},
    {"Theta", U'Θ'},      {"Lambda", U'Λ'}, {"Xi", U'Ξ'},      {"Pi", U'Π'},    {"Sigma", U'Σ'},
    {"Upsilon", U'Υ'},    {"Phi", U'Φ'},    {"Psi", U'Ψ'},     {"Omega", U'Ω'}, {"hbar", U'ħ'},
    {"hbar", U'ℏ'},       {"ell", U'ℓ'},
});

std::optional<std::string> letter_command(char32_t letter) {
    const auto* found = std::ranges::find(named_letters, letter, &NamedLetter::letter);
    if (found == named_letters.end()) return std::nullopt;
    return fmt::format("\\{}", found->name);
}

/// One word of a name: a letter, a letter's name, a number, or other text in the given font.
std::string latex_word(std::string_view word, std::string_view font) {
    if (std::ranges::find(named_letters, word, &NamedLetter::name) != named_letters.end())
        return fmt::format("\\{}", word);
    const std::u32string letters = code_points(word);
    if (letters.size() == 1) {
        if (auto command = letter_command(letters[0])) return *command;
    }
    const auto is_plain = [](char32_t c) { return is_ascii_letter(c) || is_ascii_digit(c); };
    if (!std::ranges::all_of(letters, is_plain))
        return fmt::format("\\textit{{{}}}", latex_text(word));
    if (letters.size() == 1 || std::ranges::all_of(letters, is_ascii_digit))
        return std::string{word};
    return fmt::format("\\{}{{{}}}", font, word);
}

}  // namespace

std::string LatexName::with(std::string_view indices) const {
    if (subscript.empty() && indices.empty()) return base;
    const std::string_view comma = subscript.empty() || indices.empty() ? "" : ",";
    return fmt::format("{}_{{{}{}{}}}", base, subscript, comma, indices);
}

std::string latex_text(std::string_view text) {
    // The default text fonts lack these, or have other signs in their places.
    constexpr std::u32string_view from_typewriter = U"\\^~<>|\"`";
    constexpr std::u32string_view missing = U"ÐÞðþ";
    const auto among = [](std::u32string_view set, char32_t c) { return set.find(c) != set.npos; };
    std::string result;
    for (const char32_t c : code_points(text)) {
        const auto code = static_cast<unsigned>(c);
        if (among(U"#%&_", c))
            result += '\\' + to_utf8(c);
        else if (among(from_typewriter, c) || among(U"${}", c))
            result += fmt::format("\\textup{{\\texttt{{\\symbol{{{}}}}}}}", code);
        else if ((c >= ' ' && c <= '~') || (is_accented_letter(c) && !among(missing, c)))
            result += to_utf8(c);
        else if (const auto command = letter_command(c))
            result += '$' + *command + '$';
        else
            result += fmt::format("[U+{:04X}]", code);
    }
    return result;
}

LatexName latex_name(std::string_view name) {
    if (name.empty() || is_ascii_digit(static_cast<unsigned char>(name[0])) ||
        name.starts_with('_') || name.ends_with('_') || name.find("__") != std::string_view::npos)
        return {fmt::format("\\textit{{{}}}", latex_text(name))};

    const std::string_view head = name.substr(0, name.find('_'));
    const std::string_view stem = head.substr(0, head.find_last_not_of("0123456789") + 1);
    LatexName result{latex_word(stem, "mathit"), std::string{head.substr(stem.size())}};
    for (name.remove_prefix(head.size()); !name.empty();) {
        const std::string_view word = name.substr(1, name.find('_', 1) - 1);
        name.remove_prefix(word.size() + 1);
        if (word == "hat" || word == "bar" || word == "dot" || word == "ddot" || word == "tilde")
            result.base = fmt::format("\\{}{{{}}}", word, result.base);
        else
            result.subscript += (result.subscript.empty() ? "" : ",") + latex_word(word, "mathrm");
    }
    return result;
}

}  // namespace teq::printing
