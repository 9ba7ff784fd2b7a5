// Turns the user's names into identifiers that no C or C++ compiler takes for its own. They change
// as little as they can: int becomes int_, and θ becomes theta.

#include "eteq/compiler/c/names.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/op_table.hpp>

#include "teq/print/characters.hpp"

namespace teq::c_source {
namespace {

/// The keywords of C and C++, macros in small letters, and what the function's body refers to.
constexpr std::string_view reserved_words =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned"
    " using virtual void volatile wchar_t while xor xor_eq"
    " errno i386 linux math_errhandling unix free int64_t isnan malloc ";

/// What else the included headers declare or compilers build in. A variable may hide these.
constexpr std::string_view library_words =
    " abort abs alloca atexit atof atoi atol bcopy bsearch bzero cabs calloc carg cexp cimag clog"
    " conj copysign cpow creal csqrt div drem exit exp10 exp2 fdim ffs finite fma fmax fmin fmod"
    " fpclassify fprintf frexp gamma getenv ilogb index isfinite isgreater isinf isless isnormal"
    " isunordered j0 j1 jn labs ldexp ldiv lerp llabs llrint llround logb lrint lround main memcmp"
    " memcpy memmove memset modf nan nextafter nextdown nexttoward nextup printf putchar puts qsort"
    " rand random realloc remainder remquo rint round scalb scalbln scalbn scanf select signbit"
    " signgam significand sincos srand std strcmp strcpy strlen strtod strtol system tgamma trunc"
    " uint ulong ushort y0 y1 yn ";

constexpr auto greek_letters = std::to_array<std::string_view>(
    {"alpha", "beta",   "gamma",   "delta", "epsilon", "zeta",    "eta",  "theta", "iota",
     "kappa", "lambda", "mu",      "nu",    "xi",      "omicron", "pi",   "rho",   "sigma",
     "sigma", "tau",    "upsilon", "phi",   "chi",     "psi",     "omega"});

bool is_among(std::string_view words, std::string_view name) {
    return words.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

/// The name without the suffix of a float or long double function.
std::string_view without_precision(std::string_view name) {
    return name.ends_with('f') || name.ends_with('l') ? name.substr(0, name.size() - 1) : name;
}

/// Each system's headers define their own, so this goes by their form.
bool may_be_macro(std::string_view name) {
    const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
    const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
    const std::string_view head{name.begin(), std::ranges::find_if(name, is_small)};
    if (head.size() == name.size() && std::ranges::count_if(name, is_capital) >= 3) return true;
    // The constants of <math.h> have a suffix for each precision, as in M_PIl and M_Ef32.
    return head.starts_with("M_") && std::ranges::count_if(head, is_capital) >= 2 &&
           (head == name || name[head.size()] == 'f' || name[head.size()] == 'l');
}

bool is_reserved(std::string_view name) {
    const auto is_called = [&](const OpInfo& op) {
        return !op.spelling.libm.empty() &&
               (op.spelling.libm == name || op.spelling.libm == without_precision(name));
    };
    return !name.ends_with('_') && (is_among(reserved_words, name) || may_be_macro(name) ||
                                    std::ranges::any_of(op_table(), is_called));
}

std::string in_ascii(char32_t c) {
    if (printing::is_ascii_letter(c) || printing::is_ascii_digit(c)) return {static_cast<char>(c)};
    if (c < 0x80) return "_";
    if (c >= U'₀' && c <= U'₉') return std::to_string(c - U'₀');
    if (c >= U'α' && c <= U'ω') return std::string{greek_letters[c - U'α']};
    if (c < U'Α' || c > U'Ω') return fmt::format("u{:04x}", static_cast<std::uint32_t>(c));
    std::string name{greek_letters[c - U'Α']};
    name.front() += 'A' - 'a';
    return name;
}

/// Underscores at the start or in pairs are the compiler's.
std::string safe_identifier(std::string_view text) {
    std::string name;
    for (const char32_t c : printing::code_points(text))
        if (const std::string part = in_ascii(c); part != "_" || !name.ends_with('_')) name += part;
    if (name.empty() || !printing::is_ascii_letter(name.front())) name.insert(0, "v");
    return is_reserved(name) ? name + '_' : name;
}

}  // namespace

Names::Names(const std::string& function) : taken_{function} {
    const bool is_declared = is_among(library_words, function) || function.ends_with("_t") ||
                             is_among(library_words, without_precision(function));
    const std::string safe = safe_identifier(function);
    if (safe != function || is_declared)
        throw ValueError{fmt::format("a C function cannot be called '{}'", function),
                         fmt::format("use ASCII letters, digits and _, and nothing that C keeps "
                                     "for a keyword, function, type or macro; {} would do",
                                     safe == function ? safe + '_' : safe)};
}

std::string Names::claim(std::string_view wanted) {
    std::string name = safe_identifier(wanted);
    if (taken_.insert(name).second) return name;
    const std::string stem = name.ends_with('_') ? name : name + '_';
    last_numbers_.try_emplace(stem, 1);
    return numbered(stem);
}

std::vector<std::string> Names::claim_all(const std::vector<std::string>& wanted) {
    std::vector<std::string> names(wanted.size());
    for (std::size_t k = 0; k < wanted.size(); ++k)
        if (safe_identifier(wanted[k]) == wanted[k] && taken_.insert(wanted[k]).second)
            names[k] = wanted[k];
    for (std::size_t k = 0; k < wanted.size(); ++k)
        if (names[k].empty()) names[k] = claim(wanted[k]);
    return names;
}

std::string Names::numbered(const std::string& stem) {
    for (int& number = last_numbers_[stem];;) {
        std::string name = stem + std::to_string(++number);
        if (may_be_macro(name)) name += '_';
        if (taken_.insert(name).second) return name;
    }
}

std::string Names::counter(std::size_t depth) {
    for (const char letter : std::string_view{"ijklmnpq"})
        if (counters_.size() <= depth && taken_.insert({letter}).second)
            counters_.emplace_back(1, letter);
    while (counters_.size() <= depth) counters_.push_back(numbered("i"));
    return counters_[depth];
}

}  // namespace teq::c_source
