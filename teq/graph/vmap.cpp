// Maps an expression over a batch by giving its nodes leading axes, so that no loop is needed. Over
// the rows of X, A @ x becomes the einsum "ij,bj->bi". Each family of ops has one rule, and nodes
// that do not vary over the batch stay as they are.

#include <ranges>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/builders/labels.hpp"
#include "teq/builders/loop.hpp"
#include "teq/graph/above.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ir/fit.hpp"
#include "teq/ops/convolution.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq {
namespace {

using detail::Args;
using detail::consecutive;
using detail::joined;

/// Moves `count` neighbouring axes, from `from` on, to stand from `to` on.
Expr move_axes(const Expr& x, int from, int count, int to) {
    Labels order = consecutive(x.rank());
    order.erase(order.begin() + from, order.begin() + from + count);
    const Labels moved = consecutive(count, from);
    order.insert(order.begin() + to, moved.begin(), moved.end());
    return transpose(x, std::move(order));
}

/// Gives nodes leading batch axes, by family. A value that does not vary over the batch is left
/// without them, so its rank tells whether a replacement is batched.
class Batcher {
public:
    explicit Batcher(Shape batch)
        : batch_{std::move(batch)}, axes_{static_cast<int>(batch_.size())} {}

    /// `replacement` with the batch axes, whether or not it varies over them.
    [[nodiscard]] Expr spread(const Expr& replacement, const Expr& original) const {
        return broadcast_to(replacement, batched(original.shape()));
    }

    [[nodiscard]] std::vector<Expr> run(Args roots, const Substitutions& batches) const {
        ExprMap<Expr> given{batches.begin(), batches.end()};
        const Graph graph = detail::graph_above(roots, std::views::keys(batches));
        detail::stabilize_for(graph, given);
        return transform(graph, [&](const Expr& node, Args operands) {
            if (const auto found = given.find(node); found != given.end()) return found->second;
            if (node.op() == Op::project)
                return project(operands[0], node.attribute<Position>().value);
            for (std::size_t i = 0; i < operands.size(); ++i)
                if (varies(node, operands, i)) return batch_node(node, operands);
            return rebuild(node, operands);
        });
    }

private:
    static bool varies(const Expr& node, Args operands, std::size_t i) {
        return operands[i].rank() > node.operand(i).rank();
    }

    [[nodiscard]] Shape batched(const Shape& shape) const {
        return detail::splice(shape, 0, 0, batch_);
    }

    [[nodiscard]] std::vector<Expr> spread_all(const Expr& node, Args operands) const {
        std::vector<Expr> all;
        for (std::size_t i = 0; i < operands.size(); ++i)
            all.push_back(spread(operands[i], node.operand(i)));
        return all;
    }

    [[nodiscard]] Expr batch_node(const Expr& node, Args operands) const {
        switch (node.info().family) {
            case Family::pointwise: return pointwise(node, operands);
            case Family::contraction: return contraction(node, operands);
            case Family::convolution: return convolution(node, operands);
            case Family::control:
                return node.op() == Op::scan ? loop(node, operands) : tuple(operands);
            case Family::opaque:
                return node.op() == Op::call ? call(node, operands) : one_by_one(node, operands);
            default: break;
        }
        if (node.op() == Op::gather || node.op() == Op::scatter_add) return indexed(node, operands);
        if (node.op() == Op::solve && !varies(node, operands, 0))
            return shared_solve(node, operands);
        Attribute attribute = node.attribute();
        if (auto* along = std::get_if<Along>(&attribute))
            for (int& axis : along->axes) axis += axes_;
        if (auto* window = std::get_if<Window>(&attribute)) window->axis += axes_;
        if (auto* shape = std::get_if<Shape>(&attribute)) *shape = batched(*shape);
        return make(node.op(), spread_all(node, operands), std::move(attribute));
    }

