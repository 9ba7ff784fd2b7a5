#pragma once

#include <span>
#include <string>

#include "teq/language/interpreter/value.hpp"

namespace teq::language {

/// The parameters of a function, to which arguments are matched as in Python.
struct Signature {
    struct Parameter {
        std::string_view name;
        bool optional = false;
        /// Takes all remaining positional arguments; those after it are given by keyword.
        bool variadic = false;
    };
    /// The arguments for each parameter.
    using Match = std::vector<std::vector<const Value*>>;

    /// From parameters as Python writes them: `x, *rest, axis=0`. A default only marks its
    /// parameter as optional, and shows in hints.
    Signature(std::string_view function, std::string_view written);
    explicit Signature(const FunctionSyntax& function);

    /// The position of the parameter that a keyword names, in NumPy's or PyTorch's spelling.
    [[nodiscard]] std::size_t position(std::string_view keyword) const;
    /// Throws Fault if the arguments of the call at `span` do not fit.
    [[nodiscard]] Match match(std::span<const Value> arguments, std::string_view source,
                              Span span) const;

    std::string name;
    std::vector<Parameter> parameters;
    /// How a hint shows it: `sum(x, axis=None)`.
    std::string usage;
};

}  // namespace teq::language
