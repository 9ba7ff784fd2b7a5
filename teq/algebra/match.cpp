// Matches the left side of an equation against an expression, whatever the order of its terms and
// factors. The pattern sin(x)^2 + cos(x)^2 is found in 3*a*cos(t)^2 + b + 3*a*sin(t)^2 with x = t,
// the cofactor 3*a, and b left over. So the equation that makes it 1 gives 3*a + b.

#include "teq/algebra/match.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include <teq/error.hpp>
#include <teq/pointwise.hpp>

#include "teq/algebra/insertion_sort.hpp"
#include "teq/algebra/product.hpp"

namespace teq::algebra {
namespace {

/// Finds values for an equation's variables by backtracking: each step calls `next` on every way
/// that it can match, until one of them succeeds. It recurses on the pattern alone.
class Matcher {
public:
    explicit Matcher(const Rule& rule) : rule_{rule} {}

    Expr apply(const Expr& node) {
        const Expr& pattern = rule_.pattern();
        Expr result;
        const auto replace = [&](Product cofactor, Sum others) {
            const Expr after = right_side();
            if (!after.defined()) return false;
            cofactor.multiply(after);
            others.add(std::move(cofactor));
            result = others.write();
            return true;
        };
        if (is_sum(pattern)) {
            match_terms(terms_of(pattern), 0, Sum::of(node), nullptr, replace);
        } else if (is_product(pattern)) {
            // The pattern may divide as well as multiply.
            const Product factors = factors_of(pattern);
            const Product subject = Product::of(node);
            if (match_factors(factors, 0, subject, false,
                              [&](const Product& rest) { return replace(rest, {}); }) ||
                subject.coefficient.sign() == 0 || factors.factors.size() < 2)
                return result;
            Product inverse{1};
            inverse.multiply(subject, -1);
            if (match_factors(factors, 0, inverse, false,
                              [&](const Product& rest) { return replace(rest, {}); }))
                return 1 / result;
        } else {
            match(pattern, node, [&] { return (result = right_side()).defined(); });
        }
        return result;
    }

private:
    using Next = std::function<bool()>;
    using NextWithRest = std::function<bool(const Product& rest)>;
    using NextWithOthers = std::function<bool(const Product& cofactor, const Sum& others)>;

    /// Where the value of a variable is kept; null for any other pattern.
    Expr* slot(const Expr& pattern) {
        const auto variables = rule_.variables();
        const auto found = std::ranges::find(variables, pattern);
        return found == variables.end() ? nullptr : &values_[found - variables.begin()];
    }

    bool is_free_variable(const Expr& pattern) {
        const Expr* value = slot(pattern);
        return value != nullptr && !value->defined();
    }

    Expr right_side() {
        const std::span values{values_.data(), rule_.variables().size()};
        try {
            const Equation equation = rule_.instance(values);
            return equation.holds ? equation.after : Expr{};
        } catch (const ShapeError&) {
            return {};
        }
    }

    /// Elementwise arithmetic on the variables' values; undefined while one has none.
    Expr filled_in(const Expr& pattern) {
        if (const Expr* value = slot(pattern)) return *value;
        if (!pattern.has_fresh_symbols()) return pattern;
        if (!is_arithmetic(pattern)) return {};
        std::vector<Expr> operands;
        for (const Expr& operand : pattern.operands()) {
            operands.push_back(filled_in(operand));
            if (!operands.back().defined()) return {};
        }
        return rebuild(pattern, operands);
    }

    // Bare variables come last, so that they take what the others leave.
    Product factors_of(const Expr& pattern) { return bare_last(Product::of(pattern)); }

    Product bare_last(Product product) {
        insertion_sort(product.factors, {},
                       [&](const Power& p) { return slot(p.base) != nullptr; });
        return product;
    }

    Sum terms_of(const Expr& pattern) {
        Sum sum = Sum::of(pattern);
        for (Product& term : sum.terms) term = bare_last(term);
        insertion_sort(sum.terms, {}, [&](const Product& term) {
            return term.factors.empty() ? 1 : slot(term.factors[0].base) == nullptr ? 0 : 2;
        });
        return sum;
    }

    bool match(const Expr& pattern, const Expr& subject, const Next& next) {
        if (Expr* value = slot(pattern)) {
            if (value->defined()) return *value == subject && next();
            *value = subject;
            if (next()) return true;
            *value = {};
            return false;
        }
        if (!pattern.has_fresh_symbols()) return pattern == subject && next();
        if (is_arithmetic(pattern)) return match_arithmetic(pattern, subject, next);
        return is_same_operation(pattern, subject) && match_operands(pattern, subject, 0, next);
    }

    static bool is_same_operation(const Expr& a, const Expr& b) {
        if (a.op() != b.op() || a.operands().size() != b.operands().size()) return false;
        if (a.op() != Op::einsum) return a.attribute() == b.attribute();
        const auto& x = a.attribute<Contraction>();
        const auto& y = b.attribute<Contraction>();
        return x.inputs == y.inputs && x.output == y.output;
    }

    bool match_operands(const Expr& pattern, const Expr& subject, std::size_t i, const Next& next) {
        if (i == pattern.operands().size()) return next();
        return match(pattern.operand(i), subject.operand(i),
                     [&] { return match_operands(pattern, subject, i + 1, next); });
    }

