// Carries selections through the ops that are not elementwise. In (A @ x)[0] only the first entry
// of the product counts, and so only the first row of A. The other rows are cleared before they
// meet the gradient's zeros, since they might hold NaN.

#include "teq/calculus/selection.hpp"

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "teq/algebra/term.hpp"
#include "teq/builders/labels.hpp"
#include "teq/calculus/adjoint.hpp"
#include "teq/ops/conditions.hpp"
#include "teq/ops/convolution.hpp"
#include "teq/ops/rows.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::detail {
namespace {

using algebra::contains;

/// The union of two masks, undefined if that is everything. The two sides of a `where` rejoin.
Expr mask_union(const Expr& a, const Expr& b) {
    const auto is_within = [](const Expr& part, const Expr& whole) {
        return part.op() == Op::logical_and && part.operand(0) == whole;
    };
    if (is_within(a, b) || is_within(b, a)) return is_within(a, b) ? b : a;
    for (const auto& [whole, other] : {std::tie(a, b), std::tie(b, a)})
        if (whole == negation(other) || (whole.op() == Op::logical_or &&
                                         std::ranges::count(whole.operands(), negation(other)) > 0))
            return {};
    const bool siblings = a.op() == Op::logical_and && b.op() == Op::logical_and &&
                          a.operand(0) == b.operand(0) && a.operand(1) == negation(b.operand(1));
    return siblings ? a.operand(0) : either(a, b);
}

/// The entries of operand i that an op which only moves data takes to a selected place.
Selection moved_selection(const Expr& functor, const Selection& selection, std::size_t i) {
    const auto& pullback = functor.info().pullback;
    if (selection)
        return {pullback(functor, convert(selection.mask, {DType::untyped, functor.shape()}), i) >
                0};
    if (functor.op() == Op::tril || functor.op() == Op::triu)
        return {pullback(functor, ones({functor.dim(-2), functor.dim(-1)}), i) > 0, true};
    if (functor.op() == Op::gather && functor.attribute<Indexed>().batch > 0)
        return {pullback(functor, ones(functor.shape()), i) > 0, true};
    if (functor.op() != Op::slice && functor.op() != Op::gather) return {};

    // Only one axis is selected from, so the mask need not span the others.
    const auto* window = std::get_if<Window>(&functor.attribute());
    const int axis = window != nullptr ? window->axis : functor.attribute<Indexed>().axis;
    const Shape& taken = window != nullptr ? window->sizes : functor.operand(1).shape();
    if (window != nullptr && element_count(taken) == window->whole &&
        std::ranges::count(window->steps, 1) > 0 &&
        (taken.size() == 1 || window->steps.front() == taken.back()))
        return {};
    const Shape narrow = splice(Shape(functor.operand(0).shape().size(), 1), axis, 1, taken);
    return {pullback(functor, ones(narrow), i) > 0, true};
}

/// The selection of an einsum's result, as it bears on a tensor with the given labels.
Selection selection_on(const Selection& selection, const Labels& output, const Labels& labels) {
    const int rank = static_cast<int>(output.size());
    std::vector<int> foreign;
    for (int axis = 0; axis < rank; ++axis)
        if (!contains(labels, output[axis]) ||
            std::ranges::find(output, output[axis]) != output.begin() + axis)
            foreign.push_back(axis);
    Selection merged = merged_along(selection, rank, foreign);
    if (!merged) return merged;

    const Expr mask = aligned_mask(merged, rank);
    Labels placed;
    for (const int label : labels) {
        const int axis = static_cast<int>(std::ranges::find(output, label) - output.begin());
        const bool first = axis < rank && !contains(placed, axis);
        placed.push_back(first ? axis : rank + static_cast<int>(placed.size()));
    }
    merged.mask = einsum({mask}, {consecutive(rank)}, placed, Shape(placed.size(), 1));
    return merged;
}

/// A factor is cleared along the labels that are summed, and the result along the others.
Selected contraction_pullback(const Expr& functor, const Selected& upstream, std::size_t i) {
    const auto& [inputs, output, sizes] = functor.attribute<Contraction>();
    const auto varies_outside = [](const Selection& selection, const Labels& labels,
                                   const Labels& ignored) {
        for (int axis = 0; selection && axis < selection.mask.rank(); ++axis)
            if (selection.mask.dim(axis) != 1 && !contains(ignored, labels[axis])) return true;
        return false;
    };
    Operands factors(functor.operands().begin(), functor.operands().end());
    for (std::size_t k = 0; k < factors.size(); ++k) {
        if (k == i || uniform_value(factors[k]) != nullptr) continue;
        const Selection on_factor = selection_on(upstream.selection, output, inputs[k]);
        if (varies_outside(on_factor, inputs[k], inputs[i]))
            factors[k] = enforce(factors[k], on_factor);
    }
    const Expr gradient = functor.info().pullback(rebuild(functor, factors), upstream.gradient, i);
    const Selection selection = selection_on(upstream.selection, output, inputs[i]);
    return {factors.size() == 1 ? gradient : enforce(gradient, selection), selection};
}

/// The entries of a convolution's input that its strides do not step over.
Selection within_windows(const Expr& functor) {
    const auto& form = functor.attribute<Convolution>();
    Selection read;
    for (int k = 0; k < std::ssize(form.strides); ++k) {
        const Dim& size = form.input[2 + k];
        const Dim& before = form.pad_before[k];
        const Dim padded = before + size + form.pad_after[k];
        const Shape taken{functor.dim(2 + k), form.filter[2 + k]};
        const std::int64_t stride = form.strides[k];
        const Dim end = (taken[0] - 1) * stride + taken[1] - before;
        if (stride == 1 || (form.dilations[k] == 1 && (taken[1] - stride).is_never_negative() &&
                            (end - size).is_never_negative()))
            continue;
        const Expr reads = make(Op::unslice, {ones(taken)},
                                Window{0, padded, 0, {stride, form.dilations[k]}, taken});
        const Expr line = slice(reads, 0, {before, before + size}) > 0;
        read.mask = both(read.mask, expand_dims(line, consecutive(functor.rank() - 3 - k, 1)));
    }
    return read;
}

/// The entries of a convolution's operand that meet a selected one: the same convolution of ones
/// counts the meetings. It needs just one of each axis along which the mask does not vary.
Selection through_convolution(const Expr& functor, const Selection& selection, std::size_t i) {
    using Role = Convolution::Role;
    Convolution form = functor.attribute<Convolution>();
    const Expr mask = aligned_mask(selection, functor.rank());
    const auto is_needless = [&](Role role, int axis, Role other, int other_axis) {
        return (form.result != role || mask.dim(axis) == 1) &&
               (form.result != other || mask.dim(other_axis) == 1);
    };
    if (is_needless(Role::input, 0, Role::output, 0)) form.input[0] = 1;
    if (form.groups == 1 && is_needless(Role::input, 1, Role::filter, 1))
        form.input[1] = form.filter[1] = 1;
    if (form.groups == 1 && is_needless(Role::filter, 0, Role::output, 1)) form.filter[0] = 1;
    const auto ones_for = [&](std::size_t k) { return ones(shape_of(form, role_of(form, k))); };
    const Expr counting = make(Op::conv, {ones_for(0), ones_for(1)}, form);
    return {functor.info().pullback(counting, convert(mask, counting.type()), i) > 0};
}

/// The entries of operand i on which some selected entry of the result depends.
Selection selection_below(const Expr& functor, const Selection& selection, std::size_t i) {
    if (functor.op() == Op::conv) return through_convolution(functor, selection, i);
    const int rank = functor.dtype() == DType::tuple ? selection.mask.rank() : functor.rank();
    if (functor.op() == Op::cross) {
        const Expr own = convert(selection.mask, {DType::untyped, functor.shape()});
        return {sum(own, -1, true) - own > 0};
    }
    // The columns of a solution are independent, and so are the matrices of a batch.
    if (functor.op() == Op::solve && i == 1 && rank == functor.operand(0).rank())
        return merged_along(selection, rank, {rank - 2});
    const int batch = batch_rank(functor);
    const auto* along = std::get_if<Along>(&functor.attribute());
    Selection merged = merged_along(
        selection, rank, along != nullptr ? along->axes : consecutive(rank - batch, batch));
    if (merged) {
        Shape shape = merged.mask.shape();
        shape.resize(functor.operand(i).shape().size(), 1);
        merged.mask = reshape(merged.mask, shape);
    }
    return merged;
}

/// The op with zeros for the entries of its other operand that reach nothing selected.
Expr without_unselected(const Expr& functor, const Selection& selection, std::size_t i) {
    const Op op = functor.op();
    if (op != Op::conv && op != Op::cross && !(op == Op::solve && i == 0)) return functor;
    return with_operand(
        functor, 1 - i,
        enforce(functor.operand(1 - i), selection_below(functor, selection, 1 - i)));
}

}  // namespace