    [[nodiscard]] Expr pointwise(const Expr& node, Args operands) const {
        Operands aligned(operands.begin(), operands.end());
        for (std::size_t i = 0; i < operands.size(); ++i)
            if (varies(node, operands, i))
                aligned[i] = expand_dims(operands[i],
                                         consecutive(node.rank() - node.operand(i).rank(), axes_));
        return rebuild(node, aligned);
    }

    [[nodiscard]] Expr contraction(const Expr& node, Args operands) const {
        auto [inputs, output, sizes] = node.attribute<Contraction>();
        const Labels batch = consecutive(axes_, static_cast<int>(sizes.size()));
        for (std::size_t i = 0; i < operands.size(); ++i)
            if (varies(node, operands, i)) inputs[i] = joined(batch, inputs[i]);
        return einsum({operands.begin(), operands.end()}, inputs, joined(batch, output),
                      batched(node.shape()));
    }

    [[nodiscard]] Expr indexed(const Expr& node, Args operands) const {
        Indexed form = node.attribute<Indexed>();
        if (node.op() == Op::gather && form.batch == 0 && !varies(node, operands, 0))
            return move_axes(rebuild(node, operands), form.axis, axes_, 0);
        form.axis += axes_;
        if (form.batch == 0 && !varies(node, operands, 1)) return make(node.op(), operands, form);
        form.batch += axes_;
        return make(node.op(), spread_all(node, operands), form);
    }

    /// One matrix for many right sides is a contraction, which algebra can see through.
    [[nodiscard]] Expr shared_solve(const Expr& node, Args operands) const {
        const int row = batch_rank(node);
        const int inner = axes_ + node.rank();
        const Labels output = consecutive(axes_ + node.rank());
        Labels right = output;
        right[axes_ + row] = inner;
        return einsum({inv(operands[0]), operands[1]},
                      {joined(consecutive(row + 1, axes_), {inner}), right}, output);
    }

    /// The batch joins the axis that the varying operand shares with the result.
    [[nodiscard]] Expr convolution(const Expr& node, Args operands) const {
        using Role = Convolution::Role;
        if (varies(node, operands, 0) && varies(node, operands, 1))
            return one_by_one(node, operands);
        const std::size_t i = varies(node, operands, 0) ? 0 : 1;
        Convolution form = node.attribute<Convolution>();
        const Role fixed = detail::role_of(form, 1 - i);
        const auto shared_axis = [&](Role role) {
            return fixed == Role::output || (fixed == Role::input && role == Role::output) ? 1 : 0;
        };
        for (const auto& [role, shape] :
             {std::pair{Role::input, &form.input}, {Role::filter, &form.filter}})
            if (role != fixed)
                (*shape)[shared_axis(role)] = (*shape)[shared_axis(role)] * element_count(batch_);

        Operands merged(operands.begin(), operands.end());
        const Role role = detail::role_of(form, i);
        merged[i] = reshape(move_axes(operands[i], 0, axes_, shared_axis(role) + 1),
                            detail::shape_of(form, role));
        const int place = shared_axis(form.result) + 1;
        return move_axes(
            reshape(make(Op::conv, merged, form), detail::splice(node.shape(), place, 0, batch_)),
            place, axes_, 0);
    }

    [[nodiscard]] Expr one_by_one(const Expr& node, Args operands) const {
        std::vector<Expr> sequences = spread_all(node, operands);
        for (Expr& sequence : sequences)
            sequence = reshape(sequence, detail::splice(sequence.shape(), 0, batch_.size(),
                                                        Shape{element_count(batch_)}));
        const auto step = [&](Args, Args items) { return Step{{}, {rebuild(node, items)}}; };
        return reshape(scan(step, {}, sequences).outputs.front(), batched(node.shape()));
    }

