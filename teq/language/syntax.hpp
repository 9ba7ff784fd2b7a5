#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "teq/language/lexer.hpp"

namespace teq::language {

/// What an instruction does with the values on top of the stack.
enum class Action : std::uint8_t {
    atom,       // pushes a name, number, text or reserved word
    prefix,     // applies a sign to one value
    infix,      // applies an operator to two
    link,       // compares two and keeps the second on top, for a < b < c
    attribute,  // .T, .mT or .shape
    subscript,  // indexes a value by `count` more
    call,       // calls `text` on `count` arguments
    list,       // gathers `count` values, as do the next three
    tuple,
    slice,
    keyword,
};

/// One step of an expression in postfix order, so that running it needs no recursion.
struct Instruction {
    Action action;
    /// The kind of the token that it comes from, its offset and its text.
    Kind kind;
    std::uint32_t at;
    std::string_view text;
    /// The whole subexpression.
    Span span;
    std::uint32_t count = 0;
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

/// Reads a program one statement at a time; throws Fault. The texts in the statements live as long
/// as the reader and the source.
class Reader {
public:
    explicit Reader(std::string_view source);

    /// Fills in the next statement; false if there is none.
    bool read(Statement& statement);

private:
    void advance();
    bool accept(Kind kind);
    void emit(Action action, const Token& token, std::uint32_t begin, std::uint32_t count = 0);

    bool read_until(Kind closing, Statement& statement);
    void skip_separators();
    void read_left_side(Statement& statement);
    void read_declaration(Statement& statement);
    void read_function(Statement& statement);
    void end_statement(Kind closing, const Statement& statement);

    void expression(int least_precedence = 1);
    void unary();
    void postfix();
    void atom();
    void name_or_call();
    void attribute(std::uint32_t begin);
    void argument();
    void subscript();
    /// Reads items between brackets, where line ends are blanks, and returns how many.
    std::uint32_t items(Kind closing, void (Reader::*item)());
    void plain_item() { expression(); }

    std::string_view source_;
    Lexer lexer_;
    Token previous_;
    Token token_;
    Code* code_ = nullptr;
    int brackets_ = 0;
    int depth_ = 0;
    bool trailing_comma_ = false;
};

/// Counts one level of nesting while it lives; throws Fault past `max_nesting`.
class Nesting {
public:
    Nesting(int& depth, std::uint32_t at);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

private:
    int& depth_;
};

}  // namespace teq::language
