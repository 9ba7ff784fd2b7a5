#pragma once

#include <vector>

#include <teq/pointwise.hpp>

#include "teq/algebra/analysis.hpp"
#include "teq/algebra/match.hpp"
#include "teq/algebra/product.hpp"

// The rules of `stabilize`. Unlike the simplifier's, they meet formulas as they were written, and
// leave all else in them as it is.
namespace teq::stable {

using namespace algebra;

/// Spellings of a function that has an op of its own, as log(1 + exp(x)) has softplus.
std::vector<Rule> function_rules();
/// Squares of lengths, and roots of sums of squares.
std::vector<Rule> power_rules();
/// Logarithms and ratios of any other sums of exponentials.
std::vector<Rule> exponential_rules();

/// a/(1 + exp(x)) as a*sigmoid(-x). It is the last resort, since `a` may overflow too.
Expr over_one_plus_exp(const Expr& top, const Expr& bottom);

// What these two mend has the right value as written, and goes wrong only when it is derived.

/// Powers of one base, where a root among them has an infinite slope at 0 that the others cancel.
Expr joined_powers(const Expr& node);
/// A quotient or exponential that is 0 once its operand overflows, marked as flat there.
Expr flat_beyond_overflow(const Expr& node);

/// What the first rule that applies makes of the node; undefined if none does.
Expr first_match(const RuleSet& rules, const Expr& node);

/// A rule for a/b and for b^-1, from a function of the numerator and the denominator.
Rule quotient_rule(std::string name, Expr (*rule)(const Expr& top, const Expr& bottom));

inline bool is_number(const Expr& x, const Number& value) {
    return x.op() == Op::constant && x.attribute<Number>() == value;
}

/// x as a positive constant, such as 2 or 1/n, times the rest. Without one, the rest is x.
struct Multiple {
    explicit Multiple(const Expr& x);

    Product scale;
    Expr rest;
};

/// sum(terms, axes), perhaps with the axes kept. The terms are undefined if x is no such sum.
struct Summed {
    explicit Summed(const Expr& x);

    Expr terms;
    std::vector<int> axes;
};

}  // namespace teq::stable