Selection Selections::of(const Expr& gradient) const {
    if (table_.empty()) return {};
    const auto found = table_.find(gradient);
    return found == table_.end() ? Selection{} : found->second;
}

Expr Selections::note(Expr gradient, const Selection& selection) {
    if (selection) table_.emplace(gradient, selection);
    return gradient;
}

Selection Selections::of_total(std::span<const Expr> terms) const {
    if (!std::ranges::all_of(terms, [&](const Expr& term) { return of(term).mask.defined(); }))
        return {};
    std::vector<Expr> plain;
    std::ranges::copy_if(terms, std::back_inserter(plain), [&](const Expr& term) {
        return term.op() == Op::unslice && !of(term.operand(0));
    });
    const std::optional<Dim> left_out = left_uncovered(plain);
    if (left_out && left_out->always_equals(0)) return {};

    Selection total{of(terms.front()).mask};
    for (const Expr& term : terms) {
        total.mask = mask_union(total.mask, of(term).mask);
        if (!total) return {};
        total.occupied |= of(term).occupied;
    }
    // x[1:] and x[:-1] reach every entry unless there is just one. Said so, the mask folds away
    // once the size is known.
    if (left_out && left_out->unclamped() == 0) total.mask = equal(*left_out, 0) | total.mask;
    return total;
}

