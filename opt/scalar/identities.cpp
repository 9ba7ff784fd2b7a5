// Identities of the elementary functions, as equations. Each matches in any order of terms and with
// any common factor, so sin(x)^2 + cos(x)^2 also covers 3*a*cos(t)^2 + 3*a*sin(t)^2.

#include <algorithm>
#include <string>

#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "opt/scalar/rules.hpp"
#include "teq/algebra/analysis.hpp"

// Rules take their variables by value, so that they read as equations.
// NOLINTBEGIN(performance-unnecessary-value-param)
namespace teq::opt {
namespace {

using algebra::is_nonnegative;

constexpr Use for_length = Use::for_length;
constexpr Use if_shorter = Use::if_shorter;

Expr square(const Expr& x) { return pow(x, 2); }
Expr tanh_slope(const Expr& x) { return make(Op::tanh_slope, {x}); }
Expr sigmoid_slope(const Expr& x) { return make(Op::sigmoid_slope, {x}); }

// clang-format off
std::vector<Rule> power_identities() {
    return {
        {"root-of-square", [](Expr x) { return becomes(sqrt(square(x)), abs(x)); }},
        {"log-of-exp", [](Expr x) { return becomes(log(exp(x)), x); }},
        {"exp-of-log", [](Expr x) { return becomes(exp(log(x)), x); }},
        {"log1p-of-expm1", [](Expr x) { return becomes(log1p(expm1(x)), x); }},
        {"expm1-of-log1p", [](Expr x) { return becomes(expm1(log1p(x)), x); }},
        {"abs-of-nonnegative", [](Expr x) { return becomes(abs(x), x).when(is_nonnegative(x)); }},
        {"times-own-sign", [](Expr x) { return becomes(sign(x) * x, abs(x)); }, for_length},
        {"sign-times-abs", [](Expr x) { return becomes(sign(x) * abs(x), x); }, for_length},
        {"sign-over-abs", [](Expr x) { return becomes(sign(x) / abs(x), 1 / x); }, for_length},
        {"over-own-abs", [](Expr x) { return becomes(x / abs(x), sign(x)); }, for_length},
        {"expm1-plus-one", [](Expr x) { return becomes(expm1(x) + 1, exp(x)); }, for_length},
        {"exp-minus-expm1", [](Expr x) { return becomes(exp(x) - expm1(x), 1); }, for_length},
        {"cube-of-cbrt", [](Expr x) { return becomes(pow(cbrt(x), 3), x); }, for_length},
        {"over-own-cbrt", [](Expr x) { return becomes(x / square(cbrt(x)), cbrt(x)); }, for_length},
        {"exp-of-multiple-of-log", [](Expr x, Expr a) { return becomes(exp(log(x) * a), pow(x, a)); }, if_shorter},
        {"exp-of-log-plus", [](Expr x, Expr a) { return becomes(exp(log(x) + a), x * exp(a)); }, if_shorter},
        {"product-of-exps", [](Expr x, Expr y) { return becomes(exp(x) * exp(y), exp(x + y)); }, if_shorter},
        {"quotient-of-exps", [](Expr x, Expr y) { return becomes(exp(x) / exp(y), exp(x - y)); }, if_shorter},
        {"over-exp", [](Expr x) { return becomes(1 / exp(x), exp(-x)); }, if_shorter},
        {"power-of-exp", [](Expr x, Expr a) { return becomes(pow(exp(x), a), exp(a * x)); }, if_shorter},
        {"log-of-root", [](Expr x) { return becomes(log(sqrt(x)), log(x) / 2); }, if_shorter},
        {"log-of-reciprocal", [](Expr x) { return becomes(log(1 / x), -log(x)); }, if_shorter},
        {"log-of-exp-times", [](Expr x, Expr a) { return becomes(log(exp(x) * a), x + log(a)); }, if_shorter},
        {"sum-of-logs", [](Expr x, Expr y) { return becomes(log(x) + log(y), log(x * y)); }, if_shorter},
        {"difference-of-logs", [](Expr x, Expr y) { return becomes(log(x) - log(y), log(x / y)); }, if_shorter},
        {"hypot-as-root", [](Expr x, Expr y) { return becomes(hypot(x, y), sqrt(square(x) + square(y))); }, if_shorter},
        {"equal-implies-at-least", [](Expr x, Expr y) { return becomes(equal(x, y) & (x >= y), equal(x, y)); }},
        {"product-of-roots", [](Expr x, Expr y) { return becomes(sqrt(x) * sqrt(y), sqrt(x * y)); }, if_shorter},
    };
}

std::vector<Rule> circular_identities() {
    return {
        {"sin-of-pi", {Op::sin}, [](const Expr& y) { return y.operand(0) == pi() ? Expr{0} : Expr{}; }},
        {"cos-of-pi", {Op::cos}, [](const Expr& y) { return y.operand(0) == pi() ? Expr{-1} : Expr{}; }},
        {"sin-of-asin", [](Expr x) { return becomes(sin(asin(x)), x); }, for_length},
        {"cos-of-acos", [](Expr x) { return becomes(cos(acos(x)), x); }, for_length},
        {"tan-of-atan", [](Expr x) { return becomes(tan(atan(x)), x); }, for_length},
        {"cos-of-asin", [](Expr x) { return becomes(cos(asin(x)), sqrt(1 - square(x))); }, if_shorter},
        {"sin-of-acos", [](Expr x) { return becomes(sin(acos(x)), sqrt(1 - square(x))); }, if_shorter},
        {"pythagoras", [](Expr x) { return becomes(square(sin(x)) + square(cos(x)), 1); }, for_length},
        {"one-minus-sin-squared", [](Expr x) { return becomes(1 - square(sin(x)), square(cos(x))); }, for_length},
        {"one-minus-cos-squared", [](Expr x) { return becomes(1 - square(cos(x)), square(sin(x))); }, for_length},
        {"tan-times-cos", [](Expr x) { return becomes(tan(x) * cos(x), sin(x)); }, for_length},
        {"sin-over-cos", [](Expr x) { return becomes(sin(x) / cos(x), tan(x)); }, if_shorter},
        {"tan-as-quotient", [](Expr x) { return becomes(tan(x), sin(x) / cos(x)); }, if_shorter},
        {"secant-squared", [](Expr x) { return becomes(square(tan(x)) + 1, 1 / square(cos(x))); }, if_shorter},
        {"double-angle-sin", [](Expr x) { return becomes(sin(x) * cos(x), sin(2 * x) / 2); }, if_shorter},
        {"double-angle-cos", [](Expr x) { return becomes(square(cos(x)) - square(sin(x)), cos(2 * x)); }, if_shorter},
        {"double-angle-from-cos", [](Expr x) { return becomes(2 * square(cos(x)) - 1, cos(2 * x)); }, if_shorter},
        {"double-angle-from-sin", [](Expr x) { return becomes(1 - 2 * square(sin(x)), cos(2 * x)); }, if_shorter},
        {"sin-of-sum", [](Expr x, Expr y) { return becomes(sin(x) * cos(y) + cos(x) * sin(y), sin(x + y)); }, if_shorter},
        {"sin-of-difference", [](Expr x, Expr y) { return becomes(sin(x) * cos(y) - cos(x) * sin(y), sin(x - y)); }, if_shorter},
        {"cos-of-sum", [](Expr x, Expr y) { return becomes(cos(x) * cos(y) - sin(x) * sin(y), cos(x + y)); }, if_shorter},
        {"cos-of-difference", [](Expr x, Expr y) { return becomes(cos(x) * cos(y) + sin(x) * sin(y), cos(x - y)); }, if_shorter},
    };
}

std::vector<Rule> hyperbolic_identities() {
    return {
        {"sinh-of-asinh", [](Expr x) { return becomes(sinh(asinh(x)), x); }, for_length},
        {"asinh-of-sinh", [](Expr x) { return becomes(asinh(sinh(x)), x); }, for_length},
        {"tanh-of-atanh", [](Expr x) { return becomes(tanh(atanh(x)), x); }, for_length},
        {"hyperbolic-pythagoras", [](Expr x) { return becomes(square(cosh(x)) - square(sinh(x)), 1); }, for_length},
        {"sinh-squared-plus-one", [](Expr x) { return becomes(square(sinh(x)) + 1, square(cosh(x))); }, for_length},
        {"cosh-squared-minus-one", [](Expr x) { return becomes(square(cosh(x)) - 1, square(sinh(x))); }, for_length},
        {"tanh-times-cosh", [](Expr x) { return becomes(tanh(x) * cosh(x), sinh(x)); }, for_length},
        {"sinh-over-cosh", [](Expr x) { return becomes(sinh(x) / cosh(x), tanh(x)); }},
        {"tanh-slope", [](Expr x) { return becomes(1 - square(tanh(x)), tanh_slope(x)); }, for_length},
        {"tanh-slope-complement", [](Expr x) { return becomes(1 - tanh_slope(x), square(tanh(x))); }, for_length},
        {"tanh-slope-plus-square", [](Expr x) { return becomes(tanh_slope(x) + square(tanh(x)), 1); }, for_length},
        {"tanh-slope-by-cosh", [](Expr x) { return becomes(tanh_slope(x), 1 / square(cosh(x))).when(x.rank() == 0); }, if_shorter},
        {"cosh-of-exps", [](Expr x) { return becomes(exp(x) + exp(-x), 2 * cosh(x)); }, if_shorter},
        {"sinh-of-exps", [](Expr x) { return becomes(exp(x) - exp(-x), 2 * sinh(x)); }, if_shorter},
        {"exp-minus-one-by-sinh", [](Expr x) { return becomes(exp(x) - 1, 2 * exp(x / 2) * sinh(x / 2)); }, if_shorter},
        {"expm1-by-sinh", [](Expr x) { return becomes(expm1(x), 2 * exp(x / 2) * sinh(x / 2)); }, if_shorter},
        {"double-angle-sinh", [](Expr x) { return becomes(sinh(x) * cosh(x), sinh(2 * x) / 2); }, if_shorter},
        {"double-angle-cosh", [](Expr x) { return becomes(square(cosh(x)) + square(sinh(x)), cosh(2 * x)); }, if_shorter},
    };
}

std::vector<Rule> logistic_identities() {
    return {
        {"sigmoids-add-to-one", [](Expr x) { return becomes(sigmoid(x) + sigmoid(-x), 1); }, for_length},
        {"sigmoid-complement", [](Expr x) { return becomes(1 - sigmoid(x), sigmoid(-x)); }, for_length},
        {"sigmoid-slope", [](Expr x) { return becomes(sigmoid(x) * sigmoid(-x), sigmoid_slope(x)); }, for_length},
        {"slope-over-sigmoid", [](Expr x) { return becomes(sigmoid_slope(x) / sigmoid(x), sigmoid(-x)); }, for_length},
        {"slope-over-complement", [](Expr x) { return becomes(sigmoid_slope(x) / sigmoid(-x), sigmoid(x)); }, for_length},
        {"fermi-slope", [](Expr x) { return becomes(exp(x) / square(exp(x) + 1), sigmoid_slope(x)); }, if_shorter},
        {"difference-of-softplus", [](Expr x) { return becomes(softplus(x) - softplus(-x), x); }, for_length},
    };
}
// clang-format on

std::vector<Rule> parity_identities() {
    std::vector<Rule> rules;
    for (const OpInfo& row : op_table()) {
        const int sign = row.facts.parity;
        if (sign == 0) continue;
        const auto equation = [op = row.op, sign](Expr x) {
            return becomes(make(op, {-x}), sign * make(op, {x}));
        };
        std::string name = row.name + (sign < 0 ? "-is-odd" : "-is-even");
        std::ranges::replace(name, '_', '-');
        rules.emplace_back(std::move(name), equation, for_length);
    }
    return rules;
}

}  // namespace

std::vector<Rule> identity_rules() {
    std::vector<Rule> rules;
    for (const auto family : {power_identities, circular_identities, hyperbolic_identities,
                              logistic_identities, parity_identities})
        std::ranges::move(family(), std::back_inserter(rules));
    return rules;
}

}  // namespace teq::opt
// NOLINTEND(performance-unnecessary-value-param)
