// Some rules help only sometimes: multiplying out lengthens (x + 1)^9, but shortens (x + 1)^2 - 1.
// So each is tried on each part of the formula, and kept only if the whole then prints shorter.

#include "opt/rewrite/search.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <teq/print.hpp>

#include "teq/algebra/kinds.hpp"

namespace teq::opt {
namespace {

/// In the driver's units of effort and in nodes measured, each of which is about a microsecond.
constexpr std::size_t search_budget = 40'000;
constexpr std::size_t cost_of_trial = 10;

/// How often inputs are named. Of two formulas of one length, a*(b + 1) is simpler than a*b + a.
std::size_t mentions_in(std::span<const Expr> roots) {
    const Graph graph{roots};
    const std::vector<Graph::Index> uses = graph.use_counts();
    std::size_t mentions = 0;
    for (Graph::Index node = 0; node < graph.size(); ++node)
        if (graph[node].op() == Op::symbol) mentions += uses[node];
    return mentions;
}

/// Steepest descent on the printed length, which takes in all that the formula shares.
class Search {
public:
    Search(std::vector<Expr> roots, const RuleSet& trials, Rewriter& rewriter,
           const StepListener& on_step)
        : roots_{std::move(roots)},
          size_{formula_size(roots_)},
          trials_{trials},
          rewriter_{rewriter},
          on_step_{on_step},
          budget_{rewriter.effort() + search_budget} {}

    std::vector<Expr> run() {
        // A part that was tried is not tried again until all others have been.
        for (bool improved = true; improved && has_budget();) {
            improved = false;
            tried_.clear();
            while (improve()) improved = true;
        }
        return std::move(roots_);
    }

private:
    struct Move {
        const Rule* rule;
        Expr replacement;
    };

    [[nodiscard]] bool has_budget() const { return spent_ + rewriter_.effort() < budget_; }

    bool improve() {
        const Graph graph{roots_};
        const std::vector<bool> whole = whole_parts(graph, true);
        spent_ += graph.size() / 4;
        for (Graph::Index node = graph.size(); node-- > 0 && has_budget();) {
            if (!whole[node] || trials_[graph[node].op()].empty()) continue;
            const auto [entry, is_new] = version_tried_.try_emplace(graph[node], version_);
            if (!is_new && entry->second == version_) continue;
            if (!tried_.insert(graph[node]).second) continue;
            entry->second = version_;
            if (improve_at(graph, node)) return true;
        }
        return false;
    }

    bool improve_at(const Graph& graph, Graph::Index site) {
        const Move* best = nullptr;
        for (const Move& move : moves_at(graph[site])) {
            if (!has_budget()) break;
            spent_ += graph.size();
            std::vector<Expr> roots = rewriter_.replace(graph, site, move.replacement);
            // Moves at different parts often lead to the same whole.
            if (roots.size() == 1 && !measured_.insert(roots[0]).second) continue;
            const std::size_t size = formula_size(roots);
            if (size < size_ || (size == size_ && mentions_in(roots) < mentions_in(roots_))) {
                size_ = size;
                roots_ = std::move(roots);
                best = &move;
            }
        }
        if (best == nullptr) return false;
        ++version_;
        if (on_step_) on_step_(best->rule->name(), graph[site], best->replacement);
        return true;
    }

    const std::vector<Move>& moves_at(const Expr& site) {
        const auto [entry, is_new] = moves_.try_emplace(site);
        std::vector<Move>& moves = entry->second;
        if (!is_new) return moves;
        Subject subject{site};
        for (const Rule* rule : trials_[site.op()]) {
            if (!has_budget()) break;
            const Expr after = rewriter_.apply(*rule, subject);
            if (!after.defined()) continue;
            spent_ += cost_of_trial;
            Expr settled = rewriter_.settle_quietly(after);
            if (settled != site &&
                std::ranges::find(moves, settled, &Move::replacement) == moves.end())
                moves.push_back({rule, std::move(settled)});
        }
        return moves;
    }

    std::vector<Expr> roots_;
    std::size_t size_;
    const RuleSet& trials_;
    Rewriter& rewriter_;
    const StepListener& on_step_;
    std::size_t budget_;
    std::size_t spent_ = 0;
    int version_ = 0;
    ExprMap<std::vector<Move>> moves_;
    ExprMap<int> version_tried_;
    ExprSet tried_;
    ExprSet measured_;
};

}  // namespace

std::vector<bool> whole_parts(const Graph& graph, bool denominators) {
    std::vector<bool> whole(graph.size());
    for (const Graph::Index root : graph.roots()) whole[root] = true;
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        const Expr& user = graph[node];
        for (const Graph::Index operand : graph.operands(node)) {
            const Expr& part = graph[operand];
            const bool divides = denominators && user.op() == Op::div && part == user.operand(1);
            if (divides ||
                (!(is_sum(user) && is_sum(part)) && !(is_product(user) && is_product(part))))
                whole[operand] = true;
        }
    }
    return whole;
}

std::vector<Expr> shorten(std::vector<Expr> roots, const RuleSet& trials, Rewriter& rewriter,
                          const StepListener& on_step) {
    return Search{std::move(roots), trials, rewriter, on_step}.run();
}

Expr shortest(std::span<const Expr> candidates, Rewriter& rewriter) {
    if (candidates.size() == 1) return candidates[0];
    Expr best;
    std::size_t least = std::numeric_limits<std::size_t>::max();
    for (const Expr& candidate : candidates) {
        if (&*std::ranges::find(candidates, candidate) != &candidate) continue;
        const Expr settled = rewriter.settle_quietly(candidate);
        const std::size_t size = formula_size(settled);
        rewriter.spend(size);
        if (size < least) {
            least = size;
            best = settled;
        }
    }
    return best;
}

}  // namespace teq::opt
