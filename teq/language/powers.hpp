#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "teq/language/value.hpp"

namespace teq::language {

class Interpreter;

/// Whether the built-in function treats its arguments as matrices, and not as arrays of entries.
bool takes_matrices(std::string_view function);

/// Refuses the powers that mean something else in mathematics than in NumPy. `A^2` may well be
/// meant entry by entry, so it is refused only once it is used as a matrix.
class PowerReview {
public:
    explicit PowerReview(Interpreter& interpreter) : interpreter_{interpreter} {}

    /// Looks at an instruction that is about to run. Returns the fault that its result would be
    /// if it were used as a matrix, or throws one.
    std::optional<Fault> before(const Instruction& instruction, std::span<const Value> operands);
    void remember(const Value& result, Fault fault);

private:
    std::optional<Fault> review_power(const Instruction& sign, const Value& left,
                                      const Value& right);
    [[nodiscard]] std::optional<Fault> doubt_about(const Value& value) const;

    Interpreter& interpreter_;
    /// Powers of square matrices, with their multiples, transposes and sums with other matrices.
    std::unordered_map<Expr, Fault> doubtful_;
};

}  // namespace teq::language
