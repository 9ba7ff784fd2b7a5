// Chooses the phrases that get a name and a line of their own. A name costs 2, and saves the
// phrase's size at each use but one. In `exp(x*y + 1)*sin(x*y + 1)/(x*y + 1)`, naming `x*y + 1`
// saves 4, so it is named. Phrases are also named to keep lines shallow, and the text linear in the
// size of the graph.

#include "teq/print/naming.hpp"

#include <algorithm>

namespace teq::printing {
namespace {

/// What a line of its own adds to the size.
constexpr std::size_t naming_cost = 2;

/// A phrase this deep is named. Its parent may be twice as deep, which Python and the parser can
/// still read, and on which writers may recurse.
constexpr int max_depth = 45;

/// The extent of a phrase as written, with each named part counting as one word.
struct Extent {
    std::uint32_t size = 0;
    std::uint16_t words = 1;
    std::uint16_t depth = 0;
};

bool can_be_named(const Syntax& syntax, Id id) {
    const Traits traits = syntax.traits(id);
    switch (traits.kind) {
        case Kind::keyword:
        case Kind::list:
        case Kind::tuple:
        case Kind::range: return false;
        default: return !traits.plain && !syntax.children(id).empty();
    }
}

std::uint32_t own_size(const Syntax& syntax, Id id) {
    const auto children = static_cast<std::uint32_t>(syntax.children(id).size());
    switch (syntax.kind(id)) {
        case Kind::keyword:
        case Kind::array:
        case Kind::list:
        case Kind::tuple:
        case Kind::range:
        case Kind::function: return 0;
        case Kind::call: return syntax.text(id) == "einsum" ? children + 2 : 1;
        default: return children > 0 ? 1 : 0;
    }
}

bool is_worth_a_name(const Notation& notation, Id id, const Extent& extent, std::size_t repeats) {
    // Lists cost nothing by the measure, but repeating long ones would make the text superlinear.
    constexpr std::size_t most_words_repeated = 24;
    if (repeats == 0) return false;
    if (extent.words > most_words_repeated) return true;
    const Kind kind = notation.kind(id);
    if (!notation.for_reader())
        return extent.size > (kind == Kind::transpose || kind == Kind::subscript ? 1U : 0U);
    const std::size_t saved = repeats * extent.size;
    // At a tie, a textbook names `softmax(x)` or `sin(2*x)`, but not `sin(x)`, `inv(A)` or `x^2`.
    const bool is_tensor = notation.rank(id) > 0 && notation.traits(id).op != Op::inv;
    const bool is_notable = kind == Kind::call && (extent.size > 1 || is_tensor);
    return saved > naming_cost || (saved == naming_cost && is_notable);
}

}  // namespace

Naming::Naming(const Notation& notation, const Ids& roots)
    : notation_{notation}, named_(notation.size()) {
    count_uses(roots, false);
    choose_names(roots);
    // A repeated phrase that got no name is written in full each time, and so are its parts. Their
    // counts then rise, and some of them may be worth a name after all.
    if (count_uses(roots, true)) choose_names(roots);
}

bool Naming::count_uses(const Ids& roots, bool knows_names) {
    std::vector<std::uint32_t> uses(notation_.size());
    for (const Id root : roots) ++uses[root];
    for (Id id = notation_.size(); id-- > 0;) {
        if (uses[id] == 0) continue;
        const bool is_written_once = knows_names ? is_named(id) : can_be_named(notation_, id);
        for (const Id child : notation_.children(id)) uses[child] += is_written_once ? 1 : uses[id];
    }
    bool rose = false;
    for (Id id = 0; knows_names && !rose && id < notation_.size(); ++id)
        rose = uses[id] > uses_[id] && !is_named(id) && can_be_named(notation_, id);
    uses_ = std::move(uses);
    return rose;
}

void Naming::choose_names(const Ids& roots) {
    constexpr int many_words = 1000;
    std::vector<Extent> extents(notation_.size());
    size_ = 0;
    for (Id id = 0; id < notation_.size(); ++id) {
        if (!is_used(id)) continue;
        const Kind kind = notation_.kind(id);
        Extent extent{own_size(notation_, id)};
        for (const Id child : notation_.children(id)) {
            const Extent& part = extents[child];
            extent.size += part.size;
            extent.words =
                static_cast<std::uint16_t>(std::min(extent.words + part.words, many_words));
            // Text drops the brackets of a*(b*c), which makes one long chain of the two.
            const Kind inner = notation_.kind(child);
            const bool extends =
                kind == Kind::multiply &&
                (inner == Kind::multiply || inner == Kind::divide || inner == Kind::matmul);
            extent.depth = static_cast<std::uint16_t>(extends ? extent.depth + part.depth
                                                              : std::max(extent.depth, part.depth));
        }
        if (!notation_.children(id).empty()) ++extent.depth;
        const bool is_named =
            can_be_named(notation_, id) && (kind == Kind::function || extent.depth >= max_depth ||
                                            is_worth_a_name(notation_, id, extent, uses_[id] - 1));
        named_[id] = is_named ? 1 : 0;
        if (is_named)
            size_ += extent.size + naming_cost;
        else
            extents[id] = extent;
    }
    for (const Id root : roots) size_ += extents[root].size;
}

}  // namespace teq::printing
