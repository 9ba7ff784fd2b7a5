#pragma once

#include <teq/expr.hpp>

// Signs, and logic on the masks that derivatives bring in, kept short as they are built.
namespace teq::detail {

/// -x
Expr opposite(const Expr& x);
/// ~condition
Expr negation(const Expr& condition);
/// a & b. An undefined side is left out.
Expr both(const Expr& a, const Expr& b);
/// a | b. An undefined side is left out.
TEQ_EXPORT Expr either(const Expr& a, const Expr& b);

}  // namespace teq::detail
