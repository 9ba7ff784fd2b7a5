#include <ranges>

#include <teq/derive.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/ir/expr_map.hpp"
#include "teq/ops/rows.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::detail {
namespace {

const std::vector<int>& axes_of(const Expr& y) { return y.attribute<Along>().axes; }

/// An op along the axes of x, as a row of the table.
struct AxisOp {
    Op op;
    std::string_view name;
    Spelling spelling{};
    Facts facts{};
    DType (*dtype)(Args) = real_dtype;
    bool single_axis = false;
    /// For an op that drops the axes. In `y` they are back, with size 1.
    Expr (*slope)(const Expr& x, const Expr& y, const std::vector<int>& axes) = nullptr;
    /// For an op that keeps the shape.
    Expr (*pullback)(const Expr& y, const Expr& upstream, std::size_t i) = nullptr;
    Expr (*definition)(const Expr& x, const std::vector<int>& axes) = nullptr;
    Expr (*logarithm)(const Expr& y) = nullptr;
    std::array<Expr, 2> (*saturation)(const Expr& y) = nullptr;
};

OpInfo axis_info(const AxisOp& op) {
    const bool reduces = op.pullback == nullptr;
    OpInfo row{op.op, std::string{op.name}, reduces ? Family::reduction : Family::along_axes, 1,
               op.spelling};
    row.type = [op, reduces](const OpInfo& self, Args operands, const Attribute& attribute) {
        const std::vector<int>& axes = std::get<Along>(attribute).axes;
        require_axes(self, axes, operands[0].rank());
        require_equal_shapes(self, operands);
        if (op.single_axis && axes.size() != 1)
            throw ShapeError{self.name + " needs exactly one axis"};
        Type type{op.dtype(operands), operands[0].shape()};
        if (!reduces) return type;
        for (const int axis : std::views::reverse(axes)) {
            if (op.single_axis && type.shape[axis] == 0)
                throw misfit(self.name, "an entry to choose", operands);
            type.shape.erase(type.shape.begin() + axis);
        }
        return type;
    };
    row.facts = op.facts;
    row.logarithm = op.logarithm;
    row.saturation = op.saturation;
    if (!reduces) row.pullback = op.pullback;
    if (op.slope)
        row.slope = [f = op.slope](const Expr& y, std::size_t) {
            return f(y.operand(0), expand_dims(y, axes_of(y)), axes_of(y));
        };
    if (op.definition)
        row.definition = [f = op.definition](const Expr& y) { return f(y.operand(0), axes_of(y)); };
    return row;
}

DType position_dtype(Args /*operands*/) { return DType::i64; }

Expr shared_among_ties(const Expr& x, const Expr& y, const std::vector<int>& axes) {
    return where(equal(x, y), 1 / sum(equal(x, y), axes, true), 0);
}

/// The greatest entry, unless subtracting it would turn an infinity into NaN.
Expr safe_shift(const Expr& x, const std::vector<int>& axes) {
    const Expr greatest = max(x, axes);
    return where(abs(greatest) < infinity(), greatest, 0);
}

Expr shifted(const Expr& x, const std::vector<int>& axes) {
    return x - expand_dims(safe_shift(x, axes), axes);
}

Expr scaled_norm(const Expr& x, const std::vector<int>& axes) {
    const Expr greatest = max(abs(x), axes);
    return sqrt(sum(pow(x * expand_dims(range_scale(greatest, 1), axes), 2), axes)) *
           range_scale(greatest, 1, -1);
}

/// An entry near 1 falls short of it by the sum of the others.
std::array<Expr, 2> softmax_saturation(const Expr& y) {
    const Expr is_high = y > Number{3, 4};
    return {where(is_high, 1, 0), where(is_high, -sum(where(is_high, 0, y), axes_of(y), true), y)};
}

template <Op transposed>
Expr running_sum_pullback(const Expr& y, const Expr& upstream, std::size_t /*i*/) {
    return make(transposed, {upstream}, y.attribute());
}

OpInfo coproduct_row() {
    OpInfo row =
        axis_info({.op = Op::coproduct, .name = "coproduct", .pullback = directional_pullback});
    row.arity = OpInfo::variadic;
    row.textbook = [](const Expr& y) {
        return directional_textbook(y,
                                    [&](const Expr& x) { return prod(x, axes_of(y), true) / x; });
    };
    return row;
}

}  // namespace

