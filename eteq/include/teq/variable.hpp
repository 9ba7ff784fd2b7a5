#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <teq/expr.hpp>
#include <teq/tensor.hpp>

// What a `Session` reads and changes. Nothing here holds a current value.
TEQ_BEGIN_EXPORTED_NAMESPACE

/// An input that each run feeds. A named size, such as `Dim{"batch"}`, is taken from the feed.
inline Expr placeholder(std::string name, Shape shape = {}, DType dtype = DType::f32) {
    return symbol(std::move(name), std::move(shape), dtype);
}

struct VariableOptions {
    /// By default that of the initial value, or f32 if that is untyped, as `zeros` and numbers are.
    std::optional<DType> dtype{};
    /// Whether optimizers change it. They never change integers or booleans.
    bool trainable = true;
};

/// A tensor that keeps its value from run to run, distinct from every other variable. The initial
/// value may use random draws, and other variables, which stand for their own initial values.
Expr variable(std::string name, const Expr& initial, const VariableOptions& options = {});
Expr variable(std::string name, const Tensor& initial, const VariableOptions& options = {});
Expr variable(std::string name, double initial, const VariableOptions& options = {});

bool is_variable(const Expr& expr);
bool is_trainable(const Expr& expr);
/// The trainable variables that occur in the loss, in byte order of their names.
std::vector<Expr> trainable_variables(const Expr& loss);

/// New values for variables, which they all take together at the end of a run.
class Update {
public:
    struct Assignment {
        Expr variable;
        Expr value;

        friend bool operator==(const Assignment&, const Assignment&) = default;
    };

    /// Changes nothing.
    Update() = default;

    [[nodiscard]] std::span<const Assignment> assignments() const { return assignments_; }

private:
    friend TEQ_EXPORT Update assign(const Expr& variable, const Expr& value);
    friend TEQ_EXPORT Update group(const std::vector<Update>& updates);

    std::vector<Assignment> assignments_;
};

/// Gives a variable a value of its shape. Every read in the same run still sees the old one.
Update assign(const Expr& variable, const Expr& value);
/// All the updates as one.
Update group(const std::vector<Update>& updates);

TEQ_END_EXPORTED_NAMESPACE
