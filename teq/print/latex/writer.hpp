#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "teq/print/latex/names.hpp"
#include "teq/print/script.hpp"

namespace teq::printing {

/// Writes phrases as mathematics. Vectors are columns, and a sum over axes is written with indices.
class LatexWriter {
public:
    /// `others` are names that stand beside the formulas, as in their labels.
    LatexWriter(const Script& script, const std::vector<std::string_view>& others);

    /// A formula, or what a name stands for, cut into the terms of its sum. Each has its sign.
    std::vector<std::string> summands(Id id, bool is_definition);
    /// What stands left of the equals sign in a definition.
    std::string head(Id id);
    /// One of the user's names.
    [[nodiscard]] const LatexName& name(std::string_view text) const { return names_.at(text); }

private:
    /// How tightly a form holds together.
    enum class Level : std::uint8_t {
        condition,
        sum,
        /// It ends in a big operator, which would take in any factor that follows.
        open,
        elementwise,
        product,
        /// It already has a superscript.
        raised,
        atom,
    };
    struct Piece {
        std::string text;
        Level level = Level::atom;
    };
    /// With indices, a tensor is written as its entry there; one of lower rank takes the last ones.
    using Indices = std::vector<std::string>;

    static std::string fenced(std::string_view open, const std::string& text,
                              std::string_view close);
    static std::string bracketed(const std::string& text) { return fenced("(", text, ")"); }
    static std::string at_least(Level needed, const Piece& piece);
    static Piece raised(const Piece& base, std::string_view exponent);
    static Piece beside(const Piece& left, const Piece& right);
    static Piece fraction(const Piece& above, const Piece& below);
    static Piece transposed(const Piece& matrix) { return raised(matrix, "\\top"); }

    [[nodiscard]] Kind shown(Id id) const { return script_.shown(id); }
    [[nodiscard]] bool is_call(Id id, std::string_view function) const;
    [[nodiscard]] bool is_big_operator(Id call) const;
    /// The value of a call's keyword argument.
    [[nodiscard]] std::optional<Id> option(Id call, std::string_view keyword) const;
    /// Whether a user's name is written with this letter, which notation must then leave alone.
    [[nodiscard]] bool is_taken(const std::string& letter) const {
        return letters_.contains(letter);
    }

    Piece write(Id id, const Indices& at = {});
    /// A factor of a matrix product, in brackets if it is anything looser than a product.
    Piece matrix_factor(Id id) { return {at_least(Level::product, write(id))}; }
    Piece with_subscript(Id id, const std::string& indices);
    Piece form(Id id, const Indices& at);
    std::optional<Piece> entry(Id id, const Indices& at);
    /// An operand of an elementwise form. In a matrix, a vector is stretched by a vector of ones.
    Piece operand(Id parent, std::size_t i, const Indices& at);
    std::string signed_term(Id sum, const Indices& at);
    Piece product(Id id, const Indices& at);
    Piece quotient(Id id, const Indices& at);
    Piece power(Id id, const Indices& at);
    Piece matrix_product(Id id);
    /// A vector as a row.
    Piece row(Id id);
    Piece array(Id id);
    Piece subscript(Id id);
    std::string joined(std::span<const Id> items, std::string_view separator,
                       const Indices& at = {});

    Piece call(Id id, const Indices& at);
    std::optional<Piece> elementwise_call(Id id, const Indices& at);
    std::optional<Piece> matrix_call(Id id);
    Piece inverse(Id matrix);
    /// A sum, product or einsum: its entry at `at`, or else the tensor of all its entries.
    Piece big_operator(Id id, const Indices& at);
    Piece reduced_entry(Id id, const Indices& at);
    Piece einsum_entry(Id id, const Indices& at);
    std::string new_index();

    const Script& script_;
    const Syntax& syntax_;
    std::map<std::string_view, LatexName> names_;
    std::set<std::string> letters_;
    /// How many indices the enclosing forms have bound.
    std::size_t bound_ = 0;
};

/// Indices side by side.
std::string run_together(const std::vector<std::string>& indices);

}  // namespace teq::printing
