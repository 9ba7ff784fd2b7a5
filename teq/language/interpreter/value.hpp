#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include <teq/expr.hpp>

#include "teq/language/syntax/tree.hpp"

namespace teq::language {

struct Group;
struct UserFunction;

/// A name that means nothing yet: its use decides whether it is a scalar, a size or a function.
struct Unbound {
    std::string_view name;
};
struct Text {
    std::string_view text;
};
struct None {};
struct Dots {};

/// What an expression gives, and where it was written.
struct Value {
    using Content = std::variant<None, Expr, Unbound, Text, Dots, std::shared_ptr<Group>,
                                 std::shared_ptr<UserFunction>>;

    Value(Content held = {}, Span written = {}) : content{std::move(held)}, span{written} {}
    Value(Expr tensor, Span written = {}) : content{std::move(tensor)}, span{written} {}

    Content content;
    Span span;
    /// Whether a number with a point or an exponent went into it.
    bool is_decimal = false;
    /// The name that it was first defined as, if any. After `b = a` that is still `a`.
    std::string_view first_name{};

    template <class T>
    [[nodiscard]] const T* as() const {
        return std::get_if<T>(&content);
    }
    [[nodiscard]] bool is_none() const { return as<None>() != nullptr; }
    [[nodiscard]] bool is_function() const {
        return as<std::shared_ptr<UserFunction>>() != nullptr;
    }
    /// The group, if this is one that `kind` made.
    [[nodiscard]] Group* group(Action kind) const;
    /// The list or tuple, if this is one.
    [[nodiscard]] Group* sequence() const;
};

/// A list, a tuple, the bounds of a slice, or a keyword with its argument.
struct Group {
    Action kind;
    std::vector<Value> items;
    int depth = 1;
    /// Whether it is known to hold no unbound name.
    bool resolved = false;
    /// A list as a tensor, once it has been used as one.
    Expr tensor{};
};

/// Throws Fault if groups are then nested too deeply.
Value make_group(Action kind, std::vector<Value> items, Span span);
Value tuple_value(std::span<const Expr> elements, Span span);

/// The entries stacked along a new first axis: one literal if that holds them exactly.
Expr stack_entries(const std::vector<Expr>& entries);

/// The exact number in a scalar constant, or null.
const Number* constant_of(const Expr& expr);

}  // namespace teq::language
