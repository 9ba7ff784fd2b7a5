// Says for each op which variables each entry of its result depends on. Known numbers are carried
// along, so that zeros cut dependence: in [1, 0]*[a, b], the first entry depends on a and the
// second on nothing. Ops that only move entries are run by the reference evaluator itself.

#include <algorithm>
#include <numeric>

#include <teq/error.hpp>

#include "eteq/sparse/trace.hpp"
#include "teq/builders/labels.hpp"
#include "teq/ir/lists.hpp"

namespace teq::sparse {
namespace {

using detail::consecutive;
using detail::joined;
using reference::Call;
using reference::for_each_position;
using reference::LabelSpace;
using reference::Numbers;
using reference::Strides;
using reference::union_of;
using reference::Value;

using Operand = detail::Labelled<Value>;

/// One entry of a pointwise op. `sloped` tells which operands pass on a derivative.
Entry pointwise_entry(const Call& call, std::span<Entry> x, std::span<const char> sloped,
                      VariableSets& sets) {
    const Op op = call.node.op();
    if (std::ranges::all_of(x, is_known))
        return entry_of(reference::round_to(call.context.precision(call.node.dtype()),
                                            call.node.info().value(x)),
                        call.node.dtype());
    if (op == Op::where && is_known(x[0])) return x[0] != 0 ? x[1] : x[2];
    if (op == Op::zero_at && is_known(x[0])) return x[0] != 0 ? 0 : x[1];
    if (op == Op::where && x[1] == x[2]) return x[1];
    if ((op == Op::mul || op == Op::logical_and) && std::ranges::count(x, 0.0) > 0) return 0;
    if ((op == Op::div && x[0] == 0) || (op == Op::zero_at && x[1] == 0)) return 0;
    for (std::size_t i = 0; i < x.size(); ++i)
        if (sloped[i] == 0) x[i] = independent;
    return sets.unite(x);
}

Numbers through_pointwise(const Call& call, VariableSets& sets) {
    const auto& slope = call.node.info().slope;
    const Extents extents = call.result_extents();
    std::vector<char> sloped;
    std::vector<Strides> strides;
    std::vector<std::span<const Entry>> operands;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
        sloped.push_back(static_cast<char>(is_real(call.node.dtype()) &&
                                           !(slope && is_zero(slope(call.node, i)))));
        strides.push_back(reference::broadcast_strides(call.extents(i), extents.size()));
        operands.push_back(call.numbers(i));
    }
    Numbers result = call.zeros(extents);
    Numbers x(operands.size());
    auto next = result.begin();
    for_each_position(extents, strides, [&](auto at) {
        for (std::size_t i = 0; i < x.size(); ++i) x[i] = operands[i][at[i]];
        *next++ = pointwise_entry(call, x, sloped, sets);
    });
    return result;
}

/// Unites the first factor's entries over the labels that `output` lacks, but for those that meet
/// a zero in any factor. Where that leaves none, the result is zero.
Operand merged(const std::vector<Operand>& factors, const Labels& output, const LabelSpace& space,
               VariableSets& sets) {
    Labels loops;
    for (const Operand& factor : factors) loops = union_of(loops, factor.labels);
    const auto summed = std::stable_partition(
        loops.begin(), loops.end(), [&](int label) { return std::ranges::count(output, label); });
    const Labels kept{loops.begin(), summed};
    const std::size_t each = reference::count(space.extents({summed, loops.end()}));
    const auto strides =
        mapped(factors, [&](const Operand& factor) { return space.strides(factor.labels, loops); });

    Numbers result(reference::count(space.extents(kept)));
    Numbers terms;
    std::size_t visited = 0;
    for_each_position(space.extents(loops), strides, [&](auto at) {
        bool is_live = true;
        for (std::size_t k = 0; k < factors.size(); ++k)
            is_live = is_live && factors[k].value.numbers()[at[k]] != 0;
        if (is_live) terms.push_back(factors.front().value.numbers()[at[0]]);
        if (++visited % each != 0 || terms.empty()) return;
        result[visited / each - 1] = each == 1 ? terms.front() : sets.unite(terms);
        terms.clear();
    });
    return {std::move(result), kept};
}

/// Each factor is merged on its own, so a product of full matrices costs only their sizes.
Numbers contracted(const Call& call, const std::vector<Operand>& factors, const Labels& output,
                   const LabelSpace& space, VariableSets& sets) {
    Numbers result = call.zeros(space.extents(output));
    if (std::ranges::count(space.sizes, 0) > 0) return result;
    std::vector<Operand> with_zeros;
    for (const Operand& factor : factors)
        if (std::ranges::count(factor.value.numbers(), 0.0) > 0) with_zeros.push_back(factor);

    const Labels loops = union_of(output);
    std::vector<Operand> shares;
    std::vector<Strides> strides;
    for (const Operand& factor : factors) {
        shares.push_back(merged(joined({factor}, with_zeros), output, space, sets));
        strides.push_back(space.strides(shares.back().labels, loops));
    }
    strides.push_back(space.strides(output, loops));
    Numbers x(shares.size());
    for_each_position(space.extents(loops), strides, [&](auto at) {
        for (std::size_t k = 0; k < x.size(); ++k) x[k] = shares[k].value.numbers()[at[k]];
        if (x.front() != 0) result[at.back()] = x.size() == 1 ? x.front() : sets.unite(x);
    });
    return result;
}

Numbers through_einsum(const Call& call, VariableSets& sets) {
    const auto& [inputs, output, sizes] = call.node.attribute<Contraction>();
    std::vector<Operand> factors;
    for (std::size_t i = 0; i < inputs.size(); ++i)
        factors.push_back({call.operands[i], inputs[i]});
    return contracted(call, factors, output, {call.context.extents(sizes)}, sets);
}

/// A result of this shape whose entries depend on all entries of the operands, except that the
/// `result_axes` are paired with the `operand_axes`. It claims no zeros.
Numbers mixed(const Call& call, const Shape& shape, const Labels& result_axes,
              const Labels& operand_axes, VariableSets& sets) {
    LabelSpace space{call.context.extents(shape)};
    std::vector<Operand> factors;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
        if (!is_real(call.node.operand(i).dtype()) || call.numbers(i).empty()) continue;
        const Extents extents = call.extents(i);
        Labels labels = consecutive(call.node.operand(i).rank(), std::ssize(space.sizes));
        space.sizes.insert(space.sizes.end(), extents.begin(), extents.end());
        for (std::size_t k = 0; k < result_axes.size(); ++k)
            labels[operand_axes[k]] = result_axes[k];
        Numbers entries{call.numbers(i).begin(), call.numbers(i).end()};
        std::ranges::replace_if(entries, is_known, independent);
        factors.push_back({std::move(entries), labels});
    }
    if (factors.empty() || call.node.dtype() == DType::i64) factors = {{independent, {}}};
    return contracted(call, factors, consecutive(std::ssize(shape)), space, sets);
}

