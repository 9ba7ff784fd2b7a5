
#include "teq/language/interpreter/call.hpp"
#pragma once

// Calls that are pasted with their module, as in `np.sin(x)`. Each means what it does in that
// library, or is refused.
namespace teq::language {

/// A set of libraries, since a module such as `linalg` is in several.
enum Libraries : unsigned {
    numpy = 1U << 0U,
    scipy = 1U << 1U,
    jax = 1U << 2U,
    lax = 1U << 3U,
    torch = 1U << 4U,
    sympy = 1U << 5U,
    python = 1U << 6U,
    javascript = 1U << 7U,
};

/// The libraries that have a module of this name.
unsigned libraries_of(std::string_view module);
/// Whether a function's name as it was typed may be from one of these libraries.
bool may_be_from(std::string_view name, unsigned libraries);

/// Throws Fault if the library has another function under this name than `builtin`, if any.
void review_library_name(const Token& name, const Builtin* builtin);
/// Throws Fault if it has the same function, but would read these arguments differently.
void review_library_call(const Call& call);

}  // namespace teq::language
