#pragma once

#include <span>
#include <vector>

#include <teq/attribute.hpp>

// Choices of when to do which work.
namespace teq::order {

/// The number of elements of a node whose sizes are literal.
inline std::int64_t size_of(const Expr& node) { return element_count(node.shape()).value(); }

/// x, but kept in memory and never fused into its readers. This is a reshape to the shape that x
/// has already, since every back end reshapes by viewing memory.
inline Expr materialized(const Expr& x) { return make(Op::reshape, {x}, x.shape()); }

/// Computes the roots on the assumption that every `rarely` condition is false, and computes them
/// again in full if one turns out to be true. Loop bodies are left alone.
std::vector<Expr> branch_on_rare(const std::vector<Expr>& roots);

/// Splits each einsum into products of two, in the order that takes the fewest operations. A named
/// size counts as moderately large.
TEQ_EXPORT std::vector<Expr> order_contractions(std::span<const Expr> roots);

/// Moves the work that is no part of a loop's recurrence before or after the loop, where it is done
/// for all steps at once: many products with a vector become one product of matrices. Sizes must be
/// literal.
TEQ_EXPORT std::vector<Expr> move_out_of_loops(std::span<const Expr> roots);

/// Runs a loop in step with the one whose states it reads, where both go the same way, so that
/// nothing is recorded. That turns a forward derivative into one loop of values and tangents.
TEQ_EXPORT std::vector<Expr> fuse_loops(std::span<const Expr> roots);

/// Where loops would pass each other more than `above` bytes, keeps their states at about sqrt(n)
/// of the n steps, and runs the steps between again when they are needed. Sizes must be literal.
TEQ_EXPORT std::vector<Expr> checkpoint_loops(std::span<const Expr> roots, std::size_t above);

/// Writes out the short loops whose tensors are tiny and are put together entry by entry. Sizes
/// must be literal.
TEQ_EXPORT std::vector<Expr> unroll_loops(std::span<const Expr> roots);

/// Rewrites `f(table[index])` as `f(table)[index]` when the table has far fewer rows than the
/// index, and the other way round when it has far more. Sizes must be literal.
TEQ_EXPORT std::vector<Expr> move_across_gathers(std::span<const Expr> roots);

/// `f(table)[index]` as `f(table[index])`, as far down as rows do not depend on each other.
TEQ_EXPORT Expr gather_first(const Expr& gather);

}  // namespace teq::order
