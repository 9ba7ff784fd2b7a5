#pragma once

#include <cstddef>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// One result to print.
struct Formula {
    Expr value;
    /// The name that text defines it as. Without one it is printed bare.
    std::string label{};
    /// What it is a derivative by, if anything, and how often: LaTeX then labels it ∂f/∂target.
    std::string target{};
    int order = 1;
};

struct PrintOptions {
    /// Names that no named part may take, besides those that the formulas use.
    std::vector<std::string> reserved{};
    /// NumPy: the function's arguments, which are symbols. Those that the formulas use are added.
    std::vector<Expr> inputs{};
    /// NumPy: the function's name.
    std::string function = "derivative";
    /// Dot: the nodes to which the paths from the roots are coloured.
    std::vector<Expr> targets{};
};

/// Formulas in the language, and the named parts that they share.
struct Listing {
    struct Definition {
        /// A name, or a function's head such as `step(h, x)`.
        std::string name;
        std::string text;
    };

    /// Each uses only those before it.
    std::vector<Definition> definitions;
    std::vector<std::string> formulas;
};

/// Labels each formula that has a target, as in `df_dx` and `d2f_dx2`. Any label that is `reserved`
/// gets underscores in front.
std::vector<Formula> labelled(std::vector<Formula> formulas,
                              std::span<const std::string> reserved = {});

/// A program in the language: a line for each named part, then one for each formula. A part is
/// named when that makes the whole shorter. Like LaTeX, it shows the `textbook_form`.
std::string to_text(std::span<const Formula> formulas, const PrintOptions& options = {});
/// The same in pieces.
Listing to_listing(std::span<const Formula> formulas, const PrintOptions& options = {});
/// What goes between `\[` and `\]`. It needs amsmath and amssymb.
std::string to_latex(std::span<const Formula> formulas, const PrintOptions& options = {});
/// A Python module of one function, which is right at the corners too. It needs NumPy and SciPy.
std::string to_numpy(std::span<const Formula> formulas, const PrintOptions& options = {});
/// The graph for Graphviz, node for node.
std::string to_dot(std::span<const Formula> formulas, const PrintOptions& options = {});

/// The same for one unlabelled formula. Only NumPy and dot end in a line break.
std::string to_string(const Expr& expr);
std::string to_latex(const Expr& expr);
std::string to_numpy(const Expr& expr);
std::string to_dot(const Expr& expr, const std::vector<Expr>& targets = {});

std::ostream& operator<<(std::ostream& stream, const Expr& expr);

/// How long the text is to read: one for each operator, call, subscript and `.T`, two for each
/// named part, and for an einsum two more than it has operands besides.
std::size_t formula_size(std::span<const Expr> roots);
inline std::size_t formula_size(const Expr& root) { return formula_size(std::span{&root, 1}); }

TEQ_END_EXPORTED_NAMESPACE

template <>
struct TEQ_EXPORT fmt::formatter<teq::Expr> : fmt::formatter<fmt::string_view> {
    fmt::format_context::iterator format(const teq::Expr& expr, fmt::format_context& context) const;
};
