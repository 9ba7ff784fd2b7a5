// Runs a function that averages over ranks. Compiled code cannot communicate, so the function is
// cut at each `mean_over_ranks`. For w - rate*mean_over_ranks(g), one stage computes g/ranks, the
// ranks add up their shares, and a second stage computes w - rate*total.

#include "eteq/training/distributed.hpp"

#include <numeric>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "eteq/training/identity_op.hpp"

namespace teq {

Expr mean_over_ranks(const Expr& x) {
    static const CustomOp op =
        training::identity_op("mean_over_ranks", [](double) {}, mean_over_ranks);
    return op(x);
}

namespace training {
namespace {

bool is_rank_mean(const Expr& node) {
    return node.op() == Op::custom && node.attribute() == mean_over_ranks(0).attribute();
}

void refuse_rank_means_within(const Loop& loop) {
    transform_everywhere(loop.body.operands(), [](const Expr& node) {
        if (is_rank_mean(node))
            throw UnsupportedError{"mean_over_ranks cannot be used within a loop"};
        return node;
    });
}

}  // namespace

DistributedFunction::DistributedFunction(std::vector<Expr> inputs, std::vector<Expr> outputs,
                                         const CompileOptions& options, Communicator* communicator)
    : communicator_{communicator}, output_types_(outputs.size()) {
    outputs = inline_calls(outputs);
    if (communicator == nullptr || communicator->size() == 1)
        outputs = transform_everywhere(outputs, [](const Expr& node) {
            return is_rank_mean(node) ? cast(node.operand(0), node.dtype()) : node;
        });
    std::vector<std::size_t> positions(outputs.size());
    std::iota(positions.begin(), positions.end(), 0);
    do add_stage(inputs, outputs, positions, options);
    while (!outputs.empty());
}

/// Compiles all that waits for no mean, and leaves the outputs that do, in terms of new inputs.
void DistributedFunction::add_stage(std::vector<Expr>& inputs, std::vector<Expr>& outputs,
                                    std::vector<std::size_t>& positions,
                                    const CompileOptions& options) {
    const Graph graph{outputs};
    std::vector<bool> waits(graph.size());
    std::vector<Expr> means;
    std::vector<Expr> computed;
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        if (graph[node].op() == Op::scan) refuse_rank_means_within(graph[node].attribute<Loop>());
        waits[node] = std::ranges::any_of(graph.operands(node), [&](auto i) { return waits[i]; });
        if (waits[node] || !is_rank_mean(graph[node])) continue;
        waits[node] = true;
        means.push_back(graph[node]);
        computed.push_back(cast(graph[node].operand(0), graph[node].dtype()) /
                           communicator_->size());
    }

    Stage stage;
    std::vector<Expr> later;
    std::vector<std::size_t> later_positions;
    for (std::size_t k = 0; k < outputs.size(); ++k) {
        const bool is_later = waits[graph.roots()[k]];
        (is_later ? later : computed).push_back(outputs[k]);
        (is_later ? later_positions : stage.outputs).push_back(positions[k]);
    }
    stage.code = compile(inputs, computed, options).executable();

    const Type* type = stage.code.output_types().data();
    Substitutions totals;
    for (const Expr& mean : means) {
        stage.totals.emplace_back(type->dtype, extents(type->shape), "a mean over ranks");
        inputs.push_back(symbol(fmt::format("total {}", inputs.size()), mean.shape(), type->dtype));
        totals.emplace_back(mean, inputs.back());
        ++type;
    }
    for (const std::size_t output : stage.outputs) output_types_[output] = *type++;
    stages_.push_back(std::move(stage));
    outputs = substitute(later, totals);
    positions = std::move(later_positions);
}

void DistributedFunction::run(std::span<const void* const> inputs, std::span<void* const> outputs) {
    reads_.assign(inputs.begin(), inputs.end());
    for (Stage& stage : stages_) {
        writes_.clear();
        for (Tensor& total : stage.totals) writes_.push_back(total.bytes().data());
        for (const std::size_t output : stage.outputs) writes_.push_back(outputs[output]);
        stage.code.run(reads_, writes_);
        for (Tensor& total : stage.totals) {
            communicator_->all_reduce(total);
            reads_.push_back(total.bytes().data());
        }
    }
}

}  // namespace training
}  // namespace teq
