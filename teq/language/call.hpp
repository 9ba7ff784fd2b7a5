#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <teq/convolution.hpp>
#include <teq/reduce.hpp>

#include "teq/language/functions.hpp"
#include "teq/language/interpreter.hpp"

namespace teq::language {

/// One parameter of a function.
struct Slot {
    std::string_view name;
    bool optional = false;
    /// Takes all remaining positional arguments; those after it are given by keyword.
    bool variadic = false;
};

struct Signature {
    std::string_view function;
    /// The parameters as a message shows them.
    std::string text;
    std::vector<Slot> slots;
};

/// The arguments for each slot, matched as Python does; throws Fault if they do not fit.
std::vector<std::vector<const Value*>> match_arguments(const Signature& signature,
                                                       std::span<const Value> arguments,
                                                       std::string_view source, Span span);

/// A call of a built-in function, whose arguments are read by the names of its parameters.
class Call {
public:
    Call(Interpreter& interpreter, const Builtin& builtin, std::string_view typed_name,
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
    std::string_view typed_name_;
    Span span_;
    Signature signature_;
    std::span<const Value> arguments_;
    std::vector<std::vector<const Value*>> matched_;
};

}  // namespace teq::language
