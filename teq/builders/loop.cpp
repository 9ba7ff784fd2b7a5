// Builds loops. The step runs on symbols, and its result is then closed: the symbols become
// parameters, and what it takes from outside becomes further operands. For h -> tanh(h + sin(a)),
// the body is tanh(parameter 0 + parameter 1), and sin(a) is computed once, before the loop.

#include "teq/builders/loop.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/ir/fit.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq {
namespace {

Type item_type(const Expr& sequence) {
    if (sequence.rank() == 0) throw detail::misfit("scan", "a sequence", {&sequence, 1});
    return {sequence.dtype(), detail::splice(sequence.shape(), 0, 1)};
}

/// Widens each start, such as a bare 0, to the type of its next value. Returns whether any changed.
bool widen_starts(std::vector<Expr>& starts, const std::vector<Expr>& next) {
    if (next.size() != starts.size())
        throw ShapeError{fmt::format("the loop has {} states, but its step gives {}", starts.size(),
                                     next.size())};
    bool changed = false;
    for (std::size_t k = 0; k < starts.size(); ++k) {
        const std::array pair{starts[k], next[k]};
        const Expr widened = convert(
            starts[k], {detail::common_dtype(pair), detail::broadcast_shape("scan's state", pair)});
        changed |= widened != std::exchange(starts[k], widened);
    }
    return changed;
}

}  // namespace

Expr tuple(std::span<const Expr> elements) { return make(Op::tuple, elements); }

Expr project(const Expr& tuple, int position) {
    if (tuple.op() == Op::tuple && position >= 0 && position < std::ssize(tuple.operands()))
        return tuple.operand(position);
    return make(Op::project, {tuple}, Position{position});
}

Expr detail::close_body(std::span<const Expr> results, std::span<const Expr> symbols,
                        std::vector<Expr>& operands) {
    const Graph graph{results, [](const Expr& node) { return !node.has_fresh_symbols(); }};
    const PathFinder varying{graph, symbols};
    const auto parameter = [](std::size_t position, const Expr& like) {
        return make(Op::parameter, {}, Parameter{static_cast<int>(position), like.type()});
    };

    std::vector<Expr> inside(graph.size());
    for (std::size_t k = 0; k < symbols.size(); ++k)
        if (const auto node = graph.find(symbols[k])) inside[*node] = parameter(k, symbols[k]);
    const auto close = [&](std::span<const Graph::Index> nodes) {
        std::vector<Expr> closed;
        for (const Graph::Index node : nodes) {
            if (!inside[node].defined() && graph[node].has_inputs()) {
                inside[node] = parameter(operands.size(), graph[node]);
                operands.push_back(graph[node]);
            }
            closed.push_back(inside[node].defined() ? inside[node] : graph[node]);
        }
        return closed;
    };
    for (Graph::Index node = 0; node < graph.size(); ++node)
        if (varying.on_path(node) && !inside[node].defined())
            inside[node] = rebuild(graph[node], close(graph.operands(node)));
    return tuple(close(graph.roots()));
}

Expr detail::for_each_step(const std::function<Expr(Shape)>& make) {
    std::vector<LoopInProgress*> loops;
    Shape lengths;
    for (LoopInProgress* loop = LoopInProgress::innermost; loop != nullptr; loop = loop->outer) {
        if (loop->bounded)
            throw UnsupportedError{
                "a loop without a fixed number of steps cannot draw at each step",
                "draw before the loop, and pick an entry by a counter"};
        loops.insert(loops.begin(), loop);
        lengths.insert(lengths.begin(), loop->length);
    }
    Expr value = make(std::move(lengths));
    for (LoopInProgress* loop : loops)
        value = loop->sequences.emplace_back(fresh_symbol(item_type(value)), value).first;
    return value;
}

Expr detail::make_scan(const StepFunction& step, std::vector<Expr> starts,
                       std::vector<Expr> sequences, const ScanOptions& options) {
    std::vector<Expr> symbols(starts.size());
    for (const Expr& sequence : sequences) symbols.push_back(fresh_symbol(item_type(sequence)));
    if (sequences.empty() && !options.length) throw ShapeError{"scan needs a sequence or a length"};
    if (options.bounded && !starts.empty() && starts[0].dtype() == DType::untyped)
        starts[0] = cast(starts[0], DType::i64);

    // Each state can widen once in shape and twice in element type; one that goes on is growing.
    Step next;
    LoopInProgress open{options.length ? *options.length : sequences.front().dim(0),
                        options.bounded};
    for (std::size_t attempt = 0; attempt == 0 || widen_starts(starts, next.states); ++attempt) {
        if (attempt > 3 * starts.size())
            throw ShapeError{"scan needs states that keep their shapes"};
        for (std::size_t k = 0; k < starts.size(); ++k) symbols[k] = fresh_symbol(starts[k].type());
        open.sequences.clear();
        next = step(std::span{symbols}.first(starts.size()),
                    std::span{symbols}.subspan(starts.size()));
    }
    for (const auto& [item, sequence] : open.sequences) {
        symbols.push_back(item);
        sequences.push_back(sequence);
    }

    std::vector<Expr> results;
    for (std::size_t k = 0; k < starts.size(); ++k)
        results.push_back(convert(next.states[k], starts[k].type()));
    results.insert(results.end(), next.outputs.begin(), next.outputs.end());
    Loop loop{{},
              open.length,
              static_cast<int>(starts.size()),
              static_cast<int>(sequences.size()),
              options.reverse,
              options.bounded};
    std::vector<Expr> operands = std::move(starts);
    for (const Expr& sequence : sequences) operands.push_back(fitted(sequence, 0, loop.length));
    loop.body = close_body(results, symbols, operands);
    return make(Op::scan, operands, std::move(loop));
}

