// Finds the pattern of a Jacobian by running the function once, on sets of variables in place of
// numbers. In x[1:] - x[:-1], entry i of x starts as the set {i}, the slices move those sets, and
// the difference unites them. So row i of the pattern is {i, i + 1}.

#include "eteq/sparse/trace.hpp"

#include <algorithm>
#include <bit>

#include <teq/evaluate.hpp>
#include <teq/loop.hpp>
#include <teq/pointwise.hpp>
#include <teq/simplify.hpp>
#include <teq/transform.hpp>

#include "eteq/reference/interpreter.hpp"
#include "opt/order/order.hpp"
#include "opt/simplify/simplify.hpp"
#include "teq/builders/loop.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ir/lists.hpp"
#include "teq/stabilize/stabilize.hpp"

namespace teq::sparse {
namespace {

using reference::Call;
using reference::Numbers;
using reference::Value;

bool is_fixed_tensor(const Expr& node) {
    return !node.has_inputs() && node.dtype() != DType::tuple;
}

class Tracer {
public:
    Tracer(const Expr& x, DType untyped)
        : x_{x}, context_{{}, untyped}, sets_{as_index(element_count(x.shape()).value())} {}

    SparsePattern pattern(const Expr& y) {
        const Value entries = run(Graph{y, is_fixed_tensor}, {});
        return sets_.pattern(entries.numbers());
    }

private:
    Value run(const Graph& graph, std::span<const Value> parameters) {
        std::vector<Graph::Index> uses_left = graph.use_counts();
        std::vector<Value> values(graph.size());
        for (Graph::Index node = 0; node < graph.size(); ++node) {
            std::vector<Value> operands;
            for (const Graph::Index operand : graph.operands(node))
                operands.push_back(--uses_left[operand] == 0 ? std::move(values[operand])
                                                             : values[operand]);
            const Call call{graph[node], operands, context_};
            const bool is_covered = detail::is_stack(call.node) && !is_fixed_tensor(call.node) &&
                                    call.node.operand(0).attribute<Loop>().bounded;
            values[node] = entries(call, parameters);
            if (is_covered && !detail::passed_stacks(graph).contains(call.node))
                values[node] = in_every_row(call, values[node].numbers());
        }
        return values[graph.roots().front()];
    }

    Value entries(const Call& call, std::span<const Value> parameters) {
        if (is_fixed_tensor(call.node)) return fixed(call.node);
        if (call.node == x_) return sets_.variables();
        if (call.node.op() == Op::parameter)
            return parameters[call.node.attribute<Parameter>().position];
        if (call.node.op() == Op::scan)
            return call.node.attribute<Loop>().bounded ? bounded_loop(call) : loop(call);
        if (call.node.op() != Op::symbol) return propagate(call, sets_);
        Numbers data = call.zeros();
        std::ranges::fill(data, independent);
        return data;
    }

    const Value& fixed(const Expr& node) {
        const auto [place, is_new] = fixed_.try_emplace(node);
        if (is_new) {
            reference::Interpreter interpreter{{&node, 1}, [](const Expr&) { return false; }};
            const Value value = interpreter.run({}, context_).front().as<double>();
            Numbers known(value.numbers().size());
            std::ranges::transform(value.numbers(), known.begin(),
                                   [&](double number) { return entry_of(number, node.dtype()); });
            place->second = std::move(known);
        }
        return place->second;
    }

    /// Every step is followed, so that an output depends on no later item.
    Value loop(const Call& call) {
        const auto& [body, length, states, sequences, reverse, bounded] =
            call.node.attribute<Loop>();
        const Graph graph{body, is_fixed_tensor};
        const std::int64_t steps = length.value();
        std::vector<Numbers> stacks;
        for (const Type& type : std::span{call.node.type().elements}.subspan(states))
            stacks.push_back(call.zeros(extents(type.shape)));

        std::vector<Value> current{call.operands.begin(), call.operands.end()};
        for (std::int64_t done = 0; done < steps; ++done) {
            const std::int64_t at = reverse ? steps - 1 - done : done;
            for (int k = states; k < states + sequences; ++k) {
                const std::int64_t size = std::ssize(call.numbers(k)) / steps;
                const auto first = call.numbers(k).begin() + at * size;
                current[k] = Numbers(first, first + size);
            }
            const Value next = run(graph, current);
            for (int k = 0; k < std::ssize(stacks); ++k) {
                const auto row = (k < states ? current[k] : next.elements()[k]).numbers();
                std::ranges::copy(row, stacks[k].begin() + at * std::ssize(row));
            }
            std::copy_n(next.elements().begin(), states, current.begin());
        }
        current.resize(states);
        std::ranges::move(stacks, std::back_inserter(current));
        return Value{std::move(current)};
    }

