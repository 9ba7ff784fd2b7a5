// Replaces forms that overflow or cancel by ones that do not, from the leaves up. Each node gets
// the first rule that applies, once: log(1 + exp(x)) becomes softplus(x), whose slope is right at
// 800.

#include "teq/stabilize/stabilize.hpp"

#include <algorithm>

#include <teq/derive.hpp>
#include <teq/movement.hpp>
#include <teq/transform.hpp>

#include "teq/stabilize/rules.hpp"

namespace teq {
namespace {

using algebra::RuleSet;
using detail::Stable;

constexpr const char* perturbation_name = "(perturbation)";

struct StableRules {
    std::vector<Rule> for_values;
    std::vector<Rule> for_slopes{
        {"joined-powers", {Op::mul, Op::div, Op::pow, Op::sqrt}, stable::joined_powers},
        {"flat-beyond-overflow", {Op::div, Op::exp}, stable::flat_beyond_overflow}};
    RuleSet values;
    RuleSet slopes_too;

    StableRules() {
        for (const auto family :
             {stable::function_rules, stable::power_rules, stable::exponential_rules})
            std::ranges::move(family(), std::back_inserter(for_values));
        values.add(for_values);
        slopes_too.add(for_values).add(for_slopes);
    }
};

Expr stable_form(const Expr& node, Stable what) {
    if (body_of(node) != nullptr) {
        Expr stable = with_body(node, [what](std::span<const Expr> body) {
            return detail::stabilized_roots(Graph{body}, what);
        });
        return stable != node ? stable : Expr{};
    }
    static const StableRules rules;
    return stable::first_match(what == Stable::values ? rules.values : rules.slopes_too, node);
}

bool is_stand_in(const Expr& node) { return node.info().facts.is_stand_in; }

}  // namespace

Expr stable::first_match(const RuleSet& rules, const Expr& node) {
    algebra::Subject subject{node};
    algebra::Driver plain;
    for (const Rule* rule : rules[node.op()])
        if (Expr form = subject.apply(*rule, plain); form.defined()) return form;
    return {};
}

Rule stable::quotient_rule(std::string name, Expr (*rule)(const Expr&, const Expr&)) {
    return {std::move(name), {Op::div, Op::pow}, [rule](const Expr& node) {
                const auto [a, b] = node.operands<2>();
                if (node.op() == Op::div) return rule(a, b);
                return is_number(b, -1) ? rule(1, a) : Expr{};
            }};
}

Expr detail::new_perturbation(const Type& type) { return fresh_symbol(type, perturbation_name); }

bool detail::is_perturbation(const Expr& x) {
    return x.op() == Op::symbol && x.has_fresh_symbols() &&
           x.attribute<Symbol>().name == perturbation_name;
}

std::vector<Expr> detail::stabilized_roots(const Graph& graph, Stable what) {
    // A body is looked into only once, or the time would double with each level of nesting.
    const auto may_change = [&](const Expr& node) {
        return body_of(node) != nullptr || stable_form(node, what).defined();
    };
    if (std::ranges::none_of(graph, may_change)) return graph.root_exprs();
    return transform(graph, [&](const Expr& node, std::span<const Expr> operands) {
        Expr rebuilt = rebuild(node, operands);
        const Expr stable = stable_form(rebuilt, what);
        return stable.defined() ? convert(stable, node.type()) : rebuilt;
    });
}

std::vector<Expr> detail::without_stand_ins(const Graph& graph) {
    if (std::ranges::none_of(graph, is_stand_in) && std::ranges::none_of(graph, body_of))
        return graph.root_exprs();
    return transform_everywhere(graph.root_exprs(), [](const Expr& node) {
        return is_stand_in(node) ? convert(node.info().textbook(node), node.type()) : node;
    });
}

std::vector<Expr> stabilize(std::span<const Expr> roots) {
    return detail::stabilized_roots(Graph{roots}, Stable::values);
}

}  // namespace teq
