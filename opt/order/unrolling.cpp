// Writes out short loops over tiny tensors, such as the seven joints of an arm. The zeros and ones
// of the first state then fold away through all steps, and nothing passes through memory.

#include <algorithm>

#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "opt/order/order.hpp"
#include "teq/builders/loop.hpp"
#include "teq/ir/lists.hpp"

namespace teq::order {
namespace {

/// A body that treats all entries alike is as fast in a loop, and quicker to compile.
bool suits_unrolling(const Loop& form) {
    constexpr std::int64_t max_steps = 16;
    constexpr std::int64_t max_axis = 8;
    constexpr std::int64_t max_entries = 10'000;
    const std::int64_t steps = form.length.value();
    if (form.bounded || steps == 0 || steps > max_steps) return false;
    std::int64_t entries = 0;
    bool has_structure = false;
    for (const Expr& node : Graph{form.body.operands()}) {
        const auto is_long = [](const Dim& size) { return size.value() > max_axis; };
        if (node.dtype() == DType::tuple || std::ranges::any_of(node.shape(), is_long))
            return false;
        entries += size_of(node);
        has_structure |=
            node.op() == Op::stack || node.op() == Op::concat || node.op() == Op::unslice;
    }
    return has_structure && steps * entries <= max_entries;
}

Expr unrolled(const Expr& loop) {
    const Loop& form = loop.attribute<Loop>();
    const std::vector<Type> types = detail::parameter_types(loop);
    const std::int64_t steps = form.length.value();
    std::vector<Expr> arguments{loop.operands().begin(), loop.operands().end()};
    std::vector stacks(form.body.operands().size(), std::vector<Expr>(steps));
    for (std::int64_t step = 0; step < steps; ++step) {
        const std::int64_t row = form.reverse ? steps - 1 - step : step;
        for (int k = 0; k < form.states; ++k)
            stacks[k][row] = arguments[k] = convert(arguments[k], types[k]);
        for (int k = form.states; k < form.states + form.sequences; ++k)
            arguments[k] = index(loop.operand(k), {Dim{row}});
        const auto [states, outputs] = apply_body(loop, arguments);
        std::ranges::copy(states, arguments.begin());
        for (std::size_t k = 0; k < outputs.size(); ++k) stacks[form.states + k][row] = outputs[k];
    }
    arguments.resize(form.states);
    for (const std::vector<Expr>& rows : stacks) arguments.push_back(stack(rows));
    for (std::size_t k = 0; k < arguments.size(); ++k)
        arguments[k] = convert(arguments[k], loop.type().elements[k]);
    return tuple(arguments);
}

}  // namespace

std::vector<Expr> unroll_loops(std::span<const Expr> roots) {
    return transform_everywhere(roots, [](const Expr& node) {
        if (node.op() == Op::project)
            return project(node.operand(0), node.attribute<Position>().value);
        return node.op() == Op::scan && suits_unrolling(node.attribute<Loop>()) ? unrolled(node)
                                                                                : node;
    });
}

}  // namespace teq::order
