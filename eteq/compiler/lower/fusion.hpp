#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <teq/graph.hpp>

#include "eteq/compiler/ir/plan.hpp"
#include "eteq/compiler/lower/known_zeros.hpp"

namespace teq::compiler {

/// Builds one kernel's formula by substituting indices into the nodes that are not stored.
class Fusion {
public:
    /// `places` says where each stored node is; the others have no buffer. Those that are
    /// `sensitive` round as written.
    Fusion(Plan& plan, const Graph& graph, const std::vector<Access>& places,
           const std::vector<bool>& sensitive)
        : plan_{plan}, graph_{graph}, places_{places}, sensitive_{sensitive} {}

    /// The kernel that writes a node to `place`, whether or not the node is stored already.
    Kernel copy(Graph::Index node, const Access& place) &&;
    /// The kernel that computes a node which is a formula or a reduction. Where that writes only a
    /// diagonal, `sparse` is set and the rest must be cleared first. A sum need be right only in
    /// the triangle that is `used`.
    Kernel compute(Graph::Index node, const Access& place, std::optional<Triangle> used,
                   bool& sparse) &&;
    /// The kernel for a chain of scatters, outermost first. If it accumulates, the place must be
    /// cleared first.
    Kernel scatter(std::span<const Graph::Index> chain, const Access& place) &&;

private:
    struct Element {
        Graph::Index node;
        Index index;
        TermId guard;

        friend bool operator==(const Element&, const Element&) = default;
        friend std::size_t hash_value(const Element& element) {
            return boost::hash_value(std::tie(element.node, element.index, element.guard));
        }
    };

    Kernel finish(TermId value, Access output);

    /// A node's element. It is evaluated only where `guard`, if there is one, holds.
    TermId element(const Element& wanted);
    TermId operand(const Element& of, std::size_t i, Index index, DType dtype);
    TermId formula(const Element& wanted);
    TermId pointwise(const Element& wanted);
    TermId product(const Element& wanted, const Index& labels, bool is_whole_sum = false);
    /// Notes what lets a sum skip points, given that `term` is its factor `node` at `index`.
    void note_zeros(const Expr& node, const Index& index, TermId term);
    void add_support(const Triangle& triangle, const Index& index);
    TermId triangle(const Element& wanted);
    TermId contraction(const Element& wanted);
    TermId reduction(const Element& wanted);
    TermId unslice(const Element& wanted);
    TermId choose_part(const Element& wanted);
    TermId gather(const Element& wanted);
    TermId checked_index(const Element& of, const Index& index);
    TermId unrolled(Op combine, DType dtype, const Extents& sizes,
                    const std::function<TermId(const Index&)>& term_at);

    TermId add(Term term);
    TermId constant(double number, DType dtype);
    TermId convert(TermId term, DType dtype);
    TermId apply(Op op, DType dtype, Few<TermId> operands);
    TermId condition(Term::Kind kind, const Affine& affine);
    TermId both(TermId a, TermId b);
    /// `then` under the guard and the condition, or else `otherwise`.
    TermId select(TermId holds, TermId guard, const std::function<TermId(TermId)>& then,
                  TermId otherwise);

    Plan& plan_;
    const Graph& graph_;
    const std::vector<Access>& places_;
    const std::vector<bool>& sensitive_;
    Kernel kernel_;
    boost::unordered_flat_map<Element, TermId> known_;
};

}  // namespace teq::compiler
