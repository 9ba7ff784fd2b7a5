#pragma once

#include "teq/language/syntax/tree.hpp"

namespace teq::language {

/// What the parser needs to know of the built-in functions.
class Vocabulary {
public:
    virtual ~Vocabulary() = default;

    [[nodiscard]] virtual bool is_function(std::string_view name) const = 0;
    /// Whether it is exactly the name of a function such as `sin`, which few would give a variable.
    [[nodiscard]] virtual bool is_elementary(std::string_view name) const = 0;
    /// Whether a function's name may follow this word and a dot, as in `np.sin`.
    [[nodiscard]] virtual bool is_module(std::string_view word) const = 0;
    /// Throws Fault if the module in a called name has another function under it than the language.
    virtual void review_name(const Token& name) const = 0;
};

/// Reads a program one statement at a time; throws Fault. The texts in the statements live as long
/// as the parser and the source.
class Parser {
public:
    Parser(std::string_view source, const Vocabulary& vocabulary);

    /// Fills in the next statement; false if there is none.
    bool read(Statement& statement) { return read_until(Kind::end, statement); }

private:
    void advance();
    bool accept(Kind kind);
    void emit(Action action, const Token& token, std::uint32_t begin,
              std::uint32_t operand_count = 0);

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
    std::uint32_t items(Kind closing, void (Parser::*item)());
    void plain_item() { expression(); }

    /// The fault for `token` where an operand should begin.
    static Fault missing_operand(const Token& previous, const Token& token);
    /// The fault for `token` after a whole expression, which ended in `previous`.
    [[nodiscard]] Fault missing_operator(const Token& previous, const Token& token) const;

    std::string_view source_;
    const Vocabulary& vocabulary_;
    Lexer lexer_;
    Token previous_;
    Token token_;
    Code* code_ = nullptr;
    int brackets_ = 0;
    int depth_ = 0;
    bool trailing_comma_ = false;
};

}  // namespace teq::language