Expr directional_pullback(const Expr& y, const Expr& upstream, std::size_t i) {
    Operands operands(y.operands().begin(), y.operands().end());
    if (i == 0)
        operands.push_back(upstream);
    else
        operands[i] = upstream;
    return rebuild(y, operands);
}

Expr directional_textbook(const Expr& y, const std::function<Expr(const Expr&)>& gradient) {
    const Expr x = fresh_symbol(y.type());
    Expr form = gradient(x);
    for (const Expr& direction : y.operands().subspan(1)) form = vjp(form, x, direction);
    return substitute(form, {{x, y.operand(0)}});
}

std::vector<OpInfo> reduction_rows() {
    using In = const Expr&;
    using On = const std::vector<int>&;
    const std::initializer_list<AxisOp> ops{
        {.op = Op::prod,
         .name = "prod",
         .spelling = {.numpy = "np.prod", .latex = "\\prod", .onnx = "ReduceProd"},
         .dtype = arithmetic_dtype,
         .slope = [](In x, In, On axes) { return make(Op::coproduct, {x}, Along{axes}); }},
        {.op = Op::max,
         .name = "max",
         .spelling = {.numpy = "np.max", .latex = "\\max", .onnx = "ReduceMax"},
         .dtype = arithmetic_dtype,
         .slope = shared_among_ties},
        {.op = Op::min,
         .name = "min",
         .spelling = {.numpy = "np.min", .latex = "\\min", .onnx = "ReduceMin"},
         .dtype = arithmetic_dtype,
         .slope = shared_among_ties},
        {.op = Op::argmax,
         .name = "argmax",
         .spelling = {.numpy = "np.argmax", .onnx = "ArgMax"},
         .facts = {.edge = Edge::at_threshold},
         .dtype = position_dtype,
         .single_axis = true},
        {.op = Op::argmin,
         .name = "argmin",
         .spelling = {.numpy = "np.argmin", .onnx = "ArgMin"},
         .facts = {.edge = Edge::at_threshold},
         .dtype = position_dtype,
         .single_axis = true},
        {.op = Op::logsumexp,
         .name = "logsumexp",
         .spelling = {.onnx = "ReduceLogSumExp"},
         .slope = [](In x, In, On axes) { return softmax(x, axes); },
         .definition =
             [](In x, On axes) {
                 return log(sum(exp(shifted(x, axes)), axes)) + safe_shift(x, axes);
             }},
        {.op = Op::norm,
         .name = "norm",
         .spelling = {.onnx = "ReduceL2"},
         .facts = {.never_negative = true},
         .slope = [](In x, In y, On) { return zero_at(equal(y, 0), x / y); },
         .definition = scaled_norm},
        {.op = Op::softmax,
         .name = "softmax",
         .spelling = {.onnx = "Softmax"},
         .facts = {.never_negative = true},
         .pullback = [](In y, In u, std::size_t) { return y * (u - sum(u * y, axes_of(y), true)); },
         .definition =
             [](In x, On axes) {
                 const Expr weights = exp(shifted(x, axes));
                 return weights * expand_dims(1 / sum(weights, axes), axes);
             },
         .logarithm = [](In y) { return log_softmax(y.operand(0), axes_of(y)); },
         .saturation = softmax_saturation},
        {.op = Op::log_softmax,
         .name = "log_softmax",
         .spelling = {.onnx = "LogSoftmax"},
         .pullback =
             [](In y, In u, std::size_t) {
                 return u - softmax(y.operand(0), axes_of(y)) * sum(u, axes_of(y), true);
             },
         .definition =
             [](In x, On axes) {
                 return shifted(x, axes) - expand_dims(log(sum(exp(shifted(x, axes)), axes)), axes);
             }},
        {.op = Op::cumsum,
         .name = "cumsum",
         .spelling = {.numpy = "np.cumsum", .onnx = "CumSum"},
         .facts = {.linear = Linear::in_first},
         .dtype = arithmetic_dtype,
         .single_axis = true,
         .pullback = running_sum_pullback<Op::reverse_cumsum>},
        {.op = Op::reverse_cumsum,
         .name = "reverse_cumsum",
         .facts = {.linear = Linear::in_first},
         .dtype = arithmetic_dtype,
         .single_axis = true,
         .pullback = running_sum_pullback<Op::cumsum>},
    };
    std::vector<OpInfo> rows{coproduct_row()};
    for (const AxisOp& op : ops) rows.push_back(axis_info(op));
    return rows;
}

}  // namespace teq::detail
