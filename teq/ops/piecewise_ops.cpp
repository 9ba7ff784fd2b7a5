#include <algorithm>
#include <cmath>
#include <functional>

#include <teq/pointwise.hpp>

#include "teq/ops/conditions.hpp"
#include "teq/ops/pointwise_row.hpp"
#include "teq/ops/rows.hpp"

namespace teq::detail {
namespace {

double truth(bool condition) { return condition ? 1 : 0; }

Integer unchanged(Integer x) { return x; }

void require_condition(const Expr& operand) {
    if (operand.dtype() != DType::boolean)
        throw ShapeError{"a condition must be true or false, but this one is a number",
                         "compare it, as in (x > 0), and bracket comparisons beside & and |"};
}

template <class Compare>
constexpr Binary comparison(Op op, std::string_view name, Spelling spelling) {
    return {.op = op,
            .name = name,
            .spelling = spelling,
            .facts = {.cost = 1},
            .dtype = [](Args) { return DType::boolean; },
            .value = [](double a, double b) { return truth(Compare{}(a, b)); },
            .integer_value = [](Integer a, Integer b) -> Integer { return Compare{}(a, b); }};
}

DType logical_dtype(Args operands) {
    std::ranges::for_each(operands, require_condition);
    return DType::boolean;
}

DType selection_dtype(Args operands) {
    require_condition(operands[0]);
    return common_dtype(operands.subspan(1));
}

Expr shared_slope(In chosen, In a, In b) {
    return where(chosen, where(equal(a, b), Number{1, 2}, 1), 0);
}

constexpr auto piecewise_ops = boost::hana::make_tuple(
    Unary{.op = Op::abs,
          .name = "abs",
          .spelling = {.libm = "fabs", .numpy = "np.abs", .onnx = "Abs"},
          .facts = {.parity = 1, .never_negative = true, .cost = 1},
          .dtype = arithmetic_dtype,
          .value = [](double x) { return std::abs(x); },
          .integer_value = [](Integer x) { return x < 0 ? wrapping_negative(x) : x; },
          .slope = [](In x, In) { return sign(x); }},
    Unary{.op = Op::sign,
          .name = "sign",
          .spelling = {.numpy = "np.sign", .onnx = "Sign"},
          .facts = {.parity = -1, .edge = Edge::at_threshold},
          .dtype = arithmetic_dtype,
          .value = [](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); },
          .integer_value = [](Integer x) { return std::clamp<Integer>(x, -1, 1); },
          .definition = [](In x) { return where(x > 0, 1, where(x < 0, -1, x)); }},
    Unary{.op = Op::floor,
          .name = "floor",
          .spelling = {.libm = "floor", .numpy = "np.floor", .onnx = "Floor"},
          .facts = {.edge = Edge::at_whole_numbers, .cost = 1},
          .dtype = arithmetic_dtype,
          .value = [](double x) { return std::floor(x); },
          .integer_value = unchanged},
    Unary{.op = Op::ceil,
          .name = "ceil",
          .spelling = {.libm = "ceil", .numpy = "np.ceil", .onnx = "Ceil"},
          .facts = {.edge = Edge::at_whole_numbers, .cost = 1},
          .dtype = arithmetic_dtype,
          .value = [](double x) { return std::ceil(x); },
          .integer_value = unchanged},
    Unary{.op = Op::round,
          .name = "round",
          .spelling = {.libm = "nearbyint", .numpy = "np.round", .onnx = "Round"},
          .facts = {.edge = Edge::at_whole_numbers, .cost = 1},
          .dtype = arithmetic_dtype,
          .value = [](double x) { return std::nearbyint(x); },
          .integer_value = unchanged},
    Unary{.op = Op::relu,
          .name = "relu",
          .spelling = {.onnx = "Relu"},
          .facts = {.never_negative = true},
          .dtype = arithmetic_dtype,
          .value = [](double x) { return x < 0 ? 0 : x; },
          .integer_value = [](Integer x) { return std::max<Integer>(x, 0); },
          .slope = [](In x, In) { return where(x > 0, 1, 0); },
          .definition = [](In x) { return where(x < 0, 0, x); }},
    Binary{.op = Op::maximum,
           .name = "maximum",
           .spelling = {.numpy = "np.maximum", .latex = "\\max", .onnx = "Max"},
           .facts = {.cost = 1},
           .dtype = arithmetic_dtype,
           .value = [](double a, double b) { return a > b || std::isnan(a) ? a : b; },
           .integer_value = [](Integer a, Integer b) { return std::max(a, b); },
           .slope_a = [](In a, In b, In) { return shared_slope(a >= b, a, b); },
           .slope_b = [](In a, In b, In) { return shared_slope(a <= b, a, b); },
           .definition = [](In a, In b) { return where((a > b) | not_equal(a, a), a, b); }},
    Binary{.op = Op::minimum,
           .name = "minimum",
           .spelling = {.numpy = "np.minimum", .latex = "\\min", .onnx = "Min"},
           .facts = {.cost = 1},
           .dtype = arithmetic_dtype,
           .value = [](double a, double b) { return a < b || std::isnan(a) ? a : b; },
           .integer_value = [](Integer a, Integer b) { return std::min(a, b); },
           .slope_a = [](In a, In b, In) { return shared_slope(a <= b, a, b); },
           .slope_b = [](In a, In b, In) { return shared_slope(a >= b, a, b); },
           .definition = [](In a, In b) { return where((a < b) | not_equal(a, a), a, b); }},
    Nary{.op = Op::where,
         .name = "where",
         .arity = 3,
         .spelling = {.numpy = "np.where", .onnx = "Where"},
         .facts = {.linear = Linear::in_all, .cost = 1},
         .dtype = selection_dtype,
         .value = [](std::span<const double> x) { return x[0] != 0 ? x[1] : x[2]; },
         .integer_value = [](std::span<const Integer> x) { return x[0] != 0 ? x[1] : x[2]; },
         .slope =
             [](In y, std::size_t i) {
                 return where(i == 1 ? y.operand(0) : negation(y.operand(0)), 1, 0);
             }},
    Binary{.op = Op::zero_at,
           .name = "zero_at",
           .facts = {.linear = Linear::in_last},
           .dtype = selection_dtype,
           .value = [](double a, double b) { return a != 0 ? 0 : b; },
           .integer_value = [](Integer a, Integer b) { return a != 0 ? 0 : b; },
           .slope_b = [](In a, In, In) { return zero_at(a, 1); },
           .definition = [](In a, In b) { return where(a, 0, b); },
           .textbook = [](In, In b) { return b; }},
    Unary{.op = Op::stop_gradient,
          .name = "stop_gradient",
          .spelling = {.onnx = "Identity"},
          .facts = {.linear = Linear::in_all},
          .dtype = common_dtype,
          .value = [](double x) { return x; },
          .integer_value = unchanged,
          .definition = [](In x) { return x; }});

constexpr auto logical_ops = boost::hana::make_tuple(
    comparison<std::less<>>(Op::less, "less", {.infix = "<", .latex = "<", .onnx = "Less"}),
    comparison<std::less_equal<>>(Op::less_equal, "less_equal",
                                  {.infix = "<=", .latex = "\\le", .onnx = "LessOrEqual"}),
    comparison<std::greater<>>(Op::greater, "greater",
                               {.infix = ">", .latex = ">", .onnx = "Greater"}),
    comparison<std::greater_equal<>>(Op::greater_equal, "greater_equal",
                                     {.infix = ">=", .latex = "\\ge", .onnx = "GreaterOrEqual"}),
    comparison<std::equal_to<>>(Op::equal, "equal", {.infix = "==", .latex = "=", .onnx = "Equal"}),
    comparison<std::not_equal_to<>>(Op::not_equal, "not_equal", {.infix = "!=", .latex = "\\ne"}),
    Binary{.op = Op::logical_and,
           .name = "logical_and",
           .spelling = {.infix = "&", .latex = "\\land", .onnx = "And"},
           .facts = {.cost = 1},
           .dtype = logical_dtype,
           .value = [](double a, double b) { return truth(a != 0 && b != 0); }},
    Binary{.op = Op::logical_or,
           .name = "logical_or",
           .spelling = {.infix = "|", .latex = "\\lor", .onnx = "Or"},
           .facts = {.cost = 1},
           .dtype = logical_dtype,
           .value = [](double a, double b) { return truth(a != 0 || b != 0); }},
    Unary{.op = Op::logical_not,
          .name = "logical_not",
          .spelling = {.infix = "~", .latex = "\\lnot", .onnx = "Not"},
          .facts = {.cost = 1},
          .dtype = logical_dtype,
          .value = [](double x) { return truth(x == 0); }});

}  // namespace

std::vector<OpInfo> piecewise_rows() { return rows_of(piecewise_ops, logical_ops); }

}  // namespace teq::detail