std::vector<Type> detail::parameter_types(const Expr& loop) {
    const auto& form = loop.attribute<Loop>();
    std::vector<Type> types;
    for (int k = 0; const Expr& operand : loop.operands()) {
        if (k < form.states)
            types.push_back(form.body.operand(k).type());
        else
            types.push_back(k < form.states + form.sequences ? item_type(operand) : operand.type());
        ++k;
    }
    return types;
}

Step scan(const StepFunction& step, std::vector<Expr> starts, std::vector<Expr> sequences,
          const ScanOptions& options) {
    const Expr loop = detail::make_scan(step, std::move(starts), std::move(sequences), options);
    const int states = loop.attribute<Loop>().states;
    Step whole;
    for (int k = 0; k < states; ++k) whole.states.push_back(project(loop, k));
    for (int k = 2 * states; k < std::ssize(loop.type().elements); ++k)
        whole.outputs.push_back(project(loop, k));
    return whole;
}

Expr scan(const std::function<Expr(const Expr&, const Expr&)>& step, const Expr& start,
          const Expr& xs) {
    const auto keep_state = [&](std::span<const Expr> states, std::span<const Expr> items) {
        const Expr next = step(states[0], items[0]);
        return Step{{next}, {next}};
    };
    return scan(keep_state, {start}, {xs}).outputs.front();
}

std::vector<Expr> while_loop(const std::function<Expr(States)>& condition,
                             const std::function<std::vector<Expr>(States)>& step,
                             std::vector<Expr> starts, const WhileOptions& options) {
    if (options.limit.literal().value_or(0) < 0)
        throw ValueError{"a loop's limit cannot be " + options.limit.to_string()};
    // While the condition holds, the bound is out of reach; then it drops to 0.
    const auto bound = [&](States states) {
        const Expr holds = condition(states);
        if (holds.rank() != 0 || holds.dtype() != DType::boolean)
            throw ShapeError{
                "a loop's condition must be one truth value, but it is " + to_string(holds.type()),
                holds.rank() == 0 ? "write a comparison" : "combine its entries with any or all"};
        return where(holds, cast(options.limit + (options.stop_at_limit ? 0 : 1), DType::i64),
                     cast(0, DType::i64));
    };
    const auto advance = [&](States states, std::span<const Expr> /*items*/) {
        std::vector<Expr> widened{states.begin() + 1, states.end()};
        std::vector<Expr> next = step(widened);
        widen_starts(widened, next);
        for (std::size_t k = 0; k < next.size(); ++k) next[k] = convert(next[k], widened[k].type());
        next.insert(next.begin(), bound(next));
        return Step{next};
    };

    // The condition is first asked of the starts as the loop has widened them.
    const auto count = static_cast<int>(starts.size());
    starts.insert(starts.begin(), 0);
    const Expr draft = detail::make_scan(advance, std::move(starts), {},
                                         {.length = options.limit, .bounded = true});
    Operands operands(draft.operands().begin(), draft.operands().end());
    operands[0] = bound(draft.operands().subspan(1, count));
    const Expr loop = rebuild(draft, operands);
    std::vector<Expr> finals;
    for (int k = 1; k <= count; ++k) finals.push_back(project(loop, k));
    return finals;
}

LimitError detail::limit_reached(std::int64_t limit) {
    return LimitError{fmt::format("a loop has not ended within its limit of {} steps", limit),
                      "check its condition, raise the limit, or ask for stop_at_limit"};
}

std::vector<Expr> detail::step_arguments(States operands, States states, States items) {
    std::vector<Expr> arguments{operands.begin(), operands.end()};
    std::ranges::copy(items, std::ranges::copy(states, arguments.begin()).out);
    return arguments;
}

Step detail::run_step(const Expr& loop, States states, States items) {
    return apply_body(loop, step_arguments(loop.operands(), states, items));
}

Loop detail::with_wide_totals(Loop form) {
    const Graph body{form.body};
    const std::vector<Graph::Index> uses = body.use_counts();
    std::vector<Expr> results{form.body.operands().begin(), form.body.operands().end()};
    for (int k = 0; k < form.states; ++k) {
        const Expr next = results[k];
        if (!is_real(next.dtype()) || (next.op() != Op::add && next.op() != Op::sub)) continue;
        const Expr total = make(Op::parameter, {}, Parameter{k, next.type()});
        Operands terms(next.operands().begin(), next.operands().end());
        const auto own = std::ranges::find(terms, total);
        if (own == terms.end() || uses[*body.find(total)] > 1 || uses[*body.find(next)] > 1)
            continue;
        *own = make(Op::parameter, {}, Parameter{k, {DType::f64, next.shape()}});
        results[k] = rebuild(next, terms);
    }
    form.body = tuple(results);
    return form;
}

Step apply_body(const Expr& loop, std::span<const Expr> arguments) {
    if (loop.op() != Op::scan || arguments.size() != loop.operands().size())
        throw ValueError{"apply_body needs a scan and one argument for each of its operands"};
    const auto& form = loop.attribute<Loop>();
    const std::vector<Expr> results = instantiate(form.body.operands(), arguments);
    return {{results.begin(), results.begin() + form.states},
            {results.begin() + form.states, results.end()}};
}

}  // namespace teq
