#pragma once

#include <cstdint>

#include "teq/ir/expr_map.hpp"

namespace teq::detail {

/// Follows the gradients that may be infinite or NaN because they have passed a root or a
/// logarithm, and clears them where they meet a factor that stops all change.
class SteepSlopes {
public:
    /// Whether the step from this node to its operands needs any attention.
    [[nodiscard]] bool concerns(const Expr& functor) const;
    /// Notes whether the gradient for operand i may be steep.
    void pass(const Expr& functor, const Expr& upstream, std::size_t i);

    /// The gradient for operand i of a pointwise op, with 0 where that operand has no effect.
    [[nodiscard]] Expr cleared(const Expr& gradient, const Expr& functor, std::size_t i) const;
    /// The gradient for any other op, with 0 in the entries on which operand i has no effect.
    [[nodiscard]] Expr cleared_upstream(const Expr& upstream, const Expr& functor,
                                        std::size_t i) const;

private:
    enum class Steepness : std::uint8_t {
        none,
        /// As of a square root at 0: a product of two zeros outweighs it.
        mild,
        severe,
    };

    [[nodiscard]] Steepness of(const Expr& node) const;

    ExprMap<Steepness> steepness_;
    /// For the terms of a sum: whether any of the sum's gradients is steep indeed.
    ExprMap<Expr> gates_;
};

}  // namespace teq::detail
