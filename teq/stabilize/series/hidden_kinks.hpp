#pragma once

#include "teq/stabilize/passes.hpp"
#include "teq/stabilize/series/sites.hpp"

namespace teq::stable {

/// Respells a node so that a kink in its operands lies in one pointwise formula with it.
class HiddenKinks {
public:
    /// Each new node is shown to `mend`. `has_kink` tells whether one that was shown has a kink.
    HiddenKinks(Formulas& formulas, Pass mend, Graph::Predicate has_kink)
        : formulas_{formulas}, mend_{std::move(mend)}, has_kink_{std::move(has_kink)} {}

    /// An index, slice, gather or reshape, taken before the kink. Undefined for any other node.
    Expr selected_first(const Expr& node);
    /// A pointwise function of a list, or a loop, if it is mended part by part. Else undefined.
    Expr mended_in_parts(const Expr& node);

    /// Whether the node is a list with a kink in some part, or a pointwise function of one.
    [[nodiscard]] bool is_list(const Expr& node) const { return lists_.contains(node); }

private:
    Expr shown(const Expr& node);
    Expr of_list(const Expr& node);
    Expr of_loop(const Expr& loop);

    Formulas& formulas_;
    Pass mend_;
    Graph::Predicate has_kink_;
    /// Each such node as a stack or concat.
    ExprMap<Expr> lists_;
    /// How often `mend` has changed a node.
    std::size_t mends_ = 0;
};

}  // namespace teq::stable
