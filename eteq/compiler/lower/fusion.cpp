// Builds the kernel for one stored node. It asks for the node's element at a symbolic index, and
// each op turns that into elements of its operands, until stored nodes are reached. Slices,
// transposes and broadcasts thus only change indices. exp(x[1:] - x[:-1]) becomes
//
//     for i0 < 99:
//       out0[i0] = exp(x[i0 + 1] - x[i0])

#include "eteq/compiler/lower/fusion.hpp"

#include <numbers>
#include <ranges>

#include <teq/error.hpp>

#include "eteq/compiler/lower/storage.hpp"
#include "eteq/tensor/elements.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::compiler {
namespace {

using Kind = Operation::Kind;

/// Whether the window shows each entry of its axis exactly once.
bool is_partition(const Window& window) {
    std::int64_t step = 1;
    for (std::size_t k = window.steps.size(); k-- > 0;)
        if (window.steps[k] != std::exchange(step, step * window.sizes[k].value())) return false;
    return window.whole == step;
}

/// The index into a gather's or scatter's indices that belongs to an index of the gathered side.
Index index_of_indices(const Expr& node, const Index& index) {
    const auto& [axis, whole, batch] = node.attribute<Indexed>();
    const auto first = index.begin() + axis;
    return spliced({first, first + node.operand(1).rank() - batch}, 0, 0,
                   {index.begin(), index.begin() + batch});
}

/// How much of a node's axis its operand i fills. An operand that lacks the axis fills one entry.
std::int64_t part_length(const Expr& node, std::size_t i, int axis) {
    return node.operand(i).rank() == node.rank() ? node.operand(i).dim(axis).value() : 1;
}

/// The element of the table at `place` that a gather or scatter touches, given the index it read.
Access looked_up(const Access& place, const Expr& node, const Index& index, OperationId position) {
    const auto& [axis, whole, batch] = node.attribute<Indexed>();
    const Index direct = spliced(index, axis, node.operand(1).rank() - batch, {Affine{}});
    Access access = place.at(direct);
    access.indirect = position;
    access.indirect_dimension = static_cast<int>(access.index.size() - direct.size()) + axis;
    return access;
}

}  // namespace

Kernel Fusion::copy(Graph::Index node, const Access& place) && {
    const Index index = plan_.new_axes(kernel_, extents(graph_[node].shape()));
    return finish(element({node, index, none}), place.at(index));
}

Kernel Fusion::compute(Graph::Index node, const Access& place) && {
    const Expr& expr = graph_[node];
    const bool reduces = method_of(expr) == Method::reduction;
    kernel_.combine = combine_of(expr);
    if (expr.op() == Op::einsum && (reduces || reduced_size(expr) == 1)) {
        const auto& [inputs, output, sizes] = expr.attribute<Contraction>();
        const Index labels = plan_.new_axes(kernel_, extents(sizes));
        const Index index = mapped(output, [&](int label) { return labels[label]; });
        if (const auto used = zeros_.used_triangle[node]; reduces && used)
            add_support(*used, index);
        return finish(product({node, {}, none}, labels, reduces), place.at(index));
    }
    if (!reduces) {
        const Index index = plan_.new_axes(kernel_, extents(expr.shape()));
        return finish(formula({node, index, none}), place.at(index));
    }
    const Index all = plan_.new_axes(kernel_, extents(expr.operand(0).shape()));
    Index kept = all;
    for (const int axis : std::views::reverse(expr.attribute<Along>().axes))
        kept = spliced(kept, axis, 1);
    return finish(operand({node, {}, none}, 0, all, expr.dtype()), place.at(kept));
}

Kernel Fusion::scatter(std::span<const Graph::Index> chain, const Access& place,
                       bool subtracts) && {
    const Element innermost{chain.back(), {}, none};
    const Expr& expr = graph_[chain.back()];
    Index index = plan_.new_axes(kernel_, extents(expr.operand(0).shape()));
    OperationId value = operand(innermost, 0, index, expr.dtype());
    if (subtracts) value = apply(Op::neg, expr.dtype(), {value});
    if (expr.op() == Op::scatter_add) {
        kernel_.accumulates = true;
        return finish(value, looked_up(place, expr, index, checked_index(innermost, index)));
    }
    for (const Graph::Index link : std::views::reverse(chain)) {
        index = through_window(graph_[link].attribute<Window>(), index);
        kernel_.accumulates |= !is_partition(graph_[link].attribute<Window>());
    }
    return finish(value, place.at(index));
}

