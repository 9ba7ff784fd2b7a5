#pragma once

#include <teq/sparse.hpp>

namespace teq::sparse {

/// The pattern of dy/dx for a symbol x, from running y on entries in place of numbers.
SparsePattern trace_pattern(const Expr& y, const Expr& x);

}  // namespace teq::sparse
