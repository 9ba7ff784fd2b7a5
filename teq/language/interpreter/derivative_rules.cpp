// A program gives a function its own derivative by defining f'. There are two forms:
//
//     f'(x) = f(x)*(1 - f(x))             the derivative of a function of one argument
//     g'(a, b, da, db) = b*da + a*db      the change in the value, for changes in the arguments
//
// From then on, each call of the function builds a `CustomFunction`.

#include <fmt/format.h>

#include <teq/custom.hpp>
#include <teq/pointwise.hpp>
#include <teq/reduce.hpp>

#include "teq/builders/labels.hpp"
#include "teq/ir/lists.hpp"
#include "teq/language/interpreter/interpreter.hpp"
#include "teq/language/syntax/spelling.hpp"

namespace teq::language {
namespace {

/// The derivative of an elementwise function has its shape. Any other has y's axes and then x's.
Expr change_from(const Expr& derivative, const Expr& y, const Expr& dx) {
    if (y.shape() == dx.shape() && derivative.rank() <= dx.rank()) return derivative * dx;
    if (derivative.rank() > 0 && derivative.shape() != detail::joined(y.shape(), dx.shape()))
        throw ShapeError{fmt::format("the derivative must have the shape {}, but has {}",
                                     to_string(detail::joined(y.shape(), dx.shape())),
                                     to_string(derivative.shape()))};
    if (dx.rank() == 0) return derivative * dx;
    return sum(derivative * dx, detail::consecutive(dx.rank(), -dx.rank()));
}

}  // namespace

void Interpreter::attach_rule(const std::shared_ptr<UserFunction>& rule) {
    const Token& primed = rule->syntax->name;
    const std::string_view name = primed.text.substr(0, primed.text.size() - 1);
    const auto refuse = [&](std::string_view cause, std::string_view hint) {
        throw Fault{primed.span.begin, fmt::format(fmt::runtime(cause), abridged(name)),
                    fmt::format(fmt::runtime(hint), abridged(name))};
    };
    const Scope::Entry* entry = scope_->own(name);
    if (entry == nullptr || !entry->value.is_function())
        refuse("{} is not a function that is defined here",
               "define {}(x) = ... before its derivative");
    UserFunction& function = **entry->value.as<std::shared_ptr<UserFunction>>();
    // Within a rule, a call of that name would be taken for the outer function's.
    if (scope_->hides_function(name))
        refuse("{} is also the name of an outer function", "give this one another name");
    if (function.was_called)
        refuse("{} is used before its derivative is given", "move this line up to {}'s definition");
    const std::size_t count = function.syntax->parameters.size();
    if (const std::size_t own = rule->syntax->parameters.size();
        count == 0 || (own != 2 * count && (own != 1 || count != 1)))
        refuse("the derivative of {} needs each parameter, and then the change in each",
               "write {0}'(a, b, da, db) = b*da + a*db for {0}(a, b) = a*b");
    function.rule = rule;
}

Value Interpreter::run_function(UserFunction& function, std::span<const Value> arguments,
                                Span span) {
    function.was_called = true;
    if (!function.rule) return run_body(function, arguments, span);
    using Arguments = CustomFunction::Arguments;
    const auto run = [&](UserFunction& callee, const std::vector<Expr>& given) {
        const auto as_value = [&](const Expr& x) { return Value{x, span}; };
        return tensor(run_body(callee, mapped(given, as_value), span));
    };
    const auto value = [&](Arguments x) { return run(function, {x.begin(), x.end()}); };
    const auto rule = [&](Arguments x, const Expr& y, Arguments dx) {
        std::vector<Expr> given{x.begin(), x.end()};
        if (function.rule->syntax->parameters.size() == 1)
            return change_from(run(*function.rule, given), y, dx[0]);
        append(given, dx);
        return run(*function.rule, given);
    };
    const CustomFunction custom{function.signature.name, static_cast<int>(arguments.size()), value,
                                rule};
    return {custom(mapped(arguments, [&](const Value& x) { return tensor(x); })), span};
}

}  // namespace teq::language
