// Trades time for memory in the gradient of a long loop. A loop of 1,000,000 steps becomes 1,000
// segments of 1,000 steps, and records its states only where a segment starts. The backward loop
// runs each segment forward again just before it needs that segment's states.
//
// Loops that pass recorded states to each other form a chain, which is longer for higher
// derivatives. All loops of a chain are cut into the same segments.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <boost/pending/disjoint_sets.hpp>

#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "opt/order/order.hpp"
#include "teq/builders/loop.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::order {
namespace {

Expr step_count(std::int64_t number) { return cast(number, DType::i64); }

/// About the root of `length`. A divisor is preferred, since inner loops then need no bound.
std::int64_t segment_size(std::int64_t length) {
    const auto root = static_cast<std::int64_t>(std::ceil(std::sqrt(length)));
    for (std::int64_t size = root; 2 * size > root; --size)
        if (length % size == 0) return size;
    return root;
}

/// Zero, but computing it throws the LimitError that a loop of `length` steps would for this bound.
Expr zero_within_limit(const Expr& bound, std::int64_t length) {
    const Expr excess = where(bound > step_count(length), bound, step_count(0));
    const auto stay = [](States states, std::span<const Expr>) { return Step{{states[0]}}; };
    return scan(stay, {excess}, {}, {.length = length, .bounded = true}).states[0];
}

/// Turns each loop of one chain into an outer loop over segments, around an inner one over steps.
class LoopChain {
public:
    LoopChain(const Loop& form, const ExprSet& passed)
        : passed_{passed},
          length_{form.length.value()},
          size_{segment_size(length_)},
          count_{(length_ + size_ - 1) / size_},
          outer_bound_{form.bounded ? 1 : 0},
          inner_bound_{form.bounded || length_ % size_ != 0 ? 1 : 0},
          steps_{step_count(length_)},
          segments_{step_count(count_)} {}

    /// Nests the chain's next loop, whose operands have become `operands`.
    void add(const Expr& node, std::span<const Expr> operands) {
        const auto& form = node.attribute<Loop>();
        const bool finds_bound = form.bounded && !detail::has_fixed_bound(form);
        if (form.bounded && !finds_bound && links_.empty()) settle_bound(operands[0]);
        Link link{node, {operands.begin(), operands.end()}};
        for (const Expr& operand : node.operands()) {
            if (!passed_.contains(operand)) continue;
            const std::size_t source = numbers_.at(operand.operand(0));
            link.sources.insert(source);
            link.sources.insert(links_[source].sources.begin(), links_[source].sources.end());
        }

        std::vector<Expr> starts{form.reverse ? (segments_ - 1) * size_ : step_count(0)};
        if (form.bounded)
            starts.insert(starts.begin(),
                          finds_bound ? goes_on(operands[0], starts[0]) : segments_);
        starts.insert(starts.end(), operands.begin(), operands.begin() + form.states);
        std::vector<Expr> records;
        for (const std::size_t source : link.sources)
            for (int k = 0; k < links_[source].form().states; ++k)
                records.push_back(record(links_[source], k));
        link.outer = detail::make_scan(
            [&](States states, States items) {
                return outer_step(link, finds_bound, states, items);
            },
            starts, records, {count_, form.reverse, form.bounded});
        if (finds_bound) {
            segments_ = project(link.outer, 0);
            steps_ = project(link.outer, 1) + zero_within_limit(project(link.outer, 2), length_);
        }
        numbers_.emplace(node, links_.size());
        links_.push_back(std::move(link));
    }

    /// What stands for a result of one of the loops, other than a stack that is passed on.
    [[nodiscard]] Expr result(const Expr& old) const {
        const Link& link = links_[numbers_.at(old.operand(0))];
        const int k = old.attribute<Position>().value;
        if (k == 0 && link.form().bounded) return steps_;
        if (k < link.form().states) return project(link.outer, outer_bound_ + 1 + k);
        const Expr segments =
            project(link.outer, 2 * link.outer.attribute<Loop>().states + k - link.form().states);
        const Shape rows = detail::splice(old.shape(), 0, 1, Shape{count_ * size_});
        return slice(reshape(segments, rows), 0, {.stop = length_});
    }

private:
    struct Link {
        Expr node;
        std::vector<Expr> operands;
        /// The links whose stacks it needs, directly or not.
        std::set<std::size_t> sources{};
        /// Its states are its bound if it has one, the segment's first position, and the old
        /// states.
        Expr outer{};