Numbers through_axes(const Call& call, VariableSets& sets) {
    const std::vector<int>& along = call.node.attribute<Along>().axes;
    Labels others = consecutive(call.node.operand(0).rank());
    std::erase_if(others, [&](int axis) { return std::ranges::binary_search(along, axis); });
    const bool keeps_shape = call.node.rank() == call.node.operand(0).rank();
    return mixed(call, call.node.shape(), keeps_shape ? others : consecutive(call.node.rank()),
                 others, sets);
}

Numbers through_running_sum(const Call& call, VariableSets& sets) {
    const int axis = call.node.attribute<Along>().axes.front();
    const Extents extents = call.result_extents();
    const std::size_t stride = reference::row_major_strides(extents)[axis];
    const auto length = static_cast<std::size_t>(extents[axis]);
    const bool forward = call.node.op() == Op::cumsum;
    Numbers result{call.numbers(0).begin(), call.numbers(0).end()};
    for (std::size_t k = 0; k < result.size(); ++k) {
        if (k / stride % length == 0) continue;
        const std::size_t at = forward ? k : result.size() - 1 - k;
        result[at] =
            sets.total(std::array{result[at], result[forward ? at - stride : at + stride]});
    }
    return result;
}

/// A gather or scatter whose indices may be any.
Numbers through_unknown_indices(const Call& call, VariableSets& sets) {
    const int axis = call.node.attribute<Indexed>().axis;
    const Expr& indexed = call.node.op() == Op::gather ? call.node.operand(0) : call.node;
    const int after = indexed.rank() - axis - 1;
    const auto untouched = [before = consecutive(axis), after](const Expr& tensor) {
        return joined(before, consecutive(after, tensor.rank() - after));
    };
    return mixed(call, call.node.shape(), untouched(call.node), untouched(call.node.operand(0)),
                 sets);
}

