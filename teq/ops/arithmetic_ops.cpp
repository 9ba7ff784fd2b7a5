#include <cmath>
#include <numeric>

#include <teq/pointwise.hpp>

#include "teq/ir/expr_map.hpp"
#include "teq/ops/pointwise_row.hpp"
#include "teq/ops/rows.hpp"

namespace teq::detail {
namespace {

double floored_remainder(double a, double b) {
    const double remainder = std::fmod(a, b);
    if (remainder == 0) return std::copysign(0.0, b);
    return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

Integer integer_remainder(Integer a, Integer b) {
    const Integer remainder = b == 0 || b == -1 ? 0 : a % b;
    return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

// floor(a/b) would round twice: 1/0.1 is 10, although 0.1 is a little more than a tenth.
double floored_quotient(double a, double b) {
    const double remainder = floored_remainder(a, b);
    if (b == 0 || std::isinf(remainder)) return b == 0 ? a / b : -1;
    return std::nearbyint((a - remainder) / b);
}

Expr floored_quotient_definition(In a, In b) {
    const Expr remainder = mod(a, b);
    return where(equal(b, 0), a / b,
                 where(equal(abs(remainder), infinity()), -1, round((a - remainder) / b)));
}

Integer integer_quotient(Integer a, Integer b) {
    if (b == 0 || b == -1) return wrapping_product(a, b);
    return a / b - static_cast<Integer>(a % b != 0 && (a < 0) != (b < 0));
}

Integer integer_power(Integer base, Integer exponent) {
    if (exponent <= 0) return 1;
    const Integer half = integer_power(wrapping_product(base, base), exponent / 2);
    return exponent % 2 == 0 ? half : wrapping_product(half, base);
}

/// A power of an integer is one only if the exponent is sure not to be negative.
DType power_dtype(Args operands) {
    const Number* exponent = uniform_value(operands[1]);
    return exponent != nullptr && exponent->sign() >= 0 ? arithmetic_dtype(operands)
                                                        : real_dtype(operands);
}

Expr one() {
    static const Expr value = 1;
    return value;
}

Expr product_of_others(In y, std::size_t i) {
    if (y.operands().size() == 2) return as_factor_of(y, y.operand(1 - i));
    Operands others;
    for (const Expr& operand : y.operands()) others.push_back(as_factor_of(y, operand));
    others.erase(others.begin() + static_cast<int>(i));
    return others.empty() ? one() : make(Op::mul, others);
}

Expr power_slope(In x, In p) {
    if (p.op() != Op::constant) return zero_at(equal(x, 0) & equal(p, 0), p * pow(x, p - 1));
    const auto& exponent = p.attribute<Number>();
    if (exponent == 0 || exponent == 1) return p;
    return p * (exponent == 2 ? x : pow(x, exponent - 1));
}

constexpr auto arithmetic_ops = boost::hana::make_tuple(
    Nary{
        .op = Op::add,
        .name = "add",
        .spelling = {.infix = "+", .latex = "+", .onnx = "Add"},
        .facts = {.linear = Linear::in_all, .cost = 1},
        .value =
            [](std::span<const double> x) { return std::accumulate(x.begin() + 1, x.end(), x[0]); },
        .integer_value =
            [](std::span<const Integer> x) {
                return std::accumulate(x.begin(), x.end(), Integer{0}, wrapping_sum);
            },
        .slope = [](In, std::size_t) { return one(); }},
    Binary{
        .op = Op::sub,
        .name = "sub",
        .spelling = {.infix = "-", .latex = "-", .onnx = "Sub"},
        .facts = {.linear = Linear::in_all, .cost = 1},
        .dtype = arithmetic_dtype,
        .value = [](double a, double b) { return a - b; },
        .integer_value = [](Integer a, Integer b) { return wrapping_sum(a, wrapping_negative(b)); },
        .slope_a = [](In, In, In) { return one(); },
        .slope_b = [](In, In, In) { return Expr{-1}; }},
    Nary{.op = Op::mul,
         .name = "mul",
         .spelling = {.infix = "*", .onnx = "Mul"},
         .facts = {.linear = Linear::in_each, .cost = 1},
         .value =
             [](std::span<const double> x) {
                 return std::accumulate(x.begin(), x.end(), 1.0, std::multiplies{});
             },
         .integer_value =
             [](std::span<const Integer> x) {
                 return std::accumulate(x.begin(), x.end(), Integer{1}, wrapping_product);
             },
         .slope = product_of_others},
    Binary{.op = Op::div,
           .name = "div",
           .spelling = {.infix = "/", .onnx = "Div"},
           .facts = {.linear = Linear::in_first, .cost = 8},
           .value = [](double a, double b) { return a / b; },
           .slope_a = [](In, In b, In) { return 1 / b; },
           .slope_b = [](In, In b, In y) { return -y / b; }},
    Unary{.op = Op::neg,
          .name = "neg",
          .spelling = {.infix = "-", .latex = "-", .onnx = "Neg"},
          .facts = {.linear = Linear::in_all, .cost = 1},
          .dtype = arithmetic_dtype,
          .value = [](double x) { return -x; },
          .integer_value = wrapping_negative,
          .slope = [](In, In) { return Expr{-1}; }},
    Binary{.op = Op::pow,
           .name = "pow",
           .spelling = {.infix = "^", .libm = "pow", .numpy = "np.power", .onnx = "Pow"},
           .facts = {.cost = 80},
           .dtype = power_dtype,
           .value = [](double a, double b) { return std::pow(a, b); },
           .integer_value = integer_power,
           .slope_a = [](In a, In b, In) { return power_slope(a, b); },
           .slope_b = [](In a, In b, In y) { return zero_at(equal(a, 0) & (b >= 0), y * log(a)); }},
    Binary{.op = Op::floor_divide,
           .name = "floor_divide",
           .spelling = {.infix = "//", .numpy = "np.floor_divide"},
           .facts = {.edge = Edge::at_whole_numbers, .cost = 80},
           .dtype = arithmetic_dtype,
           .value = floored_quotient,
           .integer_value = integer_quotient,
           .definition = floored_quotient_definition},
    Binary{.op = Op::mod,
           .name = "mod",
           .spelling = {.infix = "%", .numpy = "np.mod", .latex = "\\bmod"},
           .facts = {.edge = Edge::at_whole_numbers, .cost = 80},
           .dtype = arithmetic_dtype,
           .value = floored_remainder,
           .integer_value = integer_remainder,
           .slope_a = [](In, In, In) { return one(); },
           .slope_b = [](In a, In b, In) { return -floor_divide(a, b); }},
    Unary{.op = Op::sqrt,
          .name = "sqrt",
          .spelling = {.libm = "sqrt", .numpy = "np.sqrt", .onnx = "Sqrt"},
          .facts = {.never_negative = true, .edge = Edge::at_zero, .cost = 8},
          .value = [](double x) { return std::sqrt(x); },
          .slope = [](In, In y) { return 1 / (2 * y); }},
    Unary{.op = Op::cbrt,
          .name = "cbrt",
          .spelling = {.libm = "cbrt", .numpy = "np.cbrt"},
          .facts = {.parity = -1},
          .value = [](double x) { return std::cbrt(x); },
          .slope = [](In, In y) { return 1 / (3 * pow(y, 2)); }},
    Binary{.op = Op::hypot,
           .name = "hypot",
           .spelling = {.libm = "hypot", .numpy = "np.hypot"},
           .facts = {.never_negative = true},
           .value = [](double a, double b) { return std::hypot(a, b); },
           .slope_a = [](In a, In, In y) { return zero_at(equal(y, 0), a / y); },
           .slope_b = [](In, In b, In y) { return zero_at(equal(y, 0), b / y); }});

OpInfo cast_row() {
    OpInfo row = to_info(Unary{.op = Op::cast,
                               .name = "cast",
                               .spelling = {.onnx = "Cast"},
                               .facts = {.linear = Linear::in_all, .cost = 1},
                               .value = [](double x) { return x; },
                               .integer_value = [](Integer x) { return x; },
                               .slope = [](In, In) { return one(); }});
    row.type = [](const OpInfo&, Args operands, const Attribute& attribute) {
        if (std::get<DType>(attribute) == DType::tuple)
            throw ShapeError{"cast cannot make a tuple"};
        return Type{std::get<DType>(attribute), operands[0].shape()};
    };
    return row;
}

}  // namespace

std::vector<OpInfo> arithmetic_rows() {
    std::vector<OpInfo> rows = rows_of(arithmetic_ops);
    rows.push_back(cast_row());
    return rows;
}

}  // namespace teq::detail
