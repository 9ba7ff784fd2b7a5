// An optimizer is a function from a variable and its gradient to an Update, which is built once
// like any other expression. Its state is kept in further variables, such as `w/NAME/m` for Adam's
// mean, so sessions and checkpoints need to know nothing of it.

#include <fmt/format.h>

#include <teq/communicator.hpp>
#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/movement.hpp>
#include <teq/optimizer.hpp>
#include <teq/pointwise.hpp>

#include "eteq/training/symbols.hpp"

namespace teq {
namespace training {
namespace {

/// A scalar setting in f64. A constant must lie in [0, limit); other values are the user's care.
Expr setting(std::string_view name, const Expr& value, const Number& limit = Number::infinity()) {
    if (!value.defined() || value.rank() != 0)
        throw ShapeError{fmt::format("{} must be a scalar", name)};
    if (const Number* number = uniform_value(value); number && !(*number >= 0 && *number < limit))
        throw ValueError{fmt::format("{} must lie in [0, {}), but it is {}", name,
                                     limit.to_string(), number->to_double())};
    return cast(value, DType::f64);
}

/// State that an optimizer keeps for a variable, starting at zero.
Expr state_for(const Expr& owner, std::string_view optimizer, std::string_view part,
               const Type& type) {
    return variable(fmt::format("{}/{}/{}", name_of(owner), optimizer, part), zeros(type.shape),
                    {.dtype = type.dtype, .trainable = false});
}

}  // namespace
}  // namespace training

Update GradientDescent::operator()(const Expr& variable, const Expr& gradient) const {
    training::require_variable(variable, "an optimizer");
    const Expr rate = cast(training::setting("learning_rate", learning_rate), variable.dtype());
    const Expr decay = cast(training::setting("momentum", momentum), variable.dtype());
    if (is_zero(momentum)) return assign(variable, variable - rate * gradient);

    const Expr velocity = training::state_for(variable, name, "velocity", variable.type());
    const Expr next = decay * velocity + gradient;
    return group({assign(velocity, next), assign(variable, variable - rate * next)});
}

Update Adam::operator()(const Expr& variable, const Expr& gradient) const {
    training::require_variable(variable, "an optimizer");
    const Expr rate = training::setting("learning_rate", learning_rate);
    const Expr b1 = training::setting("beta1", beta1, 1);
    const Expr b2 = training::setting("beta2", beta2, 1);
    const Expr floor = training::setting("epsilon", epsilon);
    const Expr m = training::state_for(variable, name, "m", variable.type());
    const Expr v = training::state_for(variable, name, "v", variable.type());
    const Expr steps = training::state_for(variable, name, "steps", {DType::i64});

    // Scalars are worked out in f64, since 1 - beta loses most of the digits of an f32.
    const auto narrow = [&](const Expr& scalar) { return cast(scalar, variable.dtype()); };
    const Expr next_m = narrow(b1) * m + narrow(1 - b1) * gradient;
    const Expr next_v = narrow(b2) * v + narrow(1 - b2) * gradient * gradient;
    const Expr t = cast(steps + 1, DType::f64);
    const Expr root_bias = sqrt(1 - pow(b2, t));
    const Expr change = narrow(rate * root_bias / (1 - pow(b1, t))) * next_m /
                        (sqrt(next_v) + narrow(floor * root_bias));
    return group({assign(m, next_m), assign(v, next_v), assign(steps, steps + 1),
                  assign(variable, variable - change)});
}

std::vector<Expr> gradients(const Expr& loss, const std::vector<Expr>& variables) {
    if (loss.defined() && loss.rank() != 0)
        throw ShapeError{
            fmt::format("a loss must be a scalar, but this one is {}", to_string(loss.shape())),
            "take its mean or its sum"};
    return derive(loss, variables);
}

Update apply_gradients(const std::vector<Expr>& variables, const std::vector<Expr>& gradients,
                       const Optimizer& optimizer) {
    if (variables.size() != gradients.size())
        throw ValueError{fmt::format("{} variables need as many gradients, but there are {}",
                                     variables.size(), gradients.size())};
    if (!optimizer) throw ValueError{"the optimizer is empty"};
    std::vector<Update> updates;
    for (std::size_t k = 0; k < variables.size(); ++k) {
        training::require_variable(variables[k], "an optimizer");
        if (!gradients[k].defined() || gradients[k].shape() != variables[k].shape())
            throw ShapeError{fmt::format("the gradient for {} must have its shape, {}",
                                         training::name_of(variables[k]),
                                         to_string(variables[k].shape()))};
        if (is_trainable(variables[k]) && !is_zero(gradients[k]))
            updates.push_back(
                optimizer(variables[k], mean_over_ranks(cast(gradients[k], variables[k].dtype()))));
    }
    if (updates.empty()) throw ValueError{"the loss depends on no trainable variable"};
    return group(updates);
}

Update minimize(const Expr& loss, const Optimizer& optimizer) {
    return minimize(loss, optimizer, trainable_variables(loss));
}

Update minimize(const Expr& loss, const Optimizer& optimizer, const std::vector<Expr>& variables) {
    std::vector<Expr> trainable;
    for (const Expr& variable : variables) {
        training::require_variable(variable, "minimize");
        if (is_trainable(variable)) trainable.push_back(variable);
    }
    return apply_gradients(trainable, gradients(loss, trainable), optimizer);
}

}  // namespace teq
