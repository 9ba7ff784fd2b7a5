// The last work on the graph, once its sizes are known. It simplifies for least work, tunes loops,
// rewrites ops that have no kernel of their own, and splits each contraction into products of two:
// A @ B @ x becomes A @ (B @ x).

#include "eteq/compiler/lower/prepare.hpp"

#include <chrono>
#include <set>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/loop.hpp>
#include <teq/pointwise.hpp>
#include <teq/simplify.hpp>
#include <teq/transform.hpp>

#include "eteq/compiler/lower/storage.hpp"
#include "opt/order/order.hpp"
#include "opt/simplify/simplify.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/stabilize/stabilize.hpp"

namespace teq::compiler {
namespace {

/// The ops under the roots. Throws if a size there is still named.
std::set<Op> survey(std::span<const Expr> roots) {
    std::set<Op> ops;
    transform_everywhere(roots, [&](const Expr& node) {
        std::ignore = node.op() == Op::size ? node.attribute<Dim>().value() : size_of(node);
        ops.insert(node.op());
        return node;
    });
    return ops;
}

}  // namespace

Source make_source(std::vector<Expr> inputs, std::vector<Expr> outputs) {
    for (const auto* side : {&inputs, &outputs})
        for (const Expr& each : *side)
            if (!each.defined() || each.dtype() == DType::tuple)
                throw ValueError{"a function's inputs and outputs must be tensors"};
    if (ExprSet{inputs.begin(), inputs.end()}.size() != inputs.size())
        throw ValueError{"a function cannot have one input twice"};

    Substitutions stand_ins;
    for (int position = 0; Expr & input : inputs) {
        ++position;
        if (input.op() == Op::symbol) continue;
        stand_ins.emplace_back(input,
                               fresh_symbol(input.type(), "input " + std::to_string(position)));
        input = stand_ins.back().second;
    }
    if (!stand_ins.empty()) outputs = substitute(outputs, stand_ins);

    const ExprSet given{inputs.begin(), inputs.end()};
    for (const Expr& symbol : free_symbols(outputs))
        if (!given.contains(symbol))
            throw ValueError{"the outputs depend on " + symbol.attribute<Symbol>().name +
                             ", which is not among the inputs"};
    return {std::move(inputs), std::move(outputs)};
}

Source prepare(const Source& function, const CompileOptions& options, const Target& target) {
    Source bound{bind_sizes(function.inputs, options.sizes),
                 bind_sizes(inline_calls(function.outputs), options.sizes)};
    const std::set<Op> ops = survey(bound.outputs);
    std::vector<Expr> outputs = ops.contains(Op::scan) ? prune_loops(bound.outputs) : bound.outputs;
    const auto simplify_outputs = [&](bool stabilize_first) {
        if (!options.simplify) return;
        const auto start = std::chrono::steady_clock::now();
        outputs = opt::simplify_as_it_is(
            Graph{stabilize_first ? detail::for_values(outputs).text : outputs}, {Goal::work});
        bound.simplify_seconds +=
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    simplify_outputs(true);
    if (ops.contains(Op::scan)) {
        if (options.simplify) outputs = prune_loops(order::fuse_loops(outputs));
        outputs = order::checkpoint_loops(widen_loop_totals(outputs), options.checkpoint_above);
        if (options.simplify && target.hoists_from_loops)
            outputs = order::move_out_of_loops(outputs);
        simplify_outputs(false);
        if (options.simplify && target.unrolls) outputs = order::unroll_loops(outputs);
    }
    outputs = in_plain_ops(outputs);
    if (options.simplify && ops.contains(Op::gather)) outputs = order::move_across_gathers(outputs);
    outputs = order::order_contractions(outputs);
    for (std::size_t k = 0; k < outputs.size(); ++k)
        bound.outputs[k] = cast(outputs[k], bound.outputs[k].dtype());
    return bound;
}

}  // namespace teq::compiler
