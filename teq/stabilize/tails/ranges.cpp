// Finds the nodes that can leave a float's range at moderate inputs. A product can if a factor can,
// but 1 + exp(-x^2) cannot, although its exponential underflows.

#include "teq/stabilize/tails/ranges.hpp"

#include "teq/algebra/term.hpp"
#include "teq/stabilize/names/rules.hpp"

namespace teq::stable {
namespace {

/// How far above an exponential a node may be to count as one. This bounds the call stack.
constexpr int max_height = 100;

}  // namespace

bool starts_as_identity(const Expr& node) {
    constexpr double tiny = 0x1p-200;
    return node.operands().size() == 1 && node.info().value && node.op() != Op::custom &&
           node.info().facts.linear == Linear::in_none &&
           node.info().value(std::array{tiny}) == tiny &&
           node.info().value(std::array{-tiny}) == -tiny;
}

Expr log_argument(const Expr& node) {
    return node.op() == Op::log     ? node.operand(0)
           : node.op() == Op::log1p ? 1 + node.operand(0)
                                    : Expr{};
}

bool only_moves(const Expr& node) {
    return node.op() == Op::where || node.op() == Op::zero_at || is_view(node) ||
           node.op() == Op::tril || node.op() == Op::triu ||
           (node.info().family == Family::movement && node.op() != Op::scatter_add &&
            node.op() != Op::unslice);
}

void Ranges::note(const Expr& node, const Expr& result) {
    const Range range = range_of(node);
    const int log_height = log_height_of(node);
    if (result != node) originals_.emplace(result, node);
    if (range && range.height < max_height) ranges_.emplace(result, range);
    if (log_height > 0 && log_height < max_height) log_heights_.emplace(result, log_height);
}

Range Ranges::known(const Expr& node) const {
    const auto found = ranges_.find(node);
    return found != ranges_.end() ? found->second : Range{};
}

Range Ranges::of_operand(const Expr& node, std::size_t i) const {
    Range range = known(node.operand(i));
    if (node.info().family == Family::pointwise || is_view(node))
        range.is_broadcast |= element_count(node.operand(i).shape()) != element_count(node.shape());
    return node.op() == Op::div && i == 1 ? range.inverse() : range;
}

Range Ranges::range_of(const Expr& node) const {
    const OpInfo& row = node.info();
    const Expr& x = node.operand(0);
    if (node.op() == Op::det)
        return {.overflows = true,
                .underflows = true,
                .is_slow = true,
                .has_axis_sum = true,
                .is_dear = true};
    if (node.op() == Op::patched) {
        Range formula;
        formula.include(known(node.operand(1)));
        return formula;
    }
    Range range;
    if (row.logarithm || row.tail) {
        const bool is_even_or_odd = row.facts.parity != 0;
        range.overflows = row.facts.grows_fast && (is_even_or_odd || !properties(x).never_positive);
        range.underflows = node.op() == Op::exp ? !is_nonnegative(x) : !row.facts.grows_fast;
        range.has_functions = node.op() != Op::exp;
        range.has_logarithms = range.has_functions && !row.tail;
    }
    if (known(x).underflows && !known(x).is_slow && starts_as_identity(node)) {
        range.underflows = range.is_dear = true;
        range.height = known(x).height + 1;
    }
    if (range) return range;
    if (node.op() == Op::pow || node.op() == Op::sqrt || node.op() == Op::prod)
        return range_of_power(node);
    const bool sums_along =
        is_contraction(node) || node.op() == Op::cumsum || node.op() == Op::reverse_cumsum;
    if (!is_arithmetic(node) && !only_moves(node) && !sums_along && node.op() != Op::einsum)
        return {};

    for (std::size_t i = 0; i < node.operands().size(); ++i) range.include(of_operand(node, i));
    if (is_sum(node)) {
        // The limit of a function that levels off is 0 just where its rest matters.
        range.underflows &= std::ranges::all_of(node.operands(), [&](const Expr& term) {
            return known(term).underflows || term.op() == Op::stop_gradient;
        });
        range.overflows &= !range.is_slow || range.underflows;
        range.has_sum = true;
    }
    if (sums_along) {
        range.has_axis_sum = true;
        range.is_dear |= range.has_functions;
        range.is_broadcast = false;
    }
    return range;
}

Range Ranges::range_of_power(const Expr& node) const {
    const auto [base, exponent] = Power::of(node);
    Range range;
    range.include(of_operand(node, 0));
    if (base != node && exponent.magnitude() <= 16) return exponent < 0 ? range.inverse() : range;
    range.is_slow |= !range;
    range.overflows = range.underflows = true;
    range.has_axis_sum |= node.op() == Op::prod;
    range.is_dear |= range.is_slow || node.op() == Op::pow;
    return range;
}

/// How far below the node there is a logarithm that an exponential would undo; else 0.
int Ranges::log_height_of(const Expr& node) const {
    if (const Expr x = log_argument(node); x.defined()) return is_positive(x) ? 0 : 1;
    auto operands = node.operands();
    if (node.op() == Op::sub) operands = operands.first(1);
    const bool passes = is_sum(node) || node.op() == Op::logsumexp ||
                        node.op() == Op::log_softmax ||
                        (only_moves(node) && node.op() != Op::zero_at &&
                         node.info().family != Family::linear_algebra && !has_diagonal(node)) ||
                        (!log_heights_.empty() && is_product(node) && Multiple{node}.rest != node);
    int height = 0;
    for (const Expr& operand : passes ? operands : operands.first(0))
        if (const auto found = log_heights_.find(operand); found != log_heights_.end())
            height = std::max(height, found->second + 1);
    return height;
}

const Expr& Ranges::original(const Expr& node) const {
    const auto found = originals_.find(node);
    return found != originals_.end() ? found->second : node;
}

}  // namespace teq::stable
