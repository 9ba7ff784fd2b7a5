#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <boost/unordered/unordered_flat_set.hpp>

#include <teq/op.hpp>

// Printing has three steps. `translate` turns an expression into phrases, which are the parts of a
// formula as it is written: the einsum "ji,j->i" of A and x becomes the phrase `A.T @ x`. A Script
// then names the phrases that get a line of their own. Last, a writer spells them as text, as
// NumPy or as LaTeX.
namespace teq::printing {

/// A phrase's number. Children have lower numbers than their parents.
using Id = std::uint32_t;
using Ids = std::vector<Id>;

/// The forms of written mathematics. The comments give the text and children.
enum class Kind : std::uint8_t {
    word,      // None, True, or empty for a bound that is left out
    quoted,    // a string's content
    number,    // an unsigned decimal
    constant,  // pi, inf or nan
    name,      // a symbol's or size's name
    variable,  // the preferred name of something that has none of its own
    add,
    subtract,
    multiply,
    divide,
    floor_divide,
    matmul,
    power,
    infix,  // a comparison, & or |
    negate,
    invert,
    transpose,
    call,       // the function's name in the language; arguments
    keyword,    // an argument's name; its value
    array,      // a tensor's entries along the first axis
    list,       // an argument that is a list, such as a shape
    tuple,      // elements
    subscript,  // the tensor, then the items between the brackets
    range,      // start, stop, step
    function,   // the body, then its parameters
};

/// What notation needs to know of a phrase's value.
struct Traits {
    Kind kind;
    int rank : 8 = 0;
    /// The row of the op table that spells a call or infix; `custom` if none does.
    Op op = Op::custom;
    bool boolean : 1 = false;
    bool integer : 1 = false;
    bool symmetric : 1 = false;
    /// A number or size, which is always written out.
    bool plain : 1 = false;
};

/// Formulas as they are written: a graph in which equal phrases are one.
class Syntax {
public:
    /// The number of a function. They count from 1 in the order in which they begin, so inner ones
    /// come later. 0 is outside all functions.
    using Scope = std::uint32_t;

    Syntax() = default;
    Syntax(const Syntax&) = delete;
    Syntax& operator=(const Syntax&) = delete;

    void reserve(std::size_t phrases);
    /// The one phrase of this kind, text and children. Invalidates earlier texts and spans.
    Id make(Traits traits, std::string_view text, std::span<const Id> children);
    Id make(Traits traits, std::string_view text = {}, std::initializer_list<Id> children = {}) {
        return make(traits, text, std::span{children.begin(), children.size()});
    }
    /// A phrase distinct from all others, which belongs to `scope`.
    Id make_distinct(Traits traits, std::string_view text, std::span<const Id> children,
                     Scope scope);
    Scope open_scope() { return scopes_++; }
    /// Marks a phrase as a number or size, and returns it.
    Id plain(Id id) {
        phrases_[id].traits.plain = true;
        return id;
    }

    [[nodiscard]] Id size() const { return static_cast<Id>(phrases_.size()); }
    [[nodiscard]] Traits traits(Id id) const { return phrases_[id].traits; }
    [[nodiscard]] Kind kind(Id id) const { return traits(id).kind; }
    [[nodiscard]] int rank(Id id) const { return traits(id).rank; }
    [[nodiscard]] std::string_view text(Id id) const {
        return {characters_.data() + phrases_[id].first_character, phrases_[id].characters};
    }
    [[nodiscard]] std::span<const Id> children(Id id) const {
        return {children_.data() + phrases_[id].first_child, phrases_[id].children};
    }
    [[nodiscard]] Id child(Id id, std::size_t i = 0) const { return children(id)[i]; }
    /// The innermost function on whose parameters the phrase depends.
    [[nodiscard]] Scope scope(Id id) const { return phrases_[id].scope; }
    [[nodiscard]] Scope scope_count() const { return scopes_; }

    [[nodiscard]] bool is(Id id, Kind expected, std::string_view spelled) const {
        return kind(id) == expected && text(id) == spelled;
    }
    /// Whether this is the subscript `:`.
    [[nodiscard]] bool is_whole_range(Id id) const;

private:
    struct Phrase {
        Traits traits;
        Scope scope;
        std::uint32_t first_character;
        std::uint32_t characters;
        std::uint32_t first_child;
        std::uint32_t children;
        /// The first phrase to have this as its newest child, or 0.
        Id first_parent = 0;
    };
    /// Hashes and compares phrases by their content.
    struct ByContent {
        const Syntax* syntax;

        std::size_t operator()(Id id) const;
        bool operator()(Id a, Id b) const;
    };

    /// An earlier phrase that equals this one, or else this one.
    Id find_or_remember(Id id);

    std::vector<Phrase> phrases_;
    std::string characters_;
    Ids children_;
    Scope scopes_ = 1;
    boost::unordered_flat_set<Id, ByContent, ByContent> table_{0, ByContent{this}, ByContent{this}};
};

}  // namespace teq::printing
