#pragma once

#include "teq/language/interpreter/interpreter.hpp"

namespace teq::language {

/// Signs, fractions and whole powers of constants give constants; nothing else is rewritten.
Expr apply_prefix(Kind sign, const Expr& operand);
Expr apply_infix(Interpreter& interpreter, const Instruction& sign, const Value& left,
                 const Value& right);
Value apply_attribute(const Instruction& attribute, const Expr& operand);
Value apply_subscript(Interpreter& interpreter, const Value& operand,
                      std::span<const Value> subscripts);

/// A builder's error, placed at the instruction and naming the operands as they were written.
Fault explained(Interpreter& interpreter, const Error& error, const Instruction& instruction,
                std::span<const Value> operands);

}  // namespace teq::language
