#pragma once

#include <teq/expr.hpp>

namespace teq::stable {

/// A `where` that sets one point, or a speck around it, apart from a formula.
struct Patch {
    /// The node must be a `where`. If it is no patch, `measure` is undefined.
    explicit Patch(const Expr& node);

    /// That node, but with its formula within the patch too wherever the two agree.
    [[nodiscard]] Expr only_where_it_differs(const Expr& node) const;

    /// What is 0 at the point, and how far from 0 it may be within the patch.
    Expr measure;
    Number width;
    /// Which operand is the formula.
    std::size_t formula = 1;
};

}  // namespace teq::stable