        [[nodiscard]] const Loop& form() const { return node.attribute<Loop>(); }
    };

    void settle_bound(const Expr& bound) {
        steps_ =
            clip(bound, step_count(0), step_count(length_)) + zero_within_limit(bound, length_);
        segments_ = floor_divide(steps_ + (size_ - 1), size_);
    }

    [[nodiscard]] Expr steps_left(const Expr& bound, const Expr& position) const {
        return minimum(minimum(bound, step_count(length_)) - position, step_count(size_));
    }

    [[nodiscard]] Expr goes_on(const Expr& bound, const Expr& position) const {
        return where(steps_left(bound, position) > 0, step_count(count_), step_count(0));
    }

    /// State k of a link as it entered each segment.
    [[nodiscard]] Expr record(const Link& link, int k) const {
        return project(link.outer, link.outer.attribute<Loop>().states + outer_bound_ + 1 + k);
    }

    /// Stack k of a segment, as the old loop numbers its stacks.
    [[nodiscard]] Expr stack_of(const Expr& inner, int k) const {
        const int states = inner.attribute<Loop>().states;
        return project(inner, states + inner_bound_ + k);
    }

    [[nodiscard]] Step outer_step(const Link& link, bool finds_bound, States states,
                                  States records) const {
        const Expr& first = states[outer_bound_];
        ExprMap<Expr> repeated;
        for (const std::size_t number : link.sources) {
            const Link& source = links_[number];
            const Expr inner =
                segment(source, false, first, records.first(source.form().states), repeated);
            repeated.emplace(source.node, inner);
            records = records.subspan(source.form().states);
        }
        const Expr inner =
            segment(link, finds_bound, first, states.subspan(outer_bound_ + 1), repeated);

        Step next{{states.begin(), states.begin() + outer_bound_}};
        next.states.push_back(finds_bound ? first + project(inner, 0)
                                          : first + (link.form().reverse ? -size_ : size_));
        for (int k = 0; k < link.form().states; ++k)
            next.states.push_back(project(inner, inner_bound_ + k));
        if (finds_bound) next.states[0] = goes_on(next.states[2], next.states[1]);
        for (int k = 0; k < std::ssize(link.form().body.operands()); ++k)
            next.outputs.push_back(stack_of(inner, k));
        return next;
    }

    /// The inner loop over the positions from `first` on. Its states are its bound, if it has one,
    /// and then those of the old loop.
    [[nodiscard]] Expr segment(const Link& link, bool finds_bound, const Expr& first,
                               States entering, const ExprMap<Expr>& repeated) const {
        const Loop& form = link.form();
        std::vector<Expr> sequences;
        for (int k = form.states; k < form.states + form.sequences; ++k) {
            const Expr& old = link.node.operand(k);
            if (passed_.contains(old))
                sequences.push_back(stack_of(
                    repeated.at(old.operand(0)),
                    old.attribute<Position>().value - old.operand(0).attribute<Loop>().states));
            else
                sequences.push_back(gather(
                    link.operands[k], minimum(first + arange(size_), step_count(length_ - 1))));
        }
        std::vector<Expr> starts{entering.begin(), entering.end()};
        if (inner_bound_ > 0)
            starts.insert(starts.begin(), steps_left(finds_bound ? entering[0] : steps_, first));

        const auto step = [&](States states, std::span<const Expr> items) {
            std::vector<Expr> arguments = link.operands;
            std::ranges::copy(
                items, std::ranges::copy(states.subspan(inner_bound_), arguments.begin()).out);
            Step next = apply_body(link.node, arguments);
            if (inner_bound_ > 0)
                next.states.insert(next.states.begin(),
                                   finds_bound ? steps_left(next.states[0], first) : states[0]);
            return next;
        };
        return detail::make_scan(step, starts, sequences, {size_, form.reverse, inner_bound_ > 0});
    }

