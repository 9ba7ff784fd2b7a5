#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <teq/graph.hpp>

#include "eteq/compiler/ir/plan.hpp"
#include "eteq/compiler/lower/known_zeros.hpp"

namespace teq::compiler {

/// Builds one kernel's formula by substituting indices into the nodes that are not stored.
class Fusion {
public:
    /// `places` says where each stored node is; the others have no buffer. The nodes that are
    /// `sensitive` must round as they are written.
    Fusion(Plan& plan, const Graph& graph, const std::vector<Access>& places,
           const std::vector<bool>& sensitive, const KnownZeros& zeros)
        : plan_{plan}, graph_{graph}, places_{places}, sensitive_{sensitive}, zeros_{zeros} {}

    /// The kernel that writes a node to `place`, whether or not the node is stored already.
    Kernel copy(Graph::Index node, const Access& place) &&;
    /// The kernel that computes a formula or a reduction. Of a diagonal tensor it writes the
    /// diagonal alone, so the place must then be cleared first.
    Kernel compute(Graph::Index node, const Access& place) &&;
    /// The kernel for a chain of scatters, outermost first. If it accumulates, the place must be
    /// cleared first.
    Kernel scatter(std::span<const Graph::Index> chain, const Access& place,
                   bool subtracts = false) &&;

    // A kernel can also be put together from outside, one operation at a time.
    Affine new_axis(std::int64_t size) { return plan_.new_axes(kernel_, {size}).front(); }
    OperationId element_of(Graph::Index node, Index index) {
        return convert(element({node, std::move(index), none}), graph_[node].dtype());
    }
    OperationId constant(double number, DType dtype);
    OperationId add(Operation operation);
    Kernel finish(std::vector<Write> writes) &&;

private:
    struct Element {
        Graph::Index node;
        Index index;
        OperationId guard;

        friend bool operator==(const Element&, const Element&) = default;
        friend std::size_t hash_value(const Element& element) {
            return boost::hash_value(std::tie(element.node, element.index, element.guard));
        }
    };

    Kernel finish(OperationId value, Access output);

    /// A node's element. It is evaluated only where `guard`, if there is one, holds.
    OperationId element(const Element& wanted);
    OperationId operand(const Element& of, std::size_t i, Index index, DType dtype);
    OperationId formula(const Element& wanted);
    OperationId pointwise(const Element& wanted);
    OperationId product(const Element& wanted, const Index& labels, bool is_whole_sum = false);
    /// Lets the sum skip the points at which `index` lies outside the triangle.
    void add_support(const Triangle& triangle, const Index& index);
    OperationId triangle(const Element& wanted);
    OperationId contraction(const Element& wanted);
    OperationId reduction(const Element& wanted);
    OperationId unslice(const Element& wanted);
    OperationId choose_part(const Element& wanted);
    /// Operand i at `position` along an axis, where that is within the operand; else `otherwise`.
    OperationId part(const Element& of, std::size_t i, int axis, const Affine& position,
                     OperationId otherwise);
    OperationId gather(const Element& wanted);
    OperationId checked_index(const Element& of, const Index& index);
    OperationId unrolled(Op combine, DType dtype, const Extents& sizes,
                         const std::function<OperationId(const Index&)>& term_at);

    OperationId load(Access access, OperationId guard, DType dtype);
    OperationId convert(OperationId operation, DType dtype);
    OperationId apply(Op op, DType dtype, Few<OperationId> operands);
    OperationId condition(Operation::Kind kind, const Affine& affine);
    OperationId both(OperationId a, OperationId b);
    /// `then` under the guard and the condition, or else `otherwise`.
    OperationId select(OperationId holds, OperationId guard,
                       const std::function<OperationId(OperationId)>& then, OperationId otherwise);

    Plan& plan_;
    const Graph& graph_;
    const std::vector<Access>& places_;
    const std::vector<bool>& sensitive_;
    const KnownZeros& zeros_;
    Kernel kernel_;
    boost::unordered_flat_map<Element, OperationId> known_;
};

}  // namespace teq::compiler
