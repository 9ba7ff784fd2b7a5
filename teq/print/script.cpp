// Gives names to the phrases that Naming chose. Each sort of phrase has letters that a textbook
// might use, such as s for a sigmoid and r for a residual. It gets the first of them that no name
// of the user's starts from, with a number if there are several: `t1`, `t2`.

#include "teq/print/script.hpp"

#include <algorithm>
#include <set>

#include "teq/ir/lists.hpp"
#include "teq/language/syntax/spelling.hpp"
#include "teq/print/naming.hpp"
#include "teq/print/translate.hpp"

namespace teq::printing {
namespace {

/// The letters that a textbook might give a phrase.
std::string_view suitable_stems(const Syntax& syntax, Id id) {
    const Traits traits = syntax.traits(id);
    if (traits.kind == Kind::function) return "step body";
    if (traits.kind == Kind::variable) {
        if (syntax.text(id) == "h") return "h state";
        return syntax.text(id) == "x" ? "x u item" : "v w";
    }
    switch (traits.op) {
        case Op::sigmoid:
        case Op::softmax: return "s p";
        case Op::tanh: return "h a";
        case Op::sqrt:
        case Op::hypot:
        case Op::norm: return "r d";
        case Op::cholesky: return "L R";
        default: break;
    }
    if (traits.rank >= 2) return "M N Z";
    return traits.rank == 1 && traits.kind == Kind::subtract ? "r d" : "t u w z";
}

/// The name without a subscript or a number at its end: `t` for `t_i` and `t12`.
std::string_view stem_of(std::string_view name) {
    if (const auto [stem, subscript] = language::split_subscript(name); !stem.empty()) name = stem;
    return name.substr(0, name.find_last_not_of("0123456789_") + 1);
}

}  // namespace

Script::Script(Audience audience, std::span<const Formula> formulas,
               const std::vector<std::string>& reserved)
    : notation_{audience} {
    roots_ = translate(notation_, mapped(formulas, &Formula::value));

    const Naming naming{notation_, roots_};
    definitions_.resize(notation_.scope_count());
    sort_of_.resize(notation_.size());
    numbers_.resize(notation_.size());
    for (Id id = 0; id < notation_.size(); ++id) {
        if (!naming.is_used(id)) continue;
        if (notation_.kind(id) == Kind::name) free_names_.push_back(notation_.text(id));
        if (naming.is_named(id))
            definitions_[notation_.scope(id)].push_back(id);
        else if (notation_.kind(id) != Kind::variable)
            continue;
        const std::string_view choices = suitable_stems(notation_, id);
        auto sort = std::ranges::find(sorts_, choices, &Sort::choices);
        if (sort == sorts_.end()) sort = sorts_.insert(sort, {choices});
        sort_of_[id] = static_cast<std::uint8_t>(sort - sorts_.begin());
        numbers_[id] = ++sort->members;
    }
    sort_distinct(free_names_);

    std::vector<std::string_view> taken = free_names_;
    append(taken, reserved);
    for (const Formula& formula : formulas)
        taken.insert(taken.end(), {formula.label, formula.target});
    choose_stems(taken);
}

// Avoiding whole stems keeps `t3` from looking like a relative of the user's `t1`.
void Script::choose_stems(const std::vector<std::string_view>& taken) {
    std::set<std::string_view> stems;
    for (const std::string_view name : taken) stems.insert(stem_of(name));
    for (Sort& sort : sorts_) {
        std::string_view left = sort.choices;
        do {
            const std::size_t length = std::min(left.find(' '), left.size());
            sort.stem =
                left.empty() ? sort.stem + sort.stem.back() : std::string{left.substr(0, length)};
            left.remove_prefix(std::min(length + 1, left.size()));
        } while (stems.contains(sort.stem));
        stems.insert(sort.stem);
    }
}

std::string Script::name(Id id) const {
    const Sort& sort = sorts_[sort_of_[id]];
    return sort.members == 1 ? sort.stem : sort.stem + std::to_string(numbers_[id]);
}

Ids Script::locals(Id function) const {
    const auto parts = notation_.children(function);
    return parts.size() > 1 ? definitions_[notation_.scope(parts[1])] : Ids{};
}

}  // namespace teq::printing
