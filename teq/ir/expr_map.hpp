#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <teq/expr.hpp>

namespace teq {

/// Side tables for passes. Their order of iteration means nothing.
template <class T>
using ExprMap = boost::unordered_flat_map<Expr, T>;
using ExprSet = boost::unordered_flat_set<Expr>;

/// A list of operands that is usually short.
class Operands : public boost::container::small_vector<Expr, 4> {
public:
    using small_vector::small_vector;

    operator std::span<const Expr>() const { return {data(), size()}; }
};

/// The node with operand i replaced.
inline Expr with_operand(const Expr& node, std::size_t i, const Expr& operand) {
    Operands operands(node.operands().begin(), node.operands().end());
    operands[i] = operand;
    return rebuild(node, operands);
}

}  // namespace teq