Kernel Fusion::finish(OperationId value, Access output) {
    kernel_.value = convert(value, plan_.buffers[output.buffer].dtype);
    kernel_.output = std::move(output);
    return std::move(kernel_);
}

Kernel Fusion::finish(std::vector<Write> writes) && {
    kernel_.is_bundle = true;
    std::ranges::stable_sort(writes, {}, &Write::value);
    const Write last = std::move(writes.back());
    writes.pop_back();
    kernel_.other_writes = std::move(writes);
    return finish(last.value, last.output);
}

OperationId Fusion::element(const Element& wanted) {
    if (const auto found = known_.find(wanted); found != known_.end()) return found->second;
    const Expr& node = graph_[wanted.node];
    const Access& place = places_[wanted.node];
    if (size_of(node) == 0) return known_[wanted] = constant(0, node.dtype());
    const OperationId guard = node.rank() > 0 ? wanted.guard : none;
    const OperationId id =
        place.buffer == none ? formula(wanted) : load(place.at(wanted.index), guard, node.dtype());
    return known_[wanted] = id;
}

OperationId Fusion::operand(const Element& of, std::size_t i, Index index, DType dtype) {
    const Graph::Index node = graph_.operands(of.node)[i];
    // A whole constant must not pass through a double, which would lose digits.
    if (const Number* value = dtype == DType::i64 ? uniform_value(graph_[node]) : nullptr)
        if (const auto whole = value->to_integer(); whole && graph_[node].op() != Op::cast)
            return add({.kind = Kind::position, .dtype = dtype, .affine = *whole});
    for (std::size_t axis = 0; axis < index.size(); ++axis)
        if (graph_[node].shape()[axis] == 1) index[axis] = 0;
    const bool is_fixed = size_of(graph_[node]) == 1 && graph_[node].op() != Op::gather;
    return convert(element({node, std::move(index), is_fixed ? none : of.guard}), dtype);
}

OperationId Fusion::formula(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    switch (node.op()) {
        case Op::constant: return constant(node.attribute<Number>().to_double(), DType::f64);
        case Op::pi: return constant(std::numbers::pi, DType::f64);
        case Op::iota:
            return add({.kind = Kind::position, .dtype = DType::i64, .affine = wanted.index[0]});
        case Op::cast: return operand(wanted, 0, wanted.index, node.dtype());
        case Op::einsum: return contraction(wanted);
        case Op::slice:
            return operand(wanted, 0, through_window(node.attribute<Window>(), wanted.index),
                           node.dtype());
        case Op::unslice: return unslice(wanted);
        case Op::concat:
        case Op::stack: return choose_part(wanted);
        case Op::gather: return gather(wanted);
        // It is a term of a sum, and is added to that afterwards.
        case Op::scatter_add: return constant(0, node.dtype());
        case Op::tril:
        case Op::triu: return triangle(wanted);
        default:
            return node.info().family == Family::reduction ? reduction(wanted) : pointwise(wanted);
    }
}

OperationId Fusion::pointwise(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const DType working = detail::working_dtype(node);
    Few<OperationId> operands;
    for (std::size_t i = 0; i < node.operands().size(); ++i)
        operands.push_back(
            operand(wanted, i, {wanted.index.end() - node.operand(i).rank(), wanted.index.end()},
                    node.op() == Op::where && i == 0 ? DType::boolean : working));
    const auto applied = [&](Few<OperationId> to) {
        return add({.kind = Kind::apply,
                    .dtype = plan_.concrete(node.dtype()),
                    .operands = std::move(to),
                    .op = &node.info(),
                    .may_fuse = !sensitive_[wanted.node]});
    };
    if (node.op() != Op::add && node.op() != Op::mul) return applied(std::move(operands));
    OperationId total = operands.front();
    for (const OperationId next : operands | std::views::drop(1)) total = applied({total, next});
    return total;
}

