// Makes a pure function of one request to a session. For `w = w - rate*gradient`, its inputs are
// the feeds, the old w and any random draws, and its outputs are the results and the new w. The new
// value is written beside the old one, and the two are swapped only once the run has succeeded.

#include "eteq/training/compiled_run.hpp"

#include <algorithm>
#include <list>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <teq/error.hpp>
#include <teq/transform.hpp>

#include "teq/ir/expr_map.hpp"
#include "teq/ir/lists.hpp"

namespace teq::training {
namespace {

void require_consistent(const Request& request) {
    ExprSet assigned;
    for (const auto& [variable, value] : request.assignments)
        if (!assigned.insert(variable).second)
            throw ValueError{fmt::format("{} is assigned twice in one run", name_of(variable))};
    ExprSet fed;
    for (const Expr& node : request.fed)
        if (!fed.insert(node).second)
            throw ValueError{fmt::format("{} is fed twice in one run", mention(node))};
}

/// Plain symbols with names of their own. The compiler orders its sums by hash, so this makes the
/// rounding depend on the graph alone, even where inputs look alike.
Substitutions stand_ins_for(std::span<const Expr> inputs) {
    Substitutions stand_ins;
    std::map<std::string, int> uses;
    for (const Expr& input : inputs) {
        const std::string name = mention(input);
        const bool symmetric = input.op() == Op::symbol && input.attribute<Symbol>().symmetric;
        stand_ins.emplace_back(
            input, make(Op::symbol, {},
                        Symbol{fmt::format("{}#{}", name, uses[name]++), input.type(), symmetric}));
    }
    return stand_ins;
}

}  // namespace

CompiledRun::CompiledRun(Request request, Store& store, const SessionOptions& options)
    : request_{std::move(request)}, store_{store} {
    require_consistent(request_);
    std::vector<Expr> outputs = request_.results;
    for (const auto& [variable, value] : request_.assignments) {
        outputs.push_back(value);
        Store::Slot& slot = *assigned_.emplace_back(&store.slot(variable));
        if (!slot.next) slot.next = slot.value;
    }

    const int rank = options.communicator != nullptr ? options.communicator->rank() : 0;
    const Substitutions stand_ins = stand_ins_for(connect_inputs(outputs, rank));
    code_.emplace(
        mapped(stand_ins, &Substitutions::value_type::second), substitute(outputs, stand_ins),
        CompileOptions{.sizes = request_.sizes, .threads = options.threads}, options.communicator);
}

/// Finds the feeds, variables and draws that the outputs need, and returns them in that order.
std::vector<Expr> CompiledRun::connect_inputs(std::span<const Expr> outputs, int rank) {
    // Which draw gets which stream must not depend on the order of the fetches.
    std::vector<Expr> roots{outputs.begin(), outputs.end()};
    std::ranges::stable_sort(roots, {}, &Expr::hash);
    const ExprSet fed{request_.fed.begin(), request_.fed.end()};
    const Graph graph{roots, [&](const Expr& node) { return fed.contains(node); }};

    std::vector<Expr> inputs;
    for (std::size_t k = 0; k < request_.fed.size(); ++k) {
        if (!graph.find(request_.fed[k])) continue;
        used_feeds_.push_back(k);
        inputs.push_back(request_.fed[k]);
    }
    std::vector<Expr> draws;
    std::vector<std::string> missing;
    for (const Expr& leaf : graph) {
        if (leaf.op() != Op::symbol || fed.contains(leaf)) continue;
        if (is_variable(leaf))
            read_.push_back(&store_.slot(inputs.emplace_back(leaf)));
        else if (data_of<DrawData>(leaf) != nullptr)
            draws.push_back(leaf);
        else
            missing.push_back(fmt::format("{} ({})", name_of(leaf), to_string(leaf.type())));
    }
    std::ranges::sort(missing);
    if (!missing.empty())
        throw ValueError{fmt::format("the run needs a feed for {}", fmt::join(missing, ", "))};

    Streams streams;
    for (const Expr& draw : draws) {
        const DrawData& data = *data_of<DrawData>(draw);
        const Shape shape = bind_sizes({&draw, 1}, request_.sizes).front().shape();
        Tensor numbers = Tensor::uninitialized(draw.dtype(), extents(shape), "a random draw");
        // Each rank takes its part of what one process would draw for the joined batch.
        const std::uint64_t first = data.per_example ? rank * numbers.size() : 0;
        draws_.push_back({streams.next(data), first, std::move(numbers)});
        inputs.push_back(draw);
    }
    return inputs;
}

std::vector<Tensor> CompiledRun::operator()(std::span<const Tensor* const> fed_values) {
    inputs_.clear();
    std::list<Tensor> converted;
    for (const std::size_t feed : used_feeds_) {
        // Only the value of an untyped node can be of another type than the code chose.
        const DType dtype = code_->input_type(inputs_.size()).dtype;
        const Tensor* value = fed_values[feed];
        if (value->dtype() != dtype) value = &converted.emplace_back(value->cast(dtype));
        inputs_.push_back(value->bytes().data());
    }
    for (const Store::Slot* slot : read_) inputs_.push_back(slot->value.bytes().data());
    for (auto& [stream, first, numbers] : draws_) {
        stream.fill(numbers, store_.random_runs, first);
        inputs_.push_back(numbers.bytes().data());
    }

    outputs_.clear();
    std::vector<Tensor> results;
    results.reserve(request_.results.size());
    while (results.size() < request_.results.size()) {
        const Type& type = code_->output_type(results.size());
        results.push_back(Tensor::uninitialized(type.dtype, extents(type.shape), "a result"));
        outputs_.push_back(results.back().bytes().data());
    }
    for (Store::Slot* slot : assigned_) outputs_.push_back(slot->next->bytes().data());

    code_->run(inputs_, outputs_);

    for (Store::Slot* slot : assigned_) std::swap(slot->value, *slot->next);
    if (!draws_.empty()) ++store_.random_runs;
    return results;
}

}  // namespace teq::training
