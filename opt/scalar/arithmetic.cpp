#include <algorithm>
#include <bit>
#include <utility>

#include <teq/pointwise.hpp>

#include "opt/rewrite/rewriter.hpp"
#include "opt/rewrite/rounding.hpp"
#include "opt/scalar/rules.hpp"
#include "teq/algebra/product.hpp"

// These rules run on every node of graphs with millions, so they look one level down, and build
// nothing unless they have found a saving.
namespace teq::opt {
namespace {

/// A constant that is made of others has at most so many bits, and so fits an f32.
constexpr std::size_t max_moved_bits = 64;

/// scale*unit, or scale/unit if `inverted`. A constant has no unit.
struct Scaled {
    Number scale;
    const Expr* unit = nullptr;
    bool inverted = false;
};

/// Whether multiplying by it is exact.
bool is_power_of_two(const Number& value) {
    const auto has_one_bit = [](const Number& whole) {
        return std::has_single_bit(static_cast<std::uint64_t>(whole.to_integer().value_or(0)));
    };
    return has_one_bit(value.numerator().magnitude()) && has_one_bit(value.denominator());
}

/// The value of a constant that may be applied later than it is written, after `user`. In
/// 6.7e-11*m1*m2 the constant may be what keeps the product of the others in range.
const Number* movable_constant(const Expr& e, const Expr& user, const Rewriter& rewriter) {
    const Number* value = finite_constant(e);
    if (value == nullptr || value->sign() == 0) return value;
    if (value->bits() > max_moved_bits) return nullptr;
    if (rewriter.keeps_rounding() && !is_power_of_two(*value)) return nullptr;
    const auto varies = [](const Expr& operand) { return operand.op() != Op::constant; };
    return is_sum(user) || std::ranges::count_if(user.operands(), varies) <= 1 || is_modest(*value)
               ? value
               : nullptr;
}

/// Takes the constant off an operand of `user`, where that costs nothing.
Scaled split_scale(const Expr& operand, const Expr& user, const Rewriter& rewriter) {
    if (const Number* value = movable_constant(operand, user, rewriter)) return {*value};
    if (operand.op() == Op::neg && operand.shape() == user.shape())
        return {-1, &operand.operand(0)};
    const bool divides = operand.op() == Op::div;
    if ((operand.op() == Op::mul || (divides && !rewriter.keeps_rounding())) &&
        operand.operands().size() == 2) {
        const Number* value = movable_constant(operand.operand(0), user, rewriter);
        if (value != nullptr && operand.shape() == user.shape() && !rewriter.is_shared(operand))
            return {*value, &operand.operand(1), divides};
    }
    return {1, &operand};
}

Expr joined(const Number& scale, const Expr& unit) {
    if (!unit.defined()) return scale;
    if (scale == 1) return unit;
    return scale == -1 ? -unit : Expr{scale} * unit;
}

Expr joined(const Scaled& part) {
    if (part.inverted) return Expr{part.scale} / *part.unit;
    return joined(part.scale, part.unit != nullptr ? *part.unit : Expr{});
}

bool may_be_scaled(const Expr& e) { return e.op() == Op::constant || is_product(e); }

Expr hoist_from_product(const Expr& node, Rewriter& rewriter) {
    const auto operands = node.operands();
    const Number* leading = operands.size() == 2 ? finite_constant(operands[0]) : nullptr;
    const bool is_in_place =
        leading != nullptr && leading->sign() != 0 && leading->magnitude() != 1;
    if (!is_real(node.dtype()) ||
        std::ranges::none_of(operands.subspan(is_in_place ? 1 : 0), may_be_scaled))
        return {};
    Number scale = node.op() == Op::neg ? -1 : 1;
    Operands above;
    Operands below;
    for (const Expr& operand : node.operands()) {
        const Scaled part = split_scale(operand, node, rewriter);
        scale = scale * part.scale;
        if (part.unit != nullptr && part.inverted) below.push_back(*part.unit);
        if (part.unit != nullptr && !part.inverted) above.push_back(*part.unit);
    }
    if (scale.sign() == 0) return scale;
    if (scale.bits() > max_moved_bits) return {};
    if (above.size() == node.operands().size() && node.op() == Op::mul && scale == 1 &&
        std::ranges::equal(above, node.operands()))
        return {};
    Expr value;
    if (above.size() == 1) value = above[0];
    if (above.size() > 1) value = make(Op::mul, above);
    if (!value.defined()) value = std::exchange(scale, 1);
    for (const Expr& divisor : below) value = value / divisor;
    return joined(scale, value);
}

Expr hoist_from_quotient(const Expr& node, Rewriter& rewriter) {
    const auto [a, b] = node.operands<2>();
    if (!is_real(node.dtype())) return {};
    if (a == b && a.has_inputs()) return 1;
    const Scaled above = split_scale(a, node, rewriter);
    const Scaled below = split_scale(b, node, rewriter);
    if (below.scale.sign() == 0) return {};
    if (above.scale.sign() == 0) return 0;
    const Number scale = above.scale / below.scale;
    if (scale.bits() > max_moved_bits) return {};
    if (below.inverted) return joined(1 / below.scale, a * *below.unit);
    if (below.unit == nullptr) {
        // x/49 stays, since x*(1/49) would round twice.
        const bool exact = is_power_of_two(below.scale);
        return exact || above.scale != 1 ? joined({scale, above.unit, above.inverted}) : Expr{};
    }
    if (above.unit == nullptr) return Expr{scale} / *below.unit;
    if (above.inverted || (above.unit == &a && below.unit == &b)) return {};
    return joined(scale, *above.unit / *below.unit);
}

using ScaledList = boost::container::small_vector<Scaled, 4>;

bool is_like(const Scaled& a, const Scaled& b) {
    if (a.unit == nullptr || b.unit == nullptr) return a.unit == b.unit;
    return *a.unit == *b.unit && a.inverted == b.inverted;
}

/// Adds each term to an earlier one like it. Long sums are searched a short way back only.
void collect(ScaledList& terms, Scaled term) {
    const auto recent = terms.end() - std::min<std::ptrdiff_t>(std::ssize(terms), max_merged_width);
    const auto like = std::find_if(recent, terms.end(), [&](auto& t) { return is_like(t, term); });
    if (like == terms.end()) {
        if (term.scale.sign() != 0) terms.push_back(std::move(term));
        return;
    }
    like->scale = like->scale + term.scale;
    if (like->scale.sign() == 0) terms.erase(like);
}

/// The constant that all terms have, up to sign; else 1.
Number common_scale(const ScaledList& terms) {
    const Number first = terms[0].scale.magnitude();
    const auto has_it = [&](const Scaled& term) {
        return term.unit != nullptr && !term.inverted && term.scale.magnitude() == first;
    };
    return std::ranges::all_of(terms, has_it) ? first : 1;
}

/// Adds from the left as written. Only signs move, which is exact.
Expr written_in_order(ScaledList& terms) {
    if (terms.empty()) return 0;
    if (terms.size() == 1) return joined(terms[0]);
    const Number common = common_scale(terms);
    Operands run;
    const auto total = [&] { return run.size() == 1 ? run[0] : make(Op::add, run); };
    int sign = terms[0].scale.sign();
    for (Scaled& term : terms) {
        const int own = term.scale.sign();
        term.scale = common == 1 ? term.scale.magnitude() : 1;
        if (own == sign) {
            run.push_back(joined(term));
            continue;
        }
        run = {own > 0 ? joined(term) - total() : total() - joined(term)};
        sign = 1;
    }
    return joined(sign > 0 ? common : -common, total());
}

Expr collect_terms_in_order(const Expr& node, Rewriter& rewriter) {
    if (!is_real(node.dtype())) return {};
    ScaledList terms;
    const auto operands = node.operands();
    const auto sign_of = [&](const Expr& operand) {
        return node.op() == Op::sub && &operand == &operands[1] ? -1 : 1;
    };
    // Inner sums stay whole: (s + y) - s is how a compensated sum finds its rounding error.
    for (const Expr& operand : operands) {
        Scaled term = split_scale(operand, node, rewriter);
        if (sign_of(operand) < 0) term.scale = -term.scale;
        collect(terms, std::move(term));
    }
    const auto is_untouched = [&](const Scaled& term, const Expr& operand) {
        return term.scale.sign() == sign_of(operand) && operand.op() != Op::neg;
    };
    if (std::ranges::equal(terms, operands, is_untouched) && common_scale(terms) == 1) return {};
    return written_in_order(terms);
}

/// a*b + a*c is a*(b + c).
Expr share_multiplication(const Expr& node, Rewriter& rewriter) {
    const auto is_own_pair = [&](const Expr& e) {
        return e.op() == Op::mul && e.operands().size() == 2 && !rewriter.is_shared(e);
    };
    if (rewriter.is_hurried(node) || rewriter.keeps_rounding() || node.operands().size() != 2 ||
        !is_real(node.dtype()) || !std::ranges::all_of(node.operands(), is_own_pair))
        return {};
    const auto [left, right] = node.operands<2>();
    for (const std::size_t i : {0U, 1U}) {
        for (const std::size_t k : {0U, 1U}) {
            if (left.operand(i) == right.operand(k))
                return left.operand(i) *
                       make(node.op(), {left.operand(1 - i), right.operand(1 - k)});
        }
    }
    return {};
}

/// Rebuilds a product with `replace(factor, power, sign)` for each of its factors, in their order.
/// The sign is -1 for one that divides, and the power includes it.
template <class Replace>
Expr map_powers(const Expr& expr, int sign, int depth, const Rewriter& rewriter,
                const Replace& replace) {
    if (const auto [base, exponent] = Power::of(expr); base != expr && exponent.is_integer())
        return replace(expr, {base, exponent * sign}, sign);
    const bool opens = depth == 0 || (depth < 5 && !rewriter.is_shared(expr));
    if (!opens || !is_product(expr) || expr.operands().size() > 4)
        return replace(expr, {expr, sign}, sign);
    Operands operands;
    for (const Expr& operand : expr.operands()) {
        const bool divides = expr.op() == Op::div && &operand == &expr.operand(1);
        operands.push_back(
            map_powers(operand, divides ? -sign : sign, depth + 1, rewriter, replace));
    }
    return rebuild(expr, operands);
}

/// The factors that are left keep their grouping, which may be what keeps them in range.
Expr cancel_factors(const Expr& node, Rewriter& rewriter) {
    if (rewriter.is_hurried(node) || rewriter.keeps_rounding() || !is_real(node.dtype())) return {};
    std::vector<Power> powers;
    map_powers(node, 1, 0, rewriter, [&](const Expr& factor, Power power, int /*sign*/) {
        powers.push_back(std::move(power));
        return factor;
    });
    bool cancelled = false;
    for (Power& below : powers) {
        for (Power& above : powers) {
            if (above.base != below.base || !above.base.has_inputs()) continue;
            if (above.exponent.sign() <= 0 || below.exponent.sign() >= 0) continue;
            const Number common = std::min(above.exponent, -below.exponent);
            above.exponent = above.exponent - common;
            below.exponent = below.exponent + common;
            cancelled = true;
        }
    }
    if (!cancelled) return {};
    auto left = powers.begin();
    return map_powers(node, 1, 0, rewriter, [&](const Expr& /*factor*/, const Power&, int sign) {
        const Power& power = *left++;
        return power.exponent.sign() == 0 ? Expr{1} : pow(power.base, power.exponent * sign);
    });
}

}  // namespace

std::vector<Rule> arithmetic_rules() {
    return {
        {"cancel-factors", {Op::mul, Op::div}, cancel_factors, Use::for_work},
        {"hoist-constant", {Op::mul, Op::neg}, hoist_from_product, Use::for_work},
        {"divide-constants", {Op::div}, hoist_from_quotient, Use::for_work},
        {"collect-in-order", {Op::add, Op::sub}, collect_terms_in_order, Use::for_work},
        {"share-multiplication", {Op::add, Op::sub}, share_multiplication, Use::for_work},
    };
}

}  // namespace teq::opt