OperationId Fusion::product(const Element& wanted, const Index& labels, bool is_whole_sum) {
    const Expr& node = graph_[wanted.node];
    OperationId total = none;
    for (std::size_t i = 0; i < node.operands().size(); ++i) {
        const Index index = mapped(node.attribute<Contraction>().inputs[i],
                                   [&](int label) { return labels[label]; });
        const OperationId factor = operand(wanted, i, index, node.dtype());
        if (is_whole_sum && plan_.target.skips_zeros) {
            if (const auto triangle = triangle_of(node.operand(i))) add_support(*triangle, index);
            if (zeros_.is_mostly_zero[graph_.operands(wanted.node)[i]] &&
                kernel_.formula[factor].is_load())
                kernel_.sparse_factor = factor;
        }
        total = total == none ? factor : apply(Op::mul, node.dtype(), {total, factor});
    }
    return total;
}

void Fusion::add_support(const Triangle& triangle, const Index& index) {
    if (!plan_.target.skips_zeros) return;
    kernel_.support.push_back(add(
        {.kind = Kind::nonnegative, .dtype = DType::boolean, .affine = triangle.margin(index)}));
}

OperationId Fusion::triangle(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    return select(
        condition(Kind::nonnegative, triangle_of(node)->margin(wanted.index)), wanted.guard,
        [&](OperationId) { return operand(wanted, 0, wanted.index, node.dtype()); },
        constant(0, node.dtype()));
}

OperationId Fusion::contraction(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const auto& form = node.attribute<Contraction>();
    Index labels(form.sizes.size());
    Extents summed = extents(form.sizes);
    OperationId on_diagonal = none;
    for (std::size_t axis = 0; axis < form.output.size(); ++axis) {
        const int label = form.output[axis];
        if (std::cmp_equal(index_of(form.output, label), axis))
            labels[label] = wanted.index[axis];
        else
            on_diagonal =
                both(on_diagonal, condition(Kind::vanishes, labels[label] - wanted.index[axis]));
        summed[label] = 1;
    }
    const OperationId total = unrolled(Op::add, node.dtype(), summed, [&](const Index& point) {
        return product(wanted, Access{none, labels}.at(point).index);
    });
    return on_diagonal == none
               ? total
               : apply(Op::where, node.dtype(), {on_diagonal, total, constant(0, node.dtype())});
}

OperationId Fusion::reduction(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const std::vector<int>& axes = node.attribute<Along>().axes;
    const Extents sizes = mapped(axes, [&](int axis) { return node.operand(0).dim(axis).value(); });
    return unrolled(combine_of(node), node.dtype(), sizes, [&](const Index& point) {
        Index index = wanted.index;
        for (std::size_t k = 0; k < axes.size(); ++k)
            index = spliced(index, axes[k], 0, {point[k]});
        return operand(wanted, 0, std::move(index), node.dtype());
    });
}

OperationId Fusion::unslice(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const auto& [axis, whole, start, steps, sizes] = node.attribute<Window>();
    const Affine position = (wanted.index[axis] - start.value()) * (steps.empty() ? 1 : steps[0]);
    return part(wanted, 0, axis, position, constant(0, node.dtype()));
}

OperationId Fusion::choose_part(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const int axis = node.attribute<Along>().axes[0];
    OperationId chosen = constant(0, node.dtype());
    Affine position = wanted.index[axis];
    for (std::size_t i = 0; i < node.operands().size(); ++i) {
        chosen = part(wanted, i, axis, position, chosen);
        position = position - part_length(node, i, axis);
    }
    return chosen;
}

OperationId Fusion::part(const Element& of, std::size_t i, int axis, const Affine& position,
                         OperationId otherwise) {
    const Expr& node = graph_[of.node];
    const OperationId inside =
        both(condition(Kind::nonnegative, position),
             condition(Kind::nonnegative, part_length(node, i, axis) - 1 - position));
    const bool has_axis = node.operand(i).rank() == node.rank();
    const Index index = spliced(of.index, axis, 1, has_axis ? Index{position} : Index{});
    return select(
        inside, of.guard,
        [&](OperationId guard) { return operand({of.node, {}, guard}, i, index, node.dtype()); },
        otherwise);
}