    /// The same function and rule, on parameters that have the batch axes where their operands do.
    [[nodiscard]] Expr call(const Expr& node, Args operands) const {
        Callee callee = node.attribute<Callee>();
        Substitutions parameters;
        for (const Expr& part : Graph{callee.body}) {
            if (part.op() != Op::parameter) continue;
            const auto& [position, type] = part.attribute<Parameter>();
            const std::size_t operand = position % (operands.size() + 1);
            if (operand < operands.size() && !varies(node, operands, operand)) continue;
            const Parameter wider{position, {type.dtype, batched(type.shape)}};
            parameters.emplace_back(part, make(Op::parameter, {}, wider));
        }
        std::vector<Expr> results = run(callee.body.operands(), parameters);
        for (Expr& result : results) result = spread(result, node);
        callee.body = tuple(results);
        return make(Op::call, operands, std::move(callee));
    }

    /// One step of a loop, on states and items that may have the batch axes.
    [[nodiscard]] Step step_of(const Expr& node, Args arguments) const {
        Substitutions given;
        std::vector<Expr> symbols;
        for (const Type& type : detail::parameter_types(node)) {
            symbols.push_back(fresh_symbol(type));
            given.emplace_back(symbols.back(), arguments[given.size()]);
        }
        auto [results, outputs] = apply_body(node, symbols);
        const auto states = std::ssize(results);
        results.insert(results.end(), outputs.begin(), outputs.end());
        results = run(results, given);
        return {{results.begin(), results.begin() + states},
                {results.begin() + states, results.end()}};
    }

    /// A state that starts out unbatched gains the axes only if its next value has them.
    [[nodiscard]] Expr loop(const Expr& node, Args operands) const {
        const auto& form = node.attribute<Loop>();
        std::vector<Expr> sequences;
        for (int k = form.states; k < form.states + form.sequences; ++k)
            sequences.push_back(varies(node, operands, k) ? move_axes(operands[k], 0, axes_, 1)
                                                          : operands[k]);
        bool is_ragged = form.bounded && varies(node, operands, 0);
        const auto step = [&](Args states, Args items) {
            Step next = step_of(node, detail::step_arguments(operands, states, items));
            is_ragged |= form.bounded && next.states[0].rank() > 0;
            return is_ragged ? Step{{states.begin(), states.end()}} : next;
        };
        std::vector<Expr> elements;
        if (!is_ragged) {
            const Expr whole =
                detail::make_scan_by_rows(step, {operands.begin(), operands.begin() + form.states},
                                          sequences, detail::options_of(form));
            for (int k = 0; k < std::ssize(whole.type().elements); ++k)
                elements.push_back(project(whole, k));
        }
        if (is_ragged) elements = ragged_loop(node, operands, sequences);

        for (int k = form.states; k < std::ssize(elements); ++k)
            if (elements[k].rank() > std::ssize(node.type().elements[k].shape))
                elements[k] = move_axes(elements[k], 1, axes_, 0);
        return tuple(elements);
    }

    /// The results of a loop whose bound differs over the batch. It runs to the largest, and each
    /// lane stands still beyond its own. Three more states come first: the largest bound, the
    /// position, and each lane's number of steps.
    [[nodiscard]] std::vector<Expr> ragged_loop(const Expr& node, Args operands,
                                                Args sequences) const {
        const auto& form = node.attribute<Loop>();
        const bool is_fixed = detail::has_fixed_bound(form);
        const Expr zero = cast(0, DType::i64);
        const Expr bounds = spread(operands[0], zero);
        const auto known = most_steps_.find(bounds);
        const Expr largest = is_fixed && known != most_steps_.end() ? known->second : max(bounds);
        std::vector<Expr> starts{largest, form.reverse ? largest - 1 : zero, spread(zero, zero)};
        const auto added = static_cast<int>(starts.size());
        for (int k = 0; k < form.states; ++k)
            starts.push_back(spread(operands[k], node.operand(k)));

        const auto step = [&](Args all, Args items) {
            const Args states = all.subspan(added);
            const Expr active = all[1] < (is_fixed ? bounds : states[0]);
            const auto masked = [&](const Expr& value, const Expr& like, const Expr& otherwise) {
                return where(expand_dims(active, consecutive(like.rank(), axes_)), value,
                             otherwise);
            };
            const Step own = step_of(
                node,
                without_idle_lanes(node, detail::step_arguments(operands, states, items), active));
            Step next{
                {all[0], all[1] + (form.reverse ? -1 : 1), all[2] + cast(active, DType::i64)}};
            for (int k = 0; const Expr& like : form.body.operands()) {
                if (k < form.states) next.states.push_back(masked(own.states[k], like, states[k]));
                next.outputs.push_back(
                    masked(k < form.states ? states[k] : own.outputs[k - form.states], like,
                           cast(0, like.dtype())));
                ++k;
            }
            if (!is_fixed) next.states[0] = max(next.states[added]);
            return next;
        };
        const Expr whole =
            detail::make_scan_by_rows(step, starts, sequences, detail::options_of(form));

        std::vector<Expr> elements{project(whole, added - 1)};
        most_steps_.emplace(elements[0], detail::shared_bound(whole));
        for (int k = 1; k < form.states; ++k) elements.push_back(project(whole, added + k));
        for (int k = 2 * (added + form.states); k < std::ssize(whole.type().elements); ++k)
            elements.push_back(project(whole, k));
        return elements;
    }

