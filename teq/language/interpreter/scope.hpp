#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "teq/language/interpreter/signature.hpp"

namespace teq::language {

/// The names of the program, or of one call of a function.
class Scope {
public:
    enum class Role : std::uint8_t { defined, declared, undeclared, size };
    struct Entry {
        std::string_view name;
        Role role;
        Value value;
    };

    explicit Scope(const Scope* parent = nullptr) : parent_{parent} {}

    /// The entry in this scope alone, until the next `add`; or null.
    Entry* own(std::string_view name);
    /// The innermost value of that name, or null. No variable hides a function from a call.
    [[nodiscard]] const Value* find(std::string_view name, bool is_called = false) const;
    /// Whether an outer scope has a function of that name.
    [[nodiscard]] bool hides_function(std::string_view name) const {
        return parent_ != nullptr && parent_->find(name, true) != nullptr;
    }
    /// The names of all functions in reach.
    [[nodiscard]] std::vector<std::string_view> function_names() const;
    /// In the order of their first appearance.
    [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

    /// Adds a name that is not there yet.
    void add(std::string_view name, Role role, Value value);
    /// Adds a definition or replaces one; throws Fault if the name is a variable or a size.
    void define(const Token& name, Value value);

    /// Changes whenever a name in reach may have come to mean something else.
    [[nodiscard]] std::size_t version() const {
        return changes_ + (parent_ != nullptr ? parent_->version() : 0);
    }

private:
    const Scope* parent_;
    std::vector<Entry> entries_;
    boost::unordered_flat_map<std::string_view, std::uint32_t, std::hash<std::string_view>> places_;
    std::size_t changes_ = 0;
};

/// A function that the program defines. It never outlives its scope, since no call returns one.
struct UserFunction {
    std::shared_ptr<const FunctionSyntax> syntax;
    Signature signature;
    const Scope* scope;
    /// Whether the body takes a derivative, so that its parameters must be told from their values.
    bool differentiates;
    bool running = false;
    bool was_called = false;
    /// Its derivative rule, which is defined as f'; or null.
    std::shared_ptr<UserFunction> rule{};
    /// Earlier calls, valid while the scope has this version.
    std::size_t version = 0;
    boost::unordered_flat_map<std::vector<Expr>, Value> results{};
};

}  // namespace teq::language
