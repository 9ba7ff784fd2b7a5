// Recognises the functions that have an op of their own, which neither overflows nor cancels:
// exp(x)/sum(exp(x)) is softmax(x), and log(2*cosh(x)) is log_cosh(x) + log(2). The logarithm and
// the complement of an op come from its row.

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/reduce.hpp>

#include "teq/builders/labels.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ops/conditions.hpp"
#include "teq/stabilize/names/rules.hpp"

// Rules take their variables by value, so that they read as equations.
// NOLINTBEGIN(performance-unnecessary-value-param)
namespace teq::stable {
namespace {

using detail::opposite;

/// What the first rule that applies makes of the node; undefined if none does.
Expr first_match(const RuleSet& rules, const Expr& node) {
    Subject subject{node};
    Driver plain;
    for (const Rule* rule : rules[node.op()])
        if (Expr form = subject.apply(*rule, plain); form.defined()) return form;
    return {};
}

/// A rule for a/b and for b^-1, from a function of the numerator and the denominator.
Rule quotient_rule(std::string name, Expr (*rule)(const Expr& top, const Expr& bottom)) {
    return {std::move(name), {Op::div, Op::pow}, [rule](const Expr& node) {
                const auto [a, b] = node.operands<2>();
                if (node.op() == Op::div) return rule(a, b);
                return is_number(b, -1) ? rule(1, a) : Expr{};
            }};
}

/// The a, b, ... of a short sum exp(a) + exp(b) + ..., where 1 counts as exp(0); or else nothing.
std::vector<Expr> exponents(const Expr& x) {
    constexpr std::size_t max_terms = 17;
    if (x.op() != Op::add) return {};
    std::vector<Expr> found;
    for (const auto& [term, sign] : addends_of(x, max_terms)) {
        if (sign < 0 || (term->op() != Op::exp && !is_number(*term, 1))) return {};
        found.push_back(term->op() == Op::exp ? term->operand(0) : Expr{0});
    }
    return std::ranges::any_of(found, &Expr::has_inputs) ? found : std::vector<Expr>{};
}

/// An entry of log(softmax(z)) is as often written log(softmax(z)[k]).
Expr log_from_op_table(const Expr& node) {
    const Expr& x = node.operand(0);
    const bool selects = x.op() == Op::slice || x.op() == Op::gather;
    const Expr& whole = selects ? x.operand(0) : x;
    if (!whole.info().logarithm) return {};
    const Expr logarithm = whole.info().logarithm(whole);
    return selects ? with_operand(x, 0, logarithm) : logarithm;
}

Expr log_of_short_sum(const Expr& node) {
    const std::vector<Expr> all = exponents(node.operand(0));
    return all.empty() ? Expr{} : logsumexp(stack(all), 0);
}

Expr log_of_sum(const Expr& node) {
    const Expr& x = node.operand(0);
    const auto [terms, axes] = Summed{x};
    if (!terms.defined() || terms.op() != Op::exp) return {};
    return logsumexp(terms.operand(0), axes, x.rank() == terms.rank());
}

// clang-format off
std::vector<Rule> logarithm_rules() {
    return {
        {"log-from-op-table", {Op::log}, log_from_op_table},
        {"log-of-abs-det", [](Expr a) { return becomes(log(abs(det(a))), logdet(a)); }, Use::always, {3, 3}},
        {"log-of-one-plus-exp", [](Expr x) { return becomes(log(1 + exp(x)), softplus(x)); }},
        {"log1p-of-exp", [](Expr x) { return becomes(log1p(exp(x)), softplus(x)); }},
        {"log-of-sum", {Op::log}, log_of_sum},
    };
}
// clang-format on

Expr log_of_multiple(const Expr& node) {
    static const std::vector<Rule> rules = logarithm_rules();
    static const RuleSet functions = RuleSet{}.add(rules);
    const auto [scale, rest] = Multiple{node.operand(0)};
    const Expr form = scale.is_one() ? Expr{} : first_match(functions, log(rest));
    if (!form.defined()) return {};
    const Expr factor = scale.write();
    const bool divides = factor.op() == Op::div && is_number(factor.operand(0), 1);
    return divides ? form - log(factor.operand(1)) : form + log(factor);
}

/// tanh(x) or its reciprocal, spelt with sinh and cosh or with exponentials.
Expr hyperbolic_ratio(const Expr& top, const Expr& bottom) {
    if (top.op() == Op::sinh && bottom == cosh(top.operand(0))) return tanh(top.operand(0));
    if (top.op() == Op::cosh && bottom == sinh(top.operand(0))) return 1 / tanh(top.operand(0));
    if (top.op() != Op::sub || top.operand(0).op() != Op::exp || bottom.op() != Op::add) return {};
    const Expr& x = top.operand(0).operand(0);
    const bool matches = top.operand(1) == exp(opposite(x)) &&
                         std::ranges::is_permutation(top.operands(), bottom.operands());
    return matches ? tanh(x) : Expr{};
}

/// The entry of a softmax that exp(z)/bottom spells.
Expr share_of_sum(const Expr& top, const Expr& bottom) {
    if (top.op() != Op::exp) return {};
    if (const auto all = exponents(bottom); std::ranges::count(all, top.operand(0)) > 0) {
        const auto own = std::ranges::find(all, top.operand(0)) - all.begin();
        if (all.size() > 2) return softmax(stack(all), 0)[own];
        return sigmoid(is_number(all[1 - own], 0) ? all[own] : all[own] - all[1 - own]);
    }
    const Summed summed{bottom};
    // Without keepdims, the sums line up with their terms only if they ran over the leading axes.
    if (summed.terms == top &&
        (bottom.rank() == top.rank() || summed.axes.back() + 1 == std::ssize(summed.axes)))
        return softmax(top.operand(0), summed.axes);
    return {};
}

Expr complement(const Expr& node) {
    const auto [one, x] = node.operands<2>();
    if (!is_number(one, 1)) return {};
    if (x.op() == Op::sigmoid || x.op() == Op::erf) return x.info().complement(x);
    const Expr base = squared_base(x);
    return base.defined() && base.op() == Op::tanh ? make(Op::tanh_slope, base.operands()) : Expr{};
}

/// a/(1 + exp(x)) as a*sigmoid(-x), unless `a` may overflow too.
Expr over_one_plus_exp(const Expr& top, const Expr& bottom) {
    if (bottom.op() != Op::add || !properties(bottom).grows_fast || properties(top).grows_fast)
        return {};
    const std::vector<Expr> all = exponents(bottom);
    if (all.size() != 2 || std::ranges::count(all, Expr{0}) != 1) return {};
    const Expr share = sigmoid(opposite(all[is_zero(all[0]) ? 1 : 0]));
    return is_number(top, 1) ? share : top * share;
}

std::vector<Rule> naming_rules() {
    return detail::joined(logarithm_rules(),
                          detail::joined({{"log-of-short-sum", {Op::log}, log_of_short_sum},
                                          {"log-of-multiple", {Op::log}, log_of_multiple},
                                          quotient_rule("share-of-sum", share_of_sum),
                                          quotient_rule("hyperbolic-ratio", hyperbolic_ratio),
                                          quotient_rule("over-one-plus-exp", over_one_plus_exp),
                                          {"complement", {Op::sub}, complement}},
                                         power_rules()));
}

}  // namespace

bool is_positive(const Expr& x) {
    const auto is_never_zero = [](const Expr& part) {
        const Number* value = finite_constant(part);
        return value != nullptr
                   ? *value > 0
                   : part.op() == Op::exp || part.op() == Op::cosh || part.op() == Op::pi;
    };
    const auto is_positive_factor = [&](const Expr& part) {
        return is_never_zero(part) || (part.op() == Op::add && is_nonnegative(part) &&
                                       std::ranges::any_of(part.operands(), is_never_zero));
    };
    if (!is_nonnegative(x)) return false;
    const Product product = Product::of(x);
    return product.coefficient > 0 &&
           std::ranges::all_of(product.factors, is_positive_factor, &Power::base);
}

Multiple::Multiple(const Expr& x) : rest{x} {
    if (x.op() != Op::mul && x.op() != Op::div) return;
    const auto operands = x.operands();
    const auto varying = std::ranges::find_if(operands, &Expr::has_inputs);
    if (varying == operands.end() || (x.op() == Op::div && varying != operands.begin())) return;
    Product constants;
    for (const Expr& factor : operands) {
        if (&factor == &*varying) continue;
        if (factor.has_inputs() || factor.rank() > 0 || !is_nonnegative(factor)) return;
        constants.multiply(factor, x.op() == Op::div ? -1 : 1);
    }
    if (constants.coefficient.sign() <= 0) return;
    scale = std::move(constants);
    rest = *varying;
}

Summed::Summed(const Expr& x) {
    const auto is_unary_einsum = [](const Expr& y) {
        return y.op() == Op::einsum && y.operands().size() == 1;
    };
    if (!is_unary_einsum(x)) return;
    const bool kept = x.rank() > x.operand(0).rank() && is_unary_einsum(x.operand(0));
    const Expr& total = kept ? x.operand(0) : x;
    const auto& form = total.attribute<Contraction>();
    for (int axis = 0; axis < total.operand(0).rank(); ++axis)
        if (std::ranges::count(form.output, form.inputs[0][axis]) == 0) axes.push_back(axis);
    if (!axes.empty() && sum(total.operand(0), axes, kept) == x) terms = total.operand(0);
}

Expr named_form(const Expr& node, bool for_slopes) {
    static const std::vector<Rule> rules = naming_rules();
    static const std::vector<Rule> slope_rules{
        {"joined-powers", {Op::mul, Op::div, Op::pow, Op::sqrt}, joined_powers}};
    static const std::array sets{RuleSet{}.add(rules), RuleSet{}.add(rules).add(slope_rules)};
    return first_match(sets[for_slopes ? 1 : 0], node);
}

}  // namespace teq::stable
// NOLINTEND(performance-unnecessary-value-param)
