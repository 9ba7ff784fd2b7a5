#include <fmt/format.h>

#include <teq/derive.hpp>
#include <teq/graph.hpp>
#include <teq/loop.hpp>
#include <teq/transform.hpp>

#include "teq/ir/lists.hpp"
#include "teq/ops/rows.hpp"
#include "teq/ops/type_rules.hpp"
#include "teq/ops/zeros.hpp"

namespace teq::detail {
namespace {

Type tuple_type(const OpInfo& /*row*/, Args elements, const Attribute& /*attribute*/) {
    Type type{DType::tuple};
    for (const Expr& element : elements) type.elements.push_back(element.type());
    return type;
}

Type project_type(const OpInfo& /*row*/, Args operands, const Attribute& attribute) {
    const int position = std::get<Position>(attribute).value;
    const Type& whole = operands[0].type();
    if (position < 0 || std::cmp_greater_equal(position, whole.elements.size()))
        throw ShapeError{fmt::format("{} has no element {}", to_string(whole), position)};
    return whole.elements[position];
}

Expr project_pullback(const Expr& y, const Expr& upstream, std::size_t /*i*/) {
    const Expr nothing = zeros_of(y.operand(0).type());
    std::vector<Expr> elements{nothing.operands().begin(), nothing.operands().end()};
    elements[y.attribute<Position>().value] = upstream;
    return tuple(elements);
}

int nesting_of(const Loop& loop) {
    int inner = 0;
    for (const Expr& node : Graph{loop.body})
        if (node.op() == Op::scan) inner = std::max(inner, nesting_of(node.attribute<Loop>()));
    return inner + 1;
}

/// Requires a body to have no inputs but parameters of these shapes.
void require_closed(const OpInfo& row, const Expr& body, std::span<const Shape> shapes) {
    for (const Expr& node : Graph{body}) {
        if (node.op() == Op::symbol)
            throw ShapeError{fmt::format("the body of a {} may use only its parameters", row.name)};
        if (node.op() != Op::parameter) continue;
        const auto& [position, type] = node.attribute<Parameter>();
        if (position < 0 || position >= std::ssize(shapes) || type.shape != shapes[position])
            throw ShapeError{
                fmt::format("parameter {} of a {} does not fit its operands", position, row.name)};
    }
}

Type call_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const auto& [name, body, ruled] = std::get<Callee>(attribute);
    if (!body.defined() || body.op() != Op::tuple || ruled < 0 || ruled > std::ssize(operands) ||
        std::ssize(body.operands()) != (ruled > 0 ? 2 : 1) ||
        body.operands().back().shape() != body.operand(0).shape())
        throw ShapeError{"a call needs a value, and a change of the same shape if it has a rule"};
    std::vector<Shape> shapes = mapped(operands, &Expr::shape);
    shapes.push_back(body.operand(0).shape());
    append(shapes, mapped(operands.first(ruled), &Expr::shape));
    require_closed(row, body, shapes);
    return body.operand(0).type();
}

Expr inlined(const Expr& call) {
    return instantiate(body_of(call)->operands().first(1), call.operands()).front();
}

/// A body is derived by a sweep of its own, which needs a builder.
Expr pullback_through_body(const Expr& y, const Expr& upstream, std::size_t i) {
    DefaultGradientBuilder builder;
    return builder.chain_rule(y, 1, upstream, i);
}

Type scan_type(const OpInfo& row, Args operands, const Attribute& attribute) {
    const auto& loop = std::get<Loop>(attribute);
    const std::vector<Type>& step = loop.body.type().elements;
    if (loop.body.op() != Op::tuple || loop.states < 0 || loop.sequences < 0 ||
        std::cmp_less(step.size(), loop.states) ||
        std::cmp_less(operands.size(), loop.states + loop.sequences) ||
        loop.length.literal().value_or(0) < 0)
        throw ShapeError{
            "scan needs a start and a next value for each state, and a length of 0 or more"};
    for (const Expr& sequence : operands.subspan(loop.states, loop.sequences))
        if (sequence.rank() == 0 || sequence.dim(0) != loop.length)
            throw misfit(row.name, "sequences of length " + loop.length.to_string(),
                         {&sequence, 1});
    for (int k = 0; k < loop.states; ++k)
        if (step[k].shape != operands[k].shape())
            throw misfit(row.name, "a state that keeps its shape",
                         std::array{operands[k], loop.body.operand(k)});
    if (const Type count{DType::i64};
        loop.bounded && (loop.states == 0 || step[0] != count || operands[0].type() != count))
        throw ShapeError{"a bounded loop needs an i64 scalar as its first state"};
    std::vector<Shape> shapes = mapped(operands, &Expr::shape);
    for (Shape& sequence : std::span{shapes}.subspan(loop.states, loop.sequences))
        sequence.erase(sequence.begin());
    require_closed(row, loop.body, shapes);
    constexpr int max_nesting = 8;
    if (nesting_of(loop) > max_nesting)
        throw LimitError{fmt::format("loops are nested deeper than the limit of {}", max_nesting)};

    Type type{DType::tuple, {}, {step.begin(), step.begin() + loop.states}};
    for (const Type& each : step)
        type.elements.push_back({each.dtype, splice(each.shape, 0, 0, {&loop.length, 1})});
    return type;
}

}  // namespace

std::vector<OpInfo> control_rows() {
    using In = const Expr&;
    return {
        {.op = Op::tuple,
         .name = "tuple",
         .family = Family::control,
         .type = tuple_type,
         .pullback = [](In, In upstream,
                        std::size_t i) { return project(upstream, static_cast<int>(i)); }},
        {.op = Op::project,
         .name = "project",
         .family = Family::control,
         .arity = 1,
         .type = project_type,
         .pullback = project_pullback},
        {.op = Op::scan,
         .name = "scan",
         .family = Family::control,
         .type = scan_type,
         .pullback = pullback_through_body},
        {.op = Op::call,
         .name = "call",
         .type = call_type,
         .pullback = pullback_through_body,
         .definition = inlined,
         .textbook = inlined},
        // Each such node brings a row of its own.
        {.op = Op::custom, .name = "custom"},
    };
}

}  // namespace teq::detail
