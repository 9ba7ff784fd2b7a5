// Converts pointwise ops and activations. We compute in i64, f32 and f64 alone, so a narrower type
// is imitated: a Cast to int8 wraps around, and one to float16 rounds to 11 binary digits.

#include <algorithm>
#include <cmath>

#include <teq/op_table.hpp>

#include "eteq/onnx/import/call.hpp"

namespace teq::onnx {
namespace {

Expr elu(const Expr& x, const Expr& alpha) { return where(x > 0, x, alpha * expm1(x)); }

/// As PyTorch's clamp, the slope at a bound is 1. The upper bound wins if they cross.
Expr clamp(Expr x, const Expr& low, const Expr& high) {
    if (low.defined()) x = where(x < low, low, x);
    return high.defined() ? where(x > high, high, x) : x;
}

Expr hard_sigmoid(const Expr& x, const Expr& alpha, const Expr& beta) {
    const Expr line = alpha * x + beta;
    return where(line <= 0, 0, where(line >= 1, 1, line));
}

struct Activation {
    std::string_view op;
    Expr (*apply)(const Expr& x, const ActivationParameter& parameter);
};

std::span<const Activation> activations() {
    using X = const Expr&;
    using P = const ActivationParameter&;
    static constexpr auto rows = std::to_array<Activation>({
        {"Celu",
         [](X x, P p) {
             const Expr alpha = p("alpha", 1);
             return alpha * elu(x / alpha, 1);
         }},
        {"Elu", [](X x, P p) { return elu(x, p("alpha", 1)); }},
        {"HardSigmoid",
         [](X x, P p) {
             const Expr alpha = p("alpha", 0.2);
             return hard_sigmoid(x, alpha, p("beta", 0.5));
         }},
        {"HardSwish", [](X x, P) { return x * hard_sigmoid(x, Number{1, 6}, Number{1, 2}); }},
        {"LeakyRelu", [](X x, P p) { return where(x > 0, x, p("alpha", 0.01) * x); }},
        {"Mish", [](X x, P) { return x * tanh(softplus(x)); }},
        {"Relu", [](X x, P) { return relu(x); }},
        {"Selu", [](X x, P p) { return p("gamma", 1.05070102) * elu(x, p("alpha", 1.67326319)); }},
        {"Shrink",
         [](X x, P p) { return where(abs(x) > p("lambd", 0.5), x - sign(x) * p("bias", 0), 0); }},
        {"Sigmoid", [](X x, P) { return sigmoid(x); }},
        {"Softplus", [](X x, P) { return softplus(x); }},
        {"Softsign", [](X x, P) { return x / (1 + abs(x)); }},
        {"Swish", [](X x, P p) { return x * sigmoid(p("alpha", 1) * x); }},
        {"Tanh", [](X x, P) { return tanh(x); }},
        {"ThresholdedRelu", [](X x, P p) { return where(x > p("alpha", 1), x, 0); }},
    });
    return rows;
}

/// The nearest float of a type with so many digits and that greatest exponent. Its slope is 1.
Expr rounded_to(const Expr& x, int digits, int max_exponent) {
    const Expr fixed = cast(stop_gradient(x), DType::f64);
    const Expr unit = pow(2, maximum(floor(log2(abs(fixed))), 1 - max_exponent) - (digits - 1));
    const Expr rounded = x + cast(round(fixed / unit) * unit - fixed, x.dtype());
    const double overflow = std::ldexp(2 - std::ldexp(1.0, -digits), max_exponent);
    return where(abs(fixed) < overflow, rounded, sign(x) * infinity());
}

/// What storing in a narrower type than ours does: small integers wrap, and short floats round.
Value stored_as(const Expr& x, ElementType element) {
    if (element == ElementType::f16) return {rounded_to(x, 11, 15), element};
    if (element == ElementType::bf16) return {rounded_to(x, 8, 127), element};
    const int bits = element_bits(element);
    // Exporters keep sizes in 32 bits too, and those do not wrap.
    const bool is_signed = element == ElementType::i8 || element == ElementType::i16 ||
                           (element == ElementType::i32 && x.has_inputs());
    if (!is_signed && element != ElementType::u8 && element != ElementType::u16 &&
        element != ElementType::u32)
        return {x, element};
    const std::int64_t range = std::int64_t{1} << bits;
    const std::int64_t least = is_signed ? -range / 2 : 0;
    return {mod(x - least, range) + least, element};
}

Value converted(const Value& x, ElementType element) {
    if (x.element == element) return x;
    const DType dtype = to_dtype(element);
    return stored_as(dtype == DType::boolean ? not_equal(x.tensor, 0) : cast(x.tensor, dtype),
                     element);
}

Results cast_to(const Call& call, ElementType element) {
    call.ignore({"saturate", "round_mode"});
    return converted({call[0], call.value(0).element}, element);
}

/// An op of one or more inputs, applied from the left.
Converter chained(std::string_view name, Op op) {
    return {name, [op](const Call& call) -> Results {
                Expr total = call[0];
                for (std::size_t i = 1; i < call.inputs().size(); ++i)
                    total = make(op, {total, call[i]});
                if (is_real(total.dtype()) || op == Op::maximum || op == Op::minimum) return total;
                return stored_as(total, call.value(0).element);
            }};
}

/// With `fmod`, the remainder has the dividend's sign.
Results remainder_node(const Call& call) {
    const Expr& a = call[0];
    const Expr& b = call[1];
    if (!call.flag("fmod")) return mod(a, b);
    return is_real(a.dtype()) ? sign(a) * mod(abs(a), abs(b)) : a - quotient(a, b) * b;
}

/// A constant power of an integer is exact. Others are computed in double, as in ONNX Runtime.
Results power(const Call& call) {
    const Expr& x = call[0];
    const Expr& p = call[1];
    const ElementType element = call.value(0).element;
    if (!is_real(x.dtype()) && p.op() == Op::literal && p.rank() == 0)
        return stored_as(cast(pow(x, p.attribute<Literal>().values[0]), DType::i64), element);
    const DType dtype = is_real(x.dtype()) ? x.dtype() : DType::f64;
    const Number* exponent = p.rank() == 0 ? uniform_value(p) : nullptr;
    return Value{pow(cast(x, dtype), exponent != nullptr ? Expr{*exponent} : cast(p, dtype)),
                 element};
}

Results gelu(const Call& call) {
    const Expr& x = call[0];
    const std::string form = call.text("approximate", "none");
    if (form == "none") return x * (1 + erf(x / sqrt(2))) / 2;
    if (form != "tanh") throw unknown_choice("approximation", form);
    return x * (1 + tanh(sqrt(2 / pi()) * (x + 0.044715 * pow(x, 3)))) / 2;
}

Results clip_input(const Call& call) {
    const auto bound = [&](std::string_view name, std::size_t i) {
        return call.has(name) ? call.real(name, 0) : call.input_or(i, {});
    };
    return clamp(call[0], bound("min", 1), bound("max", 2));
}

Results is_infinite(const Call& call) {
    const bool above = call.flag("detect_positive", true);
    const bool below = call.flag("detect_negative", true);
    const Expr nan = Number::nan();
    return equal(call[0], above ? infinity() : nan) | equal(call[0], below ? -infinity() : nan);
}

}  // namespace

Expr quotient(const Expr& a, const Expr& b) {
    if (is_real(a.dtype())) return a / b;
    return floor_divide(where(not_equal(a < 0, b < 0), a + b - sign(b), a), b);
}

Expr activate(std::string_view op, const Expr& x, const ActivationParameter& parameter) {
    const auto row = std::ranges::find(activations(), op, &Activation::op);
    if (row == activations().end()) throw unknown_choice("activation", op);
    return row->apply(x, parameter);
}

Converters elementwise_converters() {
    using C = const Call&;
    Converters converters{
        chained("Add", Op::add),
        chained("Sum", Op::add),
        chained("Sub", Op::sub),
        chained("Mul", Op::mul),
        chained("Max", Op::maximum),
        chained("Min", Op::minimum),
        {"Mean", [](C c) { return make(Op::add, c.tensors()) / c.inputs().size(); }},
        {"Div", [](C c) { return quotient(c[0], c[1]); }},
        {"Mod", remainder_node},
        {"Pow", power},
        {"Reciprocal", [](C c) { return 1 / c[0]; }},
        {"Xor", [](C c) { return not_equal(c[0], c[1]); }},
        {"IsNaN", [](C c) { return not_equal(c[0], c[0]); }},
        {"IsInf", is_infinite},
        {"Identity", [](C c) { return c.inputs().at(0); }},
        {"Cast", [](C c) { return cast_to(c, static_cast<ElementType>(c.count("to"))); }},
        {"Clip", clip_input, 11},
        {"PRelu", [](C c) { return where(c[0] > 0, c[0], c[1] * c[0]); }},
        {"Gelu", gelu},
    };
    for (const Activation& row : activations())
        converters.push_back({row.op, [&row](C c) {
                                  return row.apply(c[0],
                                                   [&](std::string_view name, double otherwise) {
                                                       return c.real(name, otherwise);
                                                   });
                              }});
    // Every other op that our own table spells in ONNX is the same op there.
    for (const OpInfo& row : op_table())
        if (row.family == Family::pointwise && !row.spelling.onnx.empty() &&
            std::ranges::count(converters, row.spelling.onnx, &Converter::op) == 0)
            converters.push_back(
                {row.spelling.onnx, [op = row.op](C c) { return make(op, c.tensors()); }});
    for (Converter& converter : converters) converter.signature = "...";
    converters.push_back({"CastLike", [](C c) { return cast_to(c, c.value(1).element); }});
    return converters;
}

}  // namespace teq::onnx
