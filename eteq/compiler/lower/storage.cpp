// Decides which nodes go to memory. All others are fused into their users, and so computed again at
// each use. Going from the roots down, it counts how often each node's elements would be read, and
// stores the node if computing them that often costs more than a store. In A*sin(x), with a matrix
// A and a vector x, every row of A would call sin again, so sin(x) is stored.
// Later, schedule/recompute.cpp may store a cheap node once for each of its readers.

#include "eteq/compiler/lower/storage.hpp"

#include "eteq/compiler/lower/library_calls.hpp"
#include "teq/ir/hash.hpp"

namespace teq::compiler {
namespace {

constexpr std::int64_t max_unrolled_reduction = 4;
constexpr std::size_t max_selected_parts = 8;
/// These bound the size of one kernel's formula, and the recursion that builds it.
constexpr int max_fused_depth = 32;
constexpr std::size_t max_uses = 16;
/// LLVM takes quadratic time over the loads of one loop, so a kernel has about so many at most.
constexpr double max_fused_loads = 48;
constexpr double load_cost = 0.5;
constexpr double check_cost = 4;

/// One kernel's reading of a node.
struct Use {
    Graph::Index kernel;
    /// A hash of the slices and transposes on the way. Uses by one route read the same elements.
    std::uint64_t route;
    double reads;
};

/// What the users of a node ask of it.
struct Demand {
    Few<Use> uses;
    int depth = 0;
    bool must_store = false;
    /// The derivative of max looks for the winner by equality, so all must see the same rounding.
    bool must_repeat_exactly = false;
};

double own_cost(const Expr& node) {
    if (only_reindexes(node)) return 0;
    if (is_index_check(node)) return check_cost;
    const double operands = std::max(static_cast<double>(node.operands().size()) - 1, 1.0);
    if (node.info().family != Family::pointwise)
        return static_cast<double>(reduced_size(node)) * operands;
    return node.info().facts.cost * (node.info().arity == OpInfo::variadic ? operands : 1);
}

/// What one element of each node costs to compute afresh. A costly operand counts as a mere load if
/// it is shared, since it will then be stored.
std::vector<double> recomputation_costs(const Graph& graph) {
    constexpr double dear = 8;
    const std::vector<Graph::Index> uses = graph.use_counts();
    std::vector<double> costs(graph.size(), load_cost);
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        if (method_of(graph[node]) != Method::formula) continue;
        const auto repeats = static_cast<double>(reduced_size(graph[node]));
        double cost = own_cost(graph[node]);
        std::optional<Graph::Index> previous;
        for (const Graph::Index operand : graph.operands(node)) {
            const bool loaded = (own_cost(graph[operand]) >= dear && uses[operand] > 1) ||
                                size_of(graph[operand]) * 2 <= size_of(graph[node]);
            if (std::exchange(previous, operand) != operand)
                cost += repeats * (loaded ? std::min(load_cost, costs[operand]) : costs[operand]);
        }
        costs[node] = std::min(cost, 1e6);
    }
    return costs;
}

bool worth_storing(const Expr& node, const Demand& demand, double cost) {
    if (node.operands().empty()) return false;
    if (demand.depth > max_fused_depth || demand.uses.size() > max_uses) return true;
    if (only_reindexes(node)) return false;
    if (demand.must_repeat_exactly && demand.uses.size() > 1) return true;
    double reads = 0;
    for (const Use& use : demand.uses) reads += use.reads;
    const auto size = static_cast<double>(size_of(node));
    // Padding costs nothing once loops are cut at its edges, so its operand is the one to store.
    // Only the loops of a product, which reads it many times, cannot be cut there.
    if (node.op() == Op::unslice && size > 512 && reads <= 4 * size) return false;
    constexpr double fits_in_cache = 1 << 15;
    const double storing_cost = size == 1 ? 0 : size <= fits_in_cache ? 5 : 10;
    return (reads - size) * cost > size * storing_cost;
}

/// Passes the uses of a node on to its operand i.
void pass_on(const Expr& node, std::size_t i, const Demand& demand, Demand& below) {
    const Expr& operand = node.operand(i);
    const Method method = method_of(node);
    below.depth = std::max(below.depth, demand.depth + 1);
    // A loop's starts are written straight into its states.
    const bool is_start = node.op() == Op::scan &&
                          std::cmp_less(i, node.attribute<Loop>().states) && operand.rank() > 0;
    below.must_store |= (method == Method::whole && !is_start) ||
                        (node.op() == Op::gather && i == 0 && !is_index_check(node));
    below.must_repeat_exactly |= node.op() == Op::max || node.op() == Op::min ||
                                 (demand.must_repeat_exactly && only_reindexes(node));

    auto reads_per_element = static_cast<double>(reduced_size(node));
    if (is_start)
        reads_per_element =
            static_cast<double>(size_of(operand)) / std::max(demand.uses.front().reads, 1.0);
    std::uint64_t reindexing = 0;
    if (node.op() == Op::einsum) {
        const auto& [inputs, output, sizes] = node.attribute<Contraction>();
        if (inputs[i] != output)
            reindexing = detail::mix(node.attribute().hash(), boost::hash_value(inputs[i]));
    } else if (node.info().family != Family::pointwise) {
        reindexing = node.attribute().hash();
        const bool fills_part = node.op() == Op::concat || node.op() == Op::stack ||
                                node.op() == Op::unslice || method == Method::scatter;
        if (fills_part)
            reads_per_element = static_cast<double>(size_of(operand)) /
                                static_cast<double>(std::max(size_of(node), std::int64_t{1}));
        if (node.op() == Op::concat || node.op() == Op::stack) reindexing += i;
    }
    for (const Use& use : demand.uses) {
        const Use passed{use.kernel,
                         reindexing == 0 ? use.route : detail::mix(use.route, reindexing),
                         use.reads * reads_per_element};
        const auto same = [&](const Use& other) {
            return other.kernel == passed.kernel && other.route == passed.route;
        };
        if (below.uses.size() <= max_uses && std::ranges::none_of(below.uses, same))
            below.uses.push_back(passed);
    }
}

/// Stores more nodes, from the leaves up, until no kernel has too many loads.
void bound_kernels(const Graph& graph, const std::vector<bool>& is_fused,
                   std::vector<bool>& stored) {
    const std::vector<Graph::Index> uses = graph.use_counts();
    std::vector<double> loads(graph.size());
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        // Users may well share a kernel, and then an operand's loads count only once.
        for (const Graph::Index operand : graph.operands(node))
            loads[node] += (stored[operand] ? 1 : loads[operand]) / uses[operand];
        if (is_fused[node] && loads[node] > max_fused_loads) stored[node] = true;
    }
}

}  // namespace

