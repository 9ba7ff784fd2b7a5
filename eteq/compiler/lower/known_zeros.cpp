// Finds the terms that a sum can skip. In tril(A) @ b, half of the terms are zero, and in
// tril(A @ B), half of the results are never read. In the gradient of max(A @ W, axis=0), one
// factor is zero except at the greatest entry of each column, and so is all that is multiplied by
// it.

#include "eteq/compiler/lower/known_zeros.hpp"

#include "eteq/compiler/lower/storage.hpp"

namespace teq::compiler {
namespace {

Expr behind_views(Expr node) {
    while (node.op() == Op::einsum && only_reindexes(node)) node = Expr{node.operand(0)};
    return node;
}

/// Whether `extreme` is a max or min of x over so many entries that few of them will equal it.
bool is_rarely_met(const Expr& extreme, const Expr& x) {
    constexpr std::int64_t least_length = 64;
    return (extreme.op() == Op::max || extreme.op() == Op::min) && extreme.operand(0) == x &&
           reduced_size(extreme) >= least_length;
}

/// Whether a node is mostly zero, given which of the nodes below it are.
bool follows_as_mostly_zero(const Graph& graph, Graph::Index index,
                            const std::vector<bool>& known) {
    const Expr& node = graph[index];
    const auto operands = graph.operands(index);
    switch (node.op()) {
        case Op::equal: {
            const Expr a = behind_views(node.operand(0));
            const Expr b = behind_views(node.operand(1));
            return is_rarely_met(a, b) || is_rarely_met(b, a);
        }
        case Op::mul:
        case Op::logical_and:
            return std::ranges::any_of(operands, [&](Graph::Index k) { return known[k]; });
        case Op::where: return known[operands[0]] && is_zero(node.operand(2));
        case Op::einsum: return only_reindexes(node) && known[operands[0]];
        case Op::div:
        case Op::neg:
        case Op::cast: return known[operands[0]];
        default: return false;
    }
}

}  // namespace

Affine Triangle::margin(const Index& index) const {
    return (index[index.size() - 2] - index.back() + diagonal) * (lower ? 1 : -1);
}

std::optional<Triangle> triangle_of(const Expr& node) {
    if (node.op() != Op::tril && node.op() != Op::triu) return std::nullopt;
    return Triangle{node.op() == Op::tril, node.attribute<Position>().value};
}

KnownZeros::KnownZeros(const Graph& graph)
    : used_triangle(graph.size()), is_mostly_zero(graph.size()) {
    for (Graph::Index node = 0; node < graph.size(); ++node)
        is_mostly_zero[node] = follows_as_mostly_zero(graph, node, is_mostly_zero);

    // From the roots down, a node is used in a triangle if all its users agree on one.
    std::vector<bool> seen(graph.size());
    for (const Graph::Index root : graph.roots()) seen[root] = true;
    for (Graph::Index node = graph.size(); node-- > 0;) {
        const Expr& user = graph[node];
        const auto part =
            user.info().family == Family::pointwise ? used_triangle[node] : triangle_of(user);
        for (const Graph::Index operand : graph.operands(node)) {
            const bool agrees = part && (!seen[operand] || used_triangle[operand] == part);
            used_triangle[operand] =
                agrees && graph[operand].shape() == user.shape() ? part : std::nullopt;
            seen[operand] = true;
        }
    }
}

}  // namespace teq::compiler
