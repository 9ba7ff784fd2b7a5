#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <teq/detail/visibility.hpp>

// Names and numbers as people type them: their likely slips, and how a message quotes them.
namespace teq::language {

/// What to write in place of something that the language does not have.
struct Advice {
    std::string_view typed;
    std::string_view hint;
};

/// Advice to write a point, if there is a comma between two digits at `offset`; else empty.
std::string decimal_comma_hint(std::string_view source, std::size_t offset);
/// `did you mean NAME?` for the nearest candidate, or empty if none is near.
TEQ_EXPORT std::string nearest_name_hint(std::string_view name,
                                         std::span<const std::string_view> candidates);
/// Whether `typed` is `name` but for a slip that makes no other function's name: two letters are
/// swapped, one is doubled, underscores differ, or a long name lacks a letter inside.
bool is_slip_for(std::string_view typed, std::string_view name);
/// `x` and `ij` for a name that reads as an entry: `x_ij`, `x_0`, `xᵢ`. Otherwise both are empty.
std::pair<std::string_view, std::string_view> split_subscript(std::string_view name);

std::string lower_case(std::string_view text);
/// `a` and `b` for `a, b`.
std::vector<std::string_view> split_list(std::string_view list);
/// The text, or its beginning and `...` if it is too long to quote in a message.
std::string abridged(std::string_view text);

}  // namespace teq::language
