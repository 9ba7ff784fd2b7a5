// Sizes as polynomials with whole coefficients, in a normal form, so that equal sizes compare
// equal: (n + 1)*2 - n is n + 2. A variable is a name, or a quotient or clamp of another size.

#include <algorithm>
#include <numeric>
#include <tuple>

#include <fmt/format.h>

#include <teq/dim.hpp>
#include <teq/error.hpp>

#include "teq/ir/dim_clamps.hpp"
#include "teq/ir/hash.hpp"
#include "teq/ir/lists.hpp"

namespace teq {
namespace {

using Factors = std::vector<Dim::Factor>;
using FactorKind = Dim::Factor::Kind;

constexpr std::size_t max_size_factors = 10'000;
constexpr int max_quotient_depth = 200;

std::strong_ordering compare_factor(const Dim::Factor& a, const Dim::Factor& b) {
    if (const auto order = std::tie(a.kind, a.divisor) <=> std::tie(b.kind, b.divisor); order != 0)
        return order;
    return a.kind == FactorKind::name ? a.name <=> b.name : compare(a.argument, b.argument);
}

bool factor_before(const Dim::Factor& a, const Dim::Factor& b) { return compare_factor(a, b) < 0; }

/// Higher degrees first: a monomial order, as division needs.
std::strong_ordering compare_monomial(const Factors& a, const Factors& b) {
    if (a.size() != b.size()) return b.size() <=> a.size();
    return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(),
                                                  compare_factor);
}

LimitError size_overflow() { return LimitError{"a size does not fit in 64 bits"}; }

std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
    if (__builtin_add_overflow(a, b, &a)) throw size_overflow();
    return a;
}

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
    if (__builtin_mul_overflow(a, b, &a)) throw size_overflow();
    return a;
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t positive) {
    return a / positive - static_cast<int>(a % positive < 0);
}

/// How many factors the terms have, within other factors too.
std::size_t count_factors(std::span<const Dim::Term> terms, int depth = 0) {
    if (depth > max_quotient_depth)
        throw LimitError{
            fmt::format("a size nests quotients deeper than the limit of {}", max_quotient_depth)};
    std::size_t count = 0;
    for (const Dim::Term& term : terms)
        for (const Dim::Factor& factor : term.factors)
            count += factor.kind == FactorKind::name
                         ? 1
                         : 1 + count_factors(factor.argument.terms(), depth + 1);
    return count;
}

void limit_factors(std::size_t count) {
    if (count > max_size_factors)
        throw LimitError{
            fmt::format("a size has more than the limit of {} factors", max_size_factors)};
}

/// The terms with the offset as one more.
std::vector<Dim::Term> all_terms(const Dim& dim) {
    std::vector<Dim::Term> terms{dim.terms().begin(), dim.terms().end()};
    if (dim.offset() != 0) terms.push_back({dim.offset(), {}});
    return terms;
}

std::string spell_factor(const Dim::Factor& factor, bool alone) {
    const auto& [kind, name, argument, divisor] = factor;
    if (kind == FactorKind::name) return name;
    if (kind == FactorKind::positive_part) return Dim{factor}.to_string();
    if (kind == FactorKind::step)
        return fmt::format("({} >= {})", (argument - argument.offset()).to_string(),
                           -argument.offset());
    const std::string top = argument.name().value_or("(" + argument.to_string() + ")");
    return alone ? fmt::format("{}//{}", top, divisor) : fmt::format("({}//{})", top, divisor);
}

std::string spell_term(const Dim::Term& term, bool leading) {
    std::string text = std::to_string(term.coefficient).substr(term.coefficient < 0 ? 1 : 0);
    if (text == "1" && !term.factors.empty()) text.clear();
    const bool alone =
        text.empty() && term.factors.size() == 1 && !(leading && term.coefficient < 0);
    for (const Dim::Factor& factor : term.factors)
        text += (text.empty() ? "" : "*") + spell_factor(factor, alone);
    if (leading) return term.coefficient < 0 ? "-" + text : text;
    return (term.coefficient < 0 ? " - " : " + ") + text;
}

}  // namespace

Dim::Dim(std::string name) {
    if (name.empty()) throw ValueError{"a named size needs a name"};
    *this = Dim{Factor{.name = std::move(name)}};
}

Dim::Dim(Factor factor) : Dim{{Term{1, {std::move(factor)}}}, 0} {}

Dim::Dim(std::vector<Term> terms, std::int64_t offset) : offset_{offset} {
    limit_factors(count_factors(terms));
    std::ranges::sort(terms, [](const Term& a, const Term& b) {
        return compare_monomial(a.factors, b.factors) < 0;
    });
    std::vector<Term> merged;
    for (Term& term : terms) {
        if (term.factors.empty())
            offset_ = checked_sum(offset_, term.coefficient);
        else if (!merged.empty() && compare_monomial(merged.back().factors, term.factors) == 0)
            merged.back().coefficient = checked_sum(merged.back().coefficient, term.coefficient);
        else
            merged.push_back(std::move(term));
    }
    std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
    if (!merged.empty()) terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
}

std::span<const Dim::Term> Dim::terms() const { return terms_ ? *terms_ : std::span<const Term>{}; }

std::int64_t Dim::value() const {
    if (terms_) throw ValueError{fmt::format("the size {} has no value", names().front())};
    return offset_;
}

std::optional<std::string> Dim::name() const {
    if (offset_ != 0 || terms().size() != 1) return std::nullopt;
    const auto& [coefficient, factors] = terms().front();
    if (coefficient != 1 || factors.size() != 1 || factors.front().kind != FactorKind::name)
        return std::nullopt;
    return factors.front().name;
}

