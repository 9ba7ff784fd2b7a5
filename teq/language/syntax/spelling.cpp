#include "teq/language/syntax/spelling.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "teq/language/syntax/characters.hpp"

namespace teq::language {
namespace {

constexpr std::size_t longest_quotation = 40;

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

std::vector<std::string_view> split_list(std::string_view list) {
    std::vector<std::string_view> items;
    for (std::size_t at = 0; at < list.size(); at += items.back().size() + 2)
        items.push_back(list.substr(at, list.find(", ", at) - at));
    return items;
}

std::string abridged(std::string_view text) {
    std::size_t length = std::min({text.size(), text.find_first_of("\r\n"), longest_quotation});
    if (length == text.size()) return std::string{text};
    while (length > 0 && is_continuation(text[length])) --length;
    return std::string{text.substr(0, length)} + "...";
}

}  // namespace teq::language