OperationId Fusion::gather(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const OperationId position = checked_index(wanted, wanted.index);
    if (is_index_check(node)) return position;
    const Access& table = places_[graph_.operands(wanted.node)[0]];
    return load(looked_up(table, node, wanted.index, position), wanted.guard, node.dtype());
}

OperationId Fusion::checked_index(const Element& of, const Index& index) {
    const Expr& node = graph_[of.node];
    const std::int64_t size = node.attribute<Indexed>().whole.value();
    if (size == 0) throw ValueError{"an index is outside an axis whose size is 0"};
    OperationId position = operand(of, 1, index_of_indices(node, index), DType::i64);
    if (is_checked(node.operand(1), size)) return position;
    if (of.guard != none)
        position = apply(Op::where, DType::i64, {of.guard, position, constant(0, DType::i64)});
    return add({.kind = Kind::check,
                .dtype = DType::i64,
                .operands = {position},
                .number = static_cast<double>(size)});
}

OperationId Fusion::unrolled(Op combine, DType dtype, const Extents& sizes,
                             const std::function<OperationId(const Index&)>& term_at) {
    OperationId total = none;
    for (std::int64_t flat = 0; flat < volume(sizes); ++flat) {
        const Extents point = position_of(flat, sizes);
        const OperationId term = term_at({point.begin(), point.end()});
        total = total == none ? term : apply(combine, dtype, {total, term});
    }
    return total == none ? constant(identity_of(combine, dtype), dtype) : total;
}

OperationId Fusion::add(Operation operation) {
    kernel_.formula.push_back(std::move(operation));
    return static_cast<OperationId>(kernel_.formula.size()) - 1;
}

OperationId Fusion::load(Access access, OperationId guard, DType dtype) {
    Operation operation = plan_.load(std::move(access));
    if (guard != none) operation.operands = {guard};
    return convert(add(std::move(operation)), dtype);
}

OperationId Fusion::constant(double number, DType dtype) {
    return add({.kind = Kind::constant, .dtype = plan_.concrete(dtype), .number = number});
}

OperationId Fusion::convert(OperationId operation, DType dtype) {
    dtype = plan_.concrete(dtype);
    return kernel_.formula[operation].dtype == dtype ? operation
                                                     : add({Kind::convert, dtype, {operation}});
}

OperationId Fusion::apply(Op op, DType dtype, Few<OperationId> operands) {
    return add({Kind::apply, plan_.concrete(dtype), std::move(operands), &info(op)});
}

// Returns none for a condition that holds at every point of the kernel.
OperationId Fusion::condition(Kind kind, const Affine& affine) {
    const auto [least, greatest] =
        affine.bounds([&](Variable axis) { return Interval{0, kernel_.size_of(axis) - 1}; });
    const bool is_equality = kind == Kind::vanishes;
    if (least >= 0 && (!is_equality || greatest == 0)) return none;
    if (greatest < 0 || (is_equality && least > 0)) return constant(0, DType::boolean);
    return add({.kind = kind, .dtype = DType::boolean, .affine = affine});
}

OperationId Fusion::both(OperationId a, OperationId b) {
    if (a == none || b == none) return std::max(a, b);
    for (const OperationId side : {a, b})
        if (kernel_.formula[side].kind == Kind::constant) return side;
    return apply(Op::logical_and, DType::boolean, {a, b});
}

OperationId Fusion::select(OperationId holds, OperationId guard,
                           const std::function<OperationId(OperationId)>& then,
                           OperationId otherwise) {
    if (holds == none) return then(guard);
    if (kernel_.formula[holds].kind == Kind::constant) return otherwise;
    const OperationId value = then(both(guard, holds));
    return apply(Op::where, kernel_.formula[value].dtype, {holds, value, otherwise});
}

}  // namespace teq::compiler
