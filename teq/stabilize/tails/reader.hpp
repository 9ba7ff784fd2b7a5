#pragma once

#include "teq/stabilize/tails/ranges.hpp"
#include "teq/stabilize/tails/scaled.hpp"

namespace teq::stable {

/// Reads expressions as mantissas and exponents, as far down as `Ranges` has followed them.
class ScaledReader {
public:
    /// `at_any_cost` is for forms that are computed only near a corner anyway.
    ScaledReader(const Ranges& ranges, bool at_any_cost)
        : ranges_{ranges}, at_any_cost_{at_any_cost} {}

    Scaled scaled(const Expr& node);
    /// The same for a node that has not been noted yet.
    Scaled scale(const Expr& node);
    /// exp(z), with the arguments of z's logarithms in the mantissa.
    Scaled exponential(const Expr& z);
    /// The sum of exponentials within a logsumexp, or the share of each in a softmax.
    Scaled over_axes(const Expr& node);

private:
    const Ranges& ranges_;
    bool at_any_cost_;
    ExprMap<Scaled> scaled_;
    ExprMap<Scaled> exponentials_;
};

}  // namespace teq::stable
