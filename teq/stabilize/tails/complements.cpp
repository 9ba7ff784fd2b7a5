// Takes differences from the constants at which functions level off. Far to the right sigmoid(a)
// and sigmoid(b) both round to 1, and their difference to 0. But each is a limit plus a small rest
// that has all its digits, and the limits cancel exactly:
//
//     sigmoid(a) - sigmoid(b)   becomes   (1 - 1) + (sigmoid(-b) - sigmoid(-a))   for large a and b
//
// Where the difference is another op, as 1 + erf(x) is erfc(-x), that op is used.

#include <algorithm>
#include <cmath>
#include <optional>

#include <teq/movement.hpp>
#include <teq/reduce.hpp>

#include "teq/algebra/term.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ops/conditions.hpp"
#include "teq/stabilize/names/rules.hpp"
#include "teq/stabilize/passes.hpp"
#include "teq/stabilize/series/coefficients.hpp"

namespace teq::stable {
namespace {

constexpr int max_split_depth = 8;

/// limit + rest, where the limit is piecewise constant.
struct Split {
    Expr limit;
    Expr rest;
    /// The limit's value where it is not 0, or 0 if that is not known.
    Number level = 1;
    /// Whether the limit may be the opposite of that too.
    bool is_odd = false;
};

Split of_function(const Expr& node) {
    const OpInfo& row = node.info();
    const auto [limit, rest] = row.saturation(node);
    Split split{limit, rest, 1, row.facts.parity < 0};
    for (const double end : {-HUGE_VAL, HUGE_VAL}) {
        const double level = row.value ? row.value(std::array{end}) : 0;
        if (level != 0 && std::isfinite(level))
            split.level = level == std::round(level) ? Number::from_double(level) : 0;
    }
    return split;
}

/// y, which is near 1 where `is_near` holds, and is then exp(logarithm).
Split near_one(const Expr& y, const Expr& is_near, const Expr& logarithm) {
    const Expr holds = is_near & (abs(y - 1) < Number{1, 2});
    return {where(holds, 1, 0), where(holds, expm1(logarithm), y)};
}

/// scale*part, where the scale is free of inputs.
struct Weighted {
    Product scale;
    Expr part;

    [[nodiscard]] Expr times(const Expr& x) const {
        const Product numerator{scale.coefficient};
        Expr result = scale.coefficient == 1    ? x
                      : scale.coefficient == -1 ? -x
                                                : numerator.write() * x;
        for (const auto& [base, exponent] : scale.factors)
            result = exponent > 0 ? result * Power{base, exponent}.write()
                                  : result / Power{base, -exponent}.write();
        return result;
    }
};

/// The terms of a sum that are one `factor` times a constant and, mostly, something that levels
/// off.
struct LikeTerms {
    Product factor;
    std::vector<Weighted> terms;
    std::vector<const Addend*> places;
};

class Complements {
public:
    Expr operator()(const Expr& node) {
        if (!is_real(node.dtype())) return {};
        Expr result;
        if (is_sum(node) && std::ranges::any_of(node.operands(), [&](const Expr& x) {
                return near_level_.contains(x);
            }))
            result = of_sum(node);
        if (node.op() == Op::log) result = of_logarithm(node.operand(0));
        if (node.op() == Op::log1p && near_level_.contains(node.operand(0))) {
            if (const Expr x = of_sum(1 + node.operand(0)); x.defined()) {
                note(x);
                result = of_logarithm(x);
                if (!result.defined()) result = log(x);
            }
        }
        note(result.defined() ? result : node);
        return result;
    }

private:
    /// Remembers whether the node levels off, and whether it is arithmetic on something that does.
    void note(const Expr& node) {
        const auto levels = [&](const Expr& x) { return levels_.contains(x); };
        const auto is_near = [&](const Expr& x) { return near_level_.contains(x); };
        const auto operands = node.operands();
        if (is_arithmetic(node) && std::ranges::any_of(operands, is_near)) near_level_.insert(node);
        if (operands.empty() || !node.has_inputs()) return;
        bool holds = static_cast<bool>(node.info().saturation) || sums_.contains(node);
        if (is_product(node)) {
            holds |= std::ranges::all_of(
                         operands, [&](const Expr& x) { return levels(x) || !x.has_inputs(); }) &&
                     (node.op() != Op::div || !operands[1].has_inputs());
        } else if (node.op() == Op::pow || node.op() == Op::prod) {
            const Number* exponent = finite_constant(operands.back());
            holds |= levels(operands[0]) || ((exponent == nullptr || exponent->magnitude() > 8) &&
                                             plus_one(operands[0]).defined());
        } else if (node.op() == Op::where || is_view(node) ||
                   (node.info().family == Family::movement && node.op() != Op::scatter_add)) {
            holds |= std::ranges::any_of(operands, levels);
        } else if (node.op() == Op::cumsum || node.op() == Op::reverse_cumsum ||
                   (node.op() == Op::einsum && operands.size() == 1)) {
            holds |= levels(operands[0]) && !is_exponential(operands[0]);
        }
        if (holds)
            levels_.emplace(
                node, node.op() == Op::exp || (!node.info().saturation &&
                                               std::ranges::any_of(operands, [&](const Expr& x) {
                                                   return is_exponential(x);
                                               })));
        if (holds) near_level_.insert(node);
    }

