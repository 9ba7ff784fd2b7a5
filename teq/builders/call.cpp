// Builds a call by running a function and its rule once, on symbols. With the value round(a*x[0])
// and the rule dx[0], the call f(u) has the operands u and a, and its body is the tuple
//
//     round(parameter 1 * parameter 0), parameter 3
//
// Nothing but that body is kept, so any pass can treat the rule as it treats the value.

#include <fmt/format.h>

#include <teq/custom.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/builders/loop.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq {
namespace {

/// A call whose rule this thread is running.
struct RuleInProgress {
    RuleInProgress(std::string_view function, Substitutions given, Expr plain, Expr result)
        : name{function},
          arguments{std::move(given)},
          value{std::move(plain)},
          y{std::move(result)} {}
    RuleInProgress(const RuleInProgress&) = delete;
    RuleInProgress& operator=(const RuleInProgress&) = delete;
    ~RuleInProgress() { innermost = outer; }

    static inline thread_local const RuleInProgress* innermost = nullptr;

    std::string_view name;
    /// What the rule was given for each argument, and the argument.
    Substitutions arguments;
    /// The function's value in terms of the former, and the symbol that stands for it.
    Expr value;
    Expr y;
    const RuleInProgress* outer = std::exchange(innermost, this);
};

/// A rule may call its own function, as f' = f*(1 - f) does, and so may a rule within it. That
/// call is the y that the rule was given, or its rule would need running without end.
Expr call_within_own_rule(std::string_view name, const CustomFunction::Value& value,
                          const std::vector<Expr>& arguments) {
    const RuleInProgress* own = RuleInProgress::innermost;
    while (own != nullptr && own->name != name) own = own->outer;
    if (own == nullptr) return {};
    std::vector<Expr> found = arguments;
    found.push_back(value(arguments));
    for (const auto* inner = RuleInProgress::innermost; inner != own; inner = inner->outer)
        found = substitute(found, inner->arguments);
    std::vector<Expr> expected = mapped(own->arguments, [](const auto& x) { return x.first; });
    expected.push_back(own->value);
    if (found != expected)
        throw UnsupportedError{
            fmt::format("the derivative rule of {0} may call {0} only on its own arguments", name),
            "call a second function that has the same value and no rule"};
    return own->y;
}

Expr checked_change(const std::string& name, const Expr& change, const Expr& y,
                    std::span<const Expr> dx) {
    if (!change.defined() || change.dtype() == DType::tuple ||
        detail::broadcast_shape("a derivative rule", std::array{change, y}) != y.shape())
        throw ShapeError{fmt::format("the derivative rule of {} must give its value's shape, {}",
                                     name, to_string(y.shape()))};
    const Graph graph{change, [](const Expr& node) { return !node.has_fresh_symbols(); }};
    const auto is_used = [&](const Expr& d) { return d.has_inputs() && graph.find(d); };
    if (!is_zero(change) && std::ranges::none_of(dx, is_used))
        throw ValueError{
            fmt::format("the derivative rule of {} does not use the change in any argument", name),
            "multiply each slope by the change in its argument, as in cos(x)*dx"};
    return convert(change, y.type());
}

}  // namespace

CustomFunction::CustomFunction(std::string name, int arity, Value value, Differential rule)
    : name_{std::move(name)}, arity_{arity}, value_{std::move(value)}, rule_{std::move(rule)} {
    if (name_.empty() || arity_ < 1 || !value_)
        throw ValueError{"a custom function needs a name, at least one argument, and a value"};
}

Expr CustomFunction::operator()(std::vector<Expr> arguments) const {
    if (std::ssize(arguments) != arity_ || !std::ranges::all_of(arguments, &Expr::defined))
        throw ValueError{fmt::format("{} takes {} expressions", name_, arity_)};
    if (Expr y = call_within_own_rule(name_, value_, arguments); y.defined()) return y;

    // A constant is passed as it is, so that it can serve as a size or an exponent.
    Substitutions given;
    std::vector<Expr> operands;
    std::vector<Expr> symbols;
    std::vector<Expr> changes;
    std::vector<Expr> dx;
    for (Expr& x : arguments) {
        const Expr argument = x;
        dx.push_back(zeros(x.shape()));
        if (x.has_inputs()) {
            operands.push_back(x);
            x = symbols.emplace_back(fresh_symbol(x.type()));
            changes.push_back(fresh_symbol(x.type()));
            if (is_real(x.dtype())) dx.back() = changes.back();
        }
        given.emplace_back(x, argument);
    }
    std::vector<Expr> results{value_(arguments)};
    if (!results[0].defined() || results[0].dtype() == DType::tuple)
        throw ValueError{name_ + " must give one tensor"};
    if (operands.empty()) return results[0];

    const auto count = static_cast<int>(operands.size());
    const bool has_rule = rule_ && std::ranges::any_of(dx, &Expr::has_inputs);
    if (has_rule) {
        const Expr value = results[0];
        // A step such as x > 0 must be a real number to have a slope.
        if (!is_real(value.dtype())) results[0] = cast(value, detail::real_dtype(operands));
        const RuleInProgress open{name_, given, value, fresh_symbol(results[0].type())};
        results.push_back(checked_change(name_, rule_(arguments, open.y, dx), open.y, dx));
        symbols.push_back(open.y);
        append(symbols, changes);
    }
    // The captures are known only now, and they come before the value and the changes.
    std::vector<Expr> closed = symbols;
    detail::close_body(results, symbols, closed);
    const auto captures = std::span{closed}.subspan(symbols.size());
    append(operands, captures);
    symbols.insert(symbols.begin() + count, captures.begin(), captures.end());
    const Expr body = detail::close_body(results, symbols, closed);
    return make(Op::call, operands, Callee{name_, body, has_rule ? count : 0});
}

}  // namespace teq
