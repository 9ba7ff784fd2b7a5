#include <algorithm>

#include <fmt/format.h>

#include <teq/attribute.hpp>
#include <teq/parse.hpp>

#include "teq/language/functions/table.hpp"
#include "teq/language/interpreter/interpreter.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq {
namespace {

std::string_view symbol_name(const Expr& symbol) { return symbol.attribute<Symbol>().name; }

Program run_program(std::string_view text, const ParseOptions& options) {
    language::Parser parser{text, language::builtins()};
    language::Interpreter interpreter{text, language::builtins(), options};
    language::Statement statement;
    if (!parser.read(statement))
        throw language::Fault{0, "the program is empty", "write an expression, such as sin(x)^2"};
    language::Value value = interpreter.execute(statement);
    while (parser.read(statement)) value = interpreter.execute(statement);
    return interpreter.finish(statement, value);
}

std::string name_list_hint(const std::vector<Expr>& symbols) {
    constexpr std::size_t most_listed = 8;
    if (symbols.empty()) return "it has no variables";
    std::string hint = "its variables are";
    for (std::size_t k = 0; k < std::min(symbols.size(), most_listed); ++k)
        hint += fmt::format("{} {}", k == 0 ? "" : ",", symbol_name(symbols[k]));
    return symbols.size() > most_listed ? hint + ", ..." : hint;
}

/// An expression of a program's names, such as `x[0]`.
Expr expression_in(const Program& program, std::string_view text) {
    try {
        language::Parser parser{text, language::builtins()};
        language::Interpreter interpreter{text, language::builtins(), {}};
        interpreter.adopt(program);
        language::Statement statement;
        language::Statement further;
        if (!parser.read(statement) || statement.form != language::Statement::Form::expression ||
            parser.read(further))
            throw language::Fault{0, "a target must be one expression", "write x, x[0] or [a, b]"};
        const Program read = interpreter.finish(statement, interpreter.execute(statement));
        // These throw for a name that the program lacks.
        for (const Expr& symbol : read.symbols) std::ignore = program.find(symbol_name(symbol));
        for (const std::string& size : read.sizes)
            if (!std::ranges::binary_search(program.sizes, size)) std::ignore = program.find(size);
        return read.root;
    } catch (const language::Fault& fault) {
        throw ParseError{fault.what(), fault.hint(), text, fault.offset()};
    }
}

}  // namespace

Program parse(std::string_view text, const ParseOptions& options) {
    if (text.size() > max_program_bytes)
        throw LimitError{fmt::format("the program is longer than {} MiB, which is the limit",
                                     max_program_bytes >> 20U),
                         "pass data as values, and not as lists in the program"};
    if (options.dtype != DType::f64 && options.dtype != DType::f32)
        throw ValueError{"the element type of a program must be f64 or f32"};
    try {
        return run_program(text, options);
    } catch (const language::Fault& fault) {
        throw ParseError{fault.what(), fault.hint(), text, fault.offset()};
    }
}

Expr Program::find(std::string_view name) const {
    if (const auto symbol = std::ranges::lower_bound(symbols, name, {}, symbol_name);
        symbol != symbols.end() && symbol_name(*symbol) == name)
        return *symbol;
    if (const auto named = std::ranges::find(definitions, name, &Definition::name);
        named != definitions.end())
        return named->value;
    if (std::ranges::binary_search(sizes, name))
        throw ValueError{fmt::format("{} is a size, and not a variable", name),
                         name_list_hint(symbols)};

    std::vector<std::string_view> names;
    std::ranges::transform(symbols, std::back_inserter(names), symbol_name);
    for (const Definition& definition : definitions) names.emplace_back(definition.name);
    const std::string nearest = language::nearest_name_hint(name, names);
    throw ValueError{fmt::format("the program has no variable {}", language::abridged(name)),
                     nearest.empty() ? name_list_hint(symbols) : nearest};
}

Expr Program::target(std::string_view name) const {
    const bool is_name =
        quote_name(name) == name || std::ranges::binary_search(symbols, name, {}, symbol_name) ||
        std::ranges::find(definitions, name, &Definition::name) != definitions.end();
    Expr found = is_name ? find(name) : expression_in(*this, name);
    if (!found.has_inputs())
        throw ValueError{fmt::format("no derivative can be taken by {}, which is a constant", name),
                         "remove its definition, and give it that value when evaluating"};
    if (!is_real(found.dtype()))
        throw ValueError{fmt::format("no derivative can be taken by {}, whose type is {}", name,
                                     to_string(found.dtype()))};
    language::require_distinct(name, definitions);
    return found;
}

}  // namespace teq
