#pragma once

#include <cstdint>
#include <vector>

#include <teq/expr.hpp>
#include <teq/rewrite.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// What the simplifier minimises.
enum class Goal : std::uint8_t {
    /// The length of the printed formula.
    length,
    /// The arithmetic needed to evaluate it.
    work,
};

struct SimplifyOptions {
    Goal goal = Goal::length;
    /// Told of each rewrite that was applied.
    StepListener on_step{};
    /// Your own rules, which are tried before the built-in ones.
    std::vector<Rule> rules{};
};

/// An equal expression of the same type in a simpler form. It may have a value where the original
/// had none, but changes no finite value beyond rounding and brings in no cancellation.
Expr simplify(const Expr& root, const SimplifyOptions& options = {});
/// Simplifies several expressions together, so that they keep what they share.
std::vector<Expr> simplify(const std::vector<Expr>& roots, const SimplifyOptions& options = {});

/// Results as they are handed over. For length they are in textbook form, which is only for
/// reading. For work they are stabilised and simplified, and fit to evaluate or export.
std::vector<Expr> final_form(const std::vector<Expr>& roots, SimplifyOptions options = {});

struct DerivativeOptions {
    int order = 1;
    /// Whether y itself is the first result.
    bool with_value = false;
    /// Values for named sizes, which are put into the results.
    Sizes sizes{};
    /// Is given each large derivative before it is derived again.
    std::function<Expr(const Expr&)> tidy = [](const Expr& y) { return simplify(y); };
};

/// For each x, the full derivative of y. Terms are collected between orders, so that high ones stay
/// small, but the results are not simplified.
std::vector<Expr> derivatives(const Expr& y, const std::vector<Expr>& xs,
                              const DerivativeOptions& options = {});

// Single passes. Unlike `simplify`, they do what is asked even if the result is longer.

/// Sorts sums and products, collects like terms and powers, and merges contractions.
Expr normalize(const Expr& root);
/// Multiplies out products and whole powers of sums, up to a few hundred terms each.
Expr expand(const Expr& root);
/// Writes each sum as one fraction in lowest terms, and as a product where factors can be found.
Expr factor(const Expr& root);

TEQ_END_EXPORTED_NAMESPACE