    /// Merges rows into `cover`, which is one row whose entries depend on all that theirs do.
    void widen(Numbers& cover, std::span<const double> rows) {
        for (std::size_t k = 0; k < rows.size(); ++k)
            if (Entry& entry = cover[k % cover.size()]; !(entry == rows[k]))
                entry = sets_.unite(std::array{entry, rows[k]});
    }

    static Value in_every_row(const Call& call, std::span<const double> cover) {
        Numbers rows = call.zeros();
        for (std::size_t k = 0; k < rows.size(); ++k) rows[k] = cover[k % cover.size()];
        return rows;
    }

    /// A measure that grows whenever `widen` changes one of the values, and so detects a fixed
    /// point.
    std::int64_t vagueness(std::span<const Value> values) const {
        std::int64_t total = 0;
        for (const Value& value : values)
            total += sets_.pattern(value.numbers()).nonzeros() -
                     std::ranges::count_if(value.numbers(), is_known);
        return total;
    }

    /// A bounded loop may end at any step, so each sequence and stack is traced as one row that
    /// covers all of its rows. Once the bound depends on data, the states cover all steps so far
    /// too, and the trace ends when a further step adds nothing to them.
    Value bounded_loop(const Call& call) {
        const auto& form = call.node.attribute<Loop>();
        const Graph graph{form.body, is_fixed_tensor};
        const std::vector<Type> types = detail::parameter_types(call.node);
        std::vector<Value> current{call.operands.begin(), call.operands.end()};
        for (int k = form.states; k < form.states + form.sequences; ++k) {
            Numbers cover = call.zeros(extents(types[k].shape));
            widen(cover, call.numbers(k));
            current[k] = std::move(cover);
        }
        std::vector<Numbers> covers;
        for (const Expr& result : form.body.operands())
            covers.push_back(call.zeros(extents(result.shape())));

        const std::span states = std::span{current}.first(form.states);
        Entry bound = states[0].numbers()[0];
        std::int64_t done = 0;
        for (bool grows = true; grows && done < form.length.value() && !(bound <= done); ++done) {
            const bool is_measured = !is_known(bound) && std::has_single_bit(done + 1ULL);
            const std::int64_t before = is_measured ? vagueness(states) : 0;
            const Value next = run(graph, current);
            for (int k = 0; k < std::ssize(covers); ++k)
                widen(covers[k], (k < form.states ? states[k] : next.elements()[k]).numbers());
            for (int k = 0; k < form.states; ++k) {
                Numbers state(next.elements()[k].numbers().begin(),
                              next.elements()[k].numbers().end());
                if (!is_known(bound)) widen(state, states[k].numbers());
                states[k] = std::move(state);
            }
            grows = !is_measured || vagueness(states) > before;
            if (!form.reverse) bound = states[0].numbers()[0];
        }

        current.resize(form.states);
        current[0] = is_known(bound) ? static_cast<double>(done) : independent;
        std::ranges::move(covers, std::back_inserter(current));
        return Value{std::move(current)};
    }

    const Expr& x_;
    reference::Context context_;
    VariableSets sets_;
    ExprMap<Value> fixed_;
};

/// Any other op is replaced by its definition, if it has one. That of `tril` or `conv` shows which
/// entries stay apart, where the rule for a matrix function would mix them all.
bool is_traced_whole(const Expr& node) {
    return node.info().family != Family::linear_algebra &&
           node.info().family != Family::convolution;
}

/// A call depends on what its value does, and on what its derivative rule says. A change of
/// x - stop_gradient(x) shows the second, and adds nothing to the value.
Expr with_rule_spelt_out(const Expr& node) {
    if (node.op() != Op::call) return node;
    const auto& [name, body, ruled] = node.attribute<Callee>();
    Expr value = node.info().definition(node);
    if (ruled == 0) return value;
    std::vector<Expr> arguments = mapped(node.operands(), stop_gradient);
    arguments.push_back(stop_gradient(value));
    for (const Expr& x : node.operands().first(ruled))
        arguments.push_back(is_real(x.dtype()) ? x - stop_gradient(x) : x);
    return value + instantiate(body.operands().last(1), arguments).front();
}

}  // namespace

SparsePattern trace_pattern(const Expr& y, const Expr& x) {
    // Simplifying absorbs identity and diagonal matrices, which would be traced entry by entry.
    const std::vector<Expr> simple =
        opt::simplify_as_it_is(Graph{prune_loops(transform_everywhere(
                                   detail::without_stand_ins(Graph{y}), with_rule_spelt_out))},
                               {Goal::work});
    const std::vector<Expr> plain =
        order::order_contractions(expand_definitions(simple, is_traced_whole));
    return Tracer{x, untyped_dtype(free_symbols({&y, 1}))}.pattern(plain.front());
}

}  // namespace teq::sparse
