// Routines as loops of simpler ops, for ONNX, which has no linear algebra and cannot hold C. For
// example inv(a) becomes a scan of n steps, each of which clears one column of [a, eye(n)]. Unlike
// the kernels, these can be derived again by whatever reads the model.
#pragma once

#include <teq/expr.hpp>

namespace teq::linalg {

/// The node's value, given its first operand `a` in the element type of the result.
using Expansion = Expr(const Expr& node, const Expr& a);

Expansion expand_det, expand_logdet, expand_inv, expand_solve, expand_cholesky, expand_cofactor,
    expand_coproduct;

}  // namespace teq::linalg
