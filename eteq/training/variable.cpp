// A variable is a symbol that carries its initial value, and an Update is a list of new values for
// variables. Neither changes anything. The current values are in a session's Store.

#include <algorithm>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/evaluate.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>
#include <teq/variable.hpp>

#include "eteq/tensor/elements.hpp"
#include "eteq/training/generator.hpp"
#include "eteq/training/symbols.hpp"
#include "teq/ir/lists.hpp"

namespace teq {
namespace training {
namespace {

Expr make_variable(std::string name, Shape shape, Tensor initial, bool trainable) {
    if (name.empty()) throw ValueError{"a variable needs a name"};
    Type type{initial.dtype(), std::move(shape)};
    const auto data = std::make_shared<VariableData>();
    data->initial = std::move(initial);
    data->trainable = trainable && is_real(type.dtype);
    return make(Op::symbol, {},
                Symbol{.name = std::move(name), .type = std::move(type), .data = data});
}

/// Draws depend on the variable's name, so that variables made alike start differently.
Tensor evaluate_initial(const std::string& name, const Expr& initial) {
    // Bindings tell symbols apart by name, which those of variables and draws may share.
    Substitutions stand_ins;
    Bindings bindings;
    const auto bind = [&](const Expr& input, Tensor value) {
        bindings.set(stand_ins.emplace_back(input, fresh_symbol(input.type())).second,
                     std::move(value));
    };
    Streams streams{symbol(name).hash()};
    const Graph graph{initial};
    for (const Expr& input : graph) {
        if (is_variable(input)) {
            bind(input, initial_value(input));
        } else if (const auto* draw = data_of<DrawData>(input)) {
            Tensor numbers = Tensor::uninitialized(input.dtype(), extents(input.shape()), name);
            streams.next(*draw).fill(numbers, 0);
            bind(input, std::move(numbers));
        } else if (input.op() == Op::symbol) {
            throw ValueError{fmt::format("the initial value of {} depends on the placeholder {}",
                                         name, name_of(input)),
                             "start it at zeros, and run an assignment"};
        }
    }
    return evaluate(substitute(initial, stand_ins), bindings);
}

}  // namespace

std::string mention(const Expr& expr) {
    if (!expr.defined()) return "an undefined expression";
    return expr.op() == Op::symbol ? name_of(expr) : "the result of " + expr.info().name;
}

void require_variable(const Expr& expr, std::string_view function) {
    if (!is_variable(expr))
        throw ValueError{
            fmt::format("{} needs a variable, but {} is not one", function, mention(expr))};
}

Tensor initial_value(const Expr& variable) {
    const Tensor& initial = data_of<VariableData>(variable)->initial;
    if (initial.rank() == variable.rank()) return initial;
    Tensor value =
        Tensor::uninitialized(variable.dtype(), extents(variable.shape()), name_of(variable));
    with_elements(value, [&]<class T>(std::span<T> entries) {
        std::ranges::fill(entries, initial.data<T>().front());
    });
    return value;
}

std::vector<Expr> variables_under(std::span<const Expr> roots) {
    const Graph graph{roots};
    std::vector<Expr> variables;
    for (const Expr& node : graph)
        if (is_variable(node)) variables.push_back(node);
    std::ranges::stable_sort(variables, {}, name_of);
    return variables;
}

}  // namespace training

Expr variable(std::string name, const Expr& initial, const VariableOptions& options) {
    if (!initial.defined()) throw ValueError{fmt::format("{} needs an initial value", name)};
    if (!std::ranges::all_of(initial.shape(), [](const Dim& n) { return n.literal().has_value(); }))
        throw ShapeError{fmt::format("a variable needs fixed sizes, but {} would be {}", name,
                                     to_string(initial.shape()))};
    const DType dtype =
        options.dtype.value_or(initial.dtype() == DType::untyped ? DType::f32 : initial.dtype());
    const Number* uniform = uniform_value(initial);
    const Tensor value =
        training::evaluate_initial(name, uniform ? cast(*uniform, initial.dtype()) : initial);
    return training::make_variable(std::move(name), initial.shape(), value.cast(dtype),
                                   options.trainable);
}

Expr variable(std::string name, const Tensor& initial, const VariableOptions& options) {
    return training::make_variable(
        std::move(name), {initial.extents().begin(), initial.extents().end()},
        initial.cast(options.dtype.value_or(initial.dtype())), options.trainable);
}

Expr variable(std::string name, double initial, const VariableOptions& options) {
    return variable(std::move(name), Expr{initial}, options);
}

bool is_variable(const Expr& expr) {
    return training::data_of<training::VariableData>(expr) != nullptr;
}

bool is_trainable(const Expr& expr) {
    return is_variable(expr) && training::data_of<training::VariableData>(expr)->trainable;
}

std::vector<Expr> trainable_variables(const Expr& loss) {
    if (!loss.defined()) throw ValueError{"the loss is an undefined expression"};
    std::vector<Expr> variables = training::variables_under({&loss, 1});
    std::erase_if(variables, std::not_fn(is_trainable));
    return variables;
}

Update assign(const Expr& variable, const Expr& value) {
    training::require_variable(variable, "assign");
    if (!value.defined()) throw ValueError{"assign was given an undefined expression"};
    const Number* constant = uniform_value(value);
    const bool converts = value.dtype() == variable.dtype() ||
                          (is_real(value.dtype()) && is_real(variable.dtype())) ||
                          (constant != nullptr && constant->is_integer());
    if (!converts || value.shape() != variable.shape())
        throw ShapeError{fmt::format("{} is {}, so it cannot be assigned a value that is {}",
                                     training::name_of(variable), to_string(variable.type()),
                                     to_string(value.type())),
                         converts ? "" : "convert the value with cast"};
    Update update;
    update.assignments_.push_back({variable, cast(value, variable.dtype())});
    return update;
}

Update group(const std::vector<Update>& updates) {
    Update all;
    for (const Update& update : updates) append(all.assignments_, update.assignments_);
    return all;
}

}  // namespace teq
