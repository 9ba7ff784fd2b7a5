#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <teq/op_table.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// A function of expressions with a derivative rule of your own. Unlike a `CustomOp`, it is made of
/// other ops, so it is compiled and exported as they are.
class CustomFunction {
public:
    using Arguments = std::span<const Expr>;
    using Value = std::function<Expr(Arguments x)>;
    /// The change in y = f(x) as each x[k] changes by dx[k], to first order.
    using Differential = std::function<Expr(Arguments x, const Expr& y, Arguments dx)>;

    /// Derivatives by the arguments follow `rule`, at every order. Those by anything else that
    /// `value` uses, and all of them if there is no rule, follow `value`.
    CustomFunction(std::string name, int arity, Value value, Differential rule = {});

    Expr operator()(std::vector<Expr> arguments) const;
    template <std::convertible_to<Expr>... Operands>
    Expr operator()(const Operands&... arguments) const {
        return (*this)(std::vector<Expr>{Expr{arguments}...});
    }

private:
    std::string name_;
    int arity_;
    Value value_;
    Differential rule_;
};

/// A user-defined op, called like any other function of expressions. Its derivative rule returns
/// expressions, which may use the op itself, so it can be derived to any order.
class CustomOp {
public:
    /// An elementwise op: its `value` on numbers, and the `slope` dy/d(operand i) of a node y.
    static CustomOp pointwise(std::string name, int arity, decltype(OpInfo::value) value,
                              decltype(OpInfo::slope) slope);

    /// An op on whole tensors: the result's `shape`, a `kernel` that fills it, and a `pullback`.
    static CustomOp tensor(std::string name, int arity,
                           std::function<Shape(std::span<const Expr>)> shape,
                           decltype(OpInfo::kernel) kernel, decltype(OpInfo::pullback) pullback);

    template <std::convertible_to<Expr>... Operands>
    Expr operator()(const Operands&... operands) const {
        return make(Op::custom, {Expr{operands}...}, Custom{info_});
    }

private:
    explicit CustomOp(OpInfo row);

    std::shared_ptr<const OpInfo> info_;
};

TEQ_END_EXPORTED_NAMESPACE
