#include <algorithm>
#include <cmath>

#include <teq/pointwise.hpp>

#include "teq/ops/conditions.hpp"
#include "teq/ops/pointwise_row.hpp"
#include "teq/ops/rows.hpp"
#include "teq/ops/special_functions.hpp"

namespace teq::detail {
namespace {

double logistic(double x) { return std::exp(std::min(x, 0.0)) / (1 + std::exp(-std::abs(x))); }

/// exp(-|x|), which cannot overflow.
Expr decay(In x) { return exp(-abs(x)); }

Expr plus(In x, int amount) {
    return x.op() == Op::constant ? Expr{x.attribute<Number>() + amount} : x + amount;
}

/// For an f that rises from 0 to `top` with f(x) + f(-x) = top, or falls so if `rises` is false.
Parts mirrored_saturation(Op f, In x, int top, bool rises) {
    const Expr is_high = rises ? x > 0 : x < 0;
    return {where(is_high, top, 0), where(is_high, -1, 1) * make(f, {where(is_high, -x, x)})};
}

/// For an odd f that tends to `top`, given top - f(abs(x)).
Parts odd_saturation(Op f, In x, In top, In gap) {
    const Expr is_far = abs(x) > Number{1, 2};
    return {where(is_far, sign(x) * top, 0), where(is_far, -sign(x) * gap, make(f, {x}))};
}

Expr tanh_complement(In x) { return 2 * sigmoid(-2 * x); }

Parts sinh_tail(In x) {
    const Expr is_far = abs(x) > 1;
    return {where(is_far, sign(x) * (1 - exp(-2 * abs(x))) / 2, sinh(x)), where(is_far, abs(x), 0)};
}

Parts softplus_tail(In x) {
    const Expr is_far = x < -12;
    return {where(is_far, 1 - exp(x) * (6 - exp(x) * (4 - 3 * exp(x))) / 12, softplus(x)),
            where(is_far, x, 0)};
}

/// From 7 on, the asymptotic series of erfc(x)*exp(x^2) has all digits.
Parts erfc_tail(In x) {
    const Expr is_far = x > 7;
    std::vector<Expr> operands{1 / (2 * x * x)};
    for (Number term = 1; operands.size() <= 20; term = term * (3 - 2 * std::ssize(operands)))
        operands.emplace_back(term);
    const Expr series = make(Op::polynomial, operands);
    return {where(is_far, series / (sqrt(pi()) * x), erfc(x)), where(is_far, -(x * x), 0)};
}

constexpr auto trigonometric_ops = boost::hana::make_tuple(
    Unary{.op = Op::sin,
          .name = "sin",
          .spelling = {.libm = "sin", .numpy = "np.sin", .latex = "\\sin", .onnx = "Sin"},
          .facts = {.parity = -1},
          .value = [](double x) { return std::sin(x); },
          .slope = [](In x, In) { return cos(x); }},
    Unary{.op = Op::cos,
          .name = "cos",
          .spelling = {.libm = "cos", .numpy = "np.cos", .latex = "\\cos", .onnx = "Cos"},
          .facts = {.parity = 1},
          .value = [](double x) { return std::cos(x); },
          .slope = [](In x, In) { return -sin(x); }},
    Unary{.op = Op::tan,
          .name = "tan",
          .spelling = {.libm = "tan", .numpy = "np.tan", .latex = "\\tan", .onnx = "Tan"},
          .facts = {.parity = -1},
          .value = [](double x) { return std::tan(x); },
          .slope = [](In x, In) { return 1 / pow(cos(x), 2); }},
    Unary{.op = Op::asin,
          .name = "asin",
          .spelling = {.libm = "asin", .numpy = "np.arcsin", .latex = "\\arcsin", .onnx = "Asin"},
          .facts = {.parity = -1, .edge = Edge::at_threshold},
          .value = [](double x) { return std::asin(x); },
          .slope = [](In x, In) { return 1 / sqrt((1 - x) * (1 + x)); }},
    Unary{.op = Op::acos,
          .name = "acos",
          .spelling = {.libm = "acos", .numpy = "np.arccos", .latex = "\\arccos", .onnx = "Acos"},
          .facts = {.never_negative = true, .edge = Edge::at_threshold},
          .value = [](double x) { return std::acos(x); },
          .slope = [](In x, In) { return -1 / sqrt((1 - x) * (1 + x)); }},
    Unary{
        .op = Op::atan,
        .name = "atan",
        .spelling = {.libm = "atan", .numpy = "np.arctan", .latex = "\\arctan", .onnx = "Atan"},
        .facts = {.parity = -1},
        .value = [](double x) { return std::atan(x); },
        .slope = [](In x, In) { return 1 / (1 + pow(x, 2)); },
        .saturation = [](In x) { return odd_saturation(Op::atan, x, pi() / 2, atan(1 / abs(x))); }},
    Binary{.op = Op::atan2,
           .name = "atan2",
           .spelling = {.libm = "atan2", .numpy = "np.arctan2"},
           .value = [](double a, double b) { return std::atan2(a, b); },
           .slope_a = [](In a, In b, In) { return make(Op::atan2_slope, {a, b}); },
           .slope_b = [](In a, In b, In) { return -make(Op::atan2_slope, {b, a}); }},
    Unary{.op = Op::sinh,
          .name = "sinh",
          .spelling = {.libm = "sinh", .numpy = "np.sinh", .latex = "\\sinh", .onnx = "Sinh"},
          .facts = {.parity = -1, .grows_fast = true},
          .value = [](double x) { return std::sinh(x); },
          .slope = [](In x, In) { return cosh(x); },
          .tail = sinh_tail},
    Unary{.op = Op::cosh,
          .name = "cosh",
          .spelling = {.libm = "cosh", .numpy = "np.cosh", .latex = "\\cosh", .onnx = "Cosh"},
          .facts = {.parity = 1, .never_negative = true, .grows_fast = true},
          .value = [](double x) { return std::cosh(x); },
          .slope = [](In x, In) { return sinh(x); },
          .logarithm = [](In x) { return make(Op::log_cosh, {x}); }},
    Unary{
        .op = Op::tanh,
        .name = "tanh",
        .spelling = {.libm = "tanh", .numpy = "np.tanh", .latex = "\\tanh", .onnx = "Tanh"},
        .facts = {.parity = -1},
        .value = [](double x) { return std::tanh(x); },
        .slope = [](In x, In) { return make(Op::tanh_slope, {x}); },
        .complement = tanh_complement,
        .saturation = [](In x) { return odd_saturation(Op::tanh, x, 1, tanh_complement(abs(x))); }},
    Unary{.op = Op::tanh_slope,
          .name = "tanh_slope",
          .facts = {.parity = 1, .never_negative = true},
          .value = [](double x) { return std::pow(1 / std::cosh(x), 2); },
          .slope = [](In x, In y) { return -2 * tanh(x) * y; },
          .definition = [](In x) { return 4 * make(Op::sigmoid_slope, {2 * x}); },
          .textbook = [](In x) { return 1 - pow(tanh(x), 2); },
          .logarithm = [](In x) { return -2 * make(Op::log_cosh, {x}); }},
    Unary{.op = Op::asinh,
          .name = "asinh",
          .spelling = {.libm = "asinh", .numpy = "np.arcsinh", .onnx = "Asinh"},
          .facts = {.parity = -1},
          .value = [](double x) { return std::asinh(x); },
          .slope = [](In x, In) { return 1 / hypot(x, 1); }},
    Unary{.op = Op::acosh,
          .name = "acosh",
          .spelling = {.libm = "acosh", .numpy = "np.arccosh", .onnx = "Acosh"},
          .facts = {.edge = Edge::at_threshold},
          .value = [](double x) { return std::acosh(x); },
          .slope = [](In x, In) { return 1 / (sqrt(x - 1) * sqrt(x + 1)); }},
    Unary{.op = Op::atanh,
          .name = "atanh",
          .spelling = {.libm = "atanh", .numpy = "np.arctanh", .onnx = "Atanh"},
          .facts = {.parity = -1, .edge = Edge::at_threshold},
          .value = [](double x) { return std::atanh(x); },
          .slope = [](In x, In) { return 1 / ((1 - x) * (1 + x)); }});

constexpr auto exponential_ops = boost::hana::make_tuple(
    Unary{.op = Op::exp,
          .name = "exp",
          .spelling = {.libm = "exp", .numpy = "np.exp", .latex = "\\exp", .onnx = "Exp"},
          .facts = {.never_negative = true, .grows_fast = true},
          .value = [](double x) { return std::exp(x); },
          .slope = [](In, In y) { return y; },
          .complement = [](In x) { return -expm1(x); },
          .logarithm = [](In x) { return x; },
          .saturation = [](In x) -> Parts {
              const Expr is_small = abs(x) < Number{1, 2};
              return {where(is_small, 1, 0), where(is_small, expm1(x), exp(x))};
          }},
    Unary{.op = Op::expm1,
          .name = "expm1",
          .spelling = {.libm = "expm1", .numpy = "np.expm1"},
          .facts = {.grows_fast = true},
          .value = [](double x) { return std::expm1(x); },
          .slope = [](In x, In) { return exp(x); },
          .tail = [](In x) -> Parts {
              return {where(x > 1, -1, 1) * expm1(where(x > 1, -x, x)), where(x > 1, x, 0)};
          },
          .saturation = [](In x) -> Parts {
              return {where(x < -1, -1, 0), where(x < -1, exp(x), expm1(x))};
          }},
    Unary{.op = Op::log,
          .name = "log",
          .spelling = {.libm = "log", .numpy = "np.log", .latex = "\\log", .onnx = "Log"},
          .facts = {.edge = Edge::at_zero},
          .value = [](double x) { return std::log(x); },
          .slope = [](In x, In) { return 1 / x; }},
    Unary{.op = Op::log1p,
          .name = "log1p",
          .spelling = {.libm = "log1p", .numpy = "np.log1p"},
          .facts = {.edge = Edge::at_threshold},
          .value = [](double x) { return std::log1p(x); },
          .slope = [](In x, In) { return 1 / (1 + x); }},
    Unary{.op = Op::log2,
          .name = "log2",
          .spelling = {.libm = "log2", .numpy = "np.log2", .latex = "\\log_2"},
          .facts = {.edge = Edge::at_zero},
          .value = [](double x) { return std::log2(x); },
          .slope = [](In x, In) { return 1 / (x * log(2)); }},
    Unary{.op = Op::log10,
          .name = "log10",
          .spelling = {.libm = "log10", .numpy = "np.log10", .latex = "\\log_{10}"},
          .facts = {.edge = Edge::at_zero},
          .value = [](double x) { return std::log10(x); },
          .slope = [](In x, In) { return 1 / (x * log(10)); }},
    Unary{.op = Op::sigmoid,
          .name = "sigmoid",
          .spelling = {.numpy = "special.expit", .latex = "\\sigma", .onnx = "Sigmoid"},
          .facts = {.never_negative = true},
          .value = [](double x) { return logistic(x); },
          .slope = [](In x, In) { return make(Op::sigmoid_slope, {x}); },
          .definition = [](In x) { return where(x >= 0, 1, decay(x)) / (1 + decay(x)); },
          .complement = [](In x) { return sigmoid(opposite(x)); },
          .logarithm = [](In x) { return -softplus(opposite(x)); },
          .saturation = [](In x) { return mirrored_saturation(Op::sigmoid, x, 1, true); }},
    Unary{.op = Op::sigmoid_slope,
          .name = "sigmoid_slope",
          .facts = {.parity = 1, .never_negative = true},
          .value = [](double x) { return logistic(x) * logistic(-x); },
          .slope = [](In x, In y) { return y * (1 - 2 * sigmoid(x)); },
          .definition = [](In x) { return decay(x) / pow(1 + decay(x), 2); },
          .textbook = [](In x) { return sigmoid(x) * (1 - sigmoid(x)); }},
    Unary{.op = Op::softplus,
          .name = "softplus",
          .spelling = {.onnx = "Softplus"},
          .facts = {.never_negative = true},
          .value = [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); },
          .slope = [](In x, In) { return sigmoid(x); },
          .definition = [](In x) { return relu(x) + log1p(decay(x)); },
          .tail = softplus_tail},
    Unary{.op = Op::erf,
          .name = "erf",
          .spelling = {.libm = "erf", .numpy = "special.erf", .onnx = "Erf"},
          .facts = {.parity = -1},
          .value = [](double x) { return std::erf(x); },
          .slope = [](In x, In) { return 2 / sqrt(pi()) * exp(-pow(x, 2)); },
          .complement = [](In x) { return erfc(x); },
          .saturation = [](In x) { return odd_saturation(Op::erf, x, 1, erfc(abs(x))); }},
    Unary{.op = Op::erfc,
          .name = "erfc",
          .spelling = {.libm = "erfc", .numpy = "special.erfc"},
          .value = [](double x) { return std::erfc(x); },
          .slope = [](In x, In) { return -2 / sqrt(pi()) * exp(-pow(x, 2)); },
          .complement = [](In x) { return erf(x); },
          .tail = erfc_tail,
          .saturation = [](In x) { return mirrored_saturation(Op::erfc, x, 2, false); }},
    Unary{.op = Op::lgamma,
          .name = "lgamma",
          .spelling = {.libm = "lgamma", .numpy = "special.gammaln", .latex = "\\log\\Gamma"},
          .value = [](double x) { return log_gamma(x); },
          .slope = [](In x, In) { return digamma(x); }},
    Unary{.op = Op::digamma,
          .name = "digamma",
          .spelling = {.numpy = "special.digamma", .latex = "\\psi"},
          .value = [](double x) { return polygamma_value(0, x); },
          .slope = [](In x, In) { return polygamma(1, x); }},
    Binary{.op = Op::polygamma,
           .name = "polygamma",
           .spelling = {.numpy = "special.polygamma"},
           .value = [](double a, double b) { return polygamma_value(a, b); },
           .slope_b = [](In a, In b, In) { return polygamma(plus(a, 1), b); }});

}  // namespace

std::vector<OpInfo> elementary_rows() { return rows_of(trigonometric_ops, exponential_ops); }

}  // namespace teq::detail
