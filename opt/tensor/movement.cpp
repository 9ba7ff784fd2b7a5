// Rules for the ops that only move entries. They undo each other, as in concat([a, b])[:n] when a
// has n entries, and let broadcasts and constant factors pass to the outside, where other rules
// meet them.

#include <algorithm>
#include <optional>
#include <utility>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>

#include "opt/scalar/rules.hpp"
#include "opt/tensor/rules.hpp"
#include "opt/tensor/terms.hpp"

namespace teq::opt {
namespace {

Expr linear_in_zero(const Expr& node, Rewriter& /*rewriter*/) {
    const bool vanishes = node.info().facts.linear == Linear::in_all
                              ? std::ranges::all_of(node.operands(), is_zero)
                              : std::ranges::any_of(linear_operands(node), is_zero);
    return vanishes ? Expr{0} : Expr{};
}

/// Signs and constants go outside, where they meet others.
Expr hoist_scale(const Expr& node, Rewriter& /*rewriter*/) {
    const Expr& inner = node.operand(0);
    if (!is_product(inner) || !is_real(inner.dtype())) return {};
    Product product = Product::of(inner);
    const Number scale = std::exchange(product.coefficient, 1);
    if (scale == 1) return {};
    return Product{scale, {{with_operand(node, 0, with_type(product.write(), inner.type())), 1}}}
        .write();
}

/// The axes that an op takes from its first operand, and how many it puts in their place.
struct AxisMap {
    int first;
    int taken;
    int given;
};

std::optional<AxisMap> axis_map_of(const Expr& node) {
    const int growth = node.rank() - node.operand(0).rank();
    switch (node.op()) {
        case Op::slice: return AxisMap{node.attribute<Window>().axis, 1, 1 + growth};
        case Op::unslice: return AxisMap{node.attribute<Window>().axis, 1 - growth, 1};
        case Op::gather:
        case Op::scatter_add: {
            const auto& indexed = node.attribute<Indexed>();
            if (indexed.batch != 0) return std::nullopt;
            return node.op() == Op::gather ? AxisMap{indexed.axis, 1, 1 + growth}
                                           : AxisMap{indexed.axis, 1 - growth, 1};
        }
        case Op::reshape: {
            const Shape& from = node.operand(0).shape();
            const Shape& to = node.shape();
            // Beside an empty axis, the others need not keep their count.
            if (element_count(from) == 0) return std::nullopt;
            const auto same = std::ranges::mismatch(from, to).in1 - from.begin();
            const auto same_at_end =
                std::mismatch(from.rbegin(), from.rend() - same, to.rbegin(), to.rend() - same)
                    .first -
                from.rbegin();
            const int taken = static_cast<int>(std::ssize(from) - same - same_at_end);
            return AxisMap{static_cast<int>(same), taken, taken + growth};
        }
        default: {
            const auto& axes = node.attribute<Along>().axes;
            return axes.size() == 1 ? std::optional{AxisMap{axes[0], 1, 1}} : std::nullopt;
        }
    }
}

/// The node's op on another first operand, in which the axes that it takes start at `first`.
Expr applied_at(const Expr& node, const Expr& operand, const AxisMap& map, int first) {
    Operands operands(node.operands().begin(), node.operands().end());
    operands[0] = operand;
    Attribute attribute = node.attribute();
    if (auto* window = std::get_if<Window>(&attribute)) window->axis = first;
    if (auto* indexed = std::get_if<Indexed>(&attribute)) indexed->axis = first;
    if (auto* along = std::get_if<Along>(&attribute)) along->axes = {first};
    if (auto* shape = std::get_if<Shape>(&attribute)) {
        const Shape& own = operand.shape();
        shape->assign(own.begin(), own.begin() + first);
        shape->insert(shape->end(), node.shape().begin() + map.first,
                      node.shape().begin() + map.first + map.given);
        shape->insert(shape->end(), own.begin() + first + map.taken, own.end());
    }
    return make(node.op(), operands, std::move(attribute));
}

/// Broadcasts and diagonals along the axes that an op leaves alone go outside it.
Expr move_before_spreading(const Expr& node, Rewriter& rewriter) {
    const Expr& operand = node.operand(0);
    if (!is_view(operand) && !has_diagonal(operand)) return {};
    const std::optional<AxisMap> map = axis_map_of(node);
    if (!map) return {};
    const auto reach = is_view(operand) ? Reach::views : Reach::products;
    Term inner = opened_term(operand, reach, rewriter);
    const Labels axes = std::exchange(inner.output, {});
    const Labels taken{axes.begin() + map->first, axes.begin() + map->first + map->taken};
    const bool selects =
        node.op() == Op::slice || node.op() == Op::gather || node.op() == Op::reshape;
    const bool is_uniform =
        selects && std::ranges::all_of(taken, [&](int label) {
            return inner.uses_of(label) == 0 && std::ranges::count(axes, label) == 1;
        });

    Labels given;
    for (int i = 0; i < map->given; ++i) given.push_back(inner.new_label(node.dim(map->first + i)));
    Labels kept;
    Labels output;
    int first = 0;
    for (int axis = 0; axis <= std::ssize(axes); ++axis) {
        if (axis == map->first) {
            first = static_cast<int>(inner.output.size());
            output.insert(output.end(), given.begin(), given.end());
            if (!is_uniform) {
                inner.output.insert(inner.output.end(), taken.begin(), taken.end());
                kept.insert(kept.end(), given.begin(), given.end());
            }
            axis += map->taken;
        }
        if (axis == std::ssize(axes)) break;
        const int label = axes[axis];
        output.push_back(label);
        if (contains(kept, label) || (inner.uses_of(label) == 0 && !contains(taken, label)))
            continue;
        inner.output.push_back(label);
        kept.push_back(label);
    }
    if (!is_uniform && inner.output.size() == axes.size()) return {};
    for (int label = 0; label < std::ssize(inner.sizes); ++label)
        if (inner.is_summed(label) && inner.uses_of(label) == 0) inner.sizes[label] = 1;
    const Expr core = write(inner, rewriter);
    return einsum({is_uniform ? core : applied_at(node, core, *map, first)}, {kept}, output,
                  node.shape());
}

Expr merge_reshapes(const Expr& node, Rewriter& /*rewriter*/) {
    const Expr& inner = node.operand(0);
    // The builder writes a reshape that only adds or drops axes of size 1 as a view.
    return reshape(inner.op() == Op::reshape ? inner.operand(0) : inner, node.shape());
}

Expr drop_whole_window(const Expr& node, Rewriter& /*rewriter*/) {
    const auto& window = node.attribute<Window>();
    const bool is_whole = window.start == 0 && window.steps == std::vector<std::int64_t>{1} &&
                          window.sizes[0] == window.whole;
    return is_whole ? node.operand(0) : Expr{};
}

Expr drop_single_part(const Expr& node, Rewriter& /*rewriter*/) {
    return node.operands().size() == 1 ? node.operand(0) : Expr{};
}

Expr sliced(const Expr& x, Window window, int axis) {
    window.axis = axis;
    window.whole = x.dim(axis);
    return make(Op::slice, {x}, std::move(window));
}

/// Whether a <= b for all values of the named sizes at which the window has entries.
bool is_at_most(const Dim& a, const Dim& b, const Window& window) {
    Shape has_entries;
    for (const Dim& size : window.sizes)
        if (!size.literal()) has_entries.push_back(size - 1);
    return (b - a).is_never_negative(has_entries);
}

/// The first position that a window covers, and one past the last.
std::pair<Dim, Dim> span_of(const Window& window) {
    std::pair<Dim, Dim> span{window.start, window.start + 1};
    for (std::size_t i = 0; i < window.steps.size(); ++i) {
        Dim& end = window.steps[i] > 0 ? span.second : span.first;
        end = end + (window.sizes[i] - 1) * window.steps[i];
    }
    return span;
}

Expr slice_of_join(const Expr& node, Rewriter& rewriter) {
    const Expr& joined = node.operand(0);
    if (joined.op() != Op::stack && joined.op() != Op::concat) return {};
    Window window = node.attribute<Window>();
    const int axis = joined.attribute<Along>().axes[0];
    if (axis != window.axis) {
        if (rewriter.is_shared(joined)) return {};
        const int own = window.axis - (joined.op() == Op::stack && axis < window.axis ? 1 : 0);
        std::vector<Expr> parts;
        for (const Expr& part : joined.operands()) parts.push_back(sliced(part, window, own));
        const int growth = axis > window.axis ? node.rank() - joined.rank() : 0;
        return rewriter.for_length() ? Expr{} : make(joined.op(), parts, Along{{axis + growth}});
    }
    if (joined.op() == Op::stack) {
        const auto position = window.start.literal();
        return position && window.steps.empty() ? joined.operand(*position) : Expr{};
    }
    const auto [first, end] = span_of(window);
    Dim offset = 0;
    for (const Expr& part : joined.operands()) {
        if (is_at_most(offset, first, window) && is_at_most(end, offset + part.dim(axis), window)) {
            window.start = window.start - offset;
            return sliced(part, window, axis);
        }
        offset = offset + part.dim(axis);
    }
    return {};
}

Expr slice_of_unslice(const Expr& node, Rewriter& /*rewriter*/) {
    const Expr& inner = node.operand(0);
    if (inner.op() != Op::unslice) return {};
    const auto& read = node.attribute<Window>();
    const auto& written = inner.attribute<Window>();
    if (read.axis != written.axis) return {};
    // Sliding windows overlap, and so add up.
    if (read == written && read.steps.size() <= 1) return inner.operand(0);
    const auto [first, end] = span_of(read);
    const auto [other_first, other_end] = span_of(written);
    const bool apart = is_at_most(end, other_first, read) || is_at_most(other_end, first, read);
    return apart ? Expr{0} : Expr{};
}

Expr slice_of_slice(const Expr& node, Rewriter& /*rewriter*/) {
    const Expr& inner = node.operand(0);
    if (inner.op() != Op::slice) return {};
    Window window = node.attribute<Window>();
    const auto& first = inner.attribute<Window>();
    if (first.axis != window.axis || first.steps.size() != 1) return {};
    window.start = first.start + window.start * first.steps[0];
    for (std::int64_t& step : window.steps) step *= first.steps[0];
    return sliced(inner.operand(0), window, window.axis);
}

/// Windows that overlap show each entry many times, and a function of it is needed only once.
Expr before_windows(const Expr& node, Rewriter& /*rewriter*/) {
    if (node.rank() < 2) return {};
    Expr windows;
    std::vector<Expr> operands;
    for (const Expr& operand : node.operands()) {
        if (operand.rank() > 0 && !windows.defined()) windows = operand;
        if (operand.rank() > 0 && (operand != windows || operand.op() != Op::slice)) return {};
        operands.push_back(operand.rank() > 0 ? operand.operand(0) : operand);
    }
    const auto& window = windows.attribute<Window>();
    if (!is_at_most(2 * window.whole, element_count(window.sizes), window)) return {};
    return make(Op::slice, {rebuild(node, operands)}, window);
}

Expr entry_of_literal(const Expr& node, Rewriter& /*rewriter*/) {
    const auto position = node.attribute<Window>().start.literal();
    if (node.operand(0).op() != Op::literal || node.rank() != 0 || !position) return {};
    return Number::from_double(node.operand(0).attribute<Literal>().values[*position]);
}

/// A sum over an axis that is mostly zeros need only read the other factors where it is not.
Expr contract_unslice(const Expr& node, Rewriter& rewriter) {
    const auto is_unslice = [](const Expr& e) { return e.op() == Op::unslice; };
    if (std::ranges::none_of(node.operands(), is_unslice)) return {};
    Term term = opened_term(node, Reach::views, rewriter);
    for (IndexedFactor& padded : term.factors) {
        if (!is_unslice(padded.base)) continue;
        const Window window = padded.base.attribute<Window>();
        const int label = padded.labels[window.axis];
        const auto repeats = [&](const IndexedFactor& f) {
            return std::ranges::count(f.labels, label) > 1;
        };
        if (!term.is_summed(label) || window.steps.size() > 1 ||
            std::ranges::any_of(term.factors, repeats))
            continue;
        const int inner = window.steps.empty() ? -1 : term.new_label(window.sizes[0]);
        for (IndexedFactor& factor : term.factors) {
            const auto place = std::ranges::find(factor.labels, label);
            if (place == factor.labels.end()) continue;
            const int axis = static_cast<int>(place - factor.labels.begin());
            factor.base =
                &factor == &padded ? factor.base.operand(0) : sliced(factor.base, window, axis);
            if (inner < 0)
                factor.labels.erase(place);
            else
                *place = inner;
        }
        term.sizes[label] = 1;
        return write(term, rewriter);
    }
    return {};
}

/// Running sums spread each entry of a diagonal over a triangle.
Expr cumsum_of_diagonal(const Expr& node, Rewriter& rewriter) {
    const auto& axes = node.attribute<Along>().axes;
    const Expr diagonal = axes.size() == 1 ? diagonal_of(node.operand(0), rewriter) : Expr{};
    if (!diagonal.defined()) return {};
    const Expr spread = einsum({diagonal}, {{1 - axes[0]}}, {0, 1}, node.shape());
    return (node.op() == Op::cumsum) == (axes[0] == 0) ? tril(spread) : triu(spread);
}

Expr element_of_tuple(const Expr& node, Rewriter& /*rewriter*/) {
    const Expr& inner = node.operand(0);
    return inner.op() == Op::tuple ? inner.operand(node.attribute<Position>().value) : Expr{};
}

}  // namespace

std::vector<Rule> movement_rules() {
    const std::vector along_an_axis{Op::reshape,     Op::slice,  Op::unslice,       Op::gather,
                                    Op::scatter_add, Op::cumsum, Op::reverse_cumsum};
    // Sums and products have their normal forms.
    const auto is_linear = [](const OpInfo& row) {
        return row.facts.linear != Linear::in_none && row.family != Family::pointwise &&
               row.family != Family::contraction;
    };
    const std::vector linear = ops_where(
        [&](const OpInfo& row) { return is_linear(row) && row.facts.linear == Linear::in_first; });
    return {
        {"before-windows", pointwise_ops(), before_windows, Use::for_work},
        {"move-zeros", ops_where(is_linear), linear_in_zero},
        {"merge-reshapes", {Op::reshape}, merge_reshapes},
        {"whole-slice", {Op::slice, Op::unslice}, drop_whole_window},
        {"concat-of-one", {Op::concat}, drop_single_part},
        {"slice-of-join", {Op::slice}, slice_of_join},
        {"slice-of-unslice", {Op::slice}, slice_of_unslice},
        {"slice-of-slice", {Op::slice}, slice_of_slice},
        {"entry-of-literal", {Op::slice}, entry_of_literal},
        {"scale-outside", linear, hoist_scale, Use::for_length},
        {"move-before-spreading", along_an_axis, move_before_spreading},
        {"cumsum-of-diagonal", {Op::cumsum, Op::reverse_cumsum}, cumsum_of_diagonal},
        {"contract-unslice", {Op::einsum}, contract_unslice},
        {"element-of-tuple", {Op::project}, element_of_tuple},
    };
}

}  // namespace teq::opt
