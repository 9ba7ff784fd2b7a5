#include <array>
#include <ostream>
#include <set>

#include <fmt/format.h>

#include <teq/parse.hpp>
#include <teq/print.hpp>

#include "teq/print/code_writer.hpp"
#include "teq/print/naming.hpp"
#include "teq/print/translate.hpp"

namespace teq {
namespace printing {
namespace {

/// The statement for a named part. A function with named parts of its own has a block.
Listing::Definition statement(const Script& script, CodeWriter& writer, Id id,
                              const std::string& indent = {}) {
    if (script.syntax().kind(id) != Kind::function) return {script.name(id), writer.definition(id)};
    const std::string inner = indent + "    ";
    std::string block;
    for (const Id local : script.locals(id)) {
        const auto [name, text] = statement(script, writer, local, inner);
        block += fmt::format("{}{} = {}\n", inner, name, text);
    }
    std::string value = writer.definition(id);
    if (!block.empty()) value = fmt::format("{{\n{}{}{}\n{}}}", block, inner, value, indent);
    return {writer.head(id), std::move(value)};
}

}  // namespace
}  // namespace printing

std::vector<Formula> labelled(std::vector<Formula> formulas,
                              std::span<const std::string> reserved) {
    const std::set<std::string_view> taken{reserved.begin(), reserved.end()};
    for (auto& [value, label, target, order] : formulas) {
        if (!target.empty())
            label = fmt::format("d{0}f_d{1}{0}", order == 1 ? "" : std::to_string(order), target);
        while (taken.contains(label)) label.insert(0, "_");
    }
    return formulas;
}

Listing to_listing(std::span<const Formula> formulas, const PrintOptions& options) {
    const printing::Script script{printing::Audience::reader, formulas, options.reserved};
    printing::CodeWriter writer{script};
    Listing listing;
    for (const printing::Id id : script.globals())
        listing.definitions.push_back(printing::statement(script, writer, id));
    for (const printing::Id root : script.roots())
        listing.formulas.push_back(writer.reference(root));
    return listing;
}

std::string to_text(std::span<const Formula> formulas, const PrintOptions& options) {
    const Listing listing = to_listing(formulas, options);
    std::string text;
    for (const auto& [name, value] : listing.definitions)
        text.append(name).append(" = ").append(value).append("\n");
    for (std::size_t i = 0; i < formulas.size(); ++i) {
        if (i > 0) text += '\n';
        if (!formulas[i].label.empty()) text.append(quote_name(formulas[i].label)).append(" = ");
        text += listing.formulas[i];
    }
    return text;
}

std::string to_string(const Expr& expr) { return to_text(std::array{Formula{expr}}); }

std::ostream& operator<<(std::ostream& stream, const Expr& expr) {
    return stream << to_string(expr);
}

std::size_t formula_size(std::span<const Expr> roots) {
    printing::Notation notation{printing::Audience::reader};
    const printing::Ids phrases = printing::translate(notation, roots);
    return printing::Naming{notation, phrases}.size();
}

}  // namespace teq

fmt::format_context::iterator fmt::formatter<teq::Expr>::format(const teq::Expr& expr,
                                                                format_context& context) const {
    return formatter<string_view>::format(teq::to_string(expr), context);
}
