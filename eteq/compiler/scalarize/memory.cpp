// Reads the operands that are not taken apart. An entry is traced through slices, transposes and
// broadcasts to the node that holds it, so A.T[0, 1] and A[1][0] are one load. If that node is
// fixed, as eye(3) is, the entry is a plain number.

#include "eteq/compiler/scalarize/memory.hpp"

#include "eteq/compiler/ir/nodes.hpp"
#include "eteq/reference/interpreter.hpp"
#include "eteq/tensor/elements.hpp"
#include "teq/ir/lists.hpp"

namespace teq::compiler {
namespace {

/// Whether it is quick to evaluate, and cannot fail.
bool is_easy(const Expr& node) {
    constexpr std::int64_t max_terms = 1 << 14;
    if (node.op() == Op::literal) return true;
    return (node.operands().empty() || has_entries(node) || node.op() == Op::tril ||
            node.op() == Op::triu || node.info().family == Family::pointwise) &&
           node.op() != Op::custom && size_of(node) * reduced_size(node) <= max_terms;
}

/// The index into the operand of a node that only reindexes.
Index operand_index(const Expr& node, const Index& index) {
    if (node.op() == Op::slice) return through_window(node.attribute<Window>(), index);
    const auto& [inputs, output, sizes] = node.attribute<Contraction>();
    return mapped(inputs[0], [&, &output = output](int label) {
        const int axis = index_of(output, label);
        return axis < 0 ? Affine{} : index[axis];
    });
}

}  // namespace

Memory::Memory(const Graph& graph, DType real)
    : graph_{graph}, real_{real}, is_fixed_(graph.size()) {
    for (Graph::Index node = 0; node < graph.size(); ++node)
        is_fixed_[node] =
            !graph[node].has_inputs() && is_easy(graph[node]) &&
            std::ranges::all_of(graph.operands(node), [&](auto i) { return is_fixed(i); });
}

Entries Memory::entries(Scalarized& into, Graph::Index node, const Rows& rows) {
    const Extents sizes = row_extents(graph_[node], rows.axis);
    Entries all;
    for (std::int64_t offset = 0; offset < volume(sizes); ++offset) {
        const Extents position = position_of(offset, sizes);
        Load load{node, {position.begin(), position.end()}};
        if (rows.axis != none) load.index[rows.axis] = Affine::of(0);
        while (!into.nodes[load.node].is_split && !graph_.operands(load.node).empty() &&
               only_reindexes(graph_[load.node]))
            load = {graph_.operands(load.node)[0], operand_index(graph_[load.node], load.index)};
        all.push_back(entry(into, std::move(load), rows.batch));
    }
    return all;
}

Entry Memory::entry(Scalarized& into, Load load, Batch batch) {
    const Expr& node = graph_[load.node];
    if (node.op() == Op::constant) return {node.attribute<Number>().to_double()};
    if (is_fixed(load.node)) {
        Affine offset;
        for (int axis = 0; axis < node.rank(); ++axis)
            offset = offset * node.dim(axis).value() + load.index[axis];
        const std::int64_t rows = offset.is_constant() ? 1 : into.counts[batch];
        Entries column;
        for (std::int64_t row = 0; row < rows && rows <= max_split_axis; ++row)
            column.push_back({numbers(load.node)[offset.with(0, row).offset()]});
        // A row of an identity is made by comparing, and any other column is loaded.
        const auto others = rows - std::ranges::count(column, Entry{});
        if (!column.empty() && node.dtype() != DType::i64 &&
            (others <= 2 || std::ranges::count(column, column.front()) == rows))
            return packed(into.scalars, column, {rows}, {batch, 0}, dtype_of(node)).front();
        if (rows == 1) return column.front();
    }
    return into.scalars.load(std::move(load), dtype_of(node), batch);
}

std::span<const double> Memory::numbers(Graph::Index node) {
    const Expr& expr = graph_[node];
    if (expr.op() == Op::literal && dtype_of(expr) != DType::f32)
        return expr.attribute<Literal>().values;
    const auto [place, is_new] = values_.try_emplace(node);
    if (is_new) {
        reference::Interpreter interpreter{{&expr, 1}, [](const Expr&) { return false; }};
        place->second = interpreter.run({}, {{}, real_}).front().as<double>();
    }
    return place->second.numbers();
}

}  // namespace teq::compiler
