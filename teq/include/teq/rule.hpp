#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <teq/expr.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

namespace algebra {
class Subject;
/// What is applying the rules. The library's own rules may consult it.
struct Driver {};
}  // namespace algebra

/// Two ways to write one value.
struct Equation {
    Expr before;
    Expr after;
    bool holds = true;

    /// The same, but only if `condition` is true of what the variables matched.
    [[nodiscard]] Equation when(bool condition) const { return {before, after, condition}; }
};

inline Equation becomes(Expr before, Expr after) { return {std::move(before), std::move(after)}; }

/// When `simplify` applies a rule.
enum class Use : std::uint8_t {
    always,
    for_length,
    for_work,
    /// For length, and only where the whole formula then prints shorter.
    if_shorter,
};

/// A named rewrite.
class Rule {
public:
    /// An equation in up to three variables, as in
    /// `{"log-of-exp", [](Expr x) { return becomes(log(exp(x)), x); }}`. A sum or product on the
    /// left matches in any order, and as part of a longer one. `sample` is any shape of the
    /// variables on which the equation can be built; it matches others too.
    template <class F>
    Rule(std::string name, F equation, Use use = Use::always, const Shape& sample = {})
        : name_{std::move(name)}, use_{use} {
        constexpr std::size_t count = std::is_invocable_v<F, Expr>         ? 1
                                      : std::is_invocable_v<F, Expr, Expr> ? 2
                                                                           : 3;
        equation_ = [equation](std::span<const Expr> values) {
            return [&]<std::size_t... I>(std::index_sequence<I...>) -> Equation {
                return equation(values[I]...);
            }(std::make_index_sequence<count>{});
        };
        build_pattern(count, sample);
    }

    /// A function that gives the replacement of a node of one of the `ops`, or `Expr{}` for none.
    Rule(std::string name, std::vector<Op> ops, std::function<Expr(const Expr&)> function,
         Use use = Use::always);
    /// The same for one of the library's own rules, which only that kind of driver may apply.
    template <std::derived_from<algebra::Driver> Driver>
    Rule(std::string name, std::vector<Op> ops, Expr (*function)(const Expr&, Driver&),
         Use use = Use::always)
        : name_{std::move(name)}, use_{use}, ops_{std::move(ops)} {
        function_ = [function](const Expr& node, algebra::Driver& driver) {
            return function(node, static_cast<Driver&>(driver));
        };
    }

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] Use use() const { return use_; }
    /// The ops of the nodes to which it may apply.
    [[nodiscard]] std::span<const Op> ops() const { return ops_; }

    /// An equation's variables; a function has none.
    [[nodiscard]] std::span<const Expr> variables() const { return variables_; }
    /// An equation's left side, in terms of `variables()`.
    [[nodiscard]] const Expr& pattern() const { return pattern_; }
    /// The equation with these values for its variables.
    [[nodiscard]] Equation instance(std::span<const Expr> values) const {
        return equation_(values);
    }

private:
    friend class algebra::Subject;

    void build_pattern(std::size_t variable_count, const Shape& sample);

    std::string name_;
    Use use_;
    std::vector<Op> ops_;
    std::function<Expr(const Expr&, algebra::Driver&)> function_;
    std::function<Equation(std::span<const Expr>)> equation_;
    std::vector<Expr> variables_;
    Expr pattern_;
    /// A bit for each function that the pattern's arithmetic is made of.
    std::uint64_t needs_ = 0;
};

TEQ_END_EXPORTED_NAMESPACE
