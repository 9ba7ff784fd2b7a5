// Reads expressions by precedence climbing, with Python's precedence, and emits each instruction
// after its operands. `-x^2` is `x, 2, ^, -`. A chain of comparisons is Python's too:
// `a < b < c` is `a, b, link <, c, <, &`, where the link leaves b on the stack.

#include <fmt/format.h>

#include "teq/language/syntax/parser.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq::language {
namespace {

constexpr int comparison = 1;

/// Python's, or 0 for what is no infix operator. Powers bind tighter than signs, so are not here.
int precedence(Kind kind) {
    switch (kind) {
        case Kind::less:
        case Kind::less_equal:
        case Kind::greater:
        case Kind::greater_equal:
        case Kind::equal:
        case Kind::not_equal: return comparison;
        case Kind::bar: return 2;
        case Kind::ampersand: return 3;
        case Kind::plus:
        case Kind::minus: return 4;
        case Kind::star:
        case Kind::times:
        case Kind::slash:
        case Kind::floor_slash:
        case Kind::percent:
        case Kind::at: return 5;
        default: return 0;
    }
}

bool is_attribute(std::string_view word) { return word == "T" || word == "mT" || word == "shape"; }

/// The token for a value such as `np.pi`.
Token module_constant(const Token& word, std::string_view whole) {
    const std::string name = lower_case(word.text);
    if (name == "pi") return {Kind::pi, word.span};
    if (name == "inf") return {Kind::infinity, word.span};
    if (name == "newaxis") return {Kind::none, word.span};
    throw Fault{word.span.begin, fmt::format("{} is not a value of the language", abridged(whole)),
                name == "e"     ? "write exp(1), or exp(x) for a power of it"
                : name == "nan" ? "write 0/0"
                                : "to call a function, add its arguments in brackets"};
}

}  // namespace

void Parser::emit(Action action, const Token& token, std::uint32_t begin,
                  std::uint32_t operand_count) {
    code_->push_back({action,
                      token.kind,
                      token.span.begin,
                      token.text,
                      {begin, previous_.span.end},
                      operand_count});
}

std::uint32_t Parser::items(Kind closing, void (Parser::*item)()) {
    const Token opening = token_;
    ++brackets_;
    advance();
    std::uint32_t count = 0;
    bool comma = false;
    while (token_.kind != closing && token_.kind != Kind::end && (count == 0 || comma)) {
        (this->*item)();
        ++count;
        comma = accept(Kind::comma);
    }
    trailing_comma_ = comma;
    --brackets_;
    if (accept(closing)) return count;

    const bool on_a_later_line = Span{previous_.span.end, token_.span.begin}.in(source_).find(
                                     '\n') != std::string_view::npos;
    const bool stopped = token_.kind == Kind::end || token_.kind == Kind::close_round ||
                         token_.kind == Kind::close_square || token_.kind == Kind::close_curly ||
                         (token_.kind == Kind::semicolon && closing == Kind::close_round);
    if (!stopped && !on_a_later_line) throw missing_operator(previous_, token_);
    throw Fault{opening.span.begin, fmt::format("this {} is never closed", opening.text),
                fmt::format("add a {}", closing == Kind::close_round ? ')' : ']')};
}

void Parser::expression(int least_precedence) {
    const std::uint32_t begin = token_.span.begin;
    unary();
    std::uint32_t links = 0;
    while (precedence(token_.kind) >= least_precedence) {
        const Token sign = token_;
        advance();
        expression(precedence(sign.kind) + 1);
        const bool linked =
            precedence(sign.kind) == comparison && precedence(token_.kind) == comparison;
        emit(linked ? Action::link : Action::infix, sign, begin, 2);
        links += linked ? 1 : 0;
    }
    for (; links > 0; --links) emit(Action::infix, {Kind::ampersand, {begin, begin}}, begin, 2);
}

void Parser::unary() {
    const Token first = token_;
    depth_ = deeper(depth_, first.span.begin);
    if (accept(Kind::minus) || accept(Kind::plus) || accept(Kind::tilde)) {
        unary();
        emit(Action::prefix, first, first.span.begin, 1);
    } else {
        postfix();
        if (const Token sign = token_; accept(Kind::power)) {
            unary();
            emit(Action::infix, sign, first.span.begin, 2);
        }
    }
    --depth_;
}

