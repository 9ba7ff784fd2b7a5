#pragma once

#include <span>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include <teq/graph.hpp>

#include "eteq/compiler/ir/plan.hpp"

namespace teq::compiler {

using ScalarId = int;

/// A set of axes that carry the same rows from node to node, such as the elements of a mesh or the
/// seeds of a Jacobian. The rows become the lanes of vectors.
using Batch = int;

/// One operation on single numbers, which is done for each row of its batch, if it has one.
struct Scalar {
    enum class Kind : std::uint8_t {
        constant,  // number
        load,      // loads[number], from memory
        row_is,    // whether the row is number
        apply,     // op on the operands
        convert,   // the operand as dtype
    };

    Kind kind;
    DType dtype;
    Few<ScalarId> operands{};
    const OpInfo* op = nullptr;
    double number = 0;
    Batch batch = none;
    /// Whether it must round just as it is written.
    bool is_sensitive = false;

    [[nodiscard]] bool is(Op wanted) const { return op != nullptr && op->op == wanted; }
    /// Whether it is as cheap to make again as to keep.
    [[nodiscard]] bool is_leaf() const { return operands.empty(); }
    [[nodiscard]] bool is_function() const {
        return op != nullptr && op->facts.cost >= Facts::function_cost;
    }

    friend bool operator==(const Scalar& a, const Scalar& b);
    friend std::size_t hash_value(const Scalar& scalar);
};

/// An element of a node. In its index, variable 0 is the row.
struct Load {
    Graph::Index node;
    Index index;

    friend bool operator==(const Load&, const Load&) = default;
    friend std::size_t hash_value(const Load& element) {
        return boost::hash_value(std::tie(element.node, element.index));
    }
};

/// An entry of a tensor: a plain number, or a scalar times a factor. The factor is a power of two
/// with a sign, so it can be applied at any time without changing a digit.
struct Entry {
    double factor = 0;
    ScalarId scalar = none;

    [[nodiscard]] bool is_number() const { return scalar == none; }
    [[nodiscard]] bool is(double number) const { return is_number() && factor == number; }
    Entry operator-() const { return {is(0) ? 0 : -factor, scalar}; }

    friend bool operator==(const Entry&, const Entry&) = default;
};

/// The type that an op works in, and whether it must round just as it is written.
struct Arithmetic {
    DType dtype;
    bool is_sensitive = false;
};

/// Scalars in the order of their making, so that operands come before their users.
class ScalarGraph {
public:
    [[nodiscard]] ScalarId size() const { return static_cast<ScalarId>(scalars_.size()); }
    const Scalar& operator[](ScalarId id) const { return scalars_[id]; }
    [[nodiscard]] const Load& load_of(const Scalar& scalar) const {
        return loads_[static_cast<std::size_t>(scalar.number)];
    }
    [[nodiscard]] Batch batch_of(Entry entry) const {
        return entry.is_number() ? none : scalars_[entry.scalar].batch;
    }

    Entry load(Load element, DType dtype, Batch batch);
    Entry row_is(Batch batch, std::int64_t row);
    Entry convert(Entry entry, DType dtype);
    Entry add(Entry a, Entry b, Arithmetic how);
    Entry multiply(Entry a, Entry b, Arithmetic how);
    Entry divide(Entry a, Entry b, Arithmetic how);
    Entry select(Entry condition, Entry a, Entry b, Arithmetic how);
    /// Any pointwise op. A sum or a product has two operands.
    Entry apply(const OpInfo& op, DType result, std::span<const Entry> operands, Arithmetic how);
    /// The entry as one scalar, with its factor applied.
    ScalarId settle(Entry entry, DType dtype);

private:
    ScalarId intern(Scalar scalar);
    ScalarId make(const OpInfo& op, DType dtype, Few<ScalarId> operands, bool is_sensitive);
    /// factor*scalar, where the factor may be any number.
    Entry scaled(double factor, ScalarId scalar, Arithmetic how);
    [[nodiscard]] bool is_opposite(ScalarId a, ScalarId b) const {
        return scalars_[a].is(Op::logical_not) && scalars_[a].operands[0] == b;
    }
    Entry subtract(ScalarId a, ScalarId b, DType dtype);

    std::vector<Scalar> scalars_;
    boost::unordered_flat_map<Scalar, ScalarId> known_;
    std::vector<Load> loads_;
    boost::unordered_flat_map<Load, ScalarId> known_loads_;
};

}  // namespace teq::compiler
