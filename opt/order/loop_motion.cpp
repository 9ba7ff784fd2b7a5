// Takes out of a loop the work that does not belong to its recurrence, and does it for all steps at
// once. In h = tanh(W @ h + U @ x), the product U @ x needs no state, so it becomes one product of
// matrices before the loop. In the gradient, the total for W only adds up outer products, so it
// becomes one product after the loop. A small total over a batch is kept for each row, and added up
// after the loop, so that the rows need nothing from each other.

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "opt/order/order.hpp"
#include "teq/algebra/kinds.hpp"
#include "teq/builders/labels.hpp"
#include "teq/builders/loop.hpp"
#include "teq/graph/above.hpp"
#include "teq/ir/lists.hpp"

namespace teq::order {
namespace {

/// The most elements that a value may take when it is kept for all steps, unless one of the loop's
/// sequences is as large anyway.
constexpr std::int64_t max_stacked = std::int64_t{1} << 22;

bool is_matrix_product(const Expr& node) {
    return node.op() == Op::einsum && node.operands().size() > 1 &&
           node.attribute<Contraction>().sizes.size() > 1;
}

/// Whether doing it for all steps at once is faster: a product, or a function of few elements.
bool gains_from_batching(const Expr& node) {
    const bool is_function =
        node.info().family == Family::pointwise && node.info().spelling.infix.empty() &&
        (!node.info().spelling.libm.empty() || node.info().definition) && node.op() != Op::abs &&
        node.op() != Op::zero_at && is_real(node.dtype());
    constexpr std::int64_t few = 256;
    return is_matrix_product(node) || (is_function && size_of(node) <= few);
}

std::vector<Expr> symbols_of(const Substitutions& pairs) {
    return mapped(pairs, &Substitutions::value_type::first);
}

std::vector<Expr> values_of(const Substitutions& pairs) {
    return mapped(pairs, &Substitutions::value_type::second);
}

/// A tensor with one more axis in front, of size `rows`, whose sum along that is `total`. The same
/// is known of `state`. It is undefined unless all terms are sums along such an axis.
Expr before_sum(const Expr& total, const Dim& rows, const std::pair<Expr, Expr>& state,
                int depth = 0) {
    if (total == state.first) return state.second;
    if (total.op() == Op::einsum) {
        const auto& [inputs, output, sizes] = total.attribute<Contraction>();
        for (int label = 0; label < std::ssize(sizes); ++label)
            if (sizes[label] == rows && index_of(output, label) < 0)
                return einsum({total.operands().begin(), total.operands().end()}, inputs,
                              detail::joined({label}, output),
                              detail::joined({rows}, total.shape()));
        return {};
    }
    const bool scales = total.op() == Op::mul || total.op() == Op::div;
    constexpr int max_depth = 4;
    if (depth == max_depth ||
        !(scales || algebra::is_sum(total) || total.op() == Op::neg || total.op() == Op::cast))
        return {};
    std::vector<Expr> operands{total.operands().begin(), total.operands().end()};
    for (Expr& operand : std::span{operands}.first(total.op() == Op::div ? 1 : operands.size())) {
        const bool is_whole = operand.shape() == total.shape() && is_real(operand.dtype());
        const Expr terms = is_whole ? before_sum(operand, rows, state, depth + 1) : Expr{};
        if (!terms.defined() && !scales) return {};
        if (!terms.defined()) continue;
        operand = terms;
        if (scales) return rebuild(total, operands);
    }
    return scales ? Expr{} : rebuild(total, operands);
}

/// A loop opened up: its body is in terms of symbols, and can be changed and closed again.
class OpenLoop {
public:
    explicit OpenLoop(const Expr& node) : form_{node.attribute<Loop>()} {
        std::vector<Expr> arguments{node.operands().begin(), node.operands().end()};
        const std::vector<Type> types = detail::parameter_types(node);
        for (int k = 0; k < form_.states + form_.sequences; ++k) {
            arguments[k] = fresh_symbol(types[k]);
            (k < form_.states ? states_ : items_)
                .emplace_back(arguments[k], k < form_.states ? cast(node.operand(k), types[k].dtype)
                                                             : node.operand(k));
        }
        body_ = apply_body(node, arguments);
    }

