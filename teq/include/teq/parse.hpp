#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <teq/error.hpp>
#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// The longest program that `parse` reads, in bytes.
inline constexpr std::size_t max_program_bytes = std::size_t{1} << 28U;
/// How deep brackets, signs, powers, blocks and calls of user functions may nest.
inline constexpr int max_nesting = 200;
/// How many operations the calls of user functions and large derivatives may expand to, besides
/// 16 for each byte of the program.
inline constexpr std::size_t max_expansion = 2'000'000;

struct ParseOptions {
    /// The element type of every variable whose declaration names none.
    DType dtype = DType::f64;
};

/// A name that a program gave to an expression.
struct Definition {
    std::string name;
    Expr value;
    /// The name under which the value was first defined: `a` for `b = a`, and otherwise its own.
    std::string first_name{};
};

/// What a program says.
struct Program {
    /// The value of the last statement.
    Expr root;
    /// Every variable that is declared or mentioned, in byte order of the names.
    std::vector<Expr> symbols;
    /// Every named size, sorted.
    std::vector<std::string> sizes;
    /// The named tensors in order of first definition, each with its last value.
    std::vector<Definition> definitions;
    /// Remarks on what is valid but may not be what was meant.
    std::vector<std::string> notes;

    /// The variable or named tensor; throws ValueError, suggesting the nearest name.
    [[nodiscard]] Expr find(std::string_view name) const;
    /// The same, or an expression of those names, such as `x[0]` or `[a, b]`. It refuses what no
    /// derivative can be taken by: constants, integers, and one of two names for the same formula.
    [[nodiscard]] Expr target(std::string_view name) const;
};

/// A fault in a program, and where it is.
class ParseError : public Error {
public:
    /// The fault is `offset` bytes into `text`.
    ParseError(const std::string& cause, std::string hint, std::string_view text,
               std::size_t offset);

    /// Lines and columns count from 1; a column is one character.
    [[nodiscard]] std::size_t line() const noexcept { return line_; }
    [[nodiscard]] std::size_t column() const noexcept { return column_; }
    /// The line at fault; of a long one, the part around the fault.
    [[nodiscard]] const std::string& source_line() const noexcept { return source_line_; }
    /// Three lines: the cause, the source line, and a caret with the hint.
    [[nodiscard]] std::string report() const;

private:
    std::size_t line_ = 1;
    std::size_t column_ = 1;
    std::size_t caret_ = 0;
    bool several_lines_ = false;
    std::string source_line_;
};

/// Reads a program, as in `parse("A: [m, n]; x: [n]; sum((A @ x)^2)")`; throws ParseError.
/// The language is described in docs/language.md.
Program parse(std::string_view text, const ParseOptions& options = {});

/// A name as a program must write it: as it is, or between backquotes if it is not a plain name.
std::string quote_name(std::string_view name);

TEQ_END_EXPORTED_NAMESPACE
