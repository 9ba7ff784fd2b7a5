#include <cmath>
#include <limits>

#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "eteq/onnx/export/exporter.hpp"

// Elementwise functions that ONNX lacks, or that ONNX Runtime has for float alone or computes
// badly, in terms of others. A written model may be derived again, so the forms have the right
// slopes too.
namespace teq::onnx {
namespace {

/// 1 or -1, and never 0, so that an odd function built from it keeps its slope at 0.
Expr side_of(const Expr& x) { return cast(where(x < 0, -1, 1), x.dtype()); }

/// x within [-bound, bound]. NaN stays NaN.
Expr limited(const Expr& x, const Expr& bound) {
    return where(abs(x) > bound, side_of(x) * bound, x);
}

/// The ratio undoes the rounding of 1 + x (Goldberg, 1991).
Expr log1p_form(const Expr& x) {
    const Expr u = 1 + x;
    return where(equal(u, 1) | equal(u, infinity()), x, log(u) * (x / (u - 1)));
}

/// The nearest power of the base is taken out first, so that powers have whole logarithms.
Expr logarithm_form(const Expr& x, int base) {
    const Expr unit = log(cast(base, x.dtype()));
    const double normal_bits = x.dtype() == DType::f64 ? 1022 : 126;
    const Expr whole = limited(round(log(x) / unit), std::floor(normal_bits / std::log2(base)));
    return whole + log(x / pow(base, whole)) / unit;
}

/// A step of Newton's method makes up for the rounding of 1/3, so that cubes have whole roots.
Expr cbrt_form(const Expr& x) {
    const Expr root = side_of(x) * pow(abs(x), Number{1, 3});
    return where(equal(root, x), x, root + (x / (root * root) - root) / 3);
}

Expr hypot_form(const Expr& a, const Expr& b) {
    const Expr large = maximum(abs(a), abs(b));
    const Expr ratio = zero_at(equal(large, 0), minimum(abs(a), abs(b)) / large);
    return where(equal(abs(a), infinity()) | equal(abs(b), infinity()), infinity(),
                 large * sqrt(1 + ratio * ratio));
}

Expr atan2_form(const Expr& y, const Expr& x) {
    // The reciprocal shows the sign of a zero.
    const auto is_negative = [](const Expr& z) { return (z < 0) | (1 / z < 0); };
    const Expr both_infinite = equal(abs(x), infinity()) & equal(abs(y), infinity());
    const Expr slope = where(both_infinite, side_of(x) * side_of(y), y / x);
    const Expr half_turn = where(is_negative(y), -pi(), pi());
    return zero_at(equal(x, 0) & equal(y, 0), atan(slope)) + where(is_negative(x), half_turn, 0);
}

/// ONNX's Mod of floats has the dividend's sign.
Expr real_mod_form(Exporter& out, const Expr& a, const Expr& b) {
    const Expr rest = out.apply("Mod", {a, b}, {{"fmod", std::int64_t{1}}});
    return where(sign(rest) * sign(b) < 0, rest + b, rest);
}

/// erfc(x) = (2x/pi)*exp(-x^2)*(the integral of exp(-t^2)/(t^2 + x^2) over t > 0). The midpoint
/// rule with step 1/2 gives that to all digits of a double, but for the share of the integrand's
/// poles, which is 2*sigmoid(-4*pi*x) below x = 2*pi and nothing above. This is the rule's sum.
Expr erfc_quadrature(const Expr& x) {
    constexpr int points = 13;
    constexpr int underflow = 30;
    const Expr near = limited(x, underflow);
    const Expr squares = pow((cast(arange(points), x.dtype()) + 0.5) / 2, 2);
    const Expr total = sum(exp(-squares) / (squares + expand_dims(near * near, -1)), -1);
    return near / pi() * total * exp(-(near * near));
}

Expr erfc_form(const Expr& x) {
    return erfc_quadrature(x) + where(x < 2 * pi(), 2 * sigmoid(-4 * pi() * x), 0);
}

/// Below this, a multiple of the first two parts of pi is exact.
constexpr int reducible_angle = 1 << 20;

/// sin(x - turns*pi), with all digits near its zeros, where ONNX Runtime's sine has none. Pi is
/// taken off in three parts (Cody and Waite, 1980).
Expr sine_after(Exporter& out, Expr x, const Expr& turns) {
    for (const double part : {0x1.921fb544p+1, 0x1.0b4611a6p-33, 0x1.3198a2e037073p-68})
        x -= turns * part;
    return out.apply("Sin", {x});
}

/// (-1)^k
Expr alternating(const Expr& k) { return 1 - 2 * (k - 2 * floor(k / 2)); }

Expr sin_form(Exporter& out, const Expr& x) {
    const Expr turns = where(abs(x) < reducible_angle, round(x / pi()), 0);
    return alternating(turns) * sine_after(out, x, turns);
}

Expr cos_form(Exporter& out, const Expr& x) {
    const Expr turns = floor(x / pi());
    return where((abs(x) > 1) & (abs(x) < reducible_angle),
                 -alternating(turns) * sine_after(out, x, turns + 0.5),
                 1 - 2 * pow(out.apply("Sin", {x / 2}), 2));
}

/// The angle in float, and the tangent of what that misses, which is too small to differ from it.
Expr atan_form(const Expr& x) {
    const Expr slope = limited(x, 1e18);
    const Expr rough = cast(atan(cast(slope, DType::f32)), DType::f64);
    return rough + (slope * cos(rough) - sin(rough)) / (cos(rough) + slope * sin(rough));
}

/// Above this, asinh and acosh are log(2x) to all digits, and their usual forms may overflow.
constexpr double hyperbolic_tail = 1e9;

Expr asinh_form(const Expr& x) {
    const Expr size = side_of(x) * x;
    return side_of(x) * where(size > hyperbolic_tail, log(size) + log(cast(2, x.dtype())),
                              log1p(size + x * x / (1 + sqrt(1 + x * x))));
}

Expr double_form(Exporter& out, Op op, const Expr& x) {
    switch (op) {
        case Op::sin: return sin_form(out, x);
        case Op::cos: return cos_form(out, x);
        case Op::tan: return sin(x) / cos(x);
        case Op::asin: return atan(x / sqrt((1 - x) * (1 + x)));
        case Op::acos: return 2 * atan(sqrt((1 - x) / (1 + x)));
        case Op::atan: return atan_form(x);
        // exp(x) overflows a little before cosh(x) does.
        case Op::cosh: return exp(x / 2) / 2 * exp(x / 2) + exp(-x / 2) / 2 * exp(-x / 2);
        case Op::sinh: return tanh(x) * cosh(x);
        case Op::asinh: return asinh_form(x);
        case Op::acosh:
            return where(x > hyperbolic_tail, asinh(x), log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)));
        case Op::atanh: return (log1p(x) - log1p(-x)) / 2;
        case Op::erf: return tanh(2 * pi() * x) - erfc_quadrature(x);
        default: return {};
    }
}

