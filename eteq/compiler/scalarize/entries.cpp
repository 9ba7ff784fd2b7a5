// Works out the entries of a small tensor from those of its operands. An op that only moves entries
// makes no scalar at all, and a sum has terms only for what is not zero. For R = [[c, -s], [s, c]],
// R @ [x, 0] has the entries c*x and s*x.

#include "eteq/compiler/scalarize/entries.hpp"

#include "eteq/compiler/ir/nodes.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::compiler {
namespace {

using reference::count;
using reference::for_each_position;
using reference::Strides;

Entries of_pointwise(const EntryRule& rule, const Extents& extents) {
    if (rule.node.op() == Op::cast) return rule.operands[0];
    const OpInfo& op = rule.node.info();
    const auto strides = mapped(rule.extents, [&](const Extents& own) {
        return reference::broadcast_strides(own, extents.size());
    });
    Entries result;
    Entries x(rule.operands.size());
    for_each_position(extents, strides, [&](auto at) {
        for (std::size_t i = 0; i < x.size(); ++i) x[i] = rule.operands[i][at[i]];
        std::span<Entry> rest = x;
        for (; rest.size() > 2 && (op.op == Op::add || op.op == Op::mul); rest = rest.subspan(1))
            rest[1] = rule.scalars.apply(op, rule.result, rest.first(2), rule.how);
        result.push_back(rule.scalars.apply(op, rule.result, rest, rule.how));
    });
    return result;
}

Entries of_einsum(const EntryRule& rule, const Extents& extents) {
    const auto& [inputs, output, sizes] = rule.node.attribute<Contraction>();
    reference::LabelSpace space{teq::extents(sizes)};
    if (rule.row_axis != none) space.sizes[output[rule.row_axis]] = 1;
    Labels loops = reference::union_of(output);
    for (int label = 0; label < std::ssize(sizes); ++label)
        if (index_of(loops, label) < 0) loops.push_back(label);
    auto strides = mapped(inputs, [&](const Labels& own) { return space.strides(own, loops); });
    strides.push_back(space.strides(output, loops));

    Entries result(count(extents));
    Entries factors(inputs.size());
    for_each_position(space.extents(loops), strides, [&](auto at) {
        for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = rule.operands[i][at[i]];
        if (std::ranges::count(factors, Entry{}) > 0) return;
        Entry term = factors.front();
        for (const Entry factor : std::span{factors}.subspan(1))
            term = rule.scalars.multiply(term, factor, rule.how);
        result[at.back()] = rule.scalars.add(result[at.back()], term, rule.how);
    });
    return result;
}

Entries of_reduction(const EntryRule& rule) {
    const OpInfo& combine = info(combine_of(rule.node));
    const auto [starts, steps] =
        reference::lanes_along(rule.extents[0], rule.node.attribute<Along>().axes);
    return mapped(starts, [&](std::size_t start) {
        Entry total = rule.operands[0][start];
        for (const std::size_t step : std::span{steps}.subspan(1))
            total = rule.scalars.apply(combine, rule.result,
                                       std::array{total, rule.operands[0][start + step]}, rule.how);
        return total;
    });
}

/// Slices and gathers, and their transposes.
Entries of_selection(const EntryRule& rule, const Extents& extents) {
    const Expr& node = rule.node;
    reference::Picks picks;
    if (node.operands().size() == 1) {
        picks = reference::window_picks(node.attribute<Window>(), {});
    } else {
        picks.axis = node.attribute<Indexed>().axis;
        for (const double position : node.operand(1).attribute<Literal>().values)
            picks.positions.push_back(static_cast<std::size_t>(
                position < 0
                    ? position + static_cast<double>(node.attribute<Indexed>().whole.value())
                    : position));
    }
    const Entries& x = rule.operands[0];
    Entries result(count(extents));
    std::size_t next = 0;
    if (node.op() == Op::slice || node.op() == Op::gather)
        for_each_pick(picks, rule.extents[0], [&](std::size_t at) { result[next++] = x[at]; });
    else
        for_each_pick(picks, extents, [&](std::size_t at) {
            result[at] = rule.scalars.add(result[at], x[next++], rule.how);
        });
    return result;
}

Entries of_parts(const EntryRule& rule, const Extents& extents) {
    const std::size_t rows = count(std::span{extents}.first(rule.node.attribute<Along>().axes[0]));
    Entries result;
    for (std::size_t row = 0; row < rows; ++row)
        for (const Entries& part : rule.operands)
            append(result, std::span{part}.subspan(row * part.size() / rows, part.size() / rows));
    return result;
}

}  // namespace

bool has_entries(const Expr& node) {
    const auto is_empty = [](const Expr& x) { return std::ranges::count(x.shape(), Dim{0}) > 0; };
    if (node.operands().empty() || node.dtype() == DType::i64 || is_empty(node) ||
        std::ranges::any_of(node.operands(), is_empty))
        return false;
    switch (node.op()) {
        case Op::gather:
        case Op::scatter_add:
            return node.operand(1).op() == Op::literal && node.attribute<Indexed>().batch == 0;
        case Op::einsum:
        case Op::prod:
        case Op::max:
        case Op::min: return true;
        default:
            return node.info().family == Family::movement ||
                   (node.info().family == Family::pointwise &&
                    detail::working_dtype(node) != DType::i64);
    }
}

Extents row_extents(const Expr& node, int row_axis) {
    Extents sizes = extents(node.shape());
    if (row_axis != none) sizes[row_axis] = 1;
    return sizes;
}

Entries packed(ScalarGraph& scalars, const Entries& all, const Extents& extents, const Rows& rows,
               DType dtype) {
    const reference::Lanes columns = reference::lanes_along(extents, {rows.axis});
    return mapped(columns.starts, [&](std::size_t start) {
        const auto is_first = [&](std::size_t step) { return all[start + step] == all[start]; };
        if (std::ranges::all_of(columns.steps, is_first)) return all[start];
        Entry chosen;
        for (std::int64_t row = 0; const std::size_t step : columns.steps) {
            if (const Entry entry = all[start + step]; !entry.is(0))
                chosen = scalars.select(scalars.row_is(rows.batch, row), entry, chosen, {dtype});
            ++row;
        }
        return chosen;
    });
}

Entries EntryRule::apply() const {
    const Extents own = row_extents(node, row_axis);
    switch (node.info().family) {
        case Family::pointwise: return of_pointwise(*this, own);
        case Family::contraction: return of_einsum(*this, own);
        case Family::reduction: return of_reduction(*this);
        default: break;
    }
    if (node.op() == Op::reshape) return operands[0];
    return node.op() == Op::concat || node.op() == Op::stack ? of_parts(*this, own)
                                                             : of_selection(*this, own);
}

}  // namespace teq::compiler
