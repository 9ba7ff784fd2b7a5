#pragma once

#include "eteq/compiler/ir/plan.hpp"
#include "opt/order/order.hpp"

// What a node of the graph means in the terms of a plan.
namespace teq::compiler {

using order::size_of;

/// Whether the node needs no arithmetic: it is a leaf, a slice, a transpose or a broadcast.
bool only_reindexes(const Expr& node);
/// For a reduction or einsum, how many terms each element combines; otherwise 1.
std::int64_t reduced_size(const Expr& node);
/// The op that combines those terms.
Op combine_of(const Expr& node);

/// `index` with `count` entries, from `axis` on, replaced.
Index spliced(Index index, int axis, std::size_t count, const Index& entries = {});
/// The index into the whole of the entry that a window shows at `index`.
Index through_window(const Window& window, const Index& index);

}  // namespace teq::compiler
