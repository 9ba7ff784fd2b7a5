#pragma once

#include <span>

#include "teq/ir/expr_map.hpp"

namespace teq::detail {

/// The entries of a gradient that `where`, an index or a slice did not leave out. The others are
/// exactly zero, and must stay so when they meet an infinite or NaN factor further down.
struct Selection {
    /// True on the entries that count. It broadcasts to the gradient; undefined means all of them.
    Expr mask{};
    /// Whether some entry is known to count, so that asking at run time is needless.
    bool occupied = false;
    /// Whether the gradient's own outermost masks already exclude the rest.
    bool enforced = false;

    explicit operator bool() const { return mask.defined(); }
};

/// The side table of selections, by gradient. A gradient that is not in it counts everywhere.
class Selections {
public:
    [[nodiscard]] Selection of(const Expr& gradient) const;
    /// Records the selection, and returns the gradient.
    Expr note(Expr gradient, const Selection& selection);
    /// The selection of the terms' total.
    [[nodiscard]] Selection of_total(std::span<const Expr> terms) const;
    /// What is selected along the first `count` axes of a gradient, or of any in a tuple of them.
    [[nodiscard]] Selection of_leading_axes(const Expr& gradient, int count) const;

    /// For each step of a loop, whether all that is selected of its results is done by then.
    /// Undefined if every step counts.
    [[nodiscard]] Expr idle_steps(const Expr& loop, const Expr& upstream) const;

private:
    ExprMap<Selection> table_;
};

/// The mask with all of a gradient's `rank` axes.
Expr aligned_mask(const Selection& selection, int rank);
/// What is selected when the given axes of a gradient are summed, and kept with size 1.
Selection merged_along(const Selection& selection, int rank, const std::vector<int>& axes);

/// The gradient, kept at zero outside the selection.
Expr enforce(const Expr& gradient, const Selection& selection);

/// A gradient with its selection.
struct Selected {
    Expr gradient;
    Selection selection;
};

/// The pullback of an op that is neither pointwise nor a reduction, to its operand i.
Selected selective_pullback(const Expr& functor, const Selected& upstream, std::size_t i);

/// The same for `eigh`. Equal eigenvalues do no harm if their vectors are not selected.
Selected through_eigh(const Expr& functor, const Selected& upstream, const Selections& selections);

}  // namespace teq::detail
