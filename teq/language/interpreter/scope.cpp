#include "teq/language/interpreter/scope.hpp"

#include <fmt/format.h>

#include "teq/language/syntax/spelling.hpp"

namespace teq::language {

Scope::Entry* Scope::own(std::string_view name) {
    const auto place = places_.find(name);
    return place == places_.end() ? nullptr : &entries_[place->second];
}

const Value* Scope::find(std::string_view name, bool is_called) const {
    if (const auto place = places_.find(name); place != places_.end())
        if (const Value& value = entries_[place->second].value; !is_called || value.is_function())
            return &value;
    return parent_ != nullptr ? parent_->find(name, is_called) : nullptr;
}

std::vector<std::string_view> Scope::function_names() const {
    std::vector<std::string_view> names;
    for (const Scope* scope = this; scope != nullptr; scope = scope->parent_)
        for (const Entry& entry : scope->entries_)
            if (entry.value.is_function()) names.push_back(entry.name);
    return names;
}

void Scope::add(std::string_view name, Role role, Value value) {
    places_.emplace(name, static_cast<std::uint32_t>(entries_.size()));
    entries_.push_back({name, role, std::move(value)});
}

void Scope::define(const Token& name, Value value) {
    Entry* entry = own(name.text);
    // A new name can hide one of an outer scope, and a new function a built-in one.
    if (entry != nullptr || parent_ != nullptr || value.is_function()) ++changes_;
    if (entry == nullptr) {
        add(name.text, Role::defined, std::move(value));
    } else if (entry->role == Role::defined) {
        entry->value = std::move(value);
    } else {
        throw Fault{name.span.begin,
                    fmt::format("{} is already {}", abridged(name.text),
                                entry->role == Role::size ? "a size" : "a variable"),
                    entry->role == Role::declared
                        ? "choose another name"
                        : "define it before its first use, or choose another name"};
    }
}

}  // namespace teq::language