    bool match_arithmetic(const Expr& pattern, const Expr& subject, const Next& next) {
        if (const Expr known = filled_in(pattern); known.defined())
            return (known == subject || Sum::of(known).write() == Sum::of(subject).write()) &&
                   next();
        if (is_product(pattern)) {
            return is_product(subject) &&
                   match_factors(factors_of(pattern), 0, Product::of(subject), true,
                                 [&](const Product& rest) { return rest.is_one() && next(); });
        }
        const Product one;
        return is_sum(subject) && match_terms(
                                      terms_of(pattern), 0, Sum::of(subject), &one,
                                      [&](const Product&, const Sum& others) {
                                          return others.terms.empty() && next();
                                      },
                                      true);
    }

    static bool contains_power(const Number& have, const Number& need) {
        // x*y is not sqrt(x)*sqrt(y) times something, since x may be negative.
        if (have.is_integer() && !need.is_integer()) return false;
        return have.sign() == need.sign() && have.magnitude() >= need.magnitude();
    }

    /// Divides `rest` by the pattern's factors from the i-th on. With `whole`, a last variable
    /// takes all that is left.
    bool match_factors(const Product& pattern, std::size_t i, Product rest, bool whole,
                       const NextWithRest& next) {
        if (i == pattern.factors.size()) {
            rest.coefficient = rest.coefficient / pattern.coefficient;
            return next(rest);
        }
        const Expr& base = pattern.factors[i].base;
        const Number& exponent = pattern.factors[i].exponent;
        if (whole && i + 1 == pattern.factors.size() && exponent == 1 && is_free_variable(base)) {
            // -x asks for a minus sign, and 2*x for an even coefficient.
            rest.coefficient = rest.coefficient / pattern.coefficient;
            if (pattern.coefficient.sign() < 0 && rest.coefficient.sign() < 0) return false;
            if (pattern.coefficient.magnitude() != 1 && !rest.coefficient.is_integer())
                return false;
            return match(base, rest.write(), [&] { return next({}); });
        }
        if (const Expr* value = slot(base); value != nullptr && value->defined()) {
            Product known;
            known.multiply(*value, exponent);
            for (const Power& factor : known.factors)
                if (!contains_power(rest.exponent_of(factor.base), factor.exponent)) return false;
            if (known.coefficient.sign() == 0) return false;
            rest.multiply(known, -1);
            return match_factors(pattern, i + 1, rest, whole, next);
        }
        return std::ranges::any_of(rest.factors, [&](const Power& factor) {
            const auto match_as = [&](const Expr& subject) {
                return match(base, subject, [&] {
                    Product smaller = rest;
                    smaller.include(subject, -exponent);
                    return match_factors(pattern, i + 1, smaller, whole, next);
                });
            };
            if (!contains_power(factor.exponent, exponent)) return false;
            const bool may_turn = is_sum(base) && is_sum(factor.base) && exponent.is_integer();
            return match_as(factor.base) || (may_turn && match_as(negated_sum(factor.base)));
        });
    }

    /// Removes from `rest` the pattern's terms from the i-th on, all times the same `cofactor`.
    bool match_terms(const Sum& pattern, std::size_t i, const Sum& rest, const Product* cofactor,
                     const NextWithOthers& next, bool whole = false) {
        if (i == pattern.terms.size()) return cofactor != nullptr && next(*cofactor, rest);
        const Product& term = pattern.terms[i];
        if (whole && i + 1 == pattern.terms.size() && term.coefficient == 1 &&
            term.factors.size() == 1 && term.factors[0].exponent == 1 &&
            is_free_variable(term.factors[0].base)) {
            return !rest.terms.empty() &&
                   match(term.factors[0].base, rest.write(), [&] { return next(*cofactor, {}); });
        }
        for (std::size_t k = 0; k < rest.terms.size(); ++k) {
            const auto go_on = [&](const Product& left) {
                if (cofactor != nullptr &&
                    (left.coefficient != cofactor->coefficient || !left.has_factors_of(*cofactor)))
                    return false;
                Sum fewer = rest;
                fewer.terms.erase(fewer.terms.begin() + static_cast<std::ptrdiff_t>(k));
                return match_terms(pattern, i + 1, fewer, &left, next, whole);
            };
            if (match_factors(term, 0, rest.terms[k], whole, go_on)) return true;
        }
        return false;
    }

    const Rule& rule_;
    std::array<Expr, 3> values_;
};

}  // namespace

std::uint64_t functions_in(const Expr& node) {
    std::uint64_t bits = 0;
    boost::container::small_vector<const Expr*, 16> pending{&node};
    for (std::size_t seen = 0; seen < std::min(pending.size(), 4 * max_merged_width); ++seen) {
        const Expr& next = *pending[seen];
        if (is_arithmetic(next) || next.op() == Op::pow || next.op() == Op::sqrt) {
            for (const Expr& operand : next.operands()) pending.push_back(&operand);
        } else {
            const auto bit = next.operands().empty() ? 0U : static_cast<unsigned>(next.op()) % 64U;
            bits |= std::uint64_t{1} << bit;
        }
    }
    return bits | 1U;
}

Expr Subject::apply(const Rule& rule, Driver& driver) {
    if (rule.function_) return rule.function_(node_, driver);
    if (rule.needs_ != 0 && functions_ == 0) functions_ = functions_in(node_);
    if ((rule.needs_ & ~functions_) != 0 || (!is_real(node_.dtype()) && is_arithmetic(node_)))
        return {};
    return Matcher{rule}.apply(node_);
}

}  // namespace teq::algebra
