#pragma once

#include <string>
#include <string_view>

#include "teq/print/script.hpp"

namespace teq::printing {

/// How tightly a form binds in Python's grammar, which the language shares.
enum class Binding : std::uint8_t {
    any,
    either,
    both,
    sum,
    floor_quotient,
    product,
    sign,
    power,
    atom
};

/// Writes phrases in the language, with the fewest brackets that leave no doubt. Python differs in
/// a few words, which a subclass supplies.
class CodeWriter {
public:
    explicit CodeWriter(const Script& script);
    virtual ~CodeWriter() = default;

    /// The phrase, or its name if it has one.
    std::string reference(Id id);
    /// What a name stands for.
    std::string definition(Id id);
    /// `step(h, x)`
    std::string head(Id function);

protected:
    [[nodiscard]] const Script& script() const { return script_; }

    virtual std::string spell_name(std::string_view name);
    virtual std::string spell_constant(std::string_view name);
    virtual std::string spell_function(Id call);
    /// What goes before and after the outermost brackets of a tensor's entries.
    virtual std::pair<std::string, std::string> around_array(Id array);
    /// Whether products may be read in another grouping, as `2*A @ x` is `(2*A) @ x`.
    [[nodiscard]] virtual bool regroups() const { return true; }
    [[nodiscard]] virtual std::string_view power_sign() const { return "^"; }

private:
    [[nodiscard]] Binding binding(Id id) const;

    /// Writes a phrase where the grammar needs at least `needed`. Unless `bare_matmul`, an `@`
    /// among its factors is bracketed, because the neighbouring factors would seem to be its
    /// operands.
    void write(Id id, Binding needed = Binding::any, bool bare_matmul = true);
    void write_form(Id id, bool bare_matmul);
    void write_product(Id id, bool bare_matmul);
    void write_power(Id id);
    void write_all(std::string_view open, std::span<const Id> items, std::string_view close);
    void write_entries(Id array);

    const Script& script_;
    const Syntax& syntax_;
    std::string text_;
    /// For each phrase, whether it is part of an operand of a matrix product or function.
    std::vector<bool> in_matrix_;
};

}  // namespace teq::printing