/// A runtime may stop at a divisor of 0, and at -1 beside the least integer.
Expr safe_divisor(const Expr& b) { return where((b > 1) | (b < -1), b, 1); }

/// ONNX's Div rounds towards 0, and a*b is right for the divisors -1, 0 and 1.
Expr floor_divide_form(Exporter& out, const Expr& a, const Expr& b) {
    const Expr truncated = out.apply("Div", {a, safe_divisor(b)});
    const Expr was_rounded_up = not_equal(truncated * b, a) & not_equal(a < 0, b < 0);
    return where(equal(safe_divisor(b), b), where(was_rounded_up, truncated - 1, truncated), a * b);
}

/// By squaring, since a runtime's Pow goes through double.
Expr integer_power_form(const Expr& base, std::int64_t exponent) {
    if (exponent < 2) return exponent == 0 ? 1 : base;
    const Expr half = integer_power_form(base * base, exponent / 2);
    return exponent % 2 == 0 ? half : half * base;
}

/// ONNX leaves the cast of a float that is out of range undefined. Ours saturates.
Expr truncation_form(Exporter& out, const Expr& x) {
    const Expr greatest = cast(std::numeric_limits<std::int64_t>::max(), DType::i64);
    const Expr truncated =
        out.apply("Cast", {x}, {{"to", static_cast<std::int64_t>(ElementType::i64)}}, DType::i64);
    return where(x >= 0x1p63, greatest, where(x >= -0x1p63, truncated, -greatest - 1));
}

Expr integer_form(Exporter& out, const Expr& node, const Expr& a, const Expr& b) {
    switch (node.op()) {
        case Op::cast:
            return is_real(node.operand(0).dtype()) && node.has_inputs()
                       ? truncation_form(out, node.operand(0))
                       : Expr{};
        case Op::floor:
        case Op::ceil:
        case Op::round: return a;
        case Op::mod: return out.apply("Mod", {a, safe_divisor(b)});
        case Op::floor_divide: return floor_divide_form(out, a, b);
        case Op::pow:
            return integer_power_form(a, uniform_value(node.operand(1))->to_integer().value());
        // ONNX Runtime lacks these for integers, or misorders those that differ in their low words.
        case Op::maximum: return where(a > b, a, b);
        case Op::minimum: return where(a < b, a, b);
        case Op::sign:
        case Op::relu: return node.info().definition(node);
        default: return {};
    }
}

Expr real_form(Exporter& out, const Expr& node, const Expr& a, const Expr& b) {
    switch (node.op()) {
        case Op::log1p: return log1p_form(a);
        case Op::expm1: return tanh(a / 2) * (exp(a) + 1);
        case Op::log2: return logarithm_form(a, 2);
        case Op::log10: return logarithm_form(a, 10);
        case Op::cbrt: return cbrt_form(a);
        case Op::erfc: return erfc_form(a);
        case Op::mod: return real_mod_form(out, a, b);
        case Op::hypot: return hypot_form(a, b);
        case Op::atan2: return atan2_form(a, b);
        // Runtimes lose the tails of these.
        case Op::sigmoid: return exp(where(a < 0, a, 0)) / (1 + exp(-side_of(a) * a));
        case Op::softplus: return where(a < 0, 0, a) + log1p(exp(-side_of(a) * a));
        default: break;
    }
    if (a.dtype() == DType::f64) return double_form(out, node.op(), a);
    // ONNX Runtime's Erf of NaN is 1.
    return node.op() == Op::erf ? where(equal(a, a), out.apply("Erf", {a}), a) : Expr{};
}

}  // namespace

Expr function_form(Exporter& out, const Expr& node) {
    const Expr& first = node.operand(0);
    const Expr& last = node.operands().back();
    if (node.op() == Op::not_equal) return ~equal(first, last);
    if (node.dtype() == DType::boolean)
        return node.op() == Op::where ? (first & node.operand(1)) | (~first & last) : Expr{};
    const Expr a = cast(first, out.stored(node.dtype()));
    const Expr b = cast(last, a.dtype());
    return is_real(a.dtype()) ? real_form(out, node, a, b) : integer_form(out, node, a, b);
}

}  // namespace teq::onnx