Selection Selections::of_leading_axes(const Expr& gradient, int count) const {
    if (gradient.dtype() != DType::tuple) {
        const int rank = gradient.rank();
        Selection kept = merged_along(of(gradient), rank, consecutive(rank - count, count));
        if (kept) kept.mask = reshape(kept.mask, splice(kept.mask.shape(), count, rank - count));
        return kept;
    }
    Selection total;
    for (int k = 0; k < std::ssize(gradient.type().elements); ++k) {
        if (is_zero(project(gradient, k))) continue;
        const Selection own = of_leading_axes(project(gradient, k), count);
        if (!own) return {};
        total.mask = either(total.mask, own.mask);
    }
    return total;
}

Expr Selections::idle_steps(const Expr& loop, const Expr& upstream) const {
    const auto& form = loop.attribute<Loop>();
    const Dim last = form.reverse ? 0 : form.length - 1;
    Expr selected;
    for (int k = 0; k < std::ssize(loop.type().elements); ++k) {
        const Expr gradient = project(upstream, k);
        if (is_zero(gradient)) continue;
        const auto* window = gradient.op() == Op::unslice ? &gradient.attribute<Window>() : nullptr;
        if (k < form.states || (window != nullptr && window->axis == 0 && window->start == last))
            return {};
        const Selection rows = of_leading_axes(gradient, 1);
        if (!rows) return {};
        selected = either(selected, broadcast_to(rows.mask, {form.length}));
    }
    if (!selected.defined()) return {};
    return equal(make(form.reverse ? Op::cumsum : Op::reverse_cumsum, {selected}, Along{{0}}), 0);
}

Expr aligned_mask(const Selection& selection, int rank) {
    return expand_dims(selection.mask, consecutive(rank - selection.mask.rank()));
}

Selection merged_along(const Selection& selection, int rank, const std::vector<int>& axes) {
    if (!selection) return {};
    const Expr mask = aligned_mask(selection, rank);
    const bool varies = std::ranges::any_of(axes, [&](int axis) { return mask.dim(axis) != 1; });
    const Expr merged = varies ? any(mask, axes, true) : mask;
    if (selection.occupied && element_count(merged.shape()) == 1) return {};
    return {merged, selection.occupied};
}

Expr enforce(const Expr& gradient, const Selection& selection) {
    return selection ? zero_at(negation(selection.mask), gradient) : gradient;
}

Selected through_eigh(const Expr& functor, const Selected& upstream, const Selections& selections) {
    const int rank = functor.operand(0).rank();
    const Selection columns =
        merged_along(selections.of(project(upstream.gradient, 1)), rank, {rank - 2});
    const Selection selection =
        upstream.selection ? selection_below(functor, upstream.selection, 0) : Selection{};
    return {enforce(eigh_pullback(functor, upstream.gradient, columns.mask), selection), selection};
}

Selected selective_pullback(const Expr& functor, const Selected& upstream, std::size_t i) {
    const OpInfo& row = functor.info();
    if (row.family == Family::contraction && upstream.selection)
        return contraction_pullback(functor, upstream, i);
    const Op op = functor.op();
    // These only move entries and add them up, so their pullbacks can move a mask too.
    if (row.facts.linear == Linear::in_first || row.facts.linear == Linear::in_all)
        return {row.pullback(functor, upstream.gradient, i),
                moved_selection(functor, upstream.selection, i)};
    if (!upstream.selection || row.family == Family::control) {
        const bool is_input = op == Op::conv && i == 0 &&
                              functor.attribute<Convolution>().result == Convolution::Role::output;
        return {row.pullback(functor, upstream.gradient, i),
                is_input ? within_windows(functor) : Selection{}};
    }

    const Expr gradient =
        row.pullback(without_unselected(functor, upstream.selection, i), upstream.gradient, i);
    const Selection selection = selection_below(functor, upstream.selection, i);
    return {enforce(gradient, selection), selection};
}

}  // namespace teq::detail