void Parser::postfix() {
    const std::uint32_t begin = token_.span.begin;
    atom();
    while (true) {
        const Token sign = token_;
        if (sign.kind == Kind::open_square) {
            emit(Action::subscript, sign, begin, 1 + items(Kind::close_square, &Parser::subscript));
        } else if (accept(Kind::dot)) {
            attribute(begin);
        } else if (accept(Kind::transposed)) {
            emit(Action::attribute, {Kind::name, sign.span, "T"}, begin, 1);
        } else if (accept(Kind::superscript)) {
            emit(Action::atom, {Kind::number, sign.span, sign.text}, sign.span.begin);
            emit(Action::infix, sign, begin, 2);
        } else {
            return;
        }
    }
}

void Parser::attribute(std::uint32_t begin) {
    const Token word = token_;
    if (word.kind == Kind::name && is_attribute(word.text)) {
        advance();
        emit(Action::attribute, word, begin, 1);
        return;
    }
    const std::string operand = abridged(Span{begin, previous_.span.begin}.in(source_));
    throw Fault{previous_.span.begin, "only T, mT or shape can follow a dot",
                word.kind == Kind::name && vocabulary_.is_function(word.text)
                    ? fmt::format("write {}({}), and name any further arguments, as in axis=0",
                                  word.text, operand)
                    : "write * for a product, or @ for a dot product"};
}

void Parser::atom() {
    const Token first = token_;
    switch (first.kind) {
        case Kind::name: name_or_call(); return;
        case Kind::number:
        case Kind::text:
        case Kind::pi:
        case Kind::infinity:
        case Kind::none:
        case Kind::yes:
        case Kind::no:
        case Kind::ellipsis:
            advance();
            emit(Action::atom, first, first.span.begin);
            return;
        case Kind::open_square:
            emit(Action::list, first, first.span.begin,
                 items(Kind::close_square, &Parser::plain_item));
            return;
        case Kind::open_round:
            if (const std::uint32_t count = items(Kind::close_round, &Parser::plain_item);
                count != 1 || trailing_comma_)
                emit(Action::tuple, first, first.span.begin, count);
            else
                code_->back().span = {first.span.begin, previous_.span.end};
            return;
        default: throw missing_operand(previous_, first);
    }
}

void Parser::name_or_call() {
    Token name = token_;
    const std::uint32_t begin = name.span.begin;
    advance();
    for (Token word = name; token_.kind == Kind::dot && vocabulary_.is_module(word.text);) {
        advance();
        if (is_attribute(token_.text) && word.span.begin == begin) {
            emit(Action::atom, name, begin);
            code_->back().span = name.span;
            attribute(begin);
            return;
        }
        word = token_;
        advance();
        name.span.end = word.span.end;
        name.text = name.span.in(source_);
        if (token_.kind != Kind::open_round && !vocabulary_.is_module(word.text)) {
            emit(Action::atom, module_constant(word, name.text), begin);
            return;
        }
    }
    if (token_.kind == Kind::open_round) {
        vocabulary_.review_name(name);
        emit(Action::call, name, begin, items(Kind::close_round, &Parser::argument));
        return;
    }
    // Anyone who writes `exp -x` means a call, and not a difference.
    if (token_.kind == Kind::minus && token_.span.begin > name.span.end &&
        !source_.substr(token_.span.end).starts_with(' ') && vocabulary_.is_elementary(name.text))
        throw Fault{token_.span.begin,
                    fmt::format("{} needs brackets round its argument", name.text),
                    fmt::format("write {0}(-x), or {0} - x if it is a variable", name.text)};
    emit(Action::atom, name, begin);
}

void Parser::argument() {
    const Token first = token_;
    expression();
    if (first.kind != Kind::name || previous_.span.begin != first.span.begin ||
        !accept(Kind::assign))
        return;
    code_->back().kind = Kind::text;
    expression();
    emit(Action::keyword, first, first.span.begin, 2);
}

void Parser::subscript() {
    const Token first = token_;
    const auto bound = [&] {
        if (token_.kind == Kind::colon || token_.kind == Kind::comma ||
            token_.kind == Kind::close_square)
            emit(Action::atom, {Kind::none, token_.span}, previous_.span.end);
        else
            expression();
    };
    if (first.kind == Kind::colon)
        bound();
    else
        expression();
    std::uint32_t count = 1;
    for (; count < 3 && accept(Kind::colon); ++count) bound();
    if (count > 1) emit(Action::slice, first, first.span.begin, count);
}

}  // namespace teq::language
