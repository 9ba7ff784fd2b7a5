// Lays out formulas and their named parts as rows of one aligned display. A derivative is labelled
// as a fraction of partials, named parts follow the word "where", and a long sum goes on in the
// next row.

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <teq/print.hpp>

#include "teq/print/latex/writer.hpp"

namespace teq {
namespace printing {
namespace {

/// Roughly how many characters wide this is on the page.
std::size_t printed_width(std::string_view latex) {
    std::size_t width = 0;
    bool in_command = false;
    for (const char c : latex) {
        in_command = c == '\\' || (in_command && c >= 'a' && c <= 'z');
        if (c == '\\' ||
            (!in_command && std::string_view{" {}^_"}.find(c) == std::string_view::npos))
            ++width;
    }
    return width;
}

/// Rows aligned at their equals signs. A sum too long for a line continues on the next.
class Alignment {
public:
    /// Without a left side, there is no equals sign either.
    void add(const std::string& left, const std::vector<std::string>& summands) {
        constexpr std::size_t line_width = 62;
        rows_.push_back({left, (left.empty() ? "" : "= ") + summands.front()});
        std::size_t width = printed_width(summands.front());
        for (const std::string& summand : std::span{summands}.subspan(1)) {
            width += printed_width(summand);
            if (width > line_width) {
                rows_.push_back({"", "\\quad"});
                width = printed_width(summand);
            }
            rows_.back().right += ' ' + summand;
        }
    }

    [[nodiscard]] std::string text() const {
        if (rows_.empty()) return {};
        if (rows_.size() == 1)
            return rows_[0].left + (rows_[0].left.empty() ? "" : " ") + rows_[0].right;
        std::string text = "\\begin{aligned}\n";
        for (const Row& row : rows_) {
            text += fmt::format("{}{}&{}{}\n", row.left, row.left.empty() ? "" : " ", row.right,
                                &row == &rows_.back() ? "" : " \\\\");
        }
        return text + "\\end{aligned}";
    }

private:
    struct Row {
        std::string left;
        std::string right;
    };

    std::vector<Row> rows_;
};

std::string latex_label(const Formula& formula, const LatexWriter& writer,
                        std::string_view function) {
    if (formula.target.empty() || formula.order == 0)
        return formula.label.empty() ? "" : writer.name(formula.label).with();
    const std::string order = formula.order == 1 ? "" : fmt::format("^{{{}}}", formula.order);
    return fmt::format("\\frac{{\\partial{0} {1}}}{{\\partial {2}{0}}}", order, function,
                       writer.name(formula.target).with());
}

/// Adds the rows that follow a word such as "where". Under a formula that has no equals sign to
/// align with, they start where it does.
void add_definitions(Alignment& rows, const Script& script, LatexWriter& writer, const Ids& parts,
                     std::string_view word, bool is_flush) {
    for (const Id id : parts) {
        std::string lead = fmt::format("\\text{{{}}}", word);
        if (id != parts.front()) lead = is_flush ? fmt::format("\\phantom{{{}}}", lead) : "";
        const std::string left = lead + (lead.empty() ? "" : " \\quad ") + writer.head(id);
        std::vector<std::string> summands = writer.summands(id, true);
        if (is_flush) summands.front().insert(0, left + " = ");
        rows.add(is_flush ? "" : left, summands);
        if (script.syntax().kind(id) == Kind::function)
            add_definitions(rows, script, writer, script.locals(id), "with", is_flush);
    }
}

}  // namespace
}  // namespace printing

std::string to_latex(std::span<const Formula> formulas, const PrintOptions& options) {
    const printing::Script script{printing::Audience::reader, formulas, options.reserved};
    std::vector<std::string_view> labels;
    for (const Formula& formula : formulas)
        labels.emplace_back(formula.target.empty() || formula.order == 0 ? formula.label
                                                                         : formula.target);
    printing::LatexWriter writer{script, labels};
    const bool has_f = std::ranges::binary_search(script.free_names(), "f") ||
                       std::ranges::find(labels, "f") != labels.end();

    printing::Alignment rows;
    for (std::size_t i = 0; i < formulas.size(); ++i) {
        rows.add(printing::latex_label(formulas[i], writer, has_f ? "\\mathcal{F}" : "f"),
                 writer.summands(script.roots()[i], false));
    }
    const bool is_flush = std::ranges::find(labels, "") != labels.end();
    printing::add_definitions(rows, script, writer, script.globals(), "where", is_flush);
    return rows.text();
}

std::string to_latex(const Expr& expr) { return to_latex(std::array{Formula{expr}}); }

}  // namespace teq