    /// Whether it levels off by an exponential near 0, whose logarithm needs no help.
    [[nodiscard]] bool is_exponential(const Expr& node) const {
        const auto found = levels_.find(node);
        return found != levels_.end() && found->second;
    }

    /// The x of 1 + x, in any order of terms; else undefined.
    static Expr plus_one(const Expr& sum) {
        if (!is_sum(sum)) return {};
        Expr rest;
        bool has_one = false;
        for (const auto& [term, sign] : addends_of(sum)) {
            if (!has_one && sign > 0 && is_number(*term, 1))
                has_one = true;
            else if (rest.defined())
                rest = sign > 0 ? rest + *term : rest - *term;
            else
                rest = sign > 0 ? *term : -*term;
        }
        return has_one && rest.defined() && rest.has_inputs() && is_real(rest.dtype()) ? rest
                                                                                       : Expr{};
    }

    Split split(const Expr& node, int depth = 0) {
        if (!node.has_inputs()) return {node, 0};
        if (const auto known = sums_.find(node); known != sums_.end()) return known->second;
        if (depth > max_split_depth || !levels_.contains(node)) return {0, node};
        if (node.info().saturation) return of_function(node);
        if (is_product(node)) return of_product(node, depth);
        const Expr& x = node.operand(0);
        if (node.op() == Op::pow || node.op() == Op::prod) {
            const Split base = levels_.contains(x) ? split(x, depth + 1) : Split{1, plus_one(x)};
            const Expr is_one = equal(base.limit, 1) & (base.rest > -1);
            if (node.op() == Op::prod) {
                const auto& axes = node.attribute<Along>().axes;
                return near_one(node, ~any(broadcast_to(~is_one, x.shape()), axes),
                                sum(log1p(broadcast_to(base.rest, x.shape())), axes));
            }
            return near_one(node, is_one, node.operand(1) * log1p(base.rest));
        }
        Split result;
        Operands limits;
        Operands rests;
        for (const Expr& operand : node.operands()) {
            const Split own =
                is_real(operand.dtype()) ? split(operand, depth + 1) : Split{operand, operand};
            limits.push_back(broadcast_to(own.limit, operand.shape()));
            rests.push_back(broadcast_to(own.rest, operand.shape()));
            if (levels_.contains(operand)) result = own;
        }
        return {rebuild(node, limits), rebuild(node, rests),
                is_contraction(node) ? 0 : result.level, result.is_odd};
    }

    Split of_product(const Expr& node, int depth) {
        Weighted constants{{node.op() == Op::neg ? -1 : 1}, {}};
        std::optional<Split> total;
        for (const Expr& factor : node.operands()) {
            if (!factor.has_inputs()) {
                constants.scale.multiply(factor, node.op() == Op::div ? -1 : 1);
                continue;
            }
            const Split own = split(factor, depth + 1);
            total = !total ? own
                           : Split{total->limit * own.limit,
                                   total->limit * own.rest + total->rest * factor,
                                   total->level * own.level, total->is_odd || own.is_odd};
        }
        const Split& all = total.value();
        return {constants.times(all.limit), constants.times(all.rest),
                constants.scale.factors.empty() ? all.level * constants.scale.coefficient : 0,
                all.is_odd};
    }

    std::vector<LikeTerms> groups_of(const Addends& addends) {
        std::vector<LikeTerms> groups;
        for (const Addend& addend : addends) {
            const Product read = Product::of(*addend.value);
            Product factor;
            Product part;
            Weighted term{{read.coefficient * addend.sign}, {}};
            for (const auto& [base, exponent] : read.factors) {
                const Expr power = Power{base, exponent}.write();
                note(power);
                const bool levels = levels_.contains(power) &&
                                    (exponent > 0 || base.op() == Op::exp || is_sum(base));
                (!base.has_inputs() && base.rank() == 0 ? term.scale
                 : levels                               ? part
                                                        : factor)
                    .include(base, exponent);
            }
            for (const auto& [base, exponent] : part.factors) {
                const Expr power = base.op() == Op::exp && exponent != 1
                                       ? exp(Expr{exponent} * base.operand(0))
                                       : Power{base, exponent}.write();
                note(power);
                note(term.part = term.part.defined() ? term.part * power : power);
            }
            auto group = std::ranges::find_if(groups, [&](const LikeTerms& other) {
                return other.factor.has_factors_of(factor);
            });
            if (group == groups.end()) group = groups.insert(group, {factor, {}, {}});
            group->terms.push_back(std::move(term));
            group->places.push_back(&addend);
        }
        return groups;
    }

