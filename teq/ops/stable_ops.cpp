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

/// A determinant that underflows keeps its sign as -0, unlike that of a singular matrix.
double log_given_magnitude_value(double magnitude, double x) {
    const bool is_negative = x < 0 || (1 / x < 0 && std::isfinite(magnitude));
    return is_negative ? std::numeric_limits<double>::quiet_NaN() : magnitude;
}

Expr log_given_magnitude_definition(In magnitude, In x) {
    return where((x < 0) | ((1 / x < 0) & (abs(magnitude) < infinity())), Number::nan(), magnitude);
}

template <class T>
T horner(std::span<const T> operands) {
    T total = operands.back();
    for (std::size_t k = operands.size() - 1; k-- > 1;) total = operands[k] + operands[0] * total;
    return total;
}

/// This takes a third of the work of a sweep through Horner's form, and does not grow with the
/// order.
Expr polynomial_slope(In y, std::size_t i) {
    if (i > 0) return i == 1 ? Expr{1} : pow(y.operand(0), i - 1);
    Operands operands{y.operand(0)};
    for (const Expr& coefficient :
         y.operands().subspan(std::min<std::size_t>(2, y.operands().size()))) {
        const Number* value =
            coefficient.op() == Op::constant ? &coefficient.attribute<Number>() : nullptr;
        operands.push_back(value != nullptr ? Expr{*value * operands.size()}
                                            : operands.size() * coefficient);
    }
    return operands.size() > 2    ? make(Op::polynomial, operands)
           : operands.size() == 2 ? operands[1]
                                  : Expr{0};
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
    Binary{.op = Op::log_given_magnitude,
           .name = "log_given_magnitude",
           .value = log_given_magnitude_value,
           .slope_a = [](In, In, In) { return Expr{1}; },
           .definition = log_given_magnitude_definition,
           .textbook = [](In, In x) { return log(x); }},
    Nary{.op = Op::polynomial,
         .name = "polynomial",
         .dtype = real_dtype,
         .value = [](std::span<const double> x) { return horner(x); },
         .slope = polynomial_slope,
         .definition = [](In y) { return horner(y.operands()); },
         .textbook = [](In y) { return horner(y.operands()); }},
    Unary{.op = Op::rarely,
          .name = "rarely",
          .dtype = common_dtype,
          .value = [](double x) { return x; },
          .definition = [](In x) { return x; },
          .textbook = [](In) { return Expr{0}; }},
    Nary{.op = Op::patched,
         .name = "patched",
         .arity = 4,
         .dtype = [](Args operands) { return operands[1].dtype(); },
         .value = [](std::span<const double> x) { return x[0] != 0 ? 0 : x[1]; },
         .slope =
             [](In y, std::size_t i) {
                 if (i == 1) return zero_at(y.operand(0), 1);
                 return i == 2 ? where(y.operand(0), y.operand(3), 0) : Expr{0};
             },
         .definition = [](In y) { return zero_at(y.operand(0), y.operand(1)); },
         .textbook = [](In y) { return y.operand(1); }},
    Binary{.op = Op::shown_as,
           .name = "shown_as",
           .dtype = common_dtype,
           .value = [](double, double b) { return b; },
           .integer_value = [](Integer, Integer b) { return b; },
           .slope_b = [](In, In, In) { return Expr{1}; },
           .definition = [](In, In b) { return b; },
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
