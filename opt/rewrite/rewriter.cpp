// The simplifier's driver. It goes from the leaves up and applies the first rule that matches a
// node, then settles whatever that rule built, until no rule matches. In log(exp(x + x)) the sum
// becomes 2*x before the logarithm is looked at. Fixed budgets, never a clock, end rules that do
// not finish.

#include "opt/rewrite/rewriter.hpp"

#include <algorithm>
#include <utility>

#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "opt/rewrite/rounding.hpp"
#include "teq/ir/lists.hpp"

namespace teq::opt {
namespace {

// What one node of the input may set off. They also bound the call stack.
constexpr int max_nested_steps = 96;
constexpr int max_steps = 4000;

/// Sets a variable until the end of the scope.
template <class T>
class Scoped {
public:
    Scoped(T& variable, T value) : variable_{variable}, old_{std::exchange(variable, value)} {}
    Scoped(const Scoped&) = delete;
    Scoped& operator=(const Scoped&) = delete;
    ~Scoped() { variable_ = old_; }

private:
    T& variable_;
    T old_;
};

/// The node on new operands. Only ops whose type rule is strict need the old real types back.
Expr with_operands(const Expr& node, Operands& operands) {
    if (std::ranges::equal(operands, node.operands())) return node;
    const Op op = node.op();
    if (op == Op::scan || op == Op::tuple || op == Op::call || op == Op::custom) {
        for (std::size_t i = 0; i < operands.size(); ++i)
            operands[i] = with_type(operands[i], node.operand(i).type());
    }
    return rebuild(node, operands);
}

/// Real arithmetic reads an integer through a cast. Otherwise regrouping could make `k/2 + j/2` a
/// sum of integers, which wraps around, or open `t1 - t0` and round its terms.
void cast_integers(const Expr& node, Operands& operands) {
    if (!is_real(node.dtype()) ||
        !(is_arithmetic(node) || node.op() == Op::pow || node.op() == Op::einsum))
        return;
    for (Expr& operand : operands)
        if (operand.dtype() == DType::i64) operand = cast(operand, node.dtype());
}

/// How often each node is used, but with x + x counting once, since it becomes 2*x.
std::vector<Graph::Index> user_counts(const Graph& graph) {
    std::vector<Graph::Index> counts = graph.use_counts();
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        const auto operands = graph.operands(node);
        for (std::size_t i = 1; i < operands.size(); ++i)
            if (operands[i] == operands[i - 1] && graph[node].op() == Op::add)
                --counts[operands[i]];
    }
    return counts;
}

Expr in_place_of(const Expr& node, Expr value) {
    if (&value.type() == &node.type()) return value;
    if (!is_real(node.dtype()) || !is_real(value.dtype())) return with_type(value, node.type());
    return value.shape() == node.shape() ? value : broadcast_to(value, node.shape());
}

}  // namespace

Expr with_type(const Expr& value, const Type& type) {
    if (type.dtype == DType::tuple || &value.type() == &type) return value;
    const Expr converted = cast(value, type.dtype);
    return value.shape() == type.shape ? converted : broadcast_to(converted, type.shape);
}

Rewriter::Rewriter(const RuleSet& rules, Goal goal, StepListener on_step, BodyRewriter rewrite_body)
    : rules_{rules},
      goal_{goal},
      on_step_{std::move(on_step)},
      rewrite_body_{std::move(rewrite_body)} {}

std::vector<Expr> Rewriter::sweep(const Graph& graph) {
    large_ = graph.size() > large_graph;
    const std::vector<Graph::Index> users = user_counts(graph);
    const std::vector<bool> sensitive =
        for_length() ? std::vector<bool>(graph.size()) : find_sensitive(graph);
    std::vector<Expr> results(graph.size());
    Operands operands;
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        operands.clear();
        for (const Graph::Index operand : graph.operands(node))
            operands.push_back(results[operand]);
        // What the rules leave behind is freed while it is still in the cache.
        for (const Graph::Index operand : graph.operands(node))
            if (users[operand] == 1) results[operand] = {};
        steps_left_ = max_steps;
        const Scoped keeps_rounding{keeps_rounding_, bool{sensitive[node]}};
        cast_integers(graph[node], operands);
        const Expr rebuilt = with_operands(graph[node], operands);
        results[node] =
            settle_node(rebuilt.op() == Op::scan ? with_body_rewritten(rebuilt) : rebuilt);
        if (users[node] > 1 && !for_length()) share(results[node]);
    }
    return mapped(graph.roots(), [&](Graph::Index root) { return results[root]; });
}

