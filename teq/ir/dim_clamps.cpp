// Sizes that depend on a comparison, as the length of a slice does. `x[:5]` has min(5, n) entries,
// which is stored as n - max(n - 5, 0). Facts about such sizes are proved by taking each clamp both
// ways and finding that no case leaves room for a counterexample.

#include "teq/ir/dim_clamps.hpp"

#include <algorithm>

#include <teq/error.hpp>

namespace teq {
namespace {

using ClampKind = Dim::Factor::Kind;

/// A proof gives up after so many cases. The size is then longer than it need be, but still right.
constexpr int max_cases = 512;

bool is_clamp(const Dim::Factor& factor) {
    return factor.kind == ClampKind::positive_part || factor.kind == ClampKind::step;
}

/// A clamp that has no other inside it; null if there is none.
const Dim::Factor* innermost_clamp(const Dim& size) {
    for (const Dim::Term& term : size.terms())
        for (const Dim::Factor& factor : term.factors) {
            if (const Dim::Factor* inner = innermost_clamp(factor.argument)) return inner;
            if (is_clamp(factor)) return &factor;
        }
    return nullptr;
}

/// The size that is 0 or more exactly where the clamp falls the given way.
Dim condition_for(const Dim::Factor& clamp, bool usual) {
    return usual ? clamp.argument : -clamp.argument - 1;
}

/// The size where one clamp falls the given way.
Dim decided(const Dim& size, const Dim::Factor& clamp, bool usual) {
    return detail::map_factors(size, [&](Dim::Factor factor) -> Dim {
        const bool is_step = factor.kind == ClampKind::step;
        if (factor == clamp) return !usual ? 0 : is_step ? 1 : factor.argument;
        factor.argument = decided(factor.argument, clamp, usual);
        if (factor.kind == ClampKind::quotient) return factor.argument.divided_down(factor.divisor);
        if (const auto value = factor.argument.literal(); value && is_clamp(factor))
            return *value < 0 ? 0 : is_step ? 1 : *value;
        return Dim{std::move(factor)};
    });
}

bool is_possible(const std::vector<Dim>& conditions, int& cases) {
    if (++cases > max_cases) return true;
    if (!detail::may_all_be_nonnegative(conditions)) return false;
    const auto open = std::ranges::find_if(conditions, &Dim::is_clamped);
    if (open == conditions.end()) return true;
    const Dim::Factor& clamp = *innermost_clamp(*open);
    return std::ranges::any_of(std::array{true, false}, [&](bool usual) {
        std::vector<Dim> narrowed{condition_for(clamp, usual)};
        for (const Dim& condition : conditions)
            narrowed.push_back(decided(condition, clamp, usual));
        return is_possible(narrowed, cases);
    });
}

/// max(size, 0), without the inner clamps that make no difference: max(max(n - 1, 0) - 1, 0) is
/// max(n - 2, 0), as both are 0 wherever the inner clamp acts.
Dim positive_part(const Dim& size) {
    if (size.is_never_negative()) return size;
    if ((-size).is_never_negative()) return 0;
    for (const Dim::Term& term : size.terms())
        for (const Dim::Factor& factor : term.factors) {
            if (!is_clamp(factor)) continue;
            for (const bool usual : {true, false}) {
                const Dim simpler = decided(size, factor, usual);
                const std::array elsewhere{condition_for(factor, !usual)};
                const auto share_sign = [&](int sign) {
                    return (size * sign).is_never_negative(elsewhere) &&
                           (simpler * sign).is_never_negative(elsewhere);
                };
                if (share_sign(-1)) return positive_part(simpler);
                if (share_sign(1)) return size - simpler + positive_part(simpler);
            }
        }
    return Dim{Dim::Factor{.kind = ClampKind::positive_part, .argument = size}};
}

}  // namespace

Dim Dim::at_least(const Dim& floor) const { return floor + positive_part(*this - floor); }

Dim Dim::at_most(const Dim& ceiling) const { return ceiling - positive_part(ceiling - *this); }

Dim Dim::choose(const Dim& condition, const Dim& usual, const Dim& otherwise) {
    if (const auto value = condition.literal()) return *value >= 0 ? usual : otherwise;
    const std::array holds{condition};
    const std::array fails{-condition - 1};
    if (usual.always_equals(otherwise, fails)) return usual;
    if (usual.always_equals(otherwise, holds)) return otherwise;
    const Dim base = otherwise.always_equals(0, fails) ? 0 : otherwise;
    return base + Dim{Factor{.kind = ClampKind::step, .argument = condition}} * (usual - base);
}

bool Dim::is_clamped() const { return innermost_clamp(*this) != nullptr; }

Dim Dim::unclamped() const {
    Dim size = *this;
    while (const Factor* clamp = innermost_clamp(size)) size = decided(size, *clamp, true);
    return size;
}

bool Dim::is_never_negative(std::span<const Dim> given) const {
    const auto adds = [](const Term& term) { return term.coefficient > 0; };
    if (offset_ >= 0 && std::ranges::all_of(terms(), adds)) return true;
    if (!terms_ && given.empty()) return false;
    try {
        std::vector<Dim> counterexample{given.begin(), given.end()};
        counterexample.push_back(-*this - 1);
        int cases = 0;
        return !is_possible(counterexample, cases);
    } catch (const LimitError&) {
        return false;
    }
}

bool Dim::always_equals(const Dim& other, std::span<const Dim> given) const {
    return (*this - other).is_never_negative(given) && (other - *this).is_never_negative(given);
}

std::optional<detail::Extreme> detail::as_extreme(const Dim& size) {
    for (const auto& [sign, factors] : size.terms()) {
        if (std::abs(sign) != 1 || factors.size() != 1 ||
            factors[0].kind != ClampKind::positive_part)
            continue;
        const Dim limit = size - Dim{factors[0]} * sign;
        const Dim usual = limit + factors[0].argument * sign;
        // max(a + b, b) is no shorter than b + max(a, 0).
        if (usual.terms().size() <= factors[0].argument.terms().size())
            return Extreme{sign > 0, usual, limit};
    }
    return std::nullopt;
}

}  // namespace teq
