// Reads the guards that users of other systems put around a removable singularity:
//
//     where(abs(x) < 1e-8, 1, sin(x)/x)
//
// The value there is right, but as a constant it would hide the derivatives.

#include "teq/stabilize/series/patch.hpp"

#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/algebra/term.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ops/conditions.hpp"
#include "teq/stabilize/names/rules.hpp"
#include "teq/stabilize/passes.hpp"

namespace teq::stable {

Patch::Patch(const Expr& node) {
    const bool is_negated = node.operand(0).op() == Op::logical_not;
    const Expr& test = is_negated ? node.operand(0).operand(0) : node.operand(0);
    if (test.operands().size() != 2 || !test.info().integer_value) return;
    const bool is_flipped = !test.operand(0).has_inputs();
    const Expr& a = test.operand(is_flipped ? 1 : 0);
    const Expr& b = test.operand(is_flipped ? 0 : 1);
    const auto holds_for = [&](std::int64_t side) {
        return (test.info().integer_value(
                    std::array<std::int64_t, 2>{is_flipped ? -side : side, 0}) != 0) != is_negated;
    };
    formula = holds_for(1) ? 1 : 2;
    const Number* bound = finite_constant(b);
    if (holds_for(1) == holds_for(-1)) {
        measure = is_zero(b) ? a : a - b;
    } else if (bound != nullptr && *bound >= 0 && *bound <= Number{1, 1000} && is_nonnegative(a)) {
        measure = a;
        width = *bound;
    }
}

Expr Patch::only_where_it_differs(const Expr& node) const {
    const Expr& limit = node.operand(formula);
    const Expr& value = node.operand(3 - formula);
    const Expr rounding = Number{1, node.dtype() == DType::f64 ? 1'000'000'000'000 : 100'000};
    const Expr differs =
        abs(value - limit) > rounding * abs(limit) + 8 * sqrt(Expr{width}) * (1 + abs(limit));
    const Expr in_patch = formula == 2 ? node.operand(0) : detail::negation(node.operand(0));
    return where(in_patch & (differs | not_equal(limit, limit)), value, limit);
}

// Tracing systems need where(x == 0, 1, sin(u)/u) with u = where(x == 0, 1, x). Here u is just x.
Expr without_dummy_values(const Expr& node) {
    if (node.op() != Op::where) return {};
    const Patch patch{node};
    const auto is_dummy = [&](const Expr& part) {
        return part.op() == Op::where && part.operand(0) == node.operand(0) &&
               part.operand(patch.formula).type() == part.type() &&
               !part.operand(3 - patch.formula).has_inputs();
    };
    const Expr& formula = node.operand(patch.formula);
    if (!patch.measure.defined() || !has_part(formula, is_dummy)) return {};
    const auto is_outside = [&](const Expr& part) {
        return is_dummy(part) || part.info().family != Family::pointwise ||
               !has_part(part, is_dummy);
    };
    return with_operand(node, patch.formula,
                        transform(Graph{formula, is_outside}, [&](const Expr& part,
                                                                  std::span<const Expr> operands) {
                            return is_dummy(part) ? part.operand(patch.formula)
                                                  : rebuild(part, operands);
                        }).front());
}

}  // namespace teq::stable
