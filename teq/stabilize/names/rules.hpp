#pragma once

#include <vector>

#include <teq/pointwise.hpp>

#include "teq/algebra/analysis.hpp"
#include "teq/algebra/match.hpp"
#include "teq/algebra/product.hpp"

// The rules that give a function its own op. Unlike the simplifier's, they meet formulas as they
// were written, and leave all else in them as it is.
namespace teq::stable {

using namespace algebra;

/// What the first rule that applies makes of the node; undefined if none does.
Expr named_form(const Expr& node, bool for_slopes);

/// Squares of lengths, and roots of sums of squares.
std::vector<Rule> power_rules();
/// Powers of one base, where a root among them has an infinite slope at 0 that the others cancel.
/// These have the right value as written, and go wrong only when they are derived.
Expr joined_powers(const Expr& node);

/// x^2 without the abs, norm or root that is among x's factors; undefined if there is none.
Expr square_without_roots(const Expr& x);
/// One factor after another, as they were written, since that order may be what keeps them in
/// range.
Expr in_written_order(const Product& product);

/// Whether the form shows that no entry is 0 or less, but by underflow.
bool is_positive(const Expr& x);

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
