#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "teq/language/syntax/lexer.hpp"

// A program as the parser gives it. Statements form a tree, but an expression is a flat list in
// postfix order, so a sum of a million terms needs no recursion. `f(x) + 2` is
//
//     atom x,  call f on 1,  atom 2,  infix + on 2
namespace teq::language {

/// What an instruction does with its operands, which are on top of the stack.
enum class Action : std::uint8_t {
    atom,       // pushes a name, number, text or reserved word
    prefix,     // applies a sign to one value
    infix,      // applies an operator to two
    link,       // compares two and keeps the second on top, for a < b < c
    attribute,  // .T, .mT or .shape
    subscript,  // indexes the first by the others
    call,       // calls `text` on them
    list,       // gathers them, as do the next three
    tuple,
    slice,
    keyword,
};

/// One step of an expression.
struct Instruction {
    Action action;
    /// The kind of the token that it comes from, its offset and its text.
    Kind kind;
    std::uint32_t at;
    std::string_view text;
    /// The whole subexpression.
    Span span;
    std::uint32_t operand_count;
};

using Code = std::vector<Instruction>;

struct FunctionSyntax;

struct Statement {
    enum class Form : std::uint8_t { expression, definition, declaration, function };

    Form form = Form::expression;
    std::uint32_t begin = 0;
    /// The names that it defines or declares.
    std::vector<Token> names;
    /// The value, or the declared shape.
    Code code;
    /// The words after a declared shape, such as `symmetric`.
    std::vector<Token> qualifiers;
    std::shared_ptr<const FunctionSyntax> function;
};

struct FunctionSyntax {
    Token name;
    std::vector<Token> parameters;
    /// Not empty; the last statement gives the result.
    std::vector<Statement> body;
};

/// One more than `depth`; throws Fault past `max_nesting`.
int deeper(int depth, std::uint32_t at);

}  // namespace teq::language