    /// A lane that stands still could read outside an axis, or never leave an inner loop. Where the
    /// body has such a risk, the lane repeats the work of one that is active.
    [[nodiscard]] std::vector<Expr> without_idle_lanes(const Expr& node,
                                                       std::vector<Expr> arguments,
                                                       const Expr& active) const {
        const auto is_risky = [](const Expr& part) {
            const Op op = part.op();
            return op == Op::gather || op == Op::scatter_add || op == Op::scan ||
                   part.info().family == Family::opaque;
        };
        if (std::ranges::none_of(Graph{*body_of(node)}, is_risky)) return arguments;
        const Shape lanes{element_count(batch_)};
        const Expr model = max(where(reshape(active, lanes), arange(lanes[0]), 0));
        for (std::size_t k = 0; const Type& type : detail::parameter_types(node)) {
            Expr& argument = arguments[k++];
            if (argument.shape() == type.shape) continue;
            const Expr copy =
                gather(reshape(argument, detail::splice(type.shape, 0, 0, lanes)), model);
            argument = where(expand_dims(active, consecutive(copy.rank(), axes_)), argument,
                             is_real(type.dtype) ? stop_gradient(copy) : copy);
        }
        return arguments;
    }

    Shape batch_;
    int axes_;
    /// For the lanes' numbers of steps in a ragged loop, the bound that its followers share.
    mutable ExprMap<Expr> most_steps_;
};

}  // namespace

std::vector<Expr> vmap(std::span<const Expr> roots, const Substitutions& batches) {
    if (batches.empty()) throw ValueError{"vmap needs something to map over"};
    const auto& [first, first_values] = batches.front();
    const Shape batch{
        first_values.shape().begin(),
        first_values.shape().begin() + std::max(first_values.rank() - first.rank(), 0)};
    Substitutions alike;
    for (const auto& [single, values] : batches) {
        const Shape expected = detail::splice(single.shape(), 0, 0, batch);
        if (!std::ranges::equal(values.shape(), expected, detail::fits))
            throw detail::misfit("vmap", to_string(expected), {&values, 1});
        alike.emplace_back(single, detail::fitted(values, expected));
    }

    const Batcher batcher{batch};
    std::vector<Expr> results = batcher.run(roots, alike);
    for (std::size_t k = 0; k < roots.size(); ++k)
        results[k] = batcher.spread(results[k], roots[k]);
    return results;
}

Expr vmap(const std::function<Expr(const Expr&)>& f, const Expr& xs) {
    if (xs.rank() == 0) throw detail::misfit("vmap", "an axis to map over", {&xs, 1});
    const Expr x = fresh_symbol({xs.dtype(), detail::splice(xs.shape(), 0, 1)});
    detail::LoopInProgress open{xs.dim(0), false};
    const Expr y = f(x);
    open.sequences.emplace_back(x, xs);
    return vmap({&y, 1}, open.sequences).front();
}

}  // namespace teq
