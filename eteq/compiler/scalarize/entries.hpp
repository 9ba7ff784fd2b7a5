#pragma once

#include <optional>

#include "eteq/compiler/scalarize/batches.hpp"
#include "eteq/reference/layout.hpp"

namespace teq::compiler {

using Entries = std::vector<Entry>;

/// Whether there is a rule for the entries of this node.
bool has_entries(const Expr& node);
/// The extents of a node, with 1 for its rows.
Extents row_extents(const Expr& node, int row_axis);

/// The entries of one row, from those of all rows of a tensor with these extents.
Entries packed(ScalarGraph& scalars, const Entries& all, const Extents& extents, const Rows& rows,
               DType dtype);

/// The entries of one row of a node, in row-major order, from those of its operands.
struct EntryRule {
    ScalarGraph& scalars;
    const Expr& node;
    int row_axis;
    /// For each operand: its entries, in the type that the op works in, and their extents.
    std::span<const Entries> operands;
    std::span<const Extents> extents;
    DType result;
    Arithmetic how;

    [[nodiscard]] Entries apply() const;
};

}  // namespace teq::compiler
