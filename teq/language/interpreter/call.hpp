#pragma once

#include <teq/convolution.hpp>
#include <teq/reduce.hpp>

#include "teq/language/interpreter/interpreter.hpp"

namespace teq::language {

/// A call of a built-in function, whose arguments are read by the names of its parameters.
class Call {
public:
    Call(Interpreter& interpreter, const Signature& signature, std::string_view typed_name,
         std::span<const Value> arguments, Span span);

    /// Whether the argument is given, and is not None.
    [[nodiscard]] bool has(std::string_view name) const;
    /// Whether it is given as None, which need not be its default.
    [[nodiscard]] bool is_none(std::string_view name) const;
    /// Whether it is given without its keyword.
    [[nodiscard]] bool is_positional(std::string_view name) const;
    [[nodiscard]] std::size_t argument_count() const { return arguments_.size(); }
    [[nodiscard]] const Value& value(std::string_view name) const;

    [[nodiscard]] Expr tensor(std::string_view name = "x") const {
        return interpreter_.tensor(value(name));
    }
    /// The tensors in a list or a tuple, or those that a variadic parameter took.
    [[nodiscard]] std::vector<Expr> tensors(std::string_view name) const;
    [[nodiscard]] Dim size(std::string_view name) const { return interpreter_.size(value(name)); }
    /// One size or several; none if the argument is left out.
    [[nodiscard]] Shape shape(std::string_view name, bool may_be_negative = false) const;
    [[nodiscard]] int integer(std::string_view name, int otherwise) const;
    /// One integer or several; none if the argument is left out.
    [[nodiscard]] std::vector<int> integers(std::string_view name) const;
    /// The `axis` argument.
    [[nodiscard]] Axes axes(const Axes& otherwise = {}) const;
    /// The `stride`, `dilation`, `padding` and `padding_after` arguments.
    [[nodiscard]] Sliding sliding() const;
    /// True or False, and false if it is left out.
    [[nodiscard]] bool flag(std::string_view name) const;
    [[nodiscard]] std::string_view text(std::string_view name) const;

    /// The function's name as it was written, such as `np.max`.
    [[nodiscard]] std::string_view typed_name() const { return typed_name_; }
    [[nodiscard]] Interpreter& interpreter() const { return interpreter_; }
    [[nodiscard]] Span span() const { return span_; }
    /// A fault at one of the arguments.
    [[nodiscard]] Fault fault(std::string_view name, const std::string& cause,
                              std::string hint) const;

private:
    [[nodiscard]] const std::vector<const Value*>& given(std::string_view name) const;
    /// The items of a list or tuple, or else the arguments themselves.
    [[nodiscard]] std::vector<const Value*> spread(std::string_view name) const;

    Interpreter& interpreter_;
    const Signature& signature_;
    std::string_view typed_name_;
    Span span_;
    std::span<const Value> arguments_;
    Signature::Match matched_;
};

}  // namespace teq::language
