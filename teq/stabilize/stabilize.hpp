#pragma once

#include <cstdint>

#include <teq/graph.hpp>

namespace teq::detail {

/// Some forms have the right value as written, and need replacing only to be derived.
enum class Stable : std::uint8_t { values, slopes_too };

/// Two forms of the same expressions: one to print, and one that is right at the corners.
struct TEQ_EXPORT Forms {
    std::vector<Expr> text;
    /// Empty if the text will do, and nothing has looked at its corners.
    std::vector<Expr> values{};

    /// Each as one expression, by `Op::shown_as`.
    [[nodiscard]] std::vector<Expr> joined() const;
};

/// The graph's roots, stabilised. Series hold for derivatives up to `order` at least.
TEQ_EXPORT Forms stable_forms(const Graph& graph, Stable what, int order = 1);

/// The graph's roots with the functions that they spell out, such as softplus, given their ops.
TEQ_EXPORT std::vector<Expr> with_named_functions(const Graph& graph, Stable what = Stable::values);

/// The graph's roots as they are printed, with the ops that only stand in for a formula, such as
/// `root_of_squares`, spelled out again so that algebra can see into them.
TEQ_EXPORT std::vector<Expr> without_stand_ins(const Graph& graph);

/// The roots with the text in place of each `shown_as`.
TEQ_EXPORT std::vector<Expr> printed_forms(std::span<const Expr> roots);

/// The roots as they are read: without calls and stand-ins, and with functions named.
TEQ_EXPORT Graph for_text(std::span<const Expr> roots);

/// The roots as they are computed, with nothing left that serves only text or derivatives. That is
/// then the text too.
TEQ_EXPORT Forms for_values(std::span<const Expr> roots);

}  // namespace teq::detail
