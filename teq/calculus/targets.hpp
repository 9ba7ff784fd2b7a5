#pragma once

#include <vector>

#include <teq/transform.hpp>

// What a derivative is taken by. A target that only selects or rearranges variables, as `x[0]` and
// `concat([x, u])` do, means those entries of them wherever they are used. Any other means each
// place where that very expression occurs.
namespace teq::detail {

/// The variables whose entries the target is made of; none if it computes anything.
TEQ_EXPORT std::vector<Expr> selected_variables(const Expr& target);

/// The same entries as the target selects, but of the values that are given for its variables.
Expr select_from(const Expr& target, const Substitutions& values);

/// Throws ValueError for a target that computes something which the graph does not hold.
void require_present(const Graph& graph, const Expr& target);

/// y as a function of a new symbol that stands for the target.
struct TEQ_EXPORT Isolated {
    Isolated(const Expr& root, const Expr& target);
    /// The symbol may have another shape, with the same entries in row-major order.
    Isolated(const Expr& root, const Expr& target, const Shape& shape);

    /// An expression of x, as one of the target again.
    [[nodiscard]] Expr restored(const Expr& result) const { return substitute(result, back); }

    Expr x;
    Expr y;
    Substitutions back;
};

}  // namespace teq::detail
