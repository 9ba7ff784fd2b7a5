// The ops that the stabiliser puts in. Each has a textbook form to print, and a definition that is
// right where that form is not: log_cosh(x) prints as log(cosh(x)), but is abs(x) - log(2) for
// large x.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <teq/pointwise.hpp>

#include "teq/ir/expr_map.hpp"
#include "teq/ops/pointwise_row.hpp"
#include "teq/ops/rows.hpp"

namespace teq::detail {
namespace {

Expr sum_of_squares(Args terms, const Expr& scale = {}) {
    Operands squares;
    for (const Expr& term : terms) squares.push_back(pow(scale.defined() ? term * scale : term, 2));
    return make(Op::add, squares);
}

Operands of_own_type(In y) {
    Operands terms;
    for (const Expr& term : y.operands()) terms.push_back(cast(term, y.dtype()));
    return terms;
}

double root_of_squares_value(std::span<const double> x) {
    double total = 0;
    for (const double term : x) {
        if (std::isnan(term)) return term;
        total = std::hypot(total, term);
    }
    return total;
}

Expr root_of_squares_slope(In y, std::size_t i) {
    const auto keeps_off_zero = [](In term) { return !term.has_inputs() && !is_zero(term); };
    const Expr slope = y.operand(i) / y;
    return std::ranges::any_of(y.operands(), keeps_off_zero) ? slope : zero_at(equal(y, 0), slope);
}

Expr scaled_root_of_squares(In y) {
    const Operands terms = of_own_type(y);
    const Expr size = sum_of_squares(terms);
    return sqrt(sum_of_squares(terms, range_scale(size, 2))) * range_scale(size, 2, -1);
}

Expr angle_rate(In a, In b) { return make(Op::atan2_slope, {a, b}); }

Expr scaled_angle_rate(In a, In b) {
    const Operands terms = of_own_type(angle_rate(a, b));
    const Expr scale = range_scale(sum_of_squares(terms), 2);
    return terms[1] * scale / sum_of_squares(terms, scale) * scale;
}

double angle_rate_value(double a, double b) {
    const double length = root_of_squares_value(std::array{a, b});
    return b / length / length;
}

/// Beyond this, exp(-x) is lost beside exp(x) or 1 in either float type.
constexpr int far = 40;

/// Below this, cosh(x) is so near 1 that the series of its logarithm has more digits.
constexpr double near_zero = 1.0 / 32;

template <class T>
T log_cosh_series(const T& x) {
    const T t = x * x;
    return t * (1260 - t * (210 - t * (56 - t * 17))) * (1.0 / 2520);
}

double log_cosh_value(double x) {
    if (std::abs(x) < near_zero) return log_cosh_series(x);
    return std::abs(x) > far ? std::abs(x) - std::numbers::ln2 : std::log(std::cosh(x));
}

Expr log_cosh_definition(In x) {
    return where(abs(x) < near_zero, log_cosh_series(x),
                 where(abs(x) > far, abs(x) - log(2), log(cosh(x))));
}

/// From here on erfc nears underflow, and its asymptotic series has all digits.
constexpr int erfc_tail(bool is_double) { return is_double ? 25 : 8; }

/// erfc(x)*x*sqrt(pi)*exp(x^2) for large x, as numbers or as expressions.
template <class T>
T erfc_series(const T& x) {
    const T t = 1 / (2 * x * x);
    T total = 1;
    for (int k = 13; k > 0; k -= 2) total = 1 - k * t * total;
    return total;
}

double log_erfc_value(double x) {
    if (x > erfc_tail(true)) return std::log(erfc_series(x) * std::numbers::inv_sqrtpi / x) - x * x;
    return std::log(std::erfc(x));
}

Expr log_erfc_definition(In x) {
    const Expr is_far = x > erfc_tail(x.dtype() == DType::f64);
    return log(where(is_far, erfc_series(x) / (sqrt(pi()) * x), erfc(x))) - where(is_far, x * x, 0);
}

/// exp(-x^2)/erfc(x), of which both sides underflow.
Expr log_erfc_slope(In x, In y) {
    const auto lifted = [&](In exponent) { return exp(make(Op::exp_shift, {exponent, y})); };
    return -2 / sqrt(pi()) * lifted(-pow(x, 2)) / lifted(y);
}

/// A determinant that underflows keeps its sign as -0, unlike that of a singular matrix.
double log_given_magnitude_value(double magnitude, double x) {
    const bool is_negative = x < 0 || (1 / x < 0 && std::isfinite(magnitude));
    return is_negative ? std::numeric_limits<double>::quiet_NaN() : magnitude;
}

Expr log_given_magnitude_definition(In magnitude, In x) {
    return where((x < 0) | ((1 / x < 0) & (abs(magnitude) < infinity())), Number::nan(), magnitude);
}

constexpr auto stable_ops = boost::hana::make_tuple(
    Nary{.op = Op::root_of_squares,
         .name = "root_of_squares",
         .facts = {.never_negative = true},
         .dtype = real_dtype,
         .value = root_of_squares_value,
         .slope = root_of_squares_slope,
         .definition = scaled_root_of_squares,
         .textbook = [](In y) { return sqrt(sum_of_squares(y.operands())); }},
    Binary{.op = Op::atan2_slope,
           .name = "atan2_slope",
           .value = angle_rate_value,
           .slope_a = [](In a, In b, In y) { return -2 * y * angle_rate(b, a); },
           .slope_b = [](In a, In b, In y) { return pow(angle_rate(b, a), 2) - pow(y, 2); },
           .definition = scaled_angle_rate,
           .textbook = [](In a, In b) { return b / (pow(a, 2) + pow(b, 2)); }},
    Unary{.op = Op::log_cosh,
          .name = "log_cosh",
          .value = log_cosh_value,
          .slope = [](In x, In) { return tanh(x); },
          .definition = log_cosh_definition,
          .textbook = [](In x) { return log(cosh(x)); }},
    Unary{.op = Op::log_expm1,
          .name = "log_expm1",
          .value = [](double x) { return x > far ? x : std::log(std::expm1(x)); },
          .slope = [](In x, In) { return -1 / expm1(-x); },
          .definition = [](In x) { return where(x > far, x, log(expm1(x))); },
          .textbook = [](In x) { return log(exp(x) - 1); }},
    Unary{.op = Op::log1m_exp,
          .name = "log1m_exp",
          .value =
              [](double x) { return x < -1 ? std::log1p(-std::exp(x)) : std::log(-std::expm1(x)); },
          .slope = [](In x, In) { return -1 / expm1(-x); },
          .definition = [](In x) { return where(x < -1, log1p(-exp(x)), log(-expm1(x))); },
          .textbook = [](In x) { return log(1 - exp(x)); }},
    Unary{.op = Op::log_erfc,
          .name = "log_erfc",
          .value = log_erfc_value,
          .slope = log_erfc_slope,
          .definition = log_erfc_definition,
          .textbook = [](In x) { return log(erfc(x)); }},
    Binary{.op = Op::log_given_magnitude,
           .name = "log_given_magnitude",
           .value = log_given_magnitude_value,
           .slope_a = [](In, In, In) { return Expr{1}; },
           .definition = log_given_magnitude_definition,
           .textbook = [](In, In x) { return log(x); }},
    Unary{.op = Op::rarely,
          .name = "rarely",
          .dtype = common_dtype,
          .value = [](double x) { return x; },
          .definition = [](In x) { return x; },
          .textbook = [](In) { return Expr{0}; }},
    Binary{.op = Op::exp_shift,
           .name = "exp_shift",
           .value = [](double a, double b) { return a - b; },
           .slope_a = [](In, In, In) { return Expr{1}; },
           .definition = [](In a, In b) { return a - b; },
           .textbook = [](In a, In) { return a; }});

}  // namespace

Expr range_scale(const Expr& size, int power, int direction) {
    const auto two_to = [](int exponent) { return Expr{*Number{2}.power(exponent)}; };
    const int safe = power * (size.dtype() == DType::f64 ? 400 : 40);
    const int jump = direction * (size.dtype() == DType::f64 ? 600 : 88);
    return where(size > two_to(safe), two_to(-jump), where(size < two_to(-safe), two_to(jump), 1));
}

std::vector<OpInfo> stable_rows() {
    std::vector<OpInfo> rows = rows_of(stable_ops);
    for (OpInfo& row : rows) row.facts.is_stand_in = true;
    return rows;
}

}  // namespace teq::detail
