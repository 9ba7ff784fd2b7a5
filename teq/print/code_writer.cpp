// Spells phrases in the language or in Python, which share their grammar. Brackets go where
// precedence needs them, and also where a reader might be misled: `(A @ x)*y` keeps them, though
// the parser would read `A @ x*y` the same way.

#include "teq/print/code_writer.hpp"

#include <utility>

#include <teq/parse.hpp>

#include "teq/language/functions/table.hpp"

namespace teq::printing {

CodeWriter::CodeWriter(const Script& script)
    : script_{script}, syntax_{script.syntax()}, in_matrix_(syntax_.size()) {
    for (Id id = syntax_.size(); id-- > 0;) {
        const Kind kind = syntax_.kind(id);
        const bool marks = kind == Kind::call && syntax_.text(id) != "transpose"
                               ? language::takes_matrices(syntax_.text(id))
                               : kind == Kind::matmul || in_matrix_[id];
        if (marks)
            for (const Id child : syntax_.children(id)) in_matrix_[child] = true;
    }
}

std::string CodeWriter::reference(Id id) {
    write(id);
    return std::exchange(text_, {});
}

std::string CodeWriter::definition(Id id) {
    write_form(id, true);
    return std::exchange(text_, {});
}

std::string CodeWriter::head(Id function) {
    text_ = script_.name(function);
    write_all("(", syntax_.children(function).subspan(1), ")");
    return std::exchange(text_, {});
}

std::string CodeWriter::spell_name(std::string_view name) { return quote_name(name); }

std::string CodeWriter::spell_constant(std::string_view name) {
    return std::string{name == "nan" ? "(0/0)" : name};
}

std::string CodeWriter::spell_function(Id call) {
    return syntax_.kind(call) == Kind::invert ? "~" : std::string{syntax_.text(call)};
}

std::pair<std::string, std::string> CodeWriter::around_array(Id /*array*/) { return {}; }

Binding CodeWriter::binding(Id id) const {
    switch (script_.shown(id)) {
        case Kind::infix:
            if (syntax_.traits(id).op == Op::logical_or) return Binding::either;
            return syntax_.traits(id).op == Op::logical_and ? Binding::both : Binding::any;
        case Kind::add:
        case Kind::subtract: return Binding::sum;
        case Kind::floor_divide: return Binding::floor_quotient;
        case Kind::multiply:
        case Kind::divide:
        case Kind::matmul: return Binding::product;
        case Kind::negate:
            return binding(syntax_.child(id)) == Binding::product ? Binding::product
                                                                  : Binding::sign;
        case Kind::invert: return Binding::sign;
        case Kind::power: return Binding::power;
        default: return Binding::atom;
    }
}

void CodeWriter::write(Id id, Binding needed, bool bare_matmul) {
    if (script_.has_name(id)) {
        text_ += script_.name(id);
    } else if (binding(id) < needed || (!bare_matmul && syntax_.kind(id) == Kind::matmul)) {
        text_ += '(';
        write_form(id, true);
        text_ += ')';
    } else {
        write_form(id, bare_matmul);
    }
}

void CodeWriter::write_all(std::string_view open, std::span<const Id> items,
                           std::string_view close) {
    text_ += open;
    for (std::string_view separator; const Id item : items) {
        text_ += std::exchange(separator, ", ");
        write(item);
    }
    text_ += close;
}

void CodeWriter::write_entries(Id array) {
    text_ += '[';
    for (std::string_view separator; const Id entry : syntax_.children(array)) {
        text_ += std::exchange(separator, ", ");
        script_.shown(entry) == Kind::array ? write_entries(entry) : write(entry);
    }
    text_ += ']';
}

void CodeWriter::write_product(Id id, bool bare_matmul) {
    const Id left = syntax_.child(id, 0);
    const Id right = syntax_.child(id, 1);
    const auto is_elementwise = [this](Id part) {
        return script_.shown(part) == Kind::multiply || script_.shown(part) == Kind::divide;
    };
    if (syntax_.kind(id) == Kind::multiply) {
        write(left, Binding::product, false);
        text_ += '*';
        write(right, regroups() ? Binding::product : Binding::sign,
              bare_matmul && syntax_.rank(left) == 0);
    } else if (syntax_.kind(id) == Kind::divide) {
        write(left, Binding::product, bare_matmul && syntax_.rank(right) == 0);
        text_ += '/';
        write(right, Binding::sign);
    } else {
        const bool is_scaled = script_.shown(left) == Kind::multiply &&
                               syntax_.rank(syntax_.child(left, 0)) == 0 &&
                               !is_elementwise(syntax_.child(left, 1));
        write(left, is_elementwise(left) && !is_scaled ? Binding::sign : Binding::product);
        text_ += " @ ";
        write(right, Binding::sign);
    }
}

/// The language refuses `A^-1`, `A^2 @ x` and `e^x`, which a reader would take for something else.
void CodeWriter::write_power(Id id) {
    const Id base = syntax_.child(id, 0);
    const Id exponent = syntax_.child(id, 1);
    const bool negative = syntax_.kind(exponent) == Kind::negate;
    const Id magnitude = negative ? syntax_.child(exponent) : exponent;
    const bool like_matrix_power =
        syntax_.rank(base) >= 2 && syntax_.rank(exponent) == 0 &&
        (in_matrix_[id] || (negative && syntax_.is(magnitude, Kind::number, "1")));
    if (syntax_.is(base, Kind::name, "e") && syntax_.kind(magnitude) != Kind::number)
        write_all("(", {&base, 1}, ")");
    else
        write(base, Binding::atom);
    text_ += like_matrix_power ? "**" : power_sign();
    write(exponent, Binding::sign);
}

void CodeWriter::write_form(Id id, bool bare_matmul) {
    const std::string_view text = syntax_.text(id);
    const auto parts = syntax_.children(id);
    const auto infix = [&](Binding left, std::string_view sign, Binding right) {
        write(parts[0], left);
        text_ += sign;
        write(parts[1], right);
    };
    switch (syntax_.kind(id)) {
        case Kind::word:
        case Kind::number:
        case Kind::variable: text_ += text; break;
        case Kind::quoted: text_.append("\"").append(text).append("\""); break;
        case Kind::constant: text_ += spell_constant(text); break;
        case Kind::name: text_ += spell_name(text); break;
        case Kind::add: infix(Binding::sum, " + ", Binding::floor_quotient); break;
        case Kind::subtract: infix(Binding::sum, " - ", Binding::floor_quotient); break;
        case Kind::floor_divide: infix(Binding::product, "//", Binding::sign); break;
        case Kind::multiply:
        case Kind::divide:
        case Kind::matmul: write_product(id, bare_matmul); break;
        case Kind::power: write_power(id); break;
        case Kind::infix: {
            const Binding own =
                syntax_.traits(id).op == Op::logical_or ? Binding::either : Binding::both;
            infix(text == "|" || text == "&" ? own : Binding::sum, " " + std::string{text} + " ",
                  Binding::sum);
            break;
        }
        case Kind::negate: {
            // The sign binds to the first factor, and NumPy negates no condition.
            Id first = parts[0];
            while (binding(first) == Binding::product) first = syntax_.child(first);
            text_ += '-';
            write(parts[0], syntax_.traits(first).boolean ? Binding::sign : Binding::product,
                  bare_matmul);
            break;
        }
        case Kind::invert:
            text_ += spell_function(id);
            regroups() ? write(parts[0], Binding::sign) : write_all("(", parts, ")");
            break;
        case Kind::transpose:
            write(parts[0], Binding::atom);
            text_ += ".T";
            break;
        case Kind::call:
            text_ += spell_function(id);
            write_all("(", parts, ")");
            break;
        case Kind::keyword: write_all(std::string{text} + "=", parts, ""); break;
        case Kind::array: {
            const auto [before, after] = around_array(id);
            text_ += before;
            write_entries(id);
            text_ += after;
            break;
        }
        case Kind::list: write_all("[", parts, "]"); break;
        case Kind::tuple: write_all("(", parts, parts.size() == 1 ? ",)" : ")"); break;
        case Kind::subscript:
            write(parts[0], Binding::atom);
            write_all("[", parts.subspan(1), "]");
            break;
        case Kind::range:
            infix(Binding::any, ":", Binding::any);
            if (!syntax_.is(parts[2], Kind::word, "")) write_all(":", parts.last(1), "");
            break;
        case Kind::function: write(parts[0]); break;
    }
}

}  // namespace teq::printing
