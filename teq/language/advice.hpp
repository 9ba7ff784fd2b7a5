#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "teq/language/lexer.hpp"

// What to say about text that comes from another notation, or from a slip of the hand.
namespace teq::language {

/// The fault for a character or sign that the language does not have.
Fault stray_sign(std::string_view source, std::uint32_t offset);
/// The fault for `token` where an operand should begin.
Fault missing_operand(const Token& previous, const Token& token);
/// The fault for `token` after a whole expression, which ended in `previous`.
Fault missing_operator(std::string_view source, const Token& previous, const Token& token);

/// Advice to write a point, if there is a comma between two digits at `offset`; else empty.
std::string decimal_comma_hint(std::string_view source, std::size_t offset);
/// `did you mean NAME?` for the nearest candidate, or empty if none is near.
std::string nearest_name_hint(std::string_view name, std::span<const std::string_view> candidates);
/// Whether `typed` is `name` but for a slip that makes no other function's name: two letters are
/// swapped, one is doubled, underscores differ, or a long name lacks a letter inside.
bool is_slip_for(std::string_view typed, std::string_view name);
/// `x` and `ij` for a name that reads as an entry: `x_ij`, `x_0`, `xᵢ`. Otherwise both are empty.
std::pair<std::string_view, std::string_view> split_subscript(std::string_view name);

std::string lower_case(std::string_view text);
/// The text with the first `from`, if any, turned into `to`.
std::string replaced(std::string text, std::string_view from, std::string_view to);
/// The text, or its beginning and `...` if it is too long to quote in a message.
std::string abridged(std::string_view text);

}  // namespace teq::language