/// The op's transpose, applied to the result's offsets, tells where each entry is added.
Numbers through_scatter(const Call& call, VariableSets& sets) {
    Numbers result = call.zeros();
    Numbers offsets(result.size());
    std::iota(offsets.begin(), offsets.end(), 0.0);
    std::vector<Expr> operands{call.node.operands().begin(), call.node.operands().end()};
    std::vector<Value> values{call.operands.begin(), call.operands.end()};
    operands.front() = call.node;
    values.front() = std::move(offsets);
    const Expr transposed = make(call.node.op() == Op::unslice ? Op::slice : Op::gather, operands,
                                 call.node.attribute());
    const Numbers places = reference::select<double>({transposed, values, call.context});
    for (std::size_t k = 0; k < places.size(); ++k) {
        Entry& sum = result[static_cast<std::size_t>(places[k])];
        sum = sets.total(std::array{sum, call.numbers(0)[k]});
    }
    return result;
}

/// A matrix function mixes all entries of each matrix, and a custom op all that it is given.
Value through_matrices(const Call& call, VariableSets& sets) {
    const Labels batch = consecutive(batch_rank(call.node));
    if (call.node.dtype() != DType::tuple)
        return mixed(call, call.node.shape(), batch, batch, sets);
    std::vector<Value> elements;
    for (const Type& type : call.node.type().elements)
        elements.emplace_back(mixed(call, type.shape, batch, batch, sets));
    return Value{std::move(elements)};
}

}  // namespace

Value propagate(const Call& call, VariableSets& sets) {
    const Op op = call.node.op();
    if ((op == Op::gather || op == Op::scatter_add) &&
        !std::ranges::all_of(call.numbers(1), is_known))
        return through_unknown_indices(call, sets);
    switch (op) {
        case Op::cumsum:
        case Op::reverse_cumsum: return through_running_sum(call, sets);
        case Op::reshape: return call.operands[0];
        case Op::slice:
        case Op::gather: return reference::select<double>(call);
        case Op::unslice:
        case Op::scatter_add: return through_scatter(call, sets);
        case Op::concat:
        case Op::stack: return reference::join<double>(call);
        case Op::tuple:
            return Value{std::vector<Value>(call.operands.begin(), call.operands.end())};
        case Op::project: return call.operands[0].elements()[call.node.attribute<Position>().value];
        default: break;
    }
    switch (call.node.info().family) {
        case Family::pointwise: return through_pointwise(call, sets);
        case Family::contraction: return through_einsum(call, sets);
        case Family::reduction:
        case Family::along_axes: return through_axes(call, sets);
        case Family::linear_algebra:
        case Family::opaque: return through_matrices(call, sets);
        default: throw UnsupportedError{call.node.info().name + " has no sparsity rule"};
    }
}

}  // namespace teq::sparse
