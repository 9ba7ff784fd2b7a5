// A rule is a formula for the change in the value, such as dy = y*(1 - y)*dx. That is linear in dx,
// so sweeping it back to dx gives the pullback. The y in it is the call's own node, so the next
// derivative meets the same rule again.

#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/calculus/derive.hpp"
#include "teq/ir/lists.hpp"

namespace teq::detail {

std::vector<Expr> call_gradients(const Expr& call, bool by_rule, const Expr& upstream,
                                 Selections& selections, GradientBuilder& builder) {
    const auto& callee = call.attribute<Callee>();
    // On symbols, the sweep sees the body alone, however large the graph around it is.
    Substitutions values;
    const auto symbol_for = [&](const Expr& value) {
        return values.emplace_back(fresh_symbol(value.type()), value).first;
    };
    std::vector<Expr> arguments = mapped(call.operands(), symbol_for);
    std::vector<Expr> targets = arguments;
    arguments.push_back(symbol_for(call));
    if (by_rule) {
        targets = mapped(call.operands().first(callee.ruled), [&](const Expr& x) {
            return symbol_for(cast(zeros(x.shape()), x.dtype()));
        });
        append(arguments, targets);
    }
    const Expr seed = symbol_for(upstream);
    if (const Selection selection = selections.of(upstream))
        selections.note(seed, {symbol_for(selection.mask), selection.occupied});

    const Graph graph{instantiate(callee.body.operands().subspan(by_rule ? 1 : 0, 1), arguments)};
    std::vector<Expr> gradients = sweep(graph, {&seed, 1}, targets, builder);
    for (Expr& gradient : gradients) {
        Selection selection = selections.of(gradient);
        if (selection) selection.mask = substitute(selection.mask, values);
        gradient = selections.note(substitute(gradient, values), selection);
    }
    return gradients;
}

}  // namespace teq::detail
