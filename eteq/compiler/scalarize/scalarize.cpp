// Takes small tensors apart into their entries, so that their zeros and ones fold away and they
// stay in registers. One axis may stay whole (see batches.cpp). For 6,000 rotations about z,
// vmap(Rz, t) @ [1, 0, 2] becomes three scalars for each of the 6,000 rows:
//
//     out0[i0, 0] = cos(t[i0])
//     out0[i0, 1] = sin(t[i0])
//     out0[i0, 2] = 2
//
// Whether that pays shows only afterwards. So all that can be taken apart is, and then the work is
// done again without the connected regions that came out too long, as dense products do.

#include "eteq/compiler/scalarize/scalarize.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include "eteq/compiler/ir/nodes.hpp"
#include "eteq/compiler/scalarize/entries.hpp"
#include "eteq/compiler/scalarize/memory.hpp"
#include "teq/builders/rows.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::compiler {
namespace {

/// The most entries and terms in one row of a node, and the most scalars that tensors may give in
/// all.
constexpr std::int64_t max_entries = 1024;
constexpr std::int64_t max_terms = 1 << 14;
constexpr std::int64_t max_scalars = 200'000;

bool only_shows_operand(const Expr& node) {
    return only_reindexes(node) || node.op() == Op::reshape;
}

std::int64_t longest_split_axis(const Expr& node) {
    return node.info().family == Family::movement ? max_moved_axis : max_split_axis;
}

std::vector<bool> find_candidates(const Graph& graph, const Memory& memory) {
    std::vector<bool> candidates(graph.size());
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        const Expr& expr = graph[node];
        const auto is_long = [&](const Dim& size) {
            return size.value() > longest_split_axis(expr);
        };
        candidates[node] = has_entries(expr) && !memory.is_fixed(node) &&
                           std::ranges::count_if(expr.shape(), is_long) <= 1 &&
                           (!only_shows_operand(expr) || candidates[graph.operands(node)[0]]);
    }
    return candidates;
}

/// Connected nodes with the same batch, which are taken apart together or not at all.
struct Region {
    /// The scalars that it takes, and the most that would still be better than whole tensors.
    double length = 0;
    double budget = 0;
    int operations = 0;
    /// Whether it treats the entries of a row differently, or looks rows up. If it does neither,
    /// one loop over all entries serves as well.
    bool has_structure = false;
};

class Splitter {
public:
    Splitter(const Graph& graph, const std::vector<bool>& sensitive, Memory& memory,
             const Batches& batches)
        : graph_{graph},
          sensitive_{sensitive},
          memory_{memory},
          batches_{batches},
          result_{std::vector<Scalarized::Node>(graph.size()), batches.counts},
          entries_(graph.size()),
          regions_(graph.size()),
          sets_{graph.size()} {}

    void run(const std::vector<bool>& wanted) {
        for (Graph::Index node = 0; node < graph_.size(); ++node) {
            if (wanted[node] && split(node)) continue;
            for (const Graph::Index operand : graph_.operands(node))
                follow_in_memory(node, operand);
        }
        for (const Graph::Index root : graph_.roots()) nodes()[root].is_read |= is_split(root);
    }

    /// The split nodes whose regions are worth it. A single number goes along with any that is.
    [[nodiscard]] std::vector<bool> profitable() {
        std::vector<Region> totals(graph_.size());
        for (Graph::Index node = 0; node < graph_.size(); ++node) {
            Region& total = totals[sets_.find_set(node)];
            total.length += regions_[node].length;
            // A store counts half, since it can run beside arithmetic.
            if (nodes()[node].is_read)
                total.length += static_cast<double>(entries_[node].size()) / 2;
            total.budget += regions_[node].budget;
            total.operations += regions_[node].operations;
            total.has_structure |= regions_[node].has_structure;
        }
        std::vector<bool> kept(graph_.size());
        bool has_tensors = false;
        for (Graph::Index node = 0; node < graph_.size(); ++node) {
            const Region& total = totals[sets_.find_set(node)];
            const Batch batch = batches_.rows[node].batch;
            const bool is_short = batch == none || batches_.counts[batch] <= max_split_axis;
            const bool pays = total.length <= total.budget &&
                              (is_short || (total.has_structure && total.operations > 1));
            const bool is_single = is_split(node) && size_of(graph_[node]) == 1;
            kept[node] = is_single || (is_split(node) && pays);
            has_tensors |= kept[node] && !is_single;
        }
        constexpr int few = 64;
        return has_tensors || std::ranges::count(kept, true) > few ? kept
                                                                   : std::vector<bool>(kept.size());
    }

