#pragma once

#include <functional>

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// `solution`, a root of `residual`, with the derivatives of the implicit function theorem at every
/// order. They go to whatever `residual` captures, and never into how the solution was found.
Expr implicit_root(const std::function<Expr(const Expr& z)>& residual, const Expr& solution);

/// The same for a `solution` of z = step(z).
Expr implicit_fixed_point(const std::function<Expr(const Expr& z)>& step, const Expr& solution);

TEQ_END_EXPORTED_NAMESPACE