bool is_index_check(const Expr& node) {
    return node.op() == Op::gather && node.operand(0).op() == Op::iota;
}

bool is_checked(const Expr& indices, const Dim& size) {
    if (indices.op() != Op::literal)
        return is_index_check(indices) && indices.operand(0).dim(0) == size;
    return std::ranges::all_of(indices.attribute<Literal>().values,
                               [end = static_cast<double>(size.value())](double index) {
                                   return index >= 0 && index < end;
                               });
}

Method method_of(const Expr& node) {
    switch (node.op()) {
        case Op::symbol:
        case Op::parameter:
        case Op::literal:
        case Op::project: return Method::given;
        case Op::unslice: {
            const auto& steps = node.attribute<Window>().steps;
            return steps.empty() || (steps.size() == 1 && std::abs(steps[0]) == 1)
                       ? Method::formula
                       : Method::scatter;
        }
        case Op::scatter_add: return Method::scatter;
        case Op::concat:
        case Op::stack:
            return node.operands().size() <= max_selected_parts ? Method::formula : Method::parts;
        case Op::slice:
        case Op::tril:
        case Op::triu:
        case Op::gather: return Method::formula;
        default: break;
    }
    const Family family = node.info().family;
    if (family == Family::leaf || family == Family::pointwise) return Method::formula;
    if ((family != Family::contraction && family != Family::reduction) || suits_blas(node))
        return Method::whole;
    return reduced_size(node) <= max_unrolled_reduction ? Method::formula : Method::reduction;
}

std::vector<bool> choose_stored(const Graph& graph, std::span<const Scalarized::Node> scalarized) {
    const std::vector<double> costs = recomputation_costs(graph);
    std::vector<Demand> demands(graph.size());
    for (const Graph::Index root : graph.roots()) demands[root].must_store = true;

    std::vector<bool> stored(graph.size());
    std::vector<bool> is_fused(graph.size());
    for (Graph::Index node = graph.size(); node-- > 0;) {
        const Expr& expr = graph[node];
        Demand demand = std::move(demands[node]);
        const auto& [is_split, is_read, row_axis, round] = scalarized[node];
        if (is_split) {
            stored[node] = is_read;
            continue;
        }
        // A bundle looks rows up by itself, but is not cut where a condition changes.
        if (is_read) demand.uses.push_back({graph.size(), 0, static_cast<double>(size_of(expr))});
        demand.must_store |= is_read && expr.op() != Op::gather && !only_reindexes(expr);
        if (demand.uses.empty() && !demand.must_store) continue;

        stored[node] = demand.must_store || method_of(expr) != Method::formula ||
                       worth_storing(expr, demand, costs[node]);
        is_fused[node] = !stored[node];
        if (stored[node]) demand = {.uses = {{node, 0, static_cast<double>(size_of(expr))}}};
        for (std::size_t i = 0; i < expr.operands().size(); ++i)
            pass_on(expr, i, demand, demands[graph.operands(node)[i]]);
    }
    bound_kernels(graph, is_fused, stored);
    return stored;
}

}  // namespace teq::compiler
