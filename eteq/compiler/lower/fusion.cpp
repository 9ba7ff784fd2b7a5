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
#include "teq/ops/type_rules.hpp"

namespace teq::compiler {
namespace {

Op combine_of(const Expr& node) {
    switch (node.op()) {
        case Op::prod: return Op::mul;
        case Op::max: return Op::maximum;
        case Op::min: return Op::minimum;
        default: return Op::add;
    }
}

/// `index` with `count` entries, from `axis` on, replaced.
Index spliced(Index index, int axis, std::size_t count, const Index& entries = {}) {
    const auto first = index.begin() + axis;
    index.insert(index.erase(first, first + static_cast<int>(count)), entries.begin(),
                 entries.end());
    return index;
}

/// The index into the whole of the entry that a window shows at `index`.
Index through_window(const Window& window, const Index& index) {
    Affine position = window.start.value();
    for (std::size_t k = 0; k < window.steps.size(); ++k)
        position.add(index[window.axis + k], window.steps[k]);
    return spliced(index, window.axis, window.steps.size(), {position});
}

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

Access looked_up(const Access& place, const Expr& node, const Index& index, TermId position) {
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

Kernel Fusion::compute(Graph::Index node, const Access& place, std::optional<Triangle> used,
                       bool& sparse) && {
    const Expr& expr = graph_[node];
    const bool reduces = method_of(expr) == Method::reduction;
    kernel_.combine = combine_of(expr);
    if (expr.op() == Op::einsum && (reduces || reduced_size(expr) == 1)) {
        const auto& [inputs, output, sizes] = expr.attribute<Contraction>();
        const Index labels = plan_.new_axes(kernel_, extents(sizes));
        Index index;
        for (const int label : output) index.push_back(labels[label]);
        sparse = kernel_.reach(place.at(index)) < size_of(expr);
        if (reduces && used) add_support(*used, index);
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

Kernel Fusion::scatter(std::span<const Graph::Index> chain, const Access& place) && {
    const Element innermost{chain.back(), {}, none};
    const Expr& expr = graph_[chain.back()];
    Index index = plan_.new_axes(kernel_, extents(expr.operand(0).shape()));
    const TermId value = operand(innermost, 0, index, expr.dtype());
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

Kernel Fusion::finish(TermId value, Access output) {
    kernel_.value = convert(value, plan_.buffers[output.buffer].dtype);
    kernel_.output = std::move(output);
    return std::move(kernel_);
}

TermId Fusion::element(const Element& wanted) {
    if (const auto found = known_.find(wanted); found != known_.end()) return found->second;
    const Expr& node = graph_[wanted.node];
    const Access& place = places_[wanted.node];
    TermId term = none;
    if (size_of(node) == 0) {
        term = constant(0, node.dtype());
    } else if (place.buffer == none) {
        term = formula(wanted);
    } else {
        Term load{.kind = Term::Kind::load,
                  .dtype = plan_.buffers[place.buffer].dtype,
                  .access = place.at(wanted.index)};
        if (wanted.guard != none && node.rank() > 0) load.operands = {wanted.guard};
        term = convert(add(std::move(load)), node.dtype());
    }
    return known_[wanted] = term;
}

TermId Fusion::operand(const Element& of, std::size_t i, Index index, DType dtype) {
    const Graph::Index node = graph_.operands(of.node)[i];
    // A whole constant must not pass through a double, which would lose digits.
    if (const Number* value = dtype == DType::i64 ? uniform_value(graph_[node]) : nullptr)
        if (const auto whole = value->to_integer(); whole && graph_[node].op() != Op::cast)
            return add({.kind = Term::Kind::position, .dtype = dtype, .affine = *whole});
    for (std::size_t axis = 0; axis < index.size(); ++axis)
        if (graph_[node].shape()[axis] == 1) index[axis] = 0;
    const bool is_fixed = size_of(graph_[node]) == 1 && graph_[node].op() != Op::gather;
    return convert(element({node, std::move(index), is_fixed ? none : of.guard}), dtype);
}

TermId Fusion::formula(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    switch (node.op()) {
        case Op::constant: return constant(node.attribute<Number>().to_double(), DType::f64);
        case Op::pi: return constant(std::numbers::pi, DType::f64);
        case Op::iota:
            return add(
                {.kind = Term::Kind::position, .dtype = DType::i64, .affine = wanted.index[0]});
        case Op::cast: return operand(wanted, 0, wanted.index, node.dtype());
        case Op::einsum: return contraction(wanted);
        case Op::slice:
            return operand(wanted, 0, through_window(node.attribute<Window>(), wanted.index),
                           node.dtype());
        case Op::unslice: return unslice(wanted);
        case Op::concat:
        case Op::stack: return choose_part(wanted);
        case Op::gather: return gather(wanted);
        case Op::tril:
        case Op::triu: return triangle(wanted);
        default:
            return node.info().family == Family::reduction ? reduction(wanted) : pointwise(wanted);
    }
}

TermId Fusion::pointwise(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const DType working = detail::working_dtype(node);
    Few<TermId> operands;
    for (std::size_t i = 0; i < node.operands().size(); ++i)
        operands.push_back(
            operand(wanted, i, {wanted.index.end() - node.operand(i).rank(), wanted.index.end()},
                    node.op() == Op::where && i == 0 ? DType::boolean : working));
    const auto applied = [&](Few<TermId> to) {
        return add({.kind = Term::Kind::apply,
                    .dtype = plan_.concrete(node.dtype()),
                    .operands = std::move(to),
                    .op = &node.info(),
                    .may_fuse = !sensitive_[wanted.node]});
    };
    if (node.op() != Op::add && node.op() != Op::mul) return applied(std::move(operands));
    TermId total = operands.front();
    for (const TermId next : operands | std::views::drop(1)) total = applied({total, next});
    return total;
}

TermId Fusion::product(const Element& wanted, const Index& labels, bool is_whole_sum) {
    const Expr& node = graph_[wanted.node];
    TermId total = none;
    for (std::size_t i = 0; const Labels& input : node.attribute<Contraction>().inputs) {
        Index index;
        for (const int label : input) index.push_back(labels[label]);
        const TermId factor = operand(wanted, i, index, node.dtype());
        if (is_whole_sum) note_zeros(node.operand(i), index, factor);
        ++i;
        total = total == none ? factor : apply(Op::mul, node.dtype(), {total, factor});
    }
    return total;
}

void Fusion::note_zeros(const Expr& node, const Index& index, TermId term) {
    if (const auto triangle = triangle_of(node)) add_support(*triangle, index);
    if (plan_.target.skips_zeros && is_mostly_zero(node) &&
        kernel_.terms[term].kind == Term::Kind::load)
        kernel_.sparse_factor = term;
}

void Fusion::add_support(const Triangle& triangle, const Index& index) {
    if (!plan_.target.skips_zeros) return;
    kernel_.support.push_back(add({.kind = Term::Kind::nonnegative,
                                   .dtype = DType::boolean,
                                   .affine = triangle.margin(index)}));
}

TermId Fusion::triangle(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    return select(
        condition(Term::Kind::nonnegative, triangle_of(node)->margin(wanted.index)), wanted.guard,
        [&](TermId) { return operand(wanted, 0, wanted.index, node.dtype()); },
        constant(0, node.dtype()));
}

TermId Fusion::contraction(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const auto& form = node.attribute<Contraction>();
    Index labels(form.sizes.size());
    Extents summed = extents(form.sizes);
    TermId on_diagonal = none;
    for (std::size_t axis = 0; axis < form.output.size(); ++axis) {
        const int label = form.output[axis];
        if (std::ranges::find(form.output, label) == form.output.begin() + static_cast<int>(axis))
            labels[label] = wanted.index[axis];
        else
            on_diagonal = both(on_diagonal,
                               condition(Term::Kind::vanishes, labels[label] - wanted.index[axis]));
        summed[label] = 1;
    }
    const TermId total = unrolled(Op::add, node.dtype(), summed, [&](const Index& point) {
        return product(wanted, Access{none, labels}.at(point).index);
    });
    return on_diagonal == none
               ? total
               : apply(Op::where, node.dtype(), {on_diagonal, total, constant(0, node.dtype())});
}

TermId Fusion::reduction(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const std::vector<int>& axes = node.attribute<Along>().axes;
    Extents sizes;
    for (const int axis : axes) sizes.push_back(node.operand(0).dim(axis).value());
    return unrolled(combine_of(node), node.dtype(), sizes, [&](const Index& point) {
        Index index = wanted.index;
        for (std::size_t k = 0; k < axes.size(); ++k)
            index = spliced(index, axes[k], 0, {point[k]});
        return operand(wanted, 0, std::move(index), node.dtype());
    });
}

TermId Fusion::unslice(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const auto& window = node.attribute<Window>();
    const bool keeps_axis = !window.steps.empty();
    const Affine position =
        (wanted.index[window.axis] - window.start.value()) * (keeps_axis ? window.steps[0] : 1);
    const std::int64_t last = keeps_axis ? window.sizes[0].value() - 1 : 0;
    const TermId inside = both(condition(Term::Kind::nonnegative, position),
                               condition(Term::Kind::nonnegative, last - position));
    const Index index =
        spliced(wanted.index, window.axis, 1, keeps_axis ? Index{position} : Index{});
    return select(
        inside, wanted.guard,
        [&](TermId guard) { return operand({wanted.node, {}, guard}, 0, index, node.dtype()); },
        constant(0, node.dtype()));
}

TermId Fusion::choose_part(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    const int axis = node.attribute<Along>().axes[0];
    const bool stacked = node.op() == Op::stack;
    TermId chosen = constant(0, node.dtype());
    Affine position = wanted.index[axis];
    for (std::size_t i = 0; i < node.operands().size(); ++i) {
        const std::int64_t size = stacked ? 1 : node.operand(i).dim(axis).value();
        const TermId inside = both(condition(Term::Kind::nonnegative, position),
                                   condition(Term::Kind::nonnegative, size - 1 - position));
        const Index index = spliced(wanted.index, axis, 1, stacked ? Index{} : Index{position});
        chosen = select(
            inside, wanted.guard,
            [&](TermId guard) { return operand({wanted.node, {}, guard}, i, index, node.dtype()); },
            chosen);
        position = position - size;
    }
    return chosen;
}

TermId Fusion::gather(const Element& wanted) {
    const Expr& node = graph_[wanted.node];
    if (is_index_check(node)) return checked_index(wanted, wanted.index);
    const Access& source = places_[graph_.operands(wanted.node)[0]];
    Term load{.kind = Term::Kind::load,
              .dtype = plan_.buffers[source.buffer].dtype,
              .access = looked_up(source, node, wanted.index, checked_index(wanted, wanted.index))};
    if (wanted.guard != none) load.operands = {wanted.guard};
    return convert(add(std::move(load)), node.dtype());
}

TermId Fusion::checked_index(const Element& of, const Index& index) {
    const Expr& node = graph_[of.node];
    const std::int64_t size = node.attribute<Indexed>().whole.value();
    if (size == 0) throw ValueError{"an index is outside an axis whose size is 0"};
    TermId position = operand(of, 1, index_of_indices(node, index), DType::i64);
    if (is_checked(node.operand(1), size)) return position;
    if (of.guard != none)
        position = apply(Op::where, DType::i64, {of.guard, position, constant(0, DType::i64)});
    return add({.kind = Term::Kind::check,
                .dtype = DType::i64,
                .operands = {position},
                .number = static_cast<double>(size)});
}

TermId Fusion::unrolled(Op combine, DType dtype, const Extents& sizes,
                        const std::function<TermId(const Index&)>& term_at) {
    TermId total = none;
    const std::int64_t count = volume(sizes);
    for (std::int64_t flat = 0; flat < count; ++flat) {
        Index point(sizes.size());
        for (std::int64_t k = std::ssize(sizes), rest = flat; k-- > 0; rest /= sizes[k])
            point[k] = rest % sizes[k];
        const TermId term = term_at(point);
        total = total == none ? term : apply(combine, dtype, {total, term});
    }
    return total == none ? constant(identity_of(combine, dtype), dtype) : total;
}

TermId Fusion::add(Term term) {
    kernel_.terms.push_back(std::move(term));
    return static_cast<TermId>(kernel_.terms.size()) - 1;
}

TermId Fusion::constant(double number, DType dtype) {
    return add({.kind = Term::Kind::constant, .dtype = plan_.concrete(dtype), .number = number});
}

TermId Fusion::convert(TermId term, DType dtype) {
    dtype = plan_.concrete(dtype);
    return kernel_.terms[term].dtype == dtype ? term : add({Term::Kind::convert, dtype, {term}});
}

TermId Fusion::apply(Op op, DType dtype, Few<TermId> operands) {
    return add({Term::Kind::apply, plan_.concrete(dtype), std::move(operands), &info(op)});
}

// A condition that always holds is none.
TermId Fusion::condition(Term::Kind kind, const Affine& affine) {
    const auto [least, greatest] =
        affine.bounds([&](Variable axis) { return Interval{0, kernel_.size_of(axis) - 1}; });
    const bool is_equality = kind == Term::Kind::vanishes;
    if (least >= 0 && (!is_equality || greatest == 0)) return none;
    if (greatest < 0 || (is_equality && least > 0)) return constant(0, DType::boolean);
    return add({.kind = kind, .dtype = DType::boolean, .affine = affine});
}

TermId Fusion::both(TermId a, TermId b) {
    if (a == none || b == none) return std::max(a, b);
    for (const TermId side : {a, b})
        if (kernel_.terms[side].kind == Term::Kind::constant) return side;
    return apply(Op::logical_and, DType::boolean, {a, b});
}

TermId Fusion::select(TermId holds, TermId guard, const std::function<TermId(TermId)>& then,
                      TermId otherwise) {
    if (holds == none) return then(guard);
    if (kernel_.terms[holds].kind == Term::Kind::constant) return otherwise;
    const TermId value = then(both(guard, holds));
    return apply(Op::where, kernel_.terms[value].dtype, {holds, value, otherwise});
}

}  // namespace teq::compiler