    const ExprSet& passed_;
    std::int64_t length_;
    /// The steps in a segment, and the most segments.
    std::int64_t size_;
    std::int64_t count_;
    /// 1 if the outer, or the inner, loops have a bound as their first state; else 0.
    int outer_bound_;
    int inner_bound_;
    /// How many steps and segments are taken.
    Expr steps_;
    Expr segments_;
    std::vector<Link> links_;
    ExprMap<std::size_t> numbers_;
};

/// For each loop in a chain that would record more than `budget` bytes, the chain's number.
ExprMap<Graph::Index> long_chains(const Graph& graph, const ExprSet& passed, double budget) {
    boost::disjoint_sets_with_storage<> chains{graph.size()};
    for (Graph::Index node = 0; node < graph.size(); ++node)
        for (const Graph::Index operand : graph.operands(node))
            if (passed.contains(graph[node]) || passed.contains(graph[operand]))
                chains.union_set(node, operand);

    // A shorter loop would save nothing.
    constexpr std::int64_t least_length = 9;
    std::map<std::size_t, double> bytes;
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        const Expr& stack = graph[node];
        if (!passed.contains(stack) || stack.dim(0).value() < least_length) continue;
        double size = stack.dtype() == DType::boolean ? 1 : stack.dtype() == DType::f32 ? 4 : 8;
        for (const Dim& dim : stack.shape()) size *= static_cast<double>(dim.value());
        bytes[chains.find_set(node)] += size;
    }
    ExprMap<Graph::Index> numbers;
    for (Graph::Index node = 0; node < graph.size(); ++node)
        if (graph[node].op() == Op::scan && bytes[chains.find_set(node)] > budget)
            numbers.emplace(graph[node], static_cast<Graph::Index>(chains.find_set(node)));
    return numbers;
}

std::vector<Expr> checkpoint_level(std::span<const Expr> roots, double budget) {
    const Graph graph{roots};
    const ExprSet passed = detail::passed_stacks(graph);
    const ExprMap<Graph::Index> numbers = long_chains(graph, passed, budget);
    if (numbers.empty()) return {roots.begin(), roots.end()};

    std::map<Graph::Index, LoopChain> chains;
    return prune_loops(transform(graph, [&](const Expr& node, std::span<const Expr> operands) {
        const auto number = numbers.find(node.op() == Op::project ? node.operand(0) : node);
        if (number == numbers.end()) return rebuild(node, operands);
        if (node.op() == Op::project)
            return passed.contains(node) ? Expr{} : chains.at(number->second).result(node);
        chains.try_emplace(number->second, node.attribute<Loop>(), passed)
            .first->second.add(node, operands);
        return Expr{};
    }));
}

/// Reads the last row of an output from the final state, so that no stack is kept for it.
Expr without_stack(const Expr& node) {
    if (node.op() != Op::slice || !detail::is_stack(node.operand(0))) return node;
    const Expr& loop = node.operand(0).operand(0);
    const auto state = detail::final_state_in(loop, node.operand(0).attribute<Position>().value,
                                              node.attribute<Window>());
    return state ? project(loop, *state) : node;
}

}  // namespace

std::vector<Expr> checkpoint_loops(std::span<const Expr> roots, std::size_t above) {
    const auto budget = static_cast<double>(above);
    const auto within_body = [&](const Expr& node) {
        return with_body(node, [&](auto body) { return checkpoint_level(body, budget); });
    };
    std::vector<Expr> lean = prune_loops(transform_everywhere(roots, without_stack));
    try {
        return checkpoint_level(transform_everywhere(lean, within_body), budget);
    } catch (const LimitError&) {
        // Loops that are nested as deep as may be are left to record every step.
        return lean;
    }
}

}  // namespace teq::order
