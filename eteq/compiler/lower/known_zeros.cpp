#include "eteq/compiler/lower/known_zeros.hpp"

#include "eteq/compiler/lower/storage.hpp"

namespace teq::compiler {
namespace {

Expr behind_views(Expr node) {
    while (node.op() == Op::einsum && is_view(node)) node = Expr{node.operand(0)};
    return node;
}

bool marks_extremes(const Expr& condition) {
    constexpr std::int64_t least_length = 64;
    const auto is_extreme_of = [&](std::size_t i) {
        const Expr extreme = behind_views(condition.operand(i));
        return (extreme.op() == Op::max || extreme.op() == Op::min) &&
               extreme.operand(0) == behind_views(condition.operand(1 - i)) &&
               reduced_size(extreme) >= least_length;
    };
    return condition.op() == Op::equal && (is_extreme_of(0) || is_extreme_of(1));
}

bool keeps_extremes(const Expr& node) {
    return node.op() == Op::where && is_zero(node.operand(2)) &&
           marks_extremes(behind_views(node.operand(0)));
}

}  // namespace

Affine Triangle::margin(const Index& index) const {
    return (index[index.size() - 2] - index.back() + diagonal) * (lower ? 1 : -1);
}

std::optional<Triangle> triangle_of(const Expr& node) {
    if (node.op() != Op::tril && node.op() != Op::triu) return std::nullopt;
    return Triangle{node.op() == Op::tril, node.attribute<Position>().value};
}

std::vector<std::optional<Triangle>> used_triangles(const Graph& graph) {
    std::vector<std::optional<Triangle>> used(graph.size());
    std::vector<bool> seen(graph.size());
    for (const Graph::Index root : graph.roots()) seen[root] = true;
    for (Graph::Index node = graph.size(); node-- > 0;) {
        const Expr& user = graph[node];
        const auto part = user.info().family == Family::pointwise ? used[node] : triangle_of(user);
        for (const Graph::Index operand : graph.operands(node)) {
            const bool agrees = part && (!seen[operand] || used[operand] == part);
            used[operand] = agrees && graph[operand].shape() == user.shape() ? part : std::nullopt;
            seen[operand] = true;
        }
    }
    return used;
}

bool is_mostly_zero(const Expr& node) {
    return node.op() == Op::mul ? std::ranges::any_of(node.operands(), keeps_extremes)
                                : keeps_extremes(node);
}

}  // namespace teq::compiler
