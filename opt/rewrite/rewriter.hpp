#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include <teq/graph.hpp>
#include <teq/simplify.hpp>

#include "teq/algebra/analysis.hpp"
#include "teq/algebra/match.hpp"
#include "teq/algebra/product.hpp"
#include "teq/ir/expr_map.hpp"

namespace teq::opt {

using namespace algebra;

/// A node, and two of its axes to exchange.
using Swap = std::tuple<Expr, int, int>;

/// What is known of the symmetries of nodes, and what is being worked out; see `swap_parity`.
struct SwapFacts {
    boost::unordered_flat_map<Swap, int> parities;
    std::vector<Swap> waiting;
};

/// The one driver: applies rules from the leaves up, until none matches. A rule may return a
/// smaller shape or another real type than its node has, and the driver makes up for it.
class Rewriter : public Driver {
public:
    /// Graphs with more nodes than this get only the rules that take constant time.
    static constexpr std::size_t large_graph = 4096;

    /// Rewrites the results of a loop's body, and keeps their types.
    using BodyRewriter = std::function<std::vector<Expr>(const std::vector<Expr>&)>;

    Rewriter(const RuleSet& rules, Goal goal, StepListener on_step, BodyRewriter rewrite_body);

    /// What becomes of the graph's roots.
    std::vector<Expr> sweep(const Graph& graph);
    /// What becomes of the roots when the node `site` is replaced by a settled expression.
    std::vector<Expr> replace(const Graph& graph, Graph::Index site, const Expr& replacement);
    /// What becomes of a few new nodes on top of settled ones.
    Expr settle(const Expr& expr);
    /// The same without reporting, for an expression that may not end up in the result.
    Expr settle_quietly(const Expr& expr);
    /// What one rule makes of the node, not yet settled; undefined if it does not apply.
    Expr apply(const Rule& rule, Subject& subject);

    /// Grows with the work done so far, in the same way on every machine.
    [[nodiscard]] std::size_t effort() const { return effort_; }
    void spend(std::size_t effort) { effort_ += effort; }
    [[nodiscard]] bool for_length() const { return goal_ == Goal::length; }
    [[nodiscard]] bool is_large() const { return large_; }
    /// Whether the node at hand may be changed only in ways that keep its last bit.
    [[nodiscard]] bool keeps_rounding() const { return keeps_rounding_; }
    /// Whether the node is one of a large graph's scalars, of which nothing is remembered.
    [[nodiscard]] bool is_hurried(const Expr& node) const {
        return large_ && node.shape().empty() && node.op() != Op::einsum;
    }
    /// Whether taking this node apart for one user would repeat work that others need.
    [[nodiscard]] bool is_shared(const Expr& node) const { return shared_.contains(node); }
    void share(const Expr& node);
    /// Whether a rule may take a size not to be 0. Of a named one that is so only while `assumed`
    /// is set, which then lists the names for its owner to check.
    bool assume_nonzero(const Dim& size);
    void note_assumptions_in(std::set<std::string>* assumed) { assumed_ = assumed; }
    SwapFacts& swap_facts() { return swap_facts_; }

private:
    Expr with_body_rewritten(const Expr& loop);
    Expr settle_node(const Expr& node);
    Expr apply_first_rule(const Expr& node);

    const RuleSet& rules_;
    Goal goal_;
    StepListener on_step_;
    BodyRewriter rewrite_body_;
    ExprMap<Expr> settled_;
    ExprSet shared_;
    SwapFacts swap_facts_;
    std::set<std::string>* assumed_ = nullptr;
    bool large_ = false;
    bool keeps_rounding_ = false;
    bool quiet_ = false;
    int depth_ = 0;
    int steps_left_ = 0;
    std::size_t effort_ = 0;
};

/// `value` with exactly this type, by broadcasting and casting.
Expr with_type(const Expr& value, const Type& type);

}  // namespace teq::opt