    /// Makes new sequences of what depends on the items but on no state.
    void hoist() {
        const std::vector<Expr> results = detail::joined(body_.states, body_.outputs);
        const Graph graph = detail::graph_above(results, symbols_of(states_));
        const PathFinder on_states{graph, symbols_of(states_)};
        const PathFinder on_items{graph, symbols_of(items_)};
        std::vector<bool> gains(graph.size());
        std::vector<Expr> hoisted;
        const auto offer = [&](Graph::Index node) {
            if (gains[node] && graph[node].dtype() != DType::tuple && fits(graph[node]) &&
                std::ranges::count(hoisted, graph[node]) == 0)
                hoisted.push_back(graph[node]);
        };
        for (Graph::Index node = 0; node < graph.size(); ++node) {
            if (on_states.on_path(node))
                std::ranges::for_each(graph.operands(node), offer);
            else if (on_items.on_path(node))
                gains[node] = gains_from_batching(graph[node]) ||
                              std::ranges::any_of(graph.operands(node), [&](auto operand) {
                                  return bool{gains[operand]};
                              });
        }
        if (hoisted.empty()) return;

        const std::vector<Expr> sequences = vmap(hoisted, items_);
        Substitutions stand_ins;
        for (std::size_t k = 0; k < hoisted.size(); ++k) {
            stand_ins.emplace_back(hoisted[k], fresh_symbol(hoisted[k].type()));
            items_.emplace_back(stand_ins.back().second, sequences[k]);
        }
        body_ = {substitute(body_.states, stand_ins), substitute(body_.outputs, stand_ins)};
    }

    /// The loop's tuple. A state that only adds up products gets its total after the loop, from
    /// their stacked factors; pruning then drops the state.
    Expr close() && {
        const int outputs = static_cast<int>(body_.outputs.size());
        std::vector<Sunk> sunk;
        std::vector<int> by_rows;
        for (int k = 0; k < form_.states; ++k)
            if (auto total = sink(k))
                sunk.push_back(std::move(*total));
            else if (add_rows_of(k))
                by_rows.push_back(k);
        const int states = static_cast<int>(states_.size());

        const auto step = [&](std::span<const Expr> current, std::span<const Expr> items) {
            Substitutions arguments;
            for (int k = 0; k < states; ++k) arguments.emplace_back(states_[k].first, current[k]);
            for (std::size_t k = 0; k < items.size(); ++k)
                arguments.emplace_back(items_[k].first, items[k]);
            return Step{substitute(body_.states, arguments), substitute(body_.outputs, arguments)};
        };
        const Expr loop = detail::make_scan(step, values_of(states_), values_of(items_),
                                            {form_.length, form_.reverse});
        std::vector<Expr> elements;
        for (int k = 0; k < 2 * states + outputs; ++k)
            if (k >= 2 * states || k % states < form_.states) elements.push_back(project(loop, k));
        for (int added = form_.states; const int k : by_rows)
            elements[k] = sum(project(loop, added++), 0);
        for (const auto& [state, addend, factors] : sunk) {
            Substitutions stacked = items_;
            for (const auto& [factor, output] : factors)
                stacked.emplace_back(factor, project(loop, 2 * states + output));
            elements[state] =
                states_[state].second + sum(vmap(std::array{addend}, stacked).front(), 0);
        }
        return tuple(elements);
    }

private:
    /// A state whose total is computed after the loop.
    struct Sunk {
        int state;
        Expr addend;
        /// Each factor that needs a state, and the output that stacks it.
        std::vector<std::pair<Expr, int>> factors;
    };

    [[nodiscard]] bool fits(const Expr& value) const {
        const std::int64_t stacked = size_of(value) * form_.length.value();
        return stacked <= max_stacked || std::ranges::any_of(items_, [&](const auto& item) {
                   return stacked <= size_of(item.second);
               });
    }

