#pragma once

#include "teq/language/interpreter/builtins.hpp"

namespace teq::language {

/// The pointwise ops of the op table, and the rows below.
const Builtins& builtins();

/// Whether this is the name of a function that treats its arguments as matrices.
bool takes_matrices(std::string_view name);

/// Those that NumPy or a network library has.
std::vector<Builtin> array_functions();
/// Those that take functions or derivatives.
std::vector<Builtin> higher_order_functions();
/// Those that spell, node for node, the ops that only derivatives bring in.
std::vector<Builtin> read_back_functions();

}  // namespace teq::language
