// The functions that take a function or a derivative. A function that is passed in is called once,
// on symbols, and the library transforms what it built: `vmap(f, xs)` calls f on a symbol for one
// row of xs, and then maps that expression over all the rows.

#include <array>

#include <fmt/format.h>

#include <teq/derive.hpp>
#include <teq/loop.hpp>

#include "teq/builders/loop.hpp"
#include "teq/ir/fit.hpp"
#include "teq/language/functions/table.hpp"
#include "teq/language/interpreter/call.hpp"

namespace teq::language {
namespace {

/// A program may take any number of derivatives that have fewer operations than this.
constexpr std::size_t large_derivative = 50'000;

/// Calls the function that an argument names, and returns its tensor or the parts of its tuple.
std::vector<Expr> results_of(const Call& call, std::string_view function,
                             std::span<const Expr> arguments) {
    std::vector<Value> values;
    for (const Expr& argument : arguments) values.emplace_back(argument, call.span());
    Interpreter& interpreter = call.interpreter();
    return interpreter.tensors(interpreter.call(call.value(function), values, call.span()));
}

Expr result_of(const Call& call, std::string_view function, std::span<const Expr> arguments) {
    const std::vector<Expr> results = results_of(call, function, arguments);
    if (results.size() != 1)
        throw call.fault(
            function, fmt::format("{} needs a function that gives one tensor", call.typed_name()),
            "join the parts with stack or concat");
    return results.front();
}

using Derivative = Expr (*)(const Call&, const Expr& f, const Expr& x);

/// `f` is an expression in which x occurs, or a function, whose derivative is then taken at x.
template <Derivative derivative>
Expr derived(const Call& call) {
    Interpreter& interpreter = call.interpreter();
    const Value& f = call.value("f");
    const auto* name = f.as<Unbound>();
    const Expr x = call.tensor();
    Expr result;
    if (f.is_function() || (name != nullptr && interpreter.builtins().is_function(name->name))) {
        const Expr point = interpreter.placeholder(x);
        result =
            substitute(derivative(call, result_of(call, "f", {&point, 1}), point), {{point, x}});
    } else if (x.has_inputs() && is_real(x.dtype())) {
        if (const Value& target = call.value("x"); !target.first_name.empty())
            require_distinct(target.span.in(interpreter.source()), interpreter.definitions());
        result = derivative(call, call.tensor("f"), x);
    } else {
        throw call.fault("x",
                         fmt::format("no derivative can be taken by {}, which is {}",
                                     interpreter.quote(call.value("x")),
                                     x.has_inputs() ? "not a real number" : "a constant"),
                         "give a variable, or an expression that depends on one");
    }
    if (const std::size_t size = Graph{result}.size(); size > large_derivative)
        interpreter.count_expansion(size, call.span());
    return result;
}

Expr gradient_of(const Call& call, const Expr& f, const Expr& x) {
    if (f.rank() != 0)
        throw call.fault(
            "f",
            fmt::format("grad needs a scalar, but {} is {}",
                        call.interpreter().quote(call.value("f")), to_string(f.shape())),
            "write jacobian(f, x), or grad(sum(f), x)");
    return derive(f, x);
}
Expr jacobian_of(const Call& /*call*/, const Expr& f, const Expr& x) { return jacobian(f, x); }
Expr hessian_of(const Call& /*call*/, const Expr& f, const Expr& x) { return hessian(f, x); }

template <Expr (*product)(const Expr&, const Expr&, const Expr&)>
Expr product_with(const Call& call, const Expr& f, const Expr& x) {
    return product(f, x, call.tensor("v"));
}

Value mapped(const Call& call) {
    const std::vector<Expr> batches = call.tensors("xs");
    if (batches.empty())
        throw call.fault("xs", "vmap needs a tensor to map over", "write vmap(f, xs)");
    std::vector<Expr> items;
    Substitutions substitutions;
    for (const Expr& batch : batches) {
        if (batch.rank() == 0 || !detail::fits(batch.dim(0), batches.front().dim(0)))
            throw call.fault("xs", "vmap needs tensors whose first axes have one size",
                             "declare them as in X: [n, d]");
        const Expr item =
            fresh_symbol({batch.dtype(), {batch.shape().begin() + 1, batch.shape().end()}});
        items.push_back(item);
        substitutions.emplace_back(item, batch);
    }
    const std::vector<Expr> results = vmap(results_of(call, "f", items), substitutions);
    return results.size() == 1 ? Value{results.front()} : tuple_value(results, call.span());
}

Expr scanned(const Call& call) {
    const auto step = [&](const Expr& state, const Expr& x) {
        return result_of(call, "step", std::array{state, x});
    };
    const Expr start = call.tensor("start");
    return scan(step, start, call.tensor("xs"));
}

/// A tuple of starts makes several states, and anything else one.
Value repeated(const Call& call) {
    const bool has_several = call.value("start").group(Action::tuple) != nullptr;
    WhileOptions options{.stop_at_limit = call.flag("stop_at_limit")};
    if (call.has("limit")) options.limit = call.size("limit");
    const std::vector<Expr> finals = while_loop(
        [&](States states) { return result_of(call, "condition", states); },
        [&](States states) { return results_of(call, "step", states); },
        has_several ? call.tensors("start") : std::vector{call.tensor("start")}, options);
    return has_several ? tuple_value(finals, call.span()) : Value{finals.front()};
}

Value looped(const Call& call) {
    const std::vector<Expr> starts = call.tensors("starts");
    const std::vector<Expr> captures = call.tensors("captures");
    const auto step = [&](std::span<const Expr> states, std::span<const Expr> items) {
        std::vector<Expr> arguments{states.begin(), states.end()};
        arguments.insert(arguments.end(), items.begin(), items.end());
        arguments.insert(arguments.end(), captures.begin(), captures.end());
        const std::vector<Expr> results = results_of(call, "body", arguments);
        const auto outputs = results.begin() + std::min(std::ssize(starts), std::ssize(results));
        return Step{{results.begin(), outputs}, {outputs, results.end()}};
    };
    const ScanOptions options{
        call.has("length") ? std::optional{call.size("length")} : std::nullopt,
        call.flag("reverse"), call.flag("bounded")};
    const Expr loop = detail::make_scan(step, starts, call.tensors("sequences"), options);
    std::vector<Expr> parts;
    for (int k = 0; k < std::ssize(loop.type().elements); ++k) parts.push_back(project(loop, k));
    return tuple_value(parts, call.span());
}

}  // namespace

std::vector<Builtin> higher_order_functions() {
    return {
        {"grad", "f, x", derived<gradient_of>, Trait::differentiates},
        {"jacobian", "f, x", derived<jacobian_of>, Trait::differentiates},
        {"hessian", "f, x", derived<hessian_of>, Trait::differentiates},
        {"jvp", "f, x, v", derived<product_with<jvp>>, Trait::differentiates},
        {"vjp", "f, x, v", derived<product_with<vjp>>, Trait::differentiates},
        {"hvp", "f, x, v", derived<product_with<hvp>>, Trait::differentiates},
        {"vmap", "f, *xs", mapped},
        {"scan", "step, start, xs", scanned},
        {"loop",
         "body, starts, sequences=[], captures=[], length=None, reverse=False, bounded=False",
         looped},
        {"while_loop", "condition, step, start, limit=100000, stop_at_limit=False", repeated},
    };
}

}  // namespace teq::language
