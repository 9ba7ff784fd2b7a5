// Stores phrases in flat arrays, and interns them as expressions are interned. Two nodes that are
// written alike thus become one phrase, which can be named once.

#include "teq/print/syntax.hpp"

#include <algorithm>

#include <boost/container_hash/hash.hpp>

namespace teq::printing {

std::size_t Syntax::ByContent::operator()(Id id) const {
    const std::string_view text = syntax->text(id);
    auto hash = static_cast<std::size_t>(syntax->kind(id));
    if (!text.empty()) boost::hash_range(hash, text.begin(), text.end());
    for (const Id child : syntax->children(id)) boost::hash_combine(hash, child);
    return hash;
}

bool Syntax::ByContent::operator()(Id a, Id b) const {
    const Traits first = syntax->traits(a);
    const Traits second = syntax->traits(b);
    return first.kind == second.kind && first.rank == second.rank &&
           first.integer == second.integer && syntax->text(a) == syntax->text(b) &&
           std::ranges::equal(syntax->children(a), syntax->children(b));
}

void Syntax::reserve(std::size_t phrases) {
    table_.reserve(phrases / 3);
    phrases_.reserve(phrases);
    characters_.reserve(2 * phrases);
    children_.reserve(2 * phrases);
}

Id Syntax::make(Traits traits, std::string_view text, std::span<const Id> children) {
    Scope innermost = 0;
    for (const Id child : children) innermost = std::max(innermost, scope(child));
    const Id made = make_distinct(traits, text, children, innermost);
    const Id known = find_or_remember(made);
    if (known != made) {
        characters_.resize(phrases_.back().first_character);
        children_.resize(phrases_.back().first_child);
        phrases_.pop_back();
    }
    return known;
}

// A look-up in a large table misses the cache. Most phrases can do without one, since they are the
// first parent of their newest child, and that child can remember them. Only the others go through
// the table.
Id Syntax::find_or_remember(Id id) {
    if (!children(id).empty()) {
        Id& first = phrases_[std::ranges::max(children(id))].first_parent;
        if (first == 0) first = id;
        if (first == id || ByContent{this}(first, id)) return first;
    }
    return *table_.insert(id).first;
}

Id Syntax::make_distinct(Traits traits, std::string_view text, std::span<const Id> children,
                         Scope scope) {
    const auto narrow = [](std::size_t count) { return static_cast<std::uint32_t>(count); };
    phrases_.push_back({traits, scope, narrow(characters_.size()), narrow(text.size()),
                        narrow(children_.size()), narrow(children.size())});
    characters_ += text;
    children_.insert(children_.end(), children.begin(), children.end());
    return size() - 1;
}

bool Syntax::is_whole_range(Id id) const {
    return kind(id) == Kind::range && std::ranges::all_of(children(id), [this](Id bound) {
               return is(bound, Kind::word, "");
           });
}

}  // namespace teq::printing
