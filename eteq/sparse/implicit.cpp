#include <algorithm>
#include <set>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/implicit.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/graph/above.hpp"

namespace teq {
namespace {

/// residual(z, parameters...) = 0, in symbols of its own. A root's node has one operand for each
/// of the `arguments`, z first, and then one as long as each named size. So whatever a pass does
/// to the node's surroundings, its derivative rule learns from the operands.
struct RootEquation {
    Expr residual;
    std::vector<Expr> arguments;
    std::vector<std::string> size_names{};

    /// From F(z, p) = 0 follows dz = -F_z^-1 F_p dp. Both factors are taken at the root's own
    /// node, so deriving them applies this rule again.
    [[nodiscard]] Expr pullback(const Expr& root, const Expr& upstream, std::size_t i) const {
        if (i == 0 || i >= arguments.size()) return zeros(root.operand(i).shape());
        Sizes sizes;
        for (std::size_t k = arguments.size(); const std::string& name : size_names)
            if (const auto size = root.operand(k++).dim(0).literal()) sizes[name] = *size;
        std::vector<Expr> bound = arguments;
        bound.push_back(residual);
        bound = bind_sizes(bound, sizes);
        const Expr& z = bound.front();
        const Expr& f = bound.back();

        const Dim n = element_count(z.shape());
        const Expr slope = jacobian(f, z);
        const Expr weights =
            z.rank() == 0
                ? upstream / slope
                : reshape(solve(transpose(reshape(slope, {n, n})), reshape(upstream, {n})),
                          z.shape());
        Substitutions actual{{z, root}};
        for (std::size_t k = 1; k < arguments.size(); ++k)
            actual.emplace_back(bound[k], root.operand(k));
        return substitute(vjp(f, bound[i], -weights), actual);
    }
};

/// Makes an argument of each greatest subexpression that is free of z, and adds it to `operands`.
RootEquation closed_equation(const Expr& residual, const Expr& z, std::vector<Expr>& operands) {
    const Graph graph = detail::graph_above({&residual, 1}, std::array{z});
    const PathFinder paths{graph, {&z, 1}};
    if (!paths.on_path(graph.roots().front()))
        throw ValueError{"the residual of an implicit root does not depend on the unknown"};
    RootEquation equation{{}, {z}};
    std::vector<Expr> closed(graph.size());
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        if (!paths.on_path(node)) continue;
        std::vector<Expr> parts;
        for (const Graph::Index part : graph.operands(node)) {
            if (!closed[part].defined() && graph[part].has_inputs()) {
                operands.push_back(graph[part]);
                closed[part] = equation.arguments.emplace_back(fresh_symbol(graph[part].type()));
            }
            parts.push_back(closed[part].defined() ? closed[part] : graph[part]);
        }
        closed[node] = rebuild(graph[node], parts);
    }
    equation.residual = closed[graph.roots().front()];

    std::set<std::string> names;
    transform_everywhere({&equation.residual, 1}, [&](const Expr& node) {
        for (const Dim& size : node.op() == Op::size ? Shape{node.attribute<Dim>()} : node.shape())
            for (const std::string& name : size.names()) names.insert(name);
        return node;
    });
    equation.size_names.assign(names.begin(), names.end());
    for (const std::string& name : names) operands.push_back(zeros({Dim{name}}));
    return equation;
}

}  // namespace

Expr implicit_root(const std::function<Expr(const Expr& z)>& residual, const Expr& solution) {
    if (!solution.defined() || !is_real(solution.dtype()))
        throw ShapeError{"an implicit root needs a real solution"};
    const Expr z = fresh_symbol(solution.type(), "z");
    const Expr f = residual(z);
    if (!f.defined() || !is_real(f.dtype()) || f.shape() != z.shape())
        throw ShapeError{"an implicit root needs a real residual of the solution's shape, " +
                         to_string(z.shape())};
    std::vector<Expr> operands{cast(solution, f.dtype())};
    const RootEquation equation = closed_equation(f, z, operands);

    OpInfo row{.name = "implicit_root", .arity = static_cast<int>(operands.size())};
    row.type = [](const OpInfo&, std::span<const Expr> x, const Attribute&) { return x[0].type(); };
    row.kernel = [](auto x, auto /*shapes*/, std::span<double> result) {
        std::ranges::copy(x[0], result.begin());
    };
    row.definition = [](const Expr& root) { return root.operand(0); };
    row.pullback = std::bind_front(&RootEquation::pullback, equation);
    return make(Op::custom, operands, Custom{std::make_shared<const OpInfo>(std::move(row))});
}

Expr implicit_fixed_point(const std::function<Expr(const Expr& z)>& step, const Expr& solution) {
    return implicit_root([&](const Expr& z) { return step(z) - z; }, solution);
}

}  // namespace teq