    /// c - c*f(x) by the complement in f's row.
    static Expr by_complement(const Weighted& one, const Weighted& function) {
        if (one.part.defined() || !function.part.defined() || !function.part.info().complement ||
            !one.scale.has_factors_of(function.scale))
            return {};
        const OpInfo& row = function.part.info();
        const Number ratio = function.scale.coefficient / one.scale.coefficient;
        if (ratio == -1) return one.times(row.complement(function.part));
        if (ratio != 1 || row.facts.parity >= 0) return {};
        return one.times(row.complement(
            with_operand(function.part, 0, detail::opposite(function.part.operand(0)))));
    }

    /// The total of the group's terms without their common factor, if their limits can cancel.
    Expr of_group(const std::vector<Weighted>& terms) {
        if (terms.size() < 2 || std::ranges::none_of(terms, &Expr::defined, &Weighted::part))
            return {};
        for (std::size_t k = 0; k < 2 && terms.size() == 2; ++k) {
            if (Expr result = by_complement(terms[k], terms[1 - k]); result.defined()) {
                for (const Expr& part :
                     Graph{result, [&](const Expr& x) { return !is_product(x); }})
                    note(part);
                return result;
            }
        }
        Split total{{}, {}, 0};
        std::vector<Number> levels;
        bool cancels = false;
        for (const Weighted& term : terms) {
            const Split own = term.part.defined() ? split(term.part) : Split{1, {}};
            const Number level =
                term.scale.factors.empty() ? own.level * term.scale.coefficient : 0;
            total.is_odd |= own.is_odd;
            cancels |= level == 0 || std::ranges::count(levels, -level) > 0 ||
                       (total.is_odd && std::ranges::count(levels, level) > 0);
            total.level = total.level + levels.emplace_back(level);
            total.limit =
                total.limit.defined() ? total.limit + term.times(own.limit) : term.times(own.limit);
            if (own.rest.defined())
                total.rest =
                    total.rest.defined() ? total.rest + term.times(own.rest) : term.times(own.rest);
        }
        if (!cancels && total.level != 0) return {};
        total = {stop_gradient(total.limit), total.rest, 0, true};
        Expr result = total.limit + total.rest;
        sums_.emplace(result, total);
        note(result);
        return result;
    }

    /// A sum that is 0 when its one function is at its level, as 1 - (g + (1 - g)*sigmoid(z)) is.
    Expr of_mixture(const std::vector<LikeTerms>& groups) {
        const LikeTerms* own = nullptr;
        Number level;
        Sum at_level;
        for (const LikeTerms& group : groups) {
            for (const Weighted& term : group.terms) {
                if (term.part.defined() &&
                    (own != nullptr || group.terms.size() > 1 || is_exponential(term.part)))
                    return {};
                if (term.part.defined()) level = split(term.part).level;
                if (term.part.defined()) own = &group;
                add_product(at_level, {{term.scale}}, {{group.factor}},
                            term.part.defined() ? level : 1);
            }
        }
        if (own == nullptr || level == 0 || groups.size() < 2 || !is_identically_zero(at_level))
            return {};
        Weighted offset{own->terms[0].scale, {}};
        offset.scale.coefficient = -offset.scale.coefficient * level;
        const Expr gap = of_group({own->terms[0], offset});
        return gap.defined() ? gap * in_written_order(own->factor) : gap;
    }

    Expr of_sum(const Expr& node) {
        const Addends addends = addends_of(node);
        std::vector<const Addend*> used;
        Expr result;
        const std::vector<LikeTerms> groups = groups_of(addends);
        if (Expr whole = of_mixture(groups); whole.defined()) return whole;
        for (const LikeTerms& group : groups) {
            Expr total = of_group(group.terms);
            if (!total.defined()) continue;
            if (!group.factor.is_one()) total = total * in_written_order(group.factor);
            result = result.defined() ? result + total : total;
            used.insert(used.end(), group.places.begin(), group.places.end());
        }
        for (const Addend& addend : addends)
            if (result.defined() && std::ranges::count(used, &addend) == 0)
                result = addend.sign > 0 ? result + *addend.value : result - *addend.value;
        return result;
    }

    /// Where x is near 1, its logarithm is near its rest, of which x has rounded most away.
    Expr of_logarithm(const Expr& x) {
        if (!levels_.contains(x)) return plus_one(x).defined() ? log1p(plus_one(x)) : Expr{};
        const auto has_own_logarithm = [](const Power& factor) {
            return !factor.base.has_inputs() || factor.base.info().logarithm;
        };
        if (std::ranges::all_of(Product::of(x).factors, has_own_logarithm) || is_exponential(x))
            return {};
        const Split parts = split(x);
        const Expr total = sums_.contains(x) ? x : stop_gradient(parts.limit) + parts.rest;
        return log(total) +
               stop_gradient(where(equal(parts.limit, 1), (parts.rest - (total - 1)) / total, 0));
    }

    /// The nodes that level off, each with `is_exponential`.
    ExprMap<bool> levels_;
    ExprSet near_level_;
    /// The sums that have been taken apart.
    ExprMap<Split> sums_;
};

}  // namespace

Pass complements() { return Complements{}; }

}  // namespace teq::stable
