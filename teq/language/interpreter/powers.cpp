// Refuses the powers that mean one thing in mathematics and another in NumPy. `A^-1`, `A^T` and
// `e^x` are refused at once. `A^2` may well be meant entry by entry, so it is only doubted. The
// doubt passes through linear steps, as in `2*A^2 + B`, and becomes a fault once the result is
// used as a matrix, as in `A^2 @ x`.

#include <algorithm>

#include <fmt/format.h>

#include "teq/language/interpreter/interpreter.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq::language {
namespace {

bool is_square(const Expr& x) { return x.rank() >= 2 && x.dim(-2) == x.dim(-1) && x.dim(-1) != 1; }

int rank_of(const Value& value) {
    if (const auto* expr = value.as<Expr>()) return expr->rank();
    return value.group(Action::list) != nullptr ? 2 : 0;
}

/// Whether the base of a whole power is made by matrix algebra alone, as `eye(n) + h*A` is. Squared
/// distances and activations are not, and no one takes their squares for matrix products.
bool is_matrix_algebra(const Expr& base) {
    constexpr std::size_t most_visited = 64;
    std::vector<Expr> parts{base};
    for (std::size_t k = 0; k < std::min(parts.size(), most_visited); ++k) {
        const Expr part = parts[k];
        const auto is_matrix = [](const Expr& operand) { return operand.rank() >= 2; };
        const auto operands = part.operands();
        if (part.info().family != Family::pointwise) continue;
        const Op op = part.op();
        const bool is_linear =
            op == Op::add || op == Op::sub
                ? std::ranges::all_of(operands, is_square)
                : (op == Op::neg || op == Op::mul || op == Op::div) &&
                      std::ranges::count(operands, 0, &Expr::rank) + 1 == std::ssize(operands);
        if (!is_linear) return false;
        std::ranges::copy_if(operands, std::back_inserter(parts), is_matrix);
    }
    return true;
}

std::optional<Fault> review_power(Interpreter& interpreter, const Instruction& sign,
                                  const Value& left, const Value& right) {
    const std::string_view source = interpreter.source();
    const Expr base = interpreter.tensor(left);
    if (base.rank() > 0 && right.span.in(source) == "T" && interpreter.is_undeclared(right))
        throw Fault{sign.at, "^T would raise each entry to the power of a scalar T",
                    fmt::format("write {0}.T for the transpose, or {0}^(T) for the power",
                                interpreter.quote(left))};
    const Expr exponent = interpreter.tensor(right);
    const Number* number = constant_of(exponent);
    if (left.span.in(source) == "e" && interpreter.is_undeclared(left)) {
        if (number == nullptr)
            throw Fault{left.span.begin, "e is a variable here, and not Euler's number",
                        "write exp(x) for the exponential, or (e)^x for a power of the variable"};
        interpreter.note("e is a variable here; write exp(x) for the exponential");
    }

    if (sign.text == "**" || !is_square(base) || exponent.rank() != 0) return {};
    const std::string matrix = interpreter.quote(left);
    const std::string cause = "this power would act on each entry, and not on the matrix";
    if (number != nullptr && *number == -1)
        throw Fault{
            sign.at, cause,
            fmt::format("write inv({0}) for the inverse, or 1/{0} for the reciprocals", matrix)};
    const bool is_whole = number != nullptr && number->is_integer();
    if ((number == nullptr || (is_whole && *number > 0)) && !is_matrix_algebra(base)) return {};
    const std::string power =
        sign.kind == Kind::superscript ? abridged(sign.text) : interpreter.quote(right);
    return Fault{sign.at, cause,
                 fmt::format("write {}**{} if that is meant; for the matrix, {}", matrix, power,
                             is_whole ? "multiply with @, and invert with inv"
                                      : "take w, V = eigh(S) if it is symmetric, and V*w^p @ V.T")};
}

}  // namespace

std::optional<Fault> Interpreter::doubt_about(const Instruction& instruction,
                                              std::span<const Value> operands) {
    const Kind sign = instruction.kind;
    if (instruction.action == Action::infix && (sign == Kind::power || sign == Kind::superscript))
        return review_power(*this, instruction, operands[0], operands[1]);
    if (doubtful_.empty()) return {};
    std::optional<Fault> doubt;
    for (const Value& operand : operands)
        if (const auto* expr = operand.as<Expr>();
            !doubt && expr != nullptr && doubtful_.contains(*expr))
            doubt = doubtful_.at(*expr);
    if (!doubt) return {};

    if (instruction.action == Action::call) {
        const Builtin* builtin = builtins_.find(instruction.text);
        if (builtin != nullptr && builtin->trait == Trait::takes_matrices) throw Fault{*doubt};
        if (builtin != nullptr && builtin->signature.name == "transpose") return doubt;
    }
    if (instruction.action == Action::prefix || instruction.action == Action::attribute)
        return doubt;
    if (instruction.action != Action::infix) return {};
    const int left = rank_of(operands[0]);
    const int right = rank_of(operands[1]);
    switch (sign) {
        case Kind::at: throw Fault{*doubt};
        case Kind::plus:
        case Kind::minus: return left >= 2 && right >= 2 ? doubt : std::nullopt;
        case Kind::star:
        case Kind::times: return left == 0 || right == 0 ? doubt : std::nullopt;
        case Kind::slash: return right == 0 ? doubt : std::nullopt;
        default: return {};
    }
}

}  // namespace teq::language
