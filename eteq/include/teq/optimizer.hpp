#pragma once

#include <functional>
#include <string>
#include <vector>

#include <teq/variable.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// A rule for one step of one variable. It may make variables of its own to keep its state in.
using Optimizer = std::function<Update(const Expr& variable, const Expr& gradient)>;

/// velocity = momentum*velocity + gradient, and variable -= learning_rate*velocity.
/// Here and in `Adam`, a setting is any scalar expression, so it may be fed or follow a schedule.
struct GradientDescent {
    Expr learning_rate = 0.01;
    Expr momentum = 0;
    /// The state for a variable `w` is named `w/NAME/velocity`.
    std::string name = "descent";

    Update operator()(const Expr& variable, const Expr& gradient) const;
};

/// Kingma and Ba's rule: variable -= learning_rate*m/(sqrt(v) + epsilon), where m and v are running
/// means of the gradient and of its square, corrected for having started at 0.
struct Adam {
    Expr learning_rate = 1e-3;
    Expr beta1 = 0.9;
    Expr beta2 = 0.999;
    Expr epsilon = 1e-8;
    /// The state for a variable `w` is named `w/NAME/m`, `w/NAME/v` and `w/NAME/steps`.
    std::string name = "adam";

    Update operator()(const Expr& variable, const Expr& gradient) const;
};

/// The gradients of a scalar loss; zeros for a variable that it does not depend on.
std::vector<Expr> gradients(const Expr& loss, const std::vector<Expr>& variables);

/// One step along the given gradients, averaged over the session's ranks. Variables that are
/// frozen, or whose gradient is zero by construction, stay as they are.
Update apply_gradients(const std::vector<Expr>& variables, const std::vector<Expr>& gradients,
                       const Optimizer& optimizer);

/// One step down a scalar loss, for all its trainable variables.
Update minimize(const Expr& loss, const Optimizer& optimizer = Adam{});
/// The same for these variables alone.
Update minimize(const Expr& loss, const Optimizer& optimizer, const std::vector<Expr>& variables);

TEQ_END_EXPORTED_NAMESPACE
