// Writes operators, names and brackets in LaTeX; functions are in calls.cpp. Mathematics has no
// broadcasting, so `A*x` with a matrix and a vector becomes A \odot (\mathbf{1} x^{\top}). Under a
// sum, tensors are written by their entries: `sum(x*y)` becomes \sum_{i} x_{i} y_{i}. Each piece of
// text carries how tightly it binds, so that its user can decide on brackets.

#include "teq/print/latex/writer.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <teq/op_table.hpp>

#include "teq/ir/lists.hpp"
#include "teq/print/characters.hpp"

namespace teq::printing {
namespace {

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

bool is_tall(std::string_view text) {
    return mentions(text, "\\frac") || mentions(text, "\\sum") || mentions(text, "\\prod") ||
           mentions(text, "\\begin");
}

std::string latex_number(std::string_view digits) {
    const std::size_t e = digits.find('e');
    if (e == std::string_view::npos) return std::string{digits};
    const std::string power =
        fmt::format("10^{{{}}}", std::stoi(std::string{digits.substr(e + 1)}));
    return digits.starts_with("1e") ? power
                                    : fmt::format("{} \\times {}", digits.substr(0, e), power);
}

}  // namespace

std::string run_together(const std::vector<std::string>& indices) {
    return fmt::to_string(fmt::join(indices, ""));
}

LatexWriter::LatexWriter(const Script& script, const std::vector<std::string_view>& others)
    : script_{script}, syntax_{script.syntax()} {
    std::map<std::string, int> lookalikes;
    for (const auto* texts : {&script.free_names(), &others}) {
        for (const std::string_view text : *texts) {
            const auto [entry, is_new] = names_.try_emplace(text, latex_name(text));
            if (is_new) ++lookalikes[entry->second.with()];
        }
    }
    // `x1` and `x_1` must not look the same.
    for (auto& [text, name] : names_) {
        if (lookalikes[name.with()] > 1 && name.base != text)
            name = {fmt::format("\\textit{{{}}}", latex_text(text))};
        letters_.insert(name.with());
    }
}

std::string LatexWriter::fenced(std::string_view open, const std::string& text,
                                std::string_view close) {
    if (is_tall(text)) return fmt::format("\\left{} {} \\right{}", open, text, close);
    return fmt::format("{0}{3}{1}{3}{2}", open, text, close, open.size() > 1 ? " " : "");
}

std::string LatexWriter::at_least(Level needed, const Piece& piece) {
    if (piece.level >= needed) return piece.text;
    // A condition among numbers is 1 or 0, which is what Iverson's brackets say.
    return piece.level == Level::condition ? fenced("[", piece.text, "]") : bracketed(piece.text);
}

LatexWriter::Piece LatexWriter::raised(const Piece& base, std::string_view exponent) {
    return {fmt::format("{}^{{{}}}", at_least(Level::atom, base), exponent), Level::raised};
}

LatexWriter::Piece LatexWriter::beside(const Piece& left, const Piece& right) {
    const std::string before = at_least(Level::elementwise, left);
    const std::string after = at_least(Level::open, right);
    const bool looks_like_one_number =
        is_ascii_digit(after.front()) ||
        (is_ascii_digit(before.back()) && after.starts_with("\\frac"));
    const bool has_words = mentions(before, "it{") || mentions(after, "it{");
    const auto kept = [](Level level, Level least) {
        return level < least ? Level::product : level;
    };
    return {before +
                (looks_like_one_number ? " \\cdot "
                 : has_words           ? " \\, "
                                       : " ") +
                after,
            std::min({Level::product, kept(left.level, Level::elementwise),
                      kept(right.level, Level::open)})};
}

LatexWriter::Piece LatexWriter::fraction(const Piece& above, const Piece& below) {
    return {
        fmt::format("\\frac{{{}}}{{{}}}", at_least(Level::sum, above), at_least(Level::sum, below)),
        Level::product};
}

bool LatexWriter::is_call(Id id, std::string_view function) const {
    return shown(id) == Kind::call && syntax_.text(id) == function;
}

std::vector<std::string> LatexWriter::summands(Id id, bool is_definition) {
    if (syntax_.kind(id) == Kind::function) return summands(syntax_.child(id), false);
    const Kind kind = is_definition ? syntax_.kind(id) : shown(id);
    if (kind != Kind::add && kind != Kind::subtract)
        return {at_least(Level::sum, is_definition ? form(id, {}) : write(id))};
    const Id first = syntax_.child(id);
    const bool continues =
        syntax_.rank(first) == syntax_.rank(id) && shown(first) != Kind::subscript;
    auto terms = continues ? summands(first, false) : std::vector{operand(id, 0, {}).text};
    terms.push_back(signed_term(id, {}));
    return terms;
}

std::string LatexWriter::head(Id id) {
    if (syntax_.kind(id) != Kind::function) return write(id).text;
    return write(id).text + bracketed(joined(syntax_.children(id).subspan(1), ", "));
}

std::string LatexWriter::joined(std::span<const Id> items, std::string_view separator,
                                const Indices& at) {
    return fmt::to_string(
        fmt::join(mapped(items, [&](Id item) { return write(item, at).text; }), separator));
}

LatexWriter::Piece LatexWriter::write(Id id, const Indices& at) {
    const Indices own{at.end() - std::min<std::ptrdiff_t>(syntax_.rank(id), std::ssize(at)),
                      at.end()};
    if (shown(id) != Kind::name) {
        if (auto piece = own.empty() ? form(id, {}) : entry(id, own)) return *piece;
    }
    return with_subscript(id, run_together(own));
}

LatexWriter::Piece LatexWriter::with_subscript(Id id, const std::string& indices) {
    if (script_.has_name(id)) return {latex_name(script_.name(id)).with(indices)};
    if (syntax_.kind(id) == Kind::name) return {name(syntax_.text(id)).with(indices)};
    const Piece whole = form(id, {});
    const bool is_closed = whole.level == Level::atom && !whole.text.ends_with('}');
    return {fmt::format("{}_{{{}}}", is_closed ? whole.text : bracketed(whole.text), indices)};
}

/// An entry of a tensor in terms of its operands' entries, if that is simple.
std::optional<LatexWriter::Piece> LatexWriter::entry(Id id, const Indices& at) {
    switch (syntax_.kind(id)) {
        case Kind::matmul:
        case Kind::array: return std::nullopt;
        case Kind::transpose: return write(syntax_.child(id), {at.rbegin(), at.rend()});
        case Kind::subscript: {
            Indices kept = at;
            const auto items = syntax_.children(id).subspan(1);
            for (std::size_t axis = items.size(); axis-- > 0;) {
                if (syntax_.is(items[axis], Kind::word, "None") && axis < kept.size())
                    kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(axis));
                else if (!syntax_.is_whole_range(items[axis]))
                    return std::nullopt;
            }
            if (std::ssize(kept) != syntax_.rank(syntax_.child(id))) return std::nullopt;
            return write(syntax_.child(id), kept);
        }
        case Kind::call:
            if (is_call(id, "eye")) return Piece{fmt::format("\\delta_{{{}}}", run_together(at))};
            if (is_call(id, "ones")) return Piece{"1"};
            if (is_big_operator(id)) return big_operator(id, at);
            if (info(syntax_.traits(id).op).family != Family::pointwise) return std::nullopt;
            [[fallthrough]];
        default: return form(id, at);
    }
}

