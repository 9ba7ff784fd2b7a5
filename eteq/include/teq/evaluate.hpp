#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include <teq/expr.hpp>
#include <teq/view.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// Values for inputs, as in `{{"x", 2.0}, {w, weights}}`. An input is a symbol, found by its name,
/// or any other subexpression, which is then not computed.
class Bindings {
public:
    using Input = std::variant<std::string, Expr>;
    using ByName = std::map<std::string, Tensor, std::less<>>;
    struct Entry {
        Input input;
        Tensor value;
    };

    Bindings() = default;
    Bindings(std::initializer_list<Entry> entries);

    /// Gives an input its value, in place of any that it had.
    void set(const Input& input, Tensor value);
    /// The value of an expression, or null if it has none.
    [[nodiscard]] const Tensor* find(const Expr& expr) const;
    /// The values of the symbols.
    [[nodiscard]] const ByName& by_name() const { return by_name_; }

private:
    ByName by_name_;
    std::unordered_map<Expr, Tensor> by_expr_;
};

/// The values of the roots, by the reference evaluator: plain loops in double, rounded to each
/// node's type. Named sizes come from the values and `sizes`. Unused bindings are ignored.
std::vector<Tensor> evaluate(const std::vector<Expr>& roots, const Bindings& bindings = {},
                             const Sizes& sizes = {});
Tensor evaluate(const Expr& root, const Bindings& bindings = {}, const Sizes& sizes = {});

/// `known`, plus the named sizes that one value per input implies. Throws ValueError if a value is
/// misshapen, if sizes conflict, or if a symmetric symbol's value is not symmetric.
Sizes infer_sizes(std::span<const Expr> inputs, std::span<const TensorView> values,
                  Sizes known = {});
/// The same for inputs whose values are looked up in `bindings`.
Sizes infer_sizes(std::span<const Expr> inputs, const Bindings& bindings, Sizes known = {});

/// The type of untyped values in a graph with these inputs: their widest float type, or else f64.
DType untyped_dtype(std::span<const Expr> inputs);

TEQ_END_EXPORTED_NAMESPACE
