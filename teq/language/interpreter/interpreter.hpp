#pragma once

#include <unordered_map>

#include <teq/parse.hpp>
#include <teq/transform.hpp>

#include "teq/language/interpreter/builtins.hpp"
#include "teq/language/interpreter/scope.hpp"

namespace teq::language {

/// Runs statements, building the expressions that they denote. All its errors are Faults.
class Interpreter {
public:
    Interpreter(std::string_view source, const Builtins& builtins, const ParseOptions& options);

    /// Runs a statement in the current scope, and returns its value if it has one.
    Value execute(const Statement& statement);
    /// The program whose last statement this was, with the value that it gave.
    Program finish(const Statement& last, const Value& value);

    /// Brings the names of a finished program into scope.
    void adopt(const Program& program);
    /// The named tensors of the current scope.
    std::vector<Definition> definitions();

    /// Calls a function, which is a value or just a name, as if written at `span`.
    Value call(const Value& function, std::span<const Value> arguments, Span span);
    /// The tensor that a value stands for. An unbound name becomes a scalar variable.
    Expr tensor(const Value& value);
    /// The tensors in a tuple, or else the one that the value stands for.
    std::vector<Expr> tensors(const Value& value);
    /// The size that a value stands for. An undeclared scalar in it becomes a named size.
    Dim size(const Value& value);
    /// A size that is not negative.
    Dim axis_size(const Value& value);
    /// A whole number that is known now, and small enough for an axis, a step or a count.
    int fixed_integer(const Value& value);
    /// A value as an integer tensor.
    Expr indices(const Value& value);
    /// The same numbers in a form that keeps an i64 beside it exact; undefined unless all are
    /// whole.
    Expr whole_numbers(const Expr& constant);
    /// A new symbol that can be derived by, and will later be replaced by `argument`.
    Expr placeholder(const Expr& argument);
    /// Counts work that the program's length does not bound, and refuses too much of it.
    void count_expansion(std::size_t operations, Span span);

    /// Whether the value is a bare name that no statement declared or defined.
    [[nodiscard]] bool is_undeclared(const Value& value);
    [[nodiscard]] std::string_view source() const { return source_; }
    [[nodiscard]] const Builtins& builtins() const { return builtins_; }
    /// How a value was written, for a message.
    [[nodiscard]] std::string quote(const Value& value) const;
    void note(std::string remark);

private:
    void declare(const Statement& statement);
    Value define(const Statement& statement);
    Value run(const Code& code);
    Value step(const Instruction& instruction, std::span<Value> operands);
    Value atom(const Instruction& instruction);
    /// Gives an unbound name its default meaning, so that the value can be kept.
    Value resolved(const Value& value);
    /// No expression for a function, a tuple, or a list of parts that differ in shape.
    Expr tensor_if_any(const Value& value);
    Expr variable(std::string_view name, Span span);
    void refuse_subscripted(std::string_view name, Span span) const;
    Dim size_named(std::string_view name, Span span);
    std::optional<Dim> size_of(const Expr& expr, Span span);

    /// Looks at an instruction that is about to run. Returns the fault that its result would be if
    /// it were used as a matrix, or throws one.
    std::optional<Fault> doubt_about(const Instruction& instruction,
                                     std::span<const Value> operands);

    Value call_named(std::string_view name, std::span<const Value> arguments, Span span);
    Expr call_pointwise(const Builtin& builtin, std::span<const Value> arguments, Span span);
    Value call_user(UserFunction& function, std::span<const Value> arguments, Span span);
    Value run_body(UserFunction& function, std::span<const Value> arguments, Span span);
    void attach_rule(const std::shared_ptr<UserFunction>& rule);
    /// Runs the body, and makes one node of the result if the function has a derivative rule.
    Value run_function(UserFunction& function, std::span<const Value> arguments, Span span);
    Expr root_of(const Statement& last, const Value& value);

    std::string_view source_;
    const Builtins& builtins_;
    DType dtype_;
    Scope globals_;
    Scope* scope_ = &globals_;
    /// Keeps the memory of the last stack, so that a statement need not allocate one.
    std::vector<Value> spare_stack_;
    std::vector<std::string> notes_;
    /// What would be a fault if it were used as a matrix: powers of square matrices, with their
    /// multiples, transposes and sums with other matrices.
    std::unordered_map<Expr, Fault> doubtful_;
    /// Undeclared scalars that turned out to be sizes, with those sizes.
    Substitutions late_sizes_;
    /// The constants behind placeholders, which can still serve as sizes and indices.
    std::unordered_map<Expr, Expr> constant_arguments_;
    /// Whether a declared shape is being run, in which every new name is a size.
    bool declaring_ = false;
    int call_depth_ = 0;
    std::size_t expansion_limit_;
    std::size_t expanded_ = 0;
};

/// The element type that a declaration or a cast calls by this word.
std::optional<DType> dtype_named(std::string_view word);

/// Throws ValueError if another name stands for the same formula, unless as a copy of this one. A
/// derivative by either would count the uses of both.
void require_distinct(std::string_view name, std::span<const Definition> definitions);

}  // namespace teq::language