LatexWriter::Piece LatexWriter::operand(Id parent, std::size_t i, const Indices& at) {
    const Id id = syntax_.child(parent, i);
    if (!at.empty() || syntax_.rank(parent) != 2) return write(id, at);
    const Piece ones{"\\mathbf{1}"};
    const auto parts = syntax_.children(id);
    if (syntax_.rank(id) == 1) return {beside(ones, row(id)).text, Level::elementwise};
    if (shown(id) == Kind::subscript && parts.size() == 3 && syntax_.is_whole_range(parts[1]) &&
        syntax_.is(parts[2], Kind::word, "None"))
        return {beside(matrix_factor(parts[0]), transposed(ones)).text, Level::elementwise};
    return write(id);
}

/// The second operand of a sum or difference, after its sign.
std::string LatexWriter::signed_term(Id sum, const Indices& at) {
    return (syntax_.kind(sum) == Kind::add ? "+ " : "- ") +
           at_least(Level::open, operand(sum, 1, at));
}

LatexWriter::Piece LatexWriter::product(Id id, const Indices& at) {
    const auto parts = syntax_.children(id);
    const bool is_elementwise =
        at.empty() && syntax_.rank(parts[0]) > 0 && syntax_.rank(parts[1]) > 0;
    const auto factor = [&](std::size_t i) {
        Piece piece = operand(id, i, at);
        const bool is_matrix_product = shown(parts[i]) == Kind::matmul ||
                                       is_call(parts[i], "solve") || is_call(parts[i], "outer");
        const bool is_stretched = piece.level == Level::elementwise &&
                                  mentions(piece.text, "\\mathbf{1}") &&
                                  shown(parts[i]) != Kind::multiply;
        const bool beside_tensor = at.empty() && syntax_.rank(parts[1 - i]) > 0;
        if (beside_tensor && (is_matrix_product || is_stretched)) piece = {bracketed(piece.text)};
        return piece;
    };
    const Piece left = factor(0);
    if (!is_elementwise) return beside(left, factor(1));
    return {
        at_least(Level::elementwise, left) + " \\odot " + at_least(Level::elementwise, factor(1)),
        Level::elementwise};
}

