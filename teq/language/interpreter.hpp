#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <teq/parse.hpp>
#include <teq/transform.hpp>

#include "teq/language/powers.hpp"
#include "teq/language/scope.hpp"

namespace teq::language {

/// Runs statements, building the expressions that they denote. All its errors are Faults.
class Interpreter {
public:
    Interpreter(std::string_view source, const ParseOptions& options);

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
    /// The size that a value stands for. An undeclared scalar in it becomes a named size.
    Dim size(const Value& value);
    /// A value as an integer tensor.
    Expr indices(const Value& value);
    /// The same numbers in a form that keeps an i64 beside it exact; undefined unless all are
    /// whole.
    Expr whole_numbers(const Expr& constant);
    /// A new symbol that can be derived by, and will later be replaced by `argument`.
    Expr stand_in(const Expr& argument);
    /// Counts work that the program's length does not bound, and refuses too much of it.
    void count_expansion(std::size_t operations, Span span);

    /// Whether the value is a bare name that no statement declared or defined.
    [[nodiscard]] bool is_undeclared(const Value& value);
    [[nodiscard]] std::string_view source() const { return source_; }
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
    Value settled(const Value& value);
    /// No expression for a function, a tuple, or a list of parts that differ in shape.
    Expr tensor_if_any(const Value& value);
    Expr variable(std::string_view name, Span span);
    void refuse_subscripted(std::string_view name, Span span) const;
    Dim size_named(std::string_view name, Span span);
    std::optional<Dim> size_of(const Expr& expr, Span span);

    Value call_named(std::string_view name, std::span<const Value> arguments, Span span);
    Value call_user(UserFunction& function, std::span<const Value> arguments, Span span);
    Value run_body(UserFunction& function, std::span<const Value> arguments, Span span);
    Value substituted(const Value& value, const Substitutions& substitutions);
    Expr root_of(const Statement& last, const Value& value);

    std::string_view source_;
    DType dtype_;
    Scope globals_;
    Scope* scope_ = &globals_;
    std::vector<Value> spare_stack_;
    std::vector<std::string> notes_;
    PowerReview powers_{*this};
    /// Undeclared scalars that turned out to be sizes, with those sizes.
    Substitutions late_sizes_;
    std::unordered_map<Expr, Expr> constant_arguments_;
    bool declaring_ = false;
    int call_depth_ = 0;
    std::size_t expansion_limit_;
    std::size_t expanded_ = 0;
};

/// Throws ValueError if another name stands for the same formula, unless as a copy of this one. A
/// derivative by either would count the uses of both.
void require_distinct(std::string_view name, std::span<const Definition> definitions);

}  // namespace teq::language
