#include <algorithm>

#include <teq/movement.hpp>

#include "opt/tensor/rules.hpp"
#include "opt/tensor/terms.hpp"

// A function written entry by entry has a Jacobian made of rows of the identity. These rules work
// it out entry by entry too, so that the zeros drop out.
namespace teq::opt {
namespace {

constexpr std::int64_t max_listed = 12;

bool is_listed(const Dim& size) { return size.literal().value_or(max_listed + 1) <= max_listed; }
int axis_of(const Expr& list) { return list.attribute<Along>().axes[0]; }

/// A list of zeros, but for `value` at `position`.
Expr lone_entry(const Expr& value, std::int64_t position, const Dim& size, int axis) {
    std::vector<Expr> parts(size.value(), zeros(value.shape()));
    parts[position] = value;
    return stack(parts, axis);
}

Expr row_of_diagonal(const Expr& node, Rewriter& rewriter) {
    const auto& window = node.attribute<Window>();
    const Expr& matrix = node.operand(0);
    const auto position = window.start.literal();
    if (!position || !window.steps.empty() || !is_listed(window.whole) || matrix.rank() != 2)
        return {};
    const Expr diagonal = rewriter.is_large() ? Expr{} : diagonal_of(matrix, rewriter);
    return diagonal.defined() ? lone_entry(diagonal[*position], *position, window.whole, 0)
                              : Expr{};
}

Expr unslice_as_list(const Expr& node, Rewriter& /*rewriter*/) {
    const auto& window = node.attribute<Window>();
    const auto position = window.start.literal();
    const Expr& value = node.operand(0);
    if (!position || !window.steps.empty() || !is_listed(window.whole)) return {};
    if (value.rank() > 0 && value.op() != Op::stack) return {};
    return lone_entry(value, *position, window.whole, window.axis);
}

/// Arithmetic on lists and scalars is a list. For work, only where that drops a zero.
Expr by_entries(const Expr& node, Rewriter& rewriter) {
    if (node.rank() == 0) return {};
    const auto is_list = [&](const Expr& e) {
        return e.op() == Op::stack && axis_of(e) == 0 && e.shape() == node.shape();
    };
    const auto is_sparse = [&](const Expr& e) {
        return is_list(e) && std::ranges::any_of(e.operands(), is_zero);
    };
    const auto operands = node.operands();
    if (!is_listed(node.dim(0)) || rewriter.is_large() || std::ranges::none_of(operands, is_list) ||
        !std::ranges::all_of(operands, [&](const Expr& e) { return is_list(e) || e.rank() == 0; }))
        return {};
    if (!rewriter.for_length() && std::ranges::none_of(operands, is_sparse)) return {};
    std::vector<Expr> entries;
    for (std::int64_t i = 0; i < node.dim(0).value(); ++i) {
        Operands own;
        for (const Expr& operand : operands)
            own.push_back(is_list(operand) ? operand.operand(i) : operand);
        entries.push_back(rebuild(node, own));
    }
    return stack(entries);
}

/// A list of columns that are lists is a list of rows.
Expr columns_as_rows(const Expr& node, Rewriter& /*rewriter*/) {
    const auto is_list = [](const Expr& e) { return e.op() == Op::stack && axis_of(e) == 0; };
    const auto columns = node.operands();
    if (axis_of(node) == 0 || !is_listed(node.dim(0)) || std::ranges::none_of(columns, is_list) ||
        !std::ranges::all_of(columns, [&](const Expr& e) { return is_list(e) || is_zero(e); }))
        return {};
    std::vector<Expr> rows;
    for (std::int64_t i = 0; i < node.dim(0).value(); ++i) {
        std::vector<Expr> row;
        for (const Expr& column : columns) row.push_back(column[i]);
        rows.push_back(stack(row, axis_of(node) - 1));
    }
    return stack(rows);
}

}  // namespace

std::vector<Rule> list_rules() {
    return {
        {"row-of-diagonal", {Op::slice}, row_of_diagonal},
        {"unslice-as-list", {Op::unslice}, unslice_as_list, Use::for_length},
        {"by-entries",
         {Op::add, Op::sub, Op::mul, Op::div, Op::neg, Op::where, Op::zero_at},
         by_entries},
        {"columns-as-rows", {Op::stack}, columns_as_rows},
    };
}

}  // namespace teq::opt