LatexWriter::Piece LatexWriter::quotient(Id id, const Indices& at) {
    const Id above = syntax_.child(id, 0);
    const Id below = syntax_.child(id, 1);
    if (at.empty() && syntax_.rank(below) > 0 && syntax_.rank(id) > 1) {
        const std::string left = at_least(Level::raised, operand(id, 0, at));
        return {left + " \\oslash " + at_least(Level::raised, operand(id, 1, at)),
                Level::elementwise};
    }
    // Matrix products and sums follow their coefficient, rather than sit on top of a fraction.
    const bool has_coefficient =
        shown(above) == Kind::multiply && syntax_.rank(syntax_.child(above)) == 0;
    const Id rest = has_coefficient ? syntax_.child(above, 1) : above;
    const bool is_long = shown(rest) == Kind::matmul || is_call(rest, "sum") ||
                         is_call(rest, "outer") || is_call(rest, "solve") ||
                         (at.empty() && syntax_.rank(rest) > 1);
    const bool is_simple =
        shown(below) == Kind::number || shown(below) == Kind::name || syntax_.rank(id) > 1;
    if (is_long && is_simple && syntax_.rank(below) == 0) {
        const Piece coefficient = has_coefficient ? write(syntax_.child(above)) : Piece{"1"};
        const Piece front = fraction(coefficient, write(below));
        return beside(front, write(rest, at));
    }
    const Piece numerator = write(above, at);
    return fraction(numerator, write(below, at));
}

LatexWriter::Piece LatexWriter::power(Id id, const Indices& at) {
    const Id base = syntax_.child(id, 0);
    const Id exponent = syntax_.child(id, 1);
    std::string above = at_least(Level::sum, write(exponent, at));
    const bool is_negative = syntax_.kind(exponent) == Kind::negate;
    const Id ratio = is_negative ? syntax_.child(exponent) : exponent;
    if (syntax_.kind(ratio) == Kind::divide && syntax_.traits(ratio).plain)
        above = (is_negative ? "-" : "") + joined(syntax_.children(ratio), "/");
    if (at.empty() && syntax_.rank(base) > 0) {
        const bool is_short = syntax_.traits(exponent).plain || syntax_.children(exponent).empty();
        return raised(write(base), "\\odot " + (is_short ? above : bracketed(above)));
    }
    Piece piece = write(base, at);
    const Op op = syntax_.traits(base).op;
    const bool is_trigonometric = op == Op::sin || op == Op::cos || op == Op::tan ||
                                  op == Op::sinh || op == Op::cosh || op == Op::tanh;
    if (shown(base) != Kind::call || !is_trigonometric || shown(exponent) != Kind::number)
        return raised(piece, above);
    return {piece.text.insert(info(op).name.size() + 1, "^{" + above + '}'), Level::raised};
}

LatexWriter::Piece LatexWriter::row(Id id) {
    if (shown(id) == Kind::matmul && shown(syntax_.child(id)) == Kind::transpose) {
        const Piece left = row(syntax_.child(id, 1));
        return beside(left, matrix_factor(syntax_.child(syntax_.child(id))));
    }
    if (shown(id) != Kind::matmul || syntax_.rank(syntax_.child(id)) != 1)
        return transposed(write(id));
    const Piece left = row(syntax_.child(id));
    return beside(left, matrix_factor(syntax_.child(id, 1)));
}

