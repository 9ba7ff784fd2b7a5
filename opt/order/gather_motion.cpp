// Moves work across a gather, to the side that has fewer rows. exp(table[index]) becomes
// exp(table)[index] when the index is much longer than the table. (A @ B)[index] becomes
// A[index] @ B when it is much shorter. Any op may move whose rows do not depend on each other.

#include <algorithm>

#include <teq/movement.hpp>
#include <teq/transform.hpp>

#include "opt/order/order.hpp"
#include "teq/builders/rows.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::order {
namespace {

using detail::no_axis;
using detail::with_rows;

/// Work moves across a gather only to a side with this many times fewer rows.
constexpr std::int64_t least_saving = 3;

/// The most elements of a table that is made to be looked up.
constexpr std::int64_t max_table = std::int64_t{1} << 22;

/// The `row_axes` of a node that may move across a gather, and otherwise nothing. With no operand
/// to look up, nothing would check the indices.
std::vector<int> movable_axes(const Expr& node, int axis) {
    const std::vector<int> axes = detail::row_axes(node, axis);
    const bool has_rows = !axes.empty() && std::ranges::max(axes) != no_axis;
    const bool is_plain =
        node.op() != Op::custom && !std::holds_alternative<Indexed>(node.attribute());
    return has_rows && is_plain ? axes : std::vector<int>{};
}

/// Some rows of a tensor.
struct Rows {
    Expr indices{};
    int axis = no_axis;

    [[nodiscard]] Dim count() const { return element_count(indices.shape()); }
    friend bool operator==(const Rows&, const Rows&) = default;
};

Rows rows_of(const Expr& node) {
    if (node.op() != Op::gather || node.attribute<Indexed>().batch != 0) return {};
    return {node.operand(1), node.attribute<Indexed>().axis};
}

bool is_dear(const Expr& node) {
    if (node.op() == Op::einsum)
        return node.operands().size() > 1 &&
               node.attribute<Contraction>().sizes.size() > node.shape().size();
    return node.info().family == Family::pointwise && node.info().facts.cost > 1;
}

/// f(x[i]) becomes f(x)[i] where i repeats the rows of x, and f is dearer than a look-up.
std::vector<Expr> work_before_gathers(const Graph& graph) {
    /// The node is `rows` of `table`.
    struct LookUp {
        Rows rows{};
        Expr table{};
    };
    std::vector<LookUp> look_ups(graph.size());
    const auto look_up = [&](Graph::Index node, int axis,
                             std::span<const Expr> operands) -> LookUp {
        const std::vector<int> axes = movable_axes(graph[node], axis);
        LookUp whole;
        std::vector<Expr> tables{operands.begin(), operands.end()};
        Dim count;
        for (std::size_t i = 0; i < axes.size(); ++i) {
            if (axes[i] == no_axis) continue;
            const auto& [rows, table] = look_ups[graph.operands(node)[i]];
            if (rows.axis != axes[i] ||
                (whole.rows.axis != no_axis &&
                 (rows.indices != whole.rows.indices || table.dim(rows.axis) != count)))
                return {};
            whole.rows = {rows.indices, axis};
            count = table.dim(rows.axis);
            tables[i] = table;
        }
        if (whole.rows.axis != no_axis) whole.table = with_rows(graph[node], axis, count, tables);
        return whole;
    };

    return transform(graph, [&](const Expr& old, std::span<const Expr> operands) {
        const Graph::Index node = *graph.find(old);
        const Expr fresh = rebuild(old, operands);
        LookUp& found = look_ups[node];
        if (const Rows rows = rows_of(fresh);
            rows.axis != no_axis && rows.indices.rank() == 1 &&
            operands[0].dim(rows.axis).value() > 1 &&
            operands[0].dim(rows.axis).value() * least_saving <= rows.count().value())
            found = {rows, operands[0]};
        for (int axis = 0; axis < old.rank() && !found.table.defined(); ++axis)
            found = look_up(node, axis, operands);
        const bool pays =
            found.table.defined() && is_dear(old) && size_of(found.table) <= max_table;
        return pays ? gather(found.table, found.rows.indices, found.rows.axis) : fresh;
    });
}

/// f(x)[i] becomes f(x[i]) where all that is read of f(x) is a few rows.
class GatherFirst {
public:
    /// The `forced` gather moves whatever its number of rows.
    explicit GatherFirst(const Graph& graph, Expr forced = {})
        : graph_{graph},
          forced_{std::move(forced)},
          demands_(graph.size()),
          results_(graph.size()) {
        for (const Graph::Index root : graph.roots()) demands_[root].whole = true;
        for (Graph::Index node = graph.size(); node-- > 0;) pass_on_demand(node);
    }

    std::vector<Expr> run() && {
        for (Graph::Index node = 0; node < graph_.size(); ++node) build(node);
        return mapped(graph_.roots(), [&](Graph::Index root) { return results_[root]; });
    }

private:
    /// A node is computed whole, or else at the rows of one list of indices.
    struct Demand {
        bool whole = false;
        Rows rows{};

        void add(const Rows& wanted) {
            whole |= wanted.axis == no_axis || (rows.axis != no_axis && rows != wanted);
            rows = wanted;
        }
    };

    void pass_on_demand(Graph::Index node) {
        const Expr& expr = graph_[node];
        Demand& demand = demands_[node];
        const std::vector<int> axes =
            demand.whole ? std::vector<int>{} : movable_axes(expr, demand.rows.axis);
        demand.whole = axes.empty();
        Rows own = rows_of(expr);
        if (own.axis != no_axis && expr != forced_ &&
            (own.count().value() < 2 ||
             own.count().value() * least_saving > expr.operand(0).dim(own.axis).value()))
            own = {};
        for (std::size_t i = 0; i < expr.operands().size(); ++i) {
            const Rows gathered = i == 0 ? own : Rows{};
            demands_[graph_.operands(node)[i]].add(
                demand.whole ? gathered : Rows{demand.rows.indices, axes[i]});
        }
    }

    void build(Graph::Index node) {
        const Expr& expr = graph_[node];
        const auto& [whole, rows] = demands_[node];
        const std::span<const Graph::Index> below = graph_.operands(node);
        if (expr.op() == Op::gather && !demands_[below[0]].whole) {
            results_[node] = reshape(results_[below[0]], expr.shape());
            return;
        }
        const std::vector<int> axes = whole ? std::vector<int>{} : movable_axes(expr, rows.axis);
        std::vector<Expr> operands;
        for (std::size_t i = 0; i < below.size(); ++i) {
            operands.push_back(results_[below[i]]);
            if (!whole && axes[i] != no_axis && demands_[below[i]].whole)
                operands.back() = gather(operands.back(), reshape(rows.indices, {-1}), axes[i]);
        }
        results_[node] =
            whole ? rebuild(expr, operands) : with_rows(expr, rows.axis, rows.count(), operands);
    }

    const Graph& graph_;
    Expr forced_;
    std::vector<Demand> demands_;
    std::vector<Expr> results_;
};

}  // namespace

Expr gather_first(const Expr& gather) { return GatherFirst{Graph{gather}, gather}.run().front(); }

std::vector<Expr> move_across_gathers(std::span<const Expr> roots) {
    return work_before_gathers(Graph{GatherFirst{Graph{roots}}.run()});
}

}  // namespace teq::order
