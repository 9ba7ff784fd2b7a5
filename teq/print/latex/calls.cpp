// Writes the functions for which mathematics has a notation, such as A^{-1} b for `solve(A, b)`.
// Sums and einsums get a big operator and indices. All other functions keep their names.

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <teq/op_table.hpp>

#include "teq/print/latex/writer.hpp"

namespace teq::printing {

std::optional<Id> LatexWriter::option(Id call, std::string_view keyword) const {
    for (const Id argument : syntax_.children(call))
        if (syntax_.is(argument, Kind::keyword, keyword)) return syntax_.child(argument);
    return std::nullopt;
}

bool LatexWriter::is_big_operator(Id call) const {
    const std::string_view function = syntax_.text(call);
    return function == "sum" || function == "prod" || function == "einsum";
}

LatexWriter::Piece LatexWriter::call(Id id, const Indices& at) {
    if (is_big_operator(id)) return big_operator(id, at);
    const OpInfo& row = info(syntax_.traits(id).op);
    if (auto piece = row.family == Family::pointwise ? elementwise_call(id, at) : matrix_call(id))
        return *piece;
    std::string function{row.spelling.latex};
    if (function.empty() || is_taken(function))
        function = fmt::format("\\operatorname{{{}}}", latex_text(syntax_.text(id)));
    return {function + bracketed(joined(syntax_.children(id), ", ", at))};
}

std::optional<LatexWriter::Piece> LatexWriter::elementwise_call(Id id, const Indices& at) {
    const auto argument = [&](std::size_t i = 0) { return operand(id, i, at); };
    const auto inner = [&](std::size_t i = 0) { return at_least(Level::sum, argument(i)); };
    const auto exponential = [&]() -> Piece {
        constexpr std::size_t longest_exponent = 24;
        const std::string exponent = inner();
        // Of a matrix, e^A would be the matrix exponential.
        if (is_taken("e") || (at.empty() && syntax_.rank(id) > 0) ||
            exponent.size() > longest_exponent || exponent.find("\\frac") != std::string::npos)
            return {"\\exp" + bracketed(exponent)};
        return raised({"e"}, exponent);
    };
    switch (syntax_.traits(id).op) {
        case Op::sqrt: return Piece{fmt::format("\\sqrt{{{}}}", inner()), Level::raised};
        case Op::cbrt: return Piece{fmt::format("\\sqrt[3]{{{}}}", inner()), Level::raised};
        case Op::abs: return Piece{fenced("\\lvert", inner(), "\\rvert")};
        case Op::floor: return Piece{fenced("\\lfloor", inner(), "\\rfloor")};
        case Op::ceil: return Piece{fenced("\\lceil", inner(), "\\rceil")};
        case Op::exp: return exponential();
        case Op::expm1: return Piece{exponential().text + " - 1", Level::sum};
        case Op::log1p: {
            const std::string x = inner();
            const bool is_negative = shown(syntax_.child(id)) == Kind::negate;
            return Piece{"\\log" + bracketed(is_negative ? "1 - " + x.substr(1) : "1 + " + x)};
        }
        case Op::lgamma: return Piece{"\\log\\Gamma" + bracketed(inner()), Level::product};
        case Op::polygamma:
            if (is_taken("\\psi")) return std::nullopt;
            return Piece{fmt::format("\\psi^{{({})}}", inner(0)) + bracketed(inner(1))};
        case Op::mod: {
            const std::string left = at_least(Level::product, argument(0));
            return Piece{bracketed(left + " \\bmod " + at_least(Level::product, argument(1)))};
        }
        case Op::where: {
            const Piece condition = argument(0);
            const std::string then = inner(1);
            const std::string otherwise = inner(2);
            if (then == "1" && otherwise == "0") return Piece{fenced("[", condition.text, "]")};
            return Piece{fmt::format("\\begin{{cases}} {} & \\text{{if }} {} \\\\ {} & "
                                     "\\text{{otherwise}} \\end{{cases}}",
                                     then, condition.text, otherwise),
                         Level::open};
        }
        default: return std::nullopt;
    }
}

LatexWriter::Piece LatexWriter::inverse(Id matrix) {
    if (shown(matrix) != Kind::transpose) return raised(write(matrix), "-1");
    return raised(write(syntax_.child(matrix)), "-\\top");
}

std::optional<LatexWriter::Piece> LatexWriter::matrix_call(Id id) {
    const std::string_view function = syntax_.text(id);
    const auto parts = syntax_.children(id);
    // These functions of the notation have no op of their own.
    if (syntax_.traits(id).op == Op::custom) {
        if (function == "eye") return Piece{fmt::format("I_{{{}}}", write(parts[0]).text)};
        if (function == "ones" || function == "zeros") {
            const bool is_vector = syntax_.kind(parts[0]) != Kind::list;
            return Piece{
                fmt::format("\\mathbf{{{}}}_{{{}}}", function == "ones" ? 1 : 0,
                            joined(is_vector ? parts : syntax_.children(parts[0]), " \\times "))};
        }
        if (function == "trace")
            return Piece{"\\operatorname{tr}" + bracketed(write(parts[0]).text)};
        if (function == "outer") {
            const Piece column = matrix_factor(parts[0]);
            return beside(column, row(parts[1]));
        }
        if (function == "concat" && syntax_.rank(id) <= 2) {
            const std::string blocks =
                joined(syntax_.children(parts[0]), parts.size() == 1 ? " \\\\ " : " \\quad ");
            return Piece{fmt::format("\\begin{{bmatrix}} {} \\end{{bmatrix}}", blocks)};
        }
    }
    switch (syntax_.traits(id).op) {
        case Op::inv: return inverse(parts[0]);
        case Op::solve: {
            const Piece left = inverse(parts[0]);
            return beside(left, matrix_factor(parts[1]));
        }
        case Op::logdet:
            return Piece{
                "\\log " + fenced("\\lvert", "\\det" + bracketed(write(parts[0]).text), "\\rvert"),
                Level::product};
        case Op::cross: {
            const std::string left = at_least(Level::raised, write(parts[0]));
            return Piece{left + " \\times " + at_least(Level::raised, write(parts[1])),
                         Level::open};
        }
        case Op::norm:
            if (parts.size() > 1) return std::nullopt;
            return Piece{fenced("\\lVert", write(parts[0]).text, "\\rVert") +
                         (syntax_.rank(parts[0]) > 1 ? "_{F}" : "")};
        default: return std::nullopt;
    }
}

std::string LatexWriter::new_index() {
    // No named part is called by one of these.
    constexpr std::string_view letters = "ijklqbc";
    while (true) {
        const std::size_t round = bound_ / letters.size();
        std::string index{letters[bound_++ % letters.size()]};
        if (round > 0) index += fmt::format("_{{{}}}", round);
        if (!is_taken(index)) return index;
    }
}

LatexWriter::Piece LatexWriter::big_operator(Id id, const Indices& at) {
    const std::size_t outer = bound_;
    Indices free = at;
    while (std::ssize(free) < syntax_.rank(id)) free.push_back(new_index());
    Piece piece = syntax_.text(id) == "einsum" ? einsum_entry(id, free) : reduced_entry(id, free);
    bound_ = outer;
    if (at.size() == free.size()) return piece;
    return {fmt::format("{}_{{{}}}", fenced("[", piece.text, "]"), run_together(free))};
}

LatexWriter::Piece LatexWriter::reduced_entry(Id id, const Indices& at) {
    const Id x = syntax_.child(id);
    const std::optional<Id> axes = option(id, "axis");
    const auto is_reduced = [&](int axis) {
        const auto names_it = [&](Id item) {
            return syntax_.is(item, Kind::number, std::to_string(axis));
        };
        return !axes || names_it(*axes) || std::ranges::any_of(syntax_.children(*axes), names_it);
    };
    Indices all;
    Indices running;
    auto next = at.begin();
    for (int axis = 0; axis < syntax_.rank(x); ++axis) {
        if (is_reduced(axis)) running.push_back(new_index());
        all.push_back(is_reduced(axis) ? running.back() : *next);
        if (!is_reduced(axis) || syntax_.rank(id) == syntax_.rank(x)) ++next;
    }
    return {fmt::format("\\{}_{{{}}} {}", syntax_.text(id), fmt::join(running, ","),
                        at_least(Level::open, write(x, all))),
            Level::open};
}

LatexWriter::Piece LatexWriter::einsum_entry(Id id, const Indices& at) {
    const std::string_view subscripts = syntax_.text(syntax_.child(id));
    const std::size_t arrow = subscripts.find("->");
    std::map<char, std::string> indices;
    for (std::size_t axis = 0; axis < at.size(); ++axis)
        indices[subscripts[arrow + 2 + axis]] = at[axis];
    Indices running;
    std::vector<Indices> entries(1);
    for (const char label : subscripts.substr(0, arrow)) {
        if (label == ',') {
            entries.emplace_back();
            continue;
        }
        if (!indices.contains(label)) running.push_back(indices[label] = new_index());
        entries.back().push_back(indices[label]);
    }
    Piece product = write(syntax_.child(id, 1), entries[0]);
    for (std::size_t i = 1; i < entries.size(); ++i)
        product = beside(product, write(syntax_.child(id, i + 1), entries[i]));
    if (running.empty()) return product;
    return {fmt::format("\\sum_{{{}}} {}", fmt::join(running, ","), at_least(Level::open, product)),
            Level::open};
}

}  // namespace teq::printing