LatexWriter::Piece LatexWriter::matrix_product(Id id) {
    Id left = syntax_.child(id, 0);
    Id right = syntax_.child(id, 1);
    // On its own, x @ A is the column A^T x.
    const bool turns = syntax_.rank(left) == 1 && syntax_.rank(right) == 2;
    if (turns) std::swap(left, right);
    const Piece first = turns                     ? transposed(write(left))
                        : syntax_.rank(left) == 1 ? row(left)
                                                  : write(left);
    Piece second = write(right);
    if (shown(right) == Kind::multiply) second.level = std::min(second.level, Level::elementwise);
    return beside({at_least(Level::product, first)}, {at_least(Level::product, second)});
}

LatexWriter::Piece LatexWriter::array(Id id) {
    const auto rows = syntax_.children(id);
    std::size_t columns = 1;
    std::vector<std::string> lines;
    for (const Id entries : rows) {
        const bool is_row = syntax_.rank(id) == 2 && shown(entries) == Kind::array;
        if (is_row) columns = syntax_.children(entries).size();
        lines.push_back(is_row                  ? joined(syntax_.children(entries), " & ")
                        : syntax_.rank(id) == 2 ? row(entries).text
                                                : write(entries).text);
    }
    const std::string text = fmt::to_string(
        fmt::join(lines, std::ranges::any_of(lines, is_tall) ? " \\\\[1ex] " : " \\\\ "));
    // amsmath's matrices have at most ten columns.
    if (columns <= 10)
        return {fmt::format("\\begin{{bmatrix}} {} \\end{{bmatrix}}", text), Level::atom};
    return {fenced("[",
                   fmt::format("\\begin{{array}}{{*{{{}}}{{c}}}} {} \\end{{array}}", columns, text),
                   "]")};
}

LatexWriter::Piece LatexWriter::subscript(Id id) {
    const Id base = syntax_.child(id);
    const auto items = syntax_.children(id).subspan(1);
    if (syntax_.rank(base) == 1 && syntax_.rank(id) == 2 && items.size() == 2) {
        if (syntax_.is_whole_range(items[0])) return write(base);
        if (syntax_.is_whole_range(items[1])) return row(base);
    }
    return with_subscript(base, joined(items, ","));
}

LatexWriter::Piece LatexWriter::form(Id id, const Indices& at) {
    const std::string_view text = syntax_.text(id);
    const auto parts = syntax_.children(id);
    switch (syntax_.kind(id)) {
        case Kind::number:
            return {latex_number(text), mentions(text, "e") ? Level::product : Level::atom};
        case Kind::constant:
            return {text == "pi" ? "\\pi" : text == "inf" ? "\\infty" : "\\mathrm{NaN}"};
        case Kind::add:
        case Kind::subtract: {
            const std::string left = at_least(Level::sum, operand(id, 0, at));
            return {left + ' ' + signed_term(id, at), Level::sum};
        }
        case Kind::multiply: return product(id, at);
        case Kind::divide: return quotient(id, at);
        case Kind::floor_divide: return {fenced("\\lfloor", quotient(id, at).text, "\\rfloor")};
        case Kind::matmul: return matrix_product(id);
        case Kind::power: return power(id, at);
        case Kind::infix: {
            const auto side = [&](std::size_t i) {
                const Piece piece = operand(id, i, at);
                const bool is_logical = text == "&" || text == "|";
                return is_logical && piece.level == Level::condition ? bracketed(piece.text)
                                                                     : at_least(Level::sum, piece);
            };
            const std::string left = side(0);
            return {
                fmt::format("{} {} {}", left, info(syntax_.traits(id).op).spelling.latex, side(1)),
                Level::condition};
        }
        case Kind::negate: return {'-' + at_least(Level::open, write(parts[0], at)), Level::sum};
        case Kind::invert:
            return {"\\lnot " + bracketed(write(parts[0], at).text), Level::condition};
        case Kind::transpose:
            if (!is_call(parts[0], "inv")) return transposed(write(parts[0]));
            return raised(write(syntax_.child(parts[0])), "-\\top");
        case Kind::call: return call(id, at);
        case Kind::keyword:
            return {fmt::format("\\text{{{}}} = {}", latex_text(text), write(parts[0]).text)};
        case Kind::array: return array(id);
        case Kind::list: return {fenced("[", joined(parts, ", "), "]")};
        case Kind::tuple: return {bracketed(joined(parts, ", "))};
        case Kind::subscript: return subscript(id);
        case Kind::range:
            return {joined(parts.first(syntax_.is(parts[2], Kind::word, "") ? 2 : 3), "{:}")};
        default: return {text.empty() ? "" : fmt::format("\\text{{{}}}", latex_text(text))};
    }
}

}  // namespace teq::printing