    /// Adds a state with a row for each of the batch, which sum to state k, if there is such a one.
    bool add_rows_of(int k) {
        constexpr std::int64_t least_batch = 128;
        constexpr std::int64_t max_total = 8;
        const auto [state, start] = states_[k];
        Dim rows = 0;
        for (const auto& [other, first] : states_)
            for (const Dim& size : other.shape()) rows = std::max(rows.value(), size.value());
        if (rows.value() < least_batch || size_of(state) > max_total || !is_real(state.dtype()))
            return false;
        const Expr wide = fresh_symbol({state.dtype(), detail::joined({rows}, state.shape())});
        const Expr next = before_sum(body_.states[k], rows, {state, wide});
        if (!next.defined() || !Graph{next}.find(wide)) return false;
        states_.emplace_back(
            wide, pad(expand_dims(broadcast_to(start, state.shape()), 0), 0, 0, rows - 1));
        body_.states.push_back(next);
        return true;
    }

    std::optional<Sunk> sink(int k) {
        const Expr& state = states_[k].first;
        const Expr& next = body_.states[k];
        const bool adds =
            (next.op() == Op::add || next.op() == Op::sub) && next.operands().size() == 2;
        if (!adds ||
            (next.operand(0) != state && (next.op() == Op::sub || next.operand(1) != state)))
            return std::nullopt;
        const Expr& product = next.operand(next.operand(0) == state ? 1 : 0);
        if ((!is_matrix_product(product) && product.op() != Op::mul) ||
            product.shape() != state.shape())
            return std::nullopt;

        const Graph graph = detail::graph_above(product.operands(), symbols_of(states_));
        if (graph.find(state)) return std::nullopt;
        const PathFinder on_states{graph, symbols_of(states_)};
        // What is as large as the total and needs no state would be computed again after the loop.
        for (Graph::Index node = 0; node < graph.size(); ++node)
            if (graph[node].has_fresh_symbols() && !on_states.on_path(node) &&
                graph[node].dtype() != DType::tuple && size_of(graph[node]) >= size_of(state))
                return std::nullopt;
        std::vector<Expr> factors;
        for (const Graph::Index factor : graph.roots())
            if (on_states.on_path(factor)) factors.push_back(graph[factor]);
        if (factors.empty() || !std::ranges::all_of(factors, [&](const Expr& factor) {
                return fits(factor) && size_of(factor) < size_of(state);
            }))
            return std::nullopt;

        Sunk sunk{k, next.op() == Op::sub ? -product : product, {}};
        for (const Expr& factor : factors) {
            const auto output = std::ranges::find(body_.outputs, factor) - body_.outputs.begin();
            if (output == std::ssize(body_.outputs)) body_.outputs.push_back(factor);
            sunk.factors.emplace_back(factor, static_cast<int>(output));
        }
        return sunk;
    }

    Loop form_;
    /// Each state's symbol and start, and each item's symbol and sequence.
    Substitutions states_;
    Substitutions items_;
    Step body_;
};

/// The tuple of a loop of one step, without the loop.
Expr single_step(const Expr& loop) {
    const auto& form = loop.attribute<Loop>();
    const std::vector<Type> types = detail::parameter_types(loop);
    std::vector<Expr> arguments{loop.operands().begin(), loop.operands().end()};
    for (int k = 0; k < form.states + form.sequences; ++k)
        arguments[k] = cast(k < form.states ? arguments[k] : arguments[k][0], types[k].dtype);
    auto [elements, outputs] = apply_body(loop, arguments);
    for (int k = 0; k < form.states; ++k) elements.push_back(expand_dims(arguments[k], 0));
    for (const Expr& output : outputs) elements.push_back(expand_dims(output, 0));
    return tuple(elements);
}

}  // namespace

std::vector<Expr> move_out_of_loops(std::span<const Expr> roots) {
    return prune_loops(transform_everywhere(prune_loops(roots), [](const Expr& node) {
        // A bounded loop may take few of its steps, so nothing is done for all of them.
        if (node.op() != Op::scan || node.attribute<Loop>().bounded) return node;
        const auto& form = node.attribute<Loop>();
        if (form.length == 1) return single_step(node);
        if (form.states == 0 || form.length == 0) return node;
        OpenLoop loop{node};
        loop.hoist();
        return std::move(loop).close();
    }));
}

}  // namespace teq::order
