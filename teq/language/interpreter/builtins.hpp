#pragma once

#include <functional>

#include <teq/op_table.hpp>

#include "teq/language/interpreter/signature.hpp"
#include "teq/language/syntax/parser.hpp"

namespace teq::language {

class Call;

/// What the interpreter must know of a function before it calls it.
enum class Trait : std::uint8_t {
    none,
    /// It treats its arguments as matrices, and not as arrays of entries.
    takes_matrices,
    differentiates,
};

/// One row of the table of built-in functions.
struct Builtin {
    /// Its own name and then any that other libraries have for it, as in `clip, clamp`.
    std::string_view names;
    /// As Python writes them.
    std::string_view parameters;
    std::function<Value(const Call&)> apply;
    Trait trait = Trait::none;

    Signature signature{names.substr(0, names.find(',')), parameters};
    /// The op, if it is just a pointwise one. Then it needs no `apply`.
    const OpInfo* pointwise = nullptr;
    /// Whether a library's function of this name takes the same arguments.
    bool is_shared = true;
};

/// What the interpreter needs to know of the built-in functions.
class Builtins : public Vocabulary {
public:
    /// The function, or null. A name is found in any letter case, and after a module such as `np.`.
    [[nodiscard]] virtual const Builtin* find(std::string_view name) const = 0;
    /// Throws Fault if the module in the name would read these arguments differently.
    virtual void review_call(const Call& call) const = 0;
    /// What to write in place of a function that does not exist, given those of the program.
    [[nodiscard]] virtual std::string hint_for_unknown(
        std::string_view name, std::vector<std::string_view> defined) const = 0;
};

}  // namespace teq::language