    [[nodiscard]] bool is_split(Graph::Index node) const { return result_.nodes[node].is_split; }

    Scalarized finish() && {
        for (Graph::Index node = 0; node < graph_.size(); ++node) {
            if (!is_split(node) || !nodes()[node].is_read) continue;
            for (std::size_t offset = 0; const Entry entry : entries_[node])
                result_.stores.push_back(
                    {node, offset++, result_.scalars.settle(entry, memory_.dtype_of(graph_[node])),
                     batches_.rows[node].batch});
        }
        for (ScalarId id = 0; id < result_.scalars.size(); ++id)
            if (const Scalar& scalar = result_.scalars[id]; scalar.kind == Scalar::Kind::load)
                nodes()[result_.scalars.load_of(scalar).node].is_read = true;
        return std::move(result_);
    }

private:
    std::vector<Scalarized::Node>& nodes() { return result_.nodes; }

    void follow_in_memory(Graph::Index node, Graph::Index operand) {
        Scalarized::Node& below = nodes()[operand];
        below.is_read |= below.is_split;
        nodes()[node].round = std::max(nodes()[node].round, below.round + (below.is_split ? 1 : 0));
    }

    /// Whether a node would take so many scalars that no region with it could pay. Zeros in a
    /// factor leave terms out, and what only moves scalars takes none.
    [[nodiscard]] bool is_hopeless(Graph::Index node, std::int64_t terms) const {
        const bool multiplies = graph_[node].info().facts.linear == Linear::in_each;
        double share = multiplies ? 1 : 0;
        bool has_scalars = false;
        for (const Graph::Index operand : graph_.operands(node)) {
            const Entries& entries = entries_[operand];
            const double own = memory_.is_fixed(operand) ? 0.25
                               : entries.empty()
                                   ? 1
                                   : 1 - static_cast<double>(std::ranges::count(entries, Entry{})) /
                                             static_cast<double>(entries.size());
            share = multiplies ? share * own : std::max(share, own);
            has_scalars |= is_split(operand);
        }
        if (has_scalars &&
            (graph_[node].info().family == Family::movement || only_shows_operand(graph_[node])))
            return false;
        return share * static_cast<double>(terms) > (has_scalars ? 512 : 200);
    }

    /// Returns false, with nothing done, if the node is too large.
    bool split(Graph::Index node) {
        const Expr& expr = graph_[node];
        const auto operands = graph_.operands(node);
        const auto [batch, axis] = batches_.rows[node];
        std::vector<int> axes = axis == none ? std::vector<int>{} : detail::row_axes(expr, axis);
        // Rows that start here, as those of an identity do, are worked out one by one and packed.
        const int kept_axis = axes.empty() ? none : axis;
        axes.resize(operands.size(), none);
        std::vector<Extents> extents;
        for (std::size_t i = 0; i < operands.size(); ++i)
            extents.push_back(row_extents(expr.operand(i), axes[i]));

        const Extents own = row_extents(expr, kept_axis);
        const bool moves_entries = !operands.empty() && is_split(operands[0]);
        const auto is_too_large = [&](const Extents& sizes) {
            return volume(sizes) > max_terms || std::ranges::any_of(sizes, [&](std::int64_t size) {
                       return size > (moves_entries ? longest_split_axis(expr) : max_split_axis);
                   });
        };
        const std::int64_t terms = volume(own) * reduced_size(expr);
        if (is_too_large(own) || std::ranges::any_of(extents, is_too_large) || terms > max_terms ||
            volume(row_extents(expr, axis)) > max_entries || is_hopeless(node, terms) ||
            (only_shows_operand(expr) && !is_split(operands[0])) ||
            (terms > 1 && result_.scalars.size() > max_scalars + 4 * std::int64_t{graph_.size()}))
            return false;

        const ScalarId before = result_.scalars.size();
        const DType working = memory_.concrete(detail::working_dtype(expr));
        std::vector<Entries> given;
        for (std::size_t i = 0; i < operands.size(); ++i) {
            const bool is_condition = expr.op() == Op::where && i == 0;
            given.push_back(fetch(node, operands[i], {axes[i] == none ? none : batch, axes[i]}));
            for (Entry& entry : given.back())
                entry = result_.scalars.convert(entry, is_condition ? DType::boolean : working);
        }
        const EntryRule rule{result_.scalars,
                             expr,
                             kept_axis,
                             given,
                             extents,
                             memory_.dtype_of(expr),
                             {working, sensitive_[node]}};
        entries_[node] = rule.apply();
        if (kept_axis != axis)
            entries_[node] =
                packed(result_.scalars, entries_[node], own, {batch, axis}, rule.result);
        nodes()[node].is_split = true;
        nodes()[node].row_axis = axis;
        measure(node, before, terms, own, extents);
        return true;
    }

