// What signs, attributes and subscripts build. They rewrite nothing, but for the arithmetic in
// which people write numbers: `-1/2` and `10^18` are constants, while `1 + 2` is a sum.

#include "teq/language/interpreter/operators.hpp"

#include <cmath>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/language/syntax/spelling.hpp"

namespace teq::language {
namespace {

Expr fraction(const Expr& a, const Expr& b) {
    const Number* top = constant_of(a);
    const Number* bottom = constant_of(b);
    if (top != nullptr && bottom != nullptr && top->bits() + bottom->bits() <= Number::max_bits)
        return *top / *bottom;
    return a / b;
}

Expr floor_quotient(const Expr& a, const Expr& b) {
    if (constant_of(a) == nullptr || constant_of(b) == nullptr) return floor_divide(a, b);
    const Expr quotient = fraction(a, b);
    const Number* exact = constant_of(quotient);
    return exact != nullptr && exact->is_finite() && constant_of(b)->is_finite()
               ? exact->rounded_down()
               : floor_divide(a, b);
}

/// The operands of arithmetic. Beside an i64, what is whole becomes one too, as `2*n` and `[1, 2]`
/// are in NumPy. A decimal is a float there, so `1e18*k` must not wrap around.
std::pair<Expr, Expr> arithmetic_operands(Interpreter& interpreter, Kind sign, const Value& left,
                                          const Value& right) {
    std::pair operands{interpreter.tensor(left), interpreter.tensor(right)};
    const auto adapt = [&](Expr& integer, Expr& other, const Value& written) {
        if (integer.dtype() != DType::i64 || other.dtype() != DType::untyped || other.has_inputs())
            return;
        if (written.is_decimal && (sign == Kind::star || sign == Kind::power))
            integer = cast(integer, DType::untyped);
        else if (const Expr whole = interpreter.whole_numbers(other); whole.defined())
            other = whole;
    };
    adapt(operands.first, operands.second, right);
    adapt(operands.second, operands.first, left);
    return operands;
}

Expr raised(const Expr& a, const Expr& b) {
    const Number* base = constant_of(a);
    const Number* exponent = constant_of(b);
    if (base == nullptr || exponent == nullptr || !base->is_finite() || base->sign() == 0 ||
        !exponent->is_integer())
        return pow(a, b);
    if (const auto exact = base->power(*exponent)) return *exact;
    if (std::isinf(std::pow(base->to_double(), exponent->to_double())))
        throw LimitError{
            fmt::format("this power has more than {} bits, which is the limit", Number::max_bits),
            "write inf, or work with its logarithm"};
    return pow(a, b);
}

Subscript subscript_of(Interpreter& interpreter, const Value& value) {
    if (value.is_none()) return NewAxis{};
    if (value.as<Dots>() != nullptr) return Ellipsis{};
    if (const Group* range = value.group(Action::slice)) {
        const std::vector<Value>& bounds = range->items;
        const auto bound = [&](std::size_t k) {
            return bounds[k].is_none() ? std::nullopt : std::optional{interpreter.size(bounds[k])};
        };
        const bool stepped = bounds.size() == 3 && !bounds[2].is_none();
        return Slice{bound(0), bound(1), stepped ? interpreter.fixed_integer(bounds[2]) : 1};
    }
    Expr positions = interpreter.indices(value);
    if (positions.rank() == 0 && interpreter.tensor(value).dtype() != DType::i64)
        return interpreter.size(value);
    return positions;
}

std::string transpose_hint(Interpreter& interpreter, const Instruction& sign, const Value& left,
                           const Value& right) {
    const Expr a = interpreter.tensor(left);
    const Expr b = interpreter.tensor(right);
    const auto transposed = [&](const Value& value) {
        const std::string text = interpreter.quote(value);
        if (text.ends_with(".T") &&
            quote_name(text.substr(0, text.size() - 2)).size() + 2 == text.size())
            return text.substr(0, text.size() - 2);
        return quote_name(text) == text ? text + ".T" : "(" + text + ").T";
    };
    if (sign.kind != Kind::at || a.rank() == 0 || b.rank() == 0 || a.rank() > 2 || b.rank() > 2)
        return {};
    if (a.rank() == 2 && a.dim(0) == b.dim(0))
        return fmt::format("did you mean {} @ {}?", transposed(left), interpreter.quote(right));
    if (b.rank() == 2 && a.dim(-1) == b.dim(1))
        return fmt::format("did you mean {} @ {}?", interpreter.quote(left), transposed(right));
    return {};
}

/// For an error that brings no hint of its own.
std::string general_hint(const Instruction& instruction, const Builtins& builtins) {
    const Builtin* builtin =
        instruction.action == Action::call ? builtins.find(instruction.text) : nullptr;
    if (builtin != nullptr && builtin->pointwise == nullptr)
        return "check the arguments of " + builtin->signature.usage;
    if (instruction.action == Action::atom) return "write a shorter number, or 0 or inf";
    if (instruction.action == Action::subscript)
        return "positions count from 0, or from -1 at the end";
    return "check the declared shapes";
}

}  // namespace

Expr apply_prefix(Kind sign, const Expr& operand) {
    if (sign == Kind::plus) return operand;
    if (sign == Kind::tilde) return ~operand;
    const Number* number = constant_of(operand);
    return number != nullptr ? Expr{-*number} : -operand;
}

Expr apply_infix(Interpreter& interpreter, const Instruction& sign, const Value& left,
                 const Value& right) {
    const auto [a, b] = arithmetic_operands(interpreter, sign.kind, left, right);
    switch (sign.kind) {
        case Kind::plus: return a + b;
        case Kind::minus: return a - b;
        case Kind::star: return a * b;
        case Kind::times:
            if (a.rank() == 0 || b.rank() == 0) return a * b;
            throw Fault{sign.at,
                        fmt::format("{} between two tensors has several meanings", sign.text),
                        "write a*b for the elementwise product, a @ b for the dot or matrix "
                        "product, or cross(a, b)"};
        case Kind::slash: return fraction(a, b);
        case Kind::floor_slash: return floor_quotient(a, b);
        case Kind::percent: return mod(a, b);
        case Kind::at: return matmul(a, b);
        case Kind::less: return a < b;
        case Kind::less_equal: return a <= b;
        case Kind::greater: return a > b;
        case Kind::greater_equal: return a >= b;
        case Kind::equal: return equal(a, b);
        case Kind::not_equal: return not_equal(a, b);
        case Kind::ampersand: return a & b;
        case Kind::bar: return a | b;
        default: return raised(a, b);
    }
}

Value apply_attribute(const Instruction& attribute, const Expr& operand) {
    if (attribute.text == "T") return transpose(operand);
    if (attribute.text == "mT") return matrix_transpose(operand);
    std::vector<Expr> sizes;
    for (const Dim& size : operand.shape())
        sizes.push_back(size.literal() ? Expr{size.value()} : Expr{size});
    return tuple_value(sizes, attribute.span);
}

Value apply_subscript(Interpreter& interpreter, const Value& operand,
                      std::span<const Value> subscripts) {
    if (subscripts.empty())
        throw ShapeError{"a subscript cannot be empty",
                         "write an index, or declare a tensor as in x: [n]"};
    if (const auto* unbound = operand.as<Unbound>();
        unbound != nullptr && interpreter.builtins().is_function(unbound->name))
        throw ShapeError{"a function takes its arguments in round brackets",
                         fmt::format("write {}(...)", lower_case(unbound->name))};
    if (const Group* parts = operand.group(Action::tuple)) {
        const int count = static_cast<int>(parts->items.size());
        const int position = interpreter.fixed_integer(subscripts.front());
        if (subscripts.size() > 1 || position < -count || position >= count)
            throw ShapeError{fmt::format("{} is a tuple of {}", interpreter.quote(operand), count),
                             fmt::format("use one index below {}", count)};
        return parts->items[position < 0 ? position + count : position];
    }
    const Expr x = interpreter.tensor(operand);
    std::vector<Subscript> converted;
    for (const Value& each : subscripts) converted.push_back(subscript_of(interpreter, each));
    return index(x, converted);
}

Fault explained(Interpreter& interpreter, const Error& error, const Instruction& instruction,
                std::span<const Value> operands) {
    std::string cause = error.what();
    const auto name = [&](std::string_view role, const Value& operand) {
        const Group* list = operand.group(Action::list);
        const Expr* expr = list != nullptr ? &list->tensor : operand.as<Expr>();
        if (expr == nullptr || !expr->defined()) return;
        const std::string shape =
            " is " + (expr->rank() == 0 ? "a scalar" : to_string(expr->shape()));
        boost::replace_first(cause, std::string{role} + shape, interpreter.quote(operand) + shape);
    };
    for (const Value& operand : operands) {
        name("its operand", operand);
        name("the first operand", operand);
    }
    for (std::size_t k = operands.size(); k-- > 0;) name("the second operand", operands[k]);

    std::string hint = instruction.action == Action::infix
                           ? transpose_hint(interpreter, instruction, operands[0], operands[1])
                           : "";
    if (hint.empty()) hint = error.hint();
    return {instruction.at, cause,
            hint.empty() ? general_hint(instruction, interpreter.builtins()) : hint};
}

}  // namespace teq::language
