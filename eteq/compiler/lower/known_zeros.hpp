#pragma once

#include <optional>
#include <vector>

#include <teq/graph.hpp>

#include "eteq/compiler/ir/plan.hpp"

namespace teq::compiler {

/// The entries of a matrix that `tril` or `triu` keeps.
struct Triangle {
    bool lower;
    int diagonal;

    /// A distance from the diagonal, which is at least 0 where `index` lies inside the triangle.
    [[nodiscard]] Affine margin(const Index& index) const;
    friend bool operator==(const Triangle&, const Triangle&) = default;
};

/// The triangle outside which the node is zero, if it has one.
std::optional<Triangle> triangle_of(const Expr& node);

/// What sums may skip, for each node of a graph.
struct KnownZeros {
    explicit KnownZeros(const Graph& graph);

    /// The triangle outside which nothing reads the node, if there is one.
    std::vector<std::optional<Triangle>> used_triangle;
    /// Whether nearly all entries are likely to be zero or false. Code that relies on this still
    /// tests each entry, so a wrong guess costs only time.
    std::vector<bool> is_mostly_zero;
};

}  // namespace teq::compiler
