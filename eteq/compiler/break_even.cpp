// Estimates whether compiling pays for a single evaluation. Both sides are counted in steps of the
// reference evaluator, one step being about one element of one node.

#include <algorithm>

#include <teq/compile.hpp>
#include <teq/graph.hpp>
#include <teq/op_table.hpp>

namespace teq {
namespace {

/// What compiling costs: once, for each scalar node, and for each node that needs a loop.
constexpr double compile_steps = 2'000'000;
constexpr double compile_steps_per_scalar = 1'000;
constexpr double compile_steps_per_tensor = 25'000;

double entry_count(const Shape& shape, const Sizes& sizes) {
    double count = 1;
    for (const Dim& size : shape)
        count *= static_cast<double>(size.bind(sizes).literal().value_or(1));
    return count;
}

/// Roughly how many steps plain loops need for a graph.
double reference_steps(const Graph& graph, const Sizes& sizes) {
    constexpr double steps_per_node = 20;
    double steps = 0;
    for (Graph::Index index = 0; index < graph.size(); ++index) {
        const Expr& node = graph[index];
        steps += steps_per_node + entry_count(node.shape(), sizes);
        if (node.op() == Op::einsum) {
            steps += entry_count(node.attribute<Contraction>().sizes, sizes);
        } else if (node.op() == Op::scan) {
            const auto& loop = node.attribute<Loop>();
            steps += entry_count({loop.length}, sizes) * reference_steps(Graph{loop.body}, sizes);
        } else if (node.op() == Op::conv) {
            const auto& form = node.attribute<Convolution>();
            steps += entry_count(form.input, sizes) * entry_count(form.filter, sizes) /
                     std::max(entry_count({form.input[1]}, sizes), 1.0);
        } else if (node.info().family == Family::linear_algebra) {
            steps += entry_count(node.operand(0).shape(), sizes) *
                     entry_count({node.operand(0).dim(-1)}, sizes);
        }
    }
    return steps;
}

double compiler_steps(const Graph& graph) {
    double steps = 0;
    for (Graph::Index index = 0; index < graph.size(); ++index) {
        const Expr& node = graph[index];
        steps += node.rank() == 0 ? compile_steps_per_scalar : compile_steps_per_tensor;
        if (node.op() == Op::scan) steps += compiler_steps(Graph{node.attribute<Loop>().body});
    }
    return steps;
}

}  // namespace

bool is_worth_compiling(const std::vector<Expr>& roots, const Sizes& sizes) {
    const Graph graph{roots};
    return reference_steps(graph, sizes) > compile_steps + compiler_steps(graph);
}

}  // namespace teq