std::vector<Expr> Rewriter::replace(const Graph& graph, Graph::Index site,
                                    const Expr& replacement) {
    const Scoped quiet{quiet_, true};
    std::vector<Expr> changed(graph.size());
    const auto current = [&](Graph::Index node) -> const Expr& {
        return changed[node].defined() ? changed[node] : graph[node];
    };
    changed[site] = replacement;
    Operands operands;
    for (Graph::Index node = site + 1; node < graph.size(); ++node) {
        const auto inputs = graph.operands(node);
        if (std::ranges::none_of(inputs, [&](auto i) { return changed[i].defined(); })) continue;
        operands.clear();
        for (const Graph::Index operand : inputs) operands.push_back(current(operand));
        steps_left_ = max_steps;
        changed[node] = settle_node(with_operands(graph[node], operands));
    }
    return mapped(graph.roots(), [&](Graph::Index root) { return current(root); });
}

Expr Rewriter::settle(const Expr& expr) {
    if (is_hurried(expr)) return settle_node(expr);
    if (const auto known = settled_.find(expr); known != settled_.end()) return known->second;
    if (depth_ >= max_nested_steps) return expr;
    const Scoped depth{depth_, depth_ + 1};
    Operands operands;
    for (const Expr& operand : expr.operands()) operands.push_back(settle(operand));
    const Expr node = with_operands(expr, operands);
    Expr result = settle_node(node);
    if (node != expr) settled_.insert_or_assign(expr, result);
    return result;
}

Expr Rewriter::settle_quietly(const Expr& expr) {
    const Scoped quiet{quiet_, true};
    if (depth_ == 0) steps_left_ = max_steps;
    return settle(expr);
}

Expr Rewriter::with_body_rewritten(const Expr& loop) {
    Loop rewritten = loop.attribute<Loop>();
    const auto results = rewritten.body.operands();
    std::vector<Expr> roots{results.begin(), results.end()};
    // A body sees nothing of the graph around it, so a floor stands in for what is sensitive there.
    if (keeps_rounding_)
        for (const Expr& result : results) roots.push_back(floor(result));
    rewritten.body = tuple(std::span<const Expr>{rewrite_body_(roots)}.first(results.size()));
    return make(Op::scan, loop.operands(), std::move(rewritten));
}

Expr Rewriter::settle_node(const Expr& node) {
    if (is_hurried(node)) return apply_first_rule(node);
    // Until it is done the node stands for itself, which ends any cycle of rules.
    const auto [entry, is_new] = settled_.try_emplace(node, node);
    if (!is_new) return entry->second;
    Expr result = apply_first_rule(node);
    if (result != node) settled_.insert_or_assign(node, result);
    return result;
}

Expr Rewriter::apply_first_rule(const Expr& node) {
    if (steps_left_ <= 0 || depth_ >= max_nested_steps) return node;
    effort_ += 1 + node.operands().size();
    const Scoped depth{depth_, depth_ + 1};
    Subject subject{node};
    for (const Rule* rule : rules_[node.op()]) {
        Expr after = apply(*rule, subject);
        if (!after.defined()) continue;
        --steps_left_;
        if (on_step_ && !quiet_) on_step_(rule->name(), node, after);
        // An operand is settled already; in a large graph nothing may remember that.
        if (std::ranges::find(node.operands(), after) != node.operands().end()) return after;
        Expr result = settle(after);
        if (result != node) return result;
    }
    return node;
}

Expr Rewriter::apply(const Rule& rule, Subject& subject) {
    const Expr& node = subject.node();
    Expr after = subject.apply(rule, *this);
    if (!after.defined()) return after;
    after = in_place_of(node, std::move(after));
    return after == node ? Expr{} : after;
}

bool Rewriter::assume_nonzero(const Dim& size) {
    if ((size - 1).is_never_negative()) return true;
    if (size.literal() || assumed_ == nullptr) return false;
    for (const std::string& name : size.names()) assumed_->insert(name);
    return true;
}

void Rewriter::share(const Expr& node) {
    // Views, sums and products may be taken apart even so, and then their operands are shared.
    Operands pending{node};
    while (!pending.empty()) {
        const Expr next = std::move(pending.back());
        pending.pop_back();
        const bool hurried = is_hurried(next);
        if (next.operands().empty() || (hurried && !is_arithmetic(next))) continue;
        if (!shared_.insert(next).second) continue;
        if (next.op() == Op::neg || (!hurried && (is_arithmetic(next) || next.op() == Op::einsum)))
            pending.insert(pending.end(), next.operands().begin(), next.operands().end());
    }
}

}  // namespace teq::opt
