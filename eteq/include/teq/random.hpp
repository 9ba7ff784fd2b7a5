#pragma once

#include <cstdint>

#include <teq/expr.hpp>

// A draw has one value throughout a run of a `Session`, and a new one in the next. Draws are
// independent of each other, even with equal seeds, and every new session repeats them. One that
// is made in the step of a `scan` or `vmap` is new at each step.
TEQ_BEGIN_EXPORTED_NAMESPACE

/// Uniform on [0, 1).
Expr random_uniform(Shape shape, std::uint64_t seed = 0, DType dtype = DType::f32);
/// Normal, with mean 0 and variance 1.
Expr random_normal(Shape shape, std::uint64_t seed = 0, DType dtype = DType::f32);

TEQ_END_EXPORTED_NAMESPACE
