// Reads statements. Each begins like an expression, and only a later sign tells what it is:
//
//     A, B: [n, n]     a declaration
//     w, V = eigh(A)   a definition
//     f(x) = x^2       a function
//
// So the left side is first read as code, and then taken back as names.

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <teq/parse.hpp>

#include "teq/language/syntax/parser.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq::language {
namespace {

using Form = Statement::Form;

bool is_plain_name(const Instruction& step) {
    return step.action == Action::atom && step.kind == Kind::name;
}

Token token_of(const Instruction& step) { return {step.kind, step.span, step.text}; }

bool mentions(const Code& code, std::string_view name) {
    return std::ranges::find(code, name, &Instruction::text) != code.end();
}

}  // namespace

int deeper(int depth, std::uint32_t at) {
    if (depth > max_nesting)
        throw Fault{
            at, fmt::format("this is nested more than {} deep, which is the limit", max_nesting),
            "give the inner parts names, as in r = A @ x - b"};
    return depth + 1;
}

Parser::Parser(std::string_view source, const Vocabulary& vocabulary)
    : source_{source}, vocabulary_{vocabulary}, lexer_{source} {
    advance();
}

void Parser::advance() {
    previous_ = token_;
    token_ = lexer_.next();
    while (brackets_ > 0 && token_.kind == Kind::line_end) token_ = lexer_.next();
}

bool Parser::accept(Kind kind) {
    if (token_.kind != kind) return false;
    advance();
    return true;
}

void Parser::skip_separators() {
    while (token_.kind == Kind::line_end || token_.kind == Kind::semicolon) advance();
}

/// On entry, `statement` holds the one before.
bool Parser::read_until(Kind closing, Statement& statement) {
    skip_separators();
    if (token_.kind == closing || token_.kind == Kind::end) return false;
    const Token first = token_;
    const bool may_continue = previous_.kind == Kind::line_end &&
                              statement.form == Form::definition &&
                              (first.kind == Kind::plus || first.kind == Kind::minus);
    const std::string_view last_defined = may_continue ? statement.names.back().text : "";

    statement.form = Form::expression;
    statement.begin = first.span.begin;
    statement.names.clear();
    statement.code.clear();
    statement.qualifiers.clear();
    code_ = &statement.code;

    // The left side of a definition or declaration looks like expressions until its = or :.
    expression();
    const Token last = previous_;
    const Token after = token_;
    while (is_plain_name(statement.code.back()) && accept(Kind::comma)) expression();
    if (token_.kind == Kind::assign && statement.code.back().action == Action::call) {
        read_function(statement);
    } else if (token_.kind == Kind::colon) {
        read_left_side(statement);
        read_declaration(statement);
    } else if (token_.kind == Kind::assign) {
        read_left_side(statement);
        statement.form = Form::definition;
        expression();
    } else if (after.kind == Kind::comma) {
        throw missing_operator(last, after);
    }

    const bool spaced = first.span.end < source_.size() && source_[first.span.end] == ' ';
    if (may_continue && spaced && !mentions(statement.code, last_defined))
        throw Fault{statement.begin,
                    "this line looks like the rest of the one before, which has ended",
                    "to go on over several lines, put the whole in brackets"};
    end_statement(closing, statement);
    return true;
}

/// Turns the code read so far into the statement's names, and moves past the sign after them.
void Parser::read_left_side(Statement& statement) {
    Code& code = statement.code;
    if (code.back().action == Action::tuple && code.size() > 1) code.pop_back();
    for (const Instruction& step : code) {
        if (step.action == Action::atom && step.kind != Kind::name && step.kind != Kind::number &&
            code.size() == 1)
            throw Fault{step.at, fmt::format("{} is reserved", abridged(step.text)),
                        "choose another name"};
        if (!is_plain_name(step)) throw missing_operator(previous_, token_);
        statement.names.push_back(token_of(step));
    }
    code.clear();
    advance();
}

void Parser::read_declaration(Statement& statement) {
    statement.form = Form::declaration;
    const Token bracket = token_;
    if (bracket.kind != Kind::open_square && bracket.kind != Kind::name)
        throw Fault{bracket.span.begin, "a declaration needs a shape in square brackets",
                    "write A: [m, n] for a matrix, or a = ... to define a name"};
    const std::uint32_t rank =
        bracket.kind == Kind::name ? 0 : items(Kind::close_square, &Parser::plain_item);
    emit(Action::list, bracket, bracket.span.begin, rank);
    while (accept(Kind::name)) statement.qualifiers.push_back(previous_);
}

void Parser::read_function(Statement& statement) {
    auto function = std::make_shared<FunctionSyntax>();
    function->name = token_of(statement.code.back());
    statement.code.pop_back();
    std::set<std::string_view> seen;
    for (const Instruction& step : statement.code) {
        if (!is_plain_name(step))
            throw Fault{step.span.begin, "the parameters of a function must be names",
                        "write f(x, y) = ... to define a function, and == to compare"};
        if (!seen.insert(step.text).second)
            throw Fault{step.at, fmt::format("the parameter {} appears twice", abridged(step.text)),
                        "rename one"};
        function->parameters.push_back(token_of(step));
    }
    advance();

    Statement inner;
    const Token brace = token_;
    if (accept(Kind::open_curly)) {
        depth_ = deeper(depth_, brace.span.begin);
        while (read_until(Kind::close_curly, inner)) function->body.push_back(inner);
        --depth_;
        if (!accept(Kind::close_curly))
            throw Fault{brace.span.begin, "this { is never closed", "add a }"};
        if (function->body.empty() || inner.form == Form::function ||
            inner.form == Form::declaration)
            throw Fault{previous_.span.begin, "a block must end in an expression",
                        "add the function's result"};
    } else {
        code_ = &inner.code;
        expression();
        function->body.push_back(std::move(inner));
    }
    statement.form = Form::function;
    statement.function = std::move(function);
}

void Parser::end_statement(Kind closing, const Statement& statement) {
    const auto is_last = [&] { return token_.kind == closing || token_.kind == Kind::end; };
    if (token_.kind != Kind::line_end && token_.kind != Kind::semicolon && !is_last())
        throw missing_operator(previous_, token_);
    skip_separators();
    if (statement.form == Form::expression && !is_last())
        throw Fault{statement.begin,
                    "this expression is not used: only the last statement is the result",
                    "name it, make it a # comment, or put a formula of several lines in brackets"};
}

}  // namespace teq::language
