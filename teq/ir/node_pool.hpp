#pragma once

#include <span>

#include <teq/attribute.hpp>

namespace teq::detail {

/// The set of all live nodes, which makes structurally equal expressions one node.
class NodePool {
public:
    /// The node with these parts, created if there is none. `attribute` is null if there is none.
    static Expr intern(Op op, std::span<const Expr> operands, Attribute* attribute, Type type);
    /// Frees a node that lost its last reference, and all that only it kept alive.
    static void destroy(const Node* node) noexcept;
    static std::size_t size();
};

}  // namespace teq::detail
