#pragma once

#include <teq/derive.hpp>

#include "teq/ops/zeros.hpp"

// Arithmetic on gradients as they flow, which leaves out factors of 1 and keeps masks outermost.
namespace teq::detail {

/// The product of two values without masks. It may need broadcasting to their common shape.
Expr times(const Expr& gradient, const Expr& slope);

/// A value split as where(active, zero_at(singular, core), 0). Either mask may be undefined.
struct Masked {
    explicit Masked(const Expr& value);

    /// Puts the masks back on.
    [[nodiscard]] Expr whole() const;
    /// Multiplies the cores and joins the masks, so that 0 * NaN never forms.
    void multiply(const Masked& slope);

    Expr active;
    Expr singular;
    Expr core;
};

/// If the terms are unslices of parts that do not overlap, the parts side by side; else undefined.
Expr join_disjoint(std::span<const Expr> terms);
/// Of the axis along which the terms unslice, at least as many entries as none of them reaches.
std::optional<Dim> left_uncovered(std::span<const Expr> terms);

}  // namespace teq::detail
