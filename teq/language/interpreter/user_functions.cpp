// Calls. A function that the program defines is expanded where it is called: its body runs in a
// scope of its own, with the arguments as its parameters. Results are remembered, so that after
// `f(x) = g(x) + g(x)` a call of f runs the body of g once.

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "teq/language/interpreter/call.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq::language {

Value Interpreter::call(const Value& function, std::span<const Value> arguments, Span span) {
    if (const auto* user = function.as<std::shared_ptr<UserFunction>>())
        return call_user(**user, arguments, span);
    if (const auto* unbound = function.as<Unbound>())
        return call_named(unbound->name, arguments, function.span);
    throw Fault{function.span.begin, fmt::format("{} is not a function", quote(function)),
                "define one first, as in step(h, x) = tanh(h + x), and pass its name"};
}

Value Interpreter::call_named(std::string_view name, std::span<const Value> arguments, Span span) {
    if (const Value* user = scope_->find(name, true)) return call(Value{*user}, arguments, span);
    if (const Builtin* builtin = builtins_.find(name)) {
        if (builtin->pointwise != nullptr) return {call_pointwise(*builtin, arguments, span), span};
        const Call call{*this, builtin->signature, name, arguments, span};
        builtins_.review_call(call);
        return builtin->apply(call);
    }
    if (scope_->find(name) != nullptr)
        throw Fault{
            span.begin, fmt::format("{} is not a function", abridged(name)),
            fmt::format("write {0}*(...) for a product, or {0}[...] for an entry", abridged(name))};
    throw Fault{span.begin, fmt::format("unknown function {}", abridged(name)),
                builtins_.hint_for_unknown(name, scope_->function_names())};
}

/// Nearly all calls are these, so their arguments are matched only to explain a misfit.
Expr Interpreter::call_pointwise(const Builtin& builtin, std::span<const Value> arguments,
                                 Span span) {
    const OpInfo& row = *builtin.pointwise;
    const auto is_named = [](const Value& given) {
        return given.group(Action::keyword) != nullptr;
    };
    if (std::ssize(arguments) == row.arity && std::ranges::none_of(arguments, is_named)) {
        std::vector<Expr> operands;
        for (const Value& argument : arguments) operands.push_back(tensor(argument));
        return make(row.op, operands);
    }
    if (row.op == Op::log && arguments.size() == 2 &&
        decimal_comma_hint(source_, arguments[0].span.end).empty())
        throw Fault{arguments[1].span.begin, "log takes no base",
                    "write log(x)/log(base), log2(x) or log10(x)"};
    std::ignore = builtin.signature.match(arguments, source_, span);
    throw Fault{span.begin, fmt::format("{} takes no named arguments", row.name),
                "leave out the names"};
}

Value Interpreter::call_user(UserFunction& function, std::span<const Value> arguments, Span span) {
    std::vector<Value> values;
    std::vector<Expr> key;
    for (const auto& given : function.signature.match(arguments, source_, span))
        if (const auto* expr = values.emplace_back(resolved(*given.front())).as<Expr>())
            key.push_back(*expr);
    if (key.size() != values.size()) return run_function(function, values, span);

    if (std::exchange(function.version, function.scope->version()) != function.scope->version())
        function.results.clear();
    if (const auto known = function.results.find(key); known != function.results.end())
        return known->second;
    Value result = run_function(function, values, span);
    function.results.emplace(std::move(key), result);
    return result;
}

Value Interpreter::run_body(UserFunction& function, std::span<const Value> arguments, Span span) {
    const FunctionSyntax& syntax = *function.syntax;
    if (std::exchange(function.running, true))
        throw Fault{span.begin, fmt::format("{} calls itself", function.signature.name),
                    "write a repetition as scan(step, start, xs)"};
    const int outer_depth = std::exchange(call_depth_, deeper(call_depth_, span.begin));

    // In f(y) = grad(x*y, x), the y of a call f(x) must not count as an x.
    Scope local{function.scope};
    Substitutions values;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        Value argument = arguments[k];
        if (function.differentiates &&
            (argument.as<Expr>() != nullptr || argument.group(Action::list) != nullptr)) {
            const Expr value = tensor(argument);
            argument.content = values.emplace_back(placeholder(value), value).first;
        }
        local.add(syntax.parameters[k].text, Scope::Role::defined, std::move(argument));
    }

    // A Fault ends the whole run, so nothing here needs to be undone for one.
    Scope* const caller = std::exchange(scope_, &local);
    Value result;
    try {
        for (const Statement& statement : syntax.body) result = execute(statement);
    } catch (const Fault& fault) {
        if (outer_depth > 0) throw;
        throw Fault{fault.offset(),
                    fmt::format("{}, in the call {}", fault.what(), abridged(span.in(source_))),
                    fault.hint()};
    }
    scope_ = caller;
    call_depth_ = outer_depth;
    function.running = false;

    std::vector<Expr> parts = tensors(result);
    if (!values.empty()) parts = substitute(parts, values);
    return result.group(Action::tuple) != nullptr ? tuple_value(parts, result.span)
                                                  : Value{parts.front(), result.span};
}

Expr Interpreter::placeholder(const Expr& argument) {
    const DType dtype = argument.dtype() == DType::untyped ? dtype_ : argument.dtype();
    Expr symbol = fresh_symbol({dtype, argument.shape()});
    if (const auto outer = constant_arguments_.find(argument); outer != constant_arguments_.end())
        constant_arguments_.emplace(symbol, Expr{outer->second});
    else if (!argument.has_inputs())
        constant_arguments_.emplace(symbol, argument);
    return symbol;
}

void Interpreter::count_expansion(std::size_t operations, Span span) {
    expanded_ += operations;
    if (expanded_ > expansion_limit_)
        throw Fault{
            span.begin,
            fmt::format(
                "calls and derivatives expand to more than {} operations, which is the limit",
                expansion_limit_),
            "write a long repetition as scan(step, start, xs), and nest fewer derivatives"};
}

}  // namespace teq::language