std::vector<std::string> Dim::names() const {
    std::vector<std::string> names;
    for (const Term& term : terms())
        for (const Factor& factor : term.factors) {
            if (factor.kind == FactorKind::name) names.push_back(factor.name);
            std::ranges::move(factor.argument.names(), std::back_inserter(names));
        }
    sort_distinct(names);
    return names;
}

Dim Dim::bind(const Sizes& sizes) const {
    return detail::map_factors(*this, [&](const Factor& factor) -> Dim {
        const Dim argument = factor.argument.bind(sizes);
        switch (factor.kind) {
            case FactorKind::quotient: return argument.divided_down(factor.divisor);
            case FactorKind::positive_part: return argument.at_least(0);
            case FactorKind::step: return choose(argument, 1, 0);
            default: break;
        }
        const auto given = sizes.find(factor.name);
        return given == sizes.end() ? Dim{factor} : given->second;
    });
}

std::string Dim::to_string() const {
    if (!terms_) return std::to_string(offset_);
    if (const auto extreme = detail::as_extreme(*this))
        return fmt::format("{}({}, {})", extreme->is_max ? "max" : "min",
                           extreme->usual.to_string(), extreme->limit.to_string());
    std::vector<Term> ordered = all_terms(*this);
    const auto positive =
        std::ranges::find_if(ordered, [](const Term& term) { return term.coefficient > 0; });
    if (positive != ordered.end()) std::rotate(ordered.begin(), positive, positive + 1);
    std::string text;
    for (const Term& term : ordered) text += spell_term(term, text.empty());
    return text;
}

std::uint64_t Dim::hash() const {
    using detail::mix;
    std::uint64_t hash = mix(0, offset_);
    for (const Term& term : terms()) {
        hash = mix(hash, term.coefficient);
        for (const auto& [kind, name, argument, divisor] : term.factors)
            hash = mix(hash, kind == FactorKind::name
                                 ? detail::hash_text(name)
                                 : mix(argument.hash(), kind == FactorKind::step ? 0 : divisor));
    }
    return hash;
}

Dim operator+(const Dim& a, const Dim& b) {
    if (!a.terms_ || !b.terms_) {
        Dim total = a.terms_ ? a : b;
        total.offset_ = checked_sum(a.offset_, b.offset_);
        return total;
    }
    std::vector<Dim::Term> terms = all_terms(a);
    std::ranges::copy(b.terms(), std::back_inserter(terms));
    return {std::move(terms), b.offset_};
}

Dim operator*(const Dim& a, const Dim& b) {
    if (!a.terms_ && !b.terms_) return checked_product(a.offset_, b.offset_);
    limit_factors(a.terms().size() * b.terms().size());
    std::vector<Dim::Term> terms;
    for (const Dim::Term& left : all_terms(a))
        for (const Dim::Term& right : all_terms(b)) {
            terms.push_back({checked_product(left.coefficient, right.coefficient), {}});
            std::merge(left.factors.begin(), left.factors.end(), right.factors.begin(),
                       right.factors.end(), std::back_inserter(terms.back().factors),
                       factor_before);
        }
    return {std::move(terms), 0};
}

std::strong_ordering compare(const Dim& a, const Dim& b) {
    if (a.terms_ != b.terms_) {
        const auto order = std::lexicographical_compare_three_way(
            a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(),
            [](const Dim::Term& x, const Dim::Term& y) {
                const auto monomials = compare_monomial(x.factors, y.factors);
                return monomials != 0 ? monomials : x.coefficient <=> y.coefficient;
            });
        if (order != 0) return order;
    }
    return a.offset_ <=> b.offset_;
}

Dim Dim::divided_down(std::int64_t divisor) const {
    if (divisor <= 0) throw ValueError{"a size can be divided only by a positive integer"};
    if (!terms_) return floor_quotient(offset_, divisor);

    // Whole multiples leave the floor, so that equal quotients look alike.
    std::vector<Term> whole = all_terms(*this);
    std::vector<Term> rest = whole;
    std::int64_t common = divisor;
    for (std::size_t i = 0; i < whole.size(); ++i) {
        whole[i].coefficient = floor_quotient(rest[i].coefficient, divisor);
        rest[i].coefficient %= divisor;
        if (rest[i].coefficient < 0) rest[i].coefficient += divisor;
        if (!rest[i].factors.empty()) common = std::gcd(common, rest[i].coefficient);
    }
    for (Term& term : rest) term.coefficient /= common;
    if (Dim dividend{std::move(rest), 0}; dividend.terms_)
        whole.push_back(
            {1, {Factor{FactorKind::quotient, {}, std::move(dividend), divisor / common}}});
    return {std::move(whole), 0};
}

std::optional<Dim> Dim::divided_exactly(const Dim& divisor) const {
    if (divisor == 0) return std::nullopt;
    const Term lead = all_terms(divisor).front();
    Dim quotient;
    for (Dim rest = *this; rest != 0;) {
        const Term top = all_terms(rest).front();
        if (lead.coefficient == -1) checked_product(top.coefficient, -1);
        Term step{top.coefficient / lead.coefficient, {}};
        std::set_difference(top.factors.begin(), top.factors.end(), lead.factors.begin(),
                            lead.factors.end(), std::back_inserter(step.factors), factor_before);
        if (top.coefficient % lead.coefficient != 0 ||
            step.factors.size() + lead.factors.size() != top.factors.size())
            return std::nullopt;
        const Dim part{{std::move(step)}, 0};
        quotient = quotient + part;
        rest = rest - part * divisor;
    }
    return quotient;
}

}  // namespace teq
