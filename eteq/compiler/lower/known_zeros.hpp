#pragma once

#include <optional>
#include <vector>

#include <teq/graph.hpp>

#include "eteq/compiler/ir/plan.hpp"

// What the form of an expression shows of where it is zero, or unused, so that sums can skip it.
namespace teq::compiler {

/// The entries of a matrix that `tril` or `triu` keeps.
struct Triangle {
    bool lower;
    int diagonal;

    /// What is at least 0 where the last two entries of `index` lie inside.
    [[nodiscard]] Affine margin(const Index& index) const;
    friend bool operator==(const Triangle&, const Triangle&) = default;
};

/// The triangle outside which the node is zero, if it has one.
std::optional<Triangle> triangle_of(const Expr& node);

/// For each node, the triangle outside which nothing reads it, if there is one.
std::vector<std::optional<Triangle>> used_triangles(const Graph& graph);

/// Whether the node is zero but where some tensor has its extreme along long axes, as the slope of
/// `max` is.
bool is_mostly_zero(const Expr& node);

}  // namespace teq::compiler
