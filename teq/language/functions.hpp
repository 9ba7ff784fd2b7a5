#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <teq/op_table.hpp>

#include "teq/language/value.hpp"

// The built-in functions. A name is found in any letter case, and after a module such as `np.`.
namespace teq::language {

class Call;
class Interpreter;

/// A function that is not simply a pointwise row of the op table.
struct Builtin {
    std::string_view name;
    /// As Python writes them. A default only marks the parameter as optional, and shows in hints.
    std::string_view parameters;
    Value (*apply)(const Call&);
    bool differentiates = false;
};

/// Those that NumPy or a network library has.
std::span<const Builtin> array_functions();
/// Those that take functions or derivatives.
std::span<const Builtin> higher_functions();
/// Those that spell, node for node, the ops that only derivatives bring in.
std::span<const Builtin> primitive_functions();

const OpInfo* find_pointwise(std::string_view name);
const Builtin* find_builtin(std::string_view name);
bool is_function_name(std::string_view name);
/// Whether it is exactly the name of a function such as `sin`, which few would give a variable.
bool is_elementary_name(std::string_view name);
/// What to write instead of a function that does not exist, given those that the program defines.
std::string unknown_function_hint(std::string_view name, std::vector<std::string_view> defined);

Expr call_pointwise(Interpreter& interpreter, const OpInfo& row, std::span<const Value> arguments,
                    Span span);

/// The element type that a declaration or a cast calls by this word.
std::optional<DType> dtype_named(std::string_view word);

}  // namespace teq::language
