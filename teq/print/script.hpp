#pragma once

#include <span>
#include <string>
#include <vector>

#include <teq/print.hpp>

#include "teq/print/notation.hpp"

namespace teq::printing {

/// Formulas made ready to write out: their notation, and a name for each part that gets one.
class Script {
public:
    /// No part is given a name that is reserved, labels a formula, or is used in one.
    Script(Audience audience, std::span<const Formula> formulas,
           const std::vector<std::string>& reserved);

    [[nodiscard]] const Syntax& syntax() const { return notation_; }
    /// The phrase of each formula.
    [[nodiscard]] const Ids& roots() const { return roots_; }
    /// The distinct names of the symbols and sizes that are written, sorted.
    [[nodiscard]] const std::vector<std::string_view>& free_names() const { return free_names_; }

    /// Whether this is a named part or a variable.
    [[nodiscard]] bool has_name(Id id) const { return numbers_[id] != 0; }
    [[nodiscard]] std::string name(Id id) const;
    /// The phrase's kind, or `name` if it is written as one.
    [[nodiscard]] Kind shown(Id id) const { return has_name(id) ? Kind::name : notation_.kind(id); }
    /// The named parts outside all functions, each after those that it uses.
    [[nodiscard]] const Ids& globals() const { return definitions_.front(); }
    /// The same within a function.
    [[nodiscard]] Ids locals(Id function) const;

private:
    /// The parts of one sort share a stem, and are numbered unless there is only one.
    struct Sort {
        /// The stems that would suit, best first, with a space between.
        std::string_view choices;
        std::string stem{};
        std::uint32_t members = 0;
    };

    void choose_stems(const std::vector<std::string_view>& taken);

    Notation notation_;
    Ids roots_;
    std::vector<std::string_view> free_names_;
    std::vector<Ids> definitions_;
    std::vector<Sort> sorts_;
    std::vector<std::uint8_t> sort_of_;
    std::vector<std::uint32_t> numbers_;
};

}  // namespace teq::printing