    Entries fetch(Graph::Index user, Graph::Index node, const Rows& rows) {
        if (!is_split(node) || batches_.rows[node] != rows) {
            follow_in_memory(user, node);
            regions_[user].has_structure |= graph_[node].op() == Op::gather;
            return memory_.entries(result_, node, rows);
        }
        nodes()[user].round = std::max(nodes()[user].round, nodes()[node].round);
        if (rows.batch == batches_.rows[user].batch && size_of(graph_[node]) > 1 &&
            size_of(graph_[user]) > 1)
            sets_.union_set(user, node);
        return entries_[node];
    }

    /// A sum often shares an instruction with a product. Rows that lie apart are loaded one by one.
    [[nodiscard]] double instructions(const Scalar& scalar) const {
        if (scalar.kind == Scalar::Kind::constant) return 0;
        if (scalar.kind == Scalar::Kind::load && scalar.batch != none)
            return result_.scalars.load_of(scalar).index.back().is_constant() ? 4 : 1;
        return scalar.is(Op::add) || scalar.is(Op::sub) || scalar.is(Op::mul) ? 0.6 : 1;
    }

    /// Whole tensors take a few instructions for each node, and two for each vector of its terms.
    /// With a batch they too could have full vectors, but only by transposing short axes.
    void measure(Graph::Index node, ScalarId first, std::int64_t terms, const Extents& own,
                 std::span<const Extents> extents) {
        const Expr& expr = graph_[node];
        Region& region = regions_[node];
        for (ScalarId id = first; id < result_.scalars.size(); ++id)
            region.length += instructions(result_.scalars[id]);
        constexpr std::int64_t lanes = 8;
        std::int64_t longest = 1;
        for (const std::int64_t size : own) longest = std::max(longest, size);
        const std::int64_t least_vector = nodes()[node].row_axis == none ? 4 : lanes;
        const auto width =
            static_cast<double>(longest < least_vector ? 1 : std::min(longest, lanes));
        const bool is_free = only_shows_operand(expr);
        const Batch batch = batches_.rows[node].batch;
        const double start = batch != none && batches_.counts[batch] > max_split_axis ? 0.5 : 6;
        region.budget = is_free ? start / 3 : start + 2 * static_cast<double>(terms) / width;
        region.operations = is_free ? 0 : 1;
        region.has_structure |=
            std::ranges::any_of(extents,
                                [&](const Extents& operand) {
                                    return volume(operand) != volume(own) && volume(operand) > 1;
                                }) ||
            expr.op() == Op::stack;
    }

    const Graph& graph_;
    const std::vector<bool>& sensitive_;
    Memory& memory_;
    const Batches& batches_;
    Scalarized result_;
    std::vector<Entries> entries_;
    /// Each node's share of its region.
    std::vector<Region> regions_;
    boost::disjoint_sets_with_storage<> sets_;
};

}  // namespace

Scalarized scalarize(const Graph& graph, const std::vector<bool>& sensitive, DType real) {
    Memory memory{graph, real};
    const std::vector<bool> candidates = find_candidates(graph, memory);
    const Batches batches = find_batches(graph, candidates);
    Splitter trial{graph, sensitive, memory, batches};
    trial.run(candidates);
    const std::vector<bool> kept = trial.profitable();
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        if (kept[node] == trial.is_split(node)) continue;
        Splitter splitter{graph, sensitive, memory, batches};
        splitter.run(kept);
        return std::move(splitter).finish();
    }
    return std::move(trial).finish();
}

}  // namespace teq::compiler
