// Expands formulas in powers of one quantity t, with exact coefficients. Whatever does not depend
// on t, or cannot be expanded, is a parameter and stays as it is. So expm1(t*log(x))/t becomes
//
//     log(x) + log(x)^2*t/2 + log(x)^3*t^2/6 + ...
//
// No function's series is written down. Since y' = slope(x)*x', each coefficient of y follows from
// the earlier ones of the slope in its row, which may well be made of y itself.

#include "teq/stabilize/series/expansion.hpp"

#include <algorithm>

#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/algebra/term.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/conditions.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::stable {
namespace {

constexpr int max_depth = 48;
constexpr int max_cancelled_orders = 12;
constexpr std::size_t max_terms = 400;

Expr log_of_variable() { return symbol("(log of the variable)"); }

/// Where an axis of operand i, counted from the back, lies in the result of a linear op. There is
/// no such place if the op sums, selects or mixes along it.
std::optional<int> moved_axis(const Expr& node, std::size_t i, int from_back) {
    const int axis = node.operand(i).rank() + from_back;
    if (const auto* form = std::get_if<Contraction>(&node.attribute())) {
        const int label = form->inputs[i][axis];
        if (std::ranges::count(form->output, label) != 1) return {};
        return index_of(form->output, label) - node.rank();
    }
    if (node.op() == Op::reshape) return {};
    int worked_on = batch_rank(node);
    if (const auto* along = std::get_if<Along>(&node.attribute())) worked_on = along->axes[0];
    if (const auto* window = std::get_if<Window>(&node.attribute())) worked_on = window->axis;
    if (const auto* indexed = std::get_if<Indexed>(&node.attribute())) worked_on = indexed->axis;
    if (axis < worked_on) return axis - node.rank();
    const bool is_kept = node.op() == Op::stack ||
                         (axis > worked_on && (node.op() == Op::slice || node.op() == Op::concat));
    return is_kept ? std::optional{from_back} : std::nullopt;
}

/// 0 or 1 if the coefficient is that by some identity, as a + (1 - a) is.
Sum exactly(const Sum& a) {
    if (is_identically_zero(a)) return {};
    Sum less_one = a;
    less_one.add(Product{-1});
    return a.terms.size() > 1 && is_identically_zero(less_one) ? constant(1) : a;
}

/// A coefficient in the shape of an operand. Its site's centre may have given it more axes.
Expr shaped_like(const Expr& coefficient, const Expr& operand) {
    if (detail::broadcast_shape("a series", std::array{coefficient, operand}) != operand.shape())
        throw NoSeries{};
    return broadcast_to(coefficient, operand.shape());
}

/// An op that is linear in each operand, on one term for each. Scalar factors stay outside.
Sum linear_value(const Expr& node, std::vector<Product> terms) {
    Product result;
    Operands operands(node.operands().begin(), node.operands().end());
    for (std::size_t i = 0; i < terms.size(); ++i) {
        result.coefficient = result.coefficient * std::exchange(terms[i].coefficient, 1);
        Product tensors;
        for (const auto& [base, exponent] : terms[i].factors) {
            const bool is_moved = algebra::is_view(node) &&
                                  !algebra::has_repeats(node.attribute<Contraction>().output);
            if (base.rank() > 0 && is_moved)
                result.include(with_operand(node, 0, shaped_like(base, operands[0])), exponent);
            else
                (base.rank() == 0 ? result : tensors).include(base, exponent);
        }
        operands[i] = shaped_like(tensors.write(), operands[i]);
    }
    const auto* form = std::get_if<Contraction>(&node.attribute());
    if (form == nullptr || algebra::has_repeats(form->output) ||
        !std::ranges::all_of(operands, uniform_value))
        return times({{result}}, coefficient_of(rebuild(node, operands)));
    Dim count = 1;
    for (int label = 0; label < std::ssize(form->sizes); ++label)
        if (!algebra::contains(form->output, label)) count = count * form->sizes[label];
    return times({{result}}, coefficient_of(count));
}

}  // namespace

bool has_log(const Sum& a) {
    if (is_zero(a)) return false;
    const Expr log_t = log_of_variable();
    return std::ranges::any_of(a.terms,
                               [&](const Product& term) { return term.exponent_of(log_t) != 0; });
}

const Sum& Series::operator[](int order) {
    static const Sum zero;
    if (order < lowest || order > highest) return zero;
    while (lowest + std::ssize(known_) <= order) {
        Sum next = compute(lowest + static_cast<int>(known_.size()));
        if (next.terms.size() > max_terms) throw NoSeries{};
        known_.push_back(std::move(next));
    }
    return known_[order - lowest];
}

std::optional<int> Series::valuation() {
    for (int order = lowest; order <= lowest + max_cancelled_orders; ++order)
        if (!is_zero((*this)[order])) return order;
    return {};
}

Expansion::Expansion(Site site, int side, Formulas& formulas)
    : site_{std::move(site)}, formulas_{formulas} {
    const Shape shape = site_.distance().shape();
    std::vector<int> axes;
    for (int axis = -static_cast<int>(shape.size()); axis < 0; ++axis) {
        if (shape.end()[axis] == 1) continue;
        axes.push_back(axis);
        sizes_.push_back(shape.end()[axis]);
    }
    const int step = site_.is_root ? 2 : 1;
    Series& variable = all_.emplace_back();
    variable.lowest = teq::is_zero(site_.centre) ? step : 0;
    variable.highest = step;
    variable.axes = axes;
    variable.compute = [this, step, side](int order) {
        if (order == 0)
            return site_.is_periodic ? Sum::of(site_.centre) : coefficient_of(site_.centre);
        return constant(order == step ? side * site_.direction : 0);
    };
    // The origin has a site of its own, which also sees a root there.
    if (site_.is_periodic) variable.is_valid = not_equal(site_.centre, 0);
    series_[site_.variable] = &variable;
}

Series& Expansion::of(const Expr& node) {
    if (const auto known = series_.find(node); known != series_.end()) return *known->second;
    Series* series = nullptr;
    if (depth_ < max_depth && formulas_.depends(node, site_)) {
        ++depth_;
        series = expand(node);
        --depth_;
    }
    if (series != nullptr && series->axes) return *(series_[node] = series);

    const auto makes_oscillate = [&](const Expr& operand) {
        const auto known = series_.find(operand);
        if (known == series_.end()) return false;
        Series& x = *known->second;
        return x.oscillates || (is_wave(node) && x.lowest < 0 && x.valuation().value_or(0) < 0);
    };
    Series& whole = parameter(node);
    whole.oscillates = series != nullptr ? series->oscillates
                                         : std::ranges::any_of(node.operands(), makes_oscillate);
    return *(series_[node] = &whole);
}

Series& Expansion::added(Series series, const Parts& parts) {
    for (const Series* part : parts) {
        if (!series.axes) series.axes = part->axes;
        series.is_valid = detail::both(series.is_valid, part->is_valid);
        series.has_kink |= part->has_kink;
        series.oscillates |= part->oscillates;
    }
    return all_.emplace_back(std::move(series));
}

Series& Expansion::parameter(const Expr& node) {
    Series& series = all_.emplace_back();
    series.highest = 0;
    series.compute = [node](int) { return coefficient_of(node); };
    return series;
}

Series* Expansion::expand(const Expr& node) {
    if (const Expr plain = formulas_.behind(node); plain != node) return &of(plain);
    if (!is_expandable(node)) return nullptr;
    const Parts parts = mapped(node.operands(), [&](const Expr& operand) { return &of(operand); });
    const auto varying =
        std::ranges::find_if(parts, [](Series* part) { return part->axes.has_value(); });
    if (varying == parts.end()) return nullptr;
    if (node.info().family != Family::pointwise) return of_linear(node, parts);
    const auto agrees = [&](Series* part) { return !part->axes || part->axes == (*varying)->axes; };
    return std::ranges::all_of(parts, agrees) ? of_pointwise(node, parts) : nullptr;
}

Series* Expansion::of_pointwise(const Expr& node, const Parts& parts) {
    Series& a = *parts.front();
    Series& b = *parts.back();
    switch (node.op()) {
        case Op::add: return &weighted_sum(parts, std::vector<Number>(parts.size(), 1));
        case Op::sub: return &weighted_sum(parts, {1, -1});
        case Op::neg: return &weighted_sum(parts, {-1});
        case Op::mul: {
            Series* total = &a;
            for (Series* factor : std::span{parts}.subspan(1)) total = &product(*total, *factor);
            return total;
        }
        case Op::div: {
            Series* reciprocal = power(b, -1);
            return reciprocal != nullptr ? &product(a, *reciprocal) : nullptr;
        }
        case Op::sqrt: return power(a, {1, 2});
        case Op::pow: {
            const auto exponent = b.axes ? std::nullopt : number_in(b[0]);
            return exponent ? power(a, *exponent) : function(node, parts);
        }
        case Op::log: return logarithm(a);
        case Op::sign: return sign(node.operand(0));
        case Op::abs: {
            Series* side = sign(node.operand(0));
            return &product(side != nullptr ? *side : parameter(teq::sign(node.operand(0))), a);
        }
        case Op::maximum:
        case Op::minimum: {
            const auto [left, right] = node.operands<2>();
            const int way = node.op() == Op::maximum ? 1 : -1;
            Series& gap = of(left - right);
            if (gap.valuation() < 0) return nullptr;
            if (gap.valuation() == 0) return choice(way > 0 ? left > right : left < right, a, b);
            return &weighted_sum({&a, &b, &of(abs(left - right))}, {{1, 2}, {1, 2}, {way, 2}});
        }
        case Op::where: {
            // An inequality that turns at the site makes the average of the sides plus or minus
            // half their gap.
            const Expr& test = node.operand(0);
            const bool is_greater = test.op() == Op::greater || test.op() == Op::greater_equal;
            const bool is_inequality =
                is_greater || test.op() == Op::less || test.op() == Op::less_equal;
            Series* side =
                is_inequality && !site_.is_root ? sign(test.operand(0) - test.operand(1)) : nullptr;
            if (side == nullptr || side->axes != (parts[1]->axes ? parts[1] : &b)->axes)
                return choice(test, *parts[1], b);
            Series& jump = product(*side, weighted_sum({parts[1], &b}, {1, -1}));
            return &weighted_sum({parts[1], &b, &jump}, {{1, 2}, {1, 2}, {is_greater ? 1 : -1, 2}});
        }
        default: return function(node, parts);
    }
}

Series& Expansion::weighted_sum(const Parts& parts, std::vector<Number> weights) {
    Series total;
    total.lowest = std::ranges::min(mapped(parts, &Series::lowest));
    total.highest = std::ranges::max(mapped(parts, &Series::highest));
    total.compute = [parts, weights = std::move(weights)](int order) {
        Sum sum;
        for (std::size_t i = 0; i < parts.size(); ++i)
            add_product(sum, (*parts[i])[order], constant(weights[i]));
        return exactly(sum);
    };
    return added(std::move(total), parts);
}

Series& Expansion::product(Series& a, Series& b) {
    Series result;
    result.lowest = a.lowest + b.lowest;
    result.highest =
        std::max(a.highest, b.highest) == Series::endless ? Series::endless : a.highest + b.highest;
    result.compute = [&a, &b](int order) {
        Sum sum;
        for (int k = std::max(a.lowest, order - b.highest);
             k <= std::min(a.highest, order - b.lowest); ++k)
            if (!is_zero(a[k])) add_product(sum, a[k], b[order - k]);
        return sum;
    };
    return added(std::move(result), {&a, &b});
}

// From y = x^p follows x*y' = p*x'*y.
Series* Expansion::power(Series& x, const Number& exponent) {
    constexpr int max_whole = 16;
    if (const auto whole = exponent.to_integer(); whole && *whole >= 1 && *whole <= max_whole) {
        if (*whole == 1) return &x;
        Series& half = *power(x, *whole / 2);
        Series& square = product(half, half);
        return *whole % 2 == 0 ? &square : &product(square, x);
    }
    const std::optional<int> first = x.valuation();
    const auto lowest = first ? (exponent * *first).to_integer() : std::nullopt;
    if (!lowest || std::abs(*lowest) > 4 * max_whole || has_log(x[*first])) return nullptr;
    Series& y = added({}, {&x});
    y.lowest = static_cast<int>(*lowest);
    y.highest = x.highest == *first ? y.lowest : Series::endless;
    y.compute = [&x, &y, exponent, first = *first](int order) {
        const int k = order - y.lowest;
        if (k == 0) return stable::power(x[first], exponent);
        Sum sum;
        for (int j = 1; j <= k; ++j)
            add_product(sum, x[first + j], y[order - j], (exponent * j - (k - j)) / k);
        return times(sum, stable::power(x[first], -1));
    };
    y.has_kink |= !exponent.is_integer() && *first != 0;
    return &y;
}

// log(c*t^v*(1 + ...)) is log(c) + v*log(t) + log(1 + ...).
Series* Expansion::logarithm(Series& x) {
    Series* reciprocal = power(x, -1);
    if (reciprocal == nullptr) return nullptr;
    Series& y = added({}, {&x});
    y.compute = [&x, reciprocal, first = -reciprocal->lowest](int order) {
        Sum sum;
        for (int j = first; j <= first + order && order > 0; ++j)
            add_product(sum, x[j], (*reciprocal)[order - j], {j, order});
        if (order > 0) return sum;
        Sum lead = exactly(x[first]);
        if (first != 0 && lead.terms.size() == 1)
            lead.terms[0].coefficient = lead.terms[0].coefficient.magnitude();
        if (number_in(lead) != 1) sum = coefficient_of(log(lead.write()));
        add_product(sum, constant(first), coefficient_of(log_of_variable()));
        return sum;
    };
    return &y;
}

Series* Expansion::function(const Expr& node, const Parts& parts) {
    std::vector<Sum> point;
    for (Series* part : parts) {
        for (int order = part->lowest; order < 0; ++order)
            if (!is_zero((*part)[order])) return nullptr;
        if (has_log(point.emplace_back((*part)[0]))) return nullptr;
    }
    const Expr& x = node.operand(0);
    std::optional<Sum> value = value_at(node, point);
    Expr is_valid;
    if (node.op() == Op::pow || node.op() == Op::cbrt) {
        if (is_zero(point[0])) return nullptr;
        if (number_in(point[0]) == 1) value = constant(1);
        if (const auto p = number_in(point.back()); p && node.op() == Op::pow)
            value = stable::power(point[0], *p);
    } else if (node.op() == Op::atan2) {
        // The angle jumps across the negative axis.
        is_valid = node.operand(1) > 0;
        if (is_zero(point[0])) value = is_zero(point[1]) ? std::nullopt : std::optional{Sum{}};
    }
    if (!value) return nullptr;

    const auto slope = [node, x](std::size_t i) {
        if (node.op() != Op::pow) return node.info().slope(node, i);
        return i == 0 ? node.operand(1) * node / x : node * log(x);
    };
    Series& y = added({}, parts);
    y.is_valid = detail::both(y.is_valid, is_valid);
    y.compute = [this, parts, slope, value = *value](int order) {
        if (order == 0) return value;
        Sum sum;
        for (std::size_t i = 0; i < parts.size(); ++i) {
            if (!parts[i]->axes) continue;
            const Expr formula = slope(i);
            Series& rate = of(formula);
            if (!rate.axes && formulas_.depends(formula, site_)) throw NoSeries{};
            for (int j = 1; j <= std::min(order - rate.lowest, parts[i]->highest); ++j) {
                if (is_zero((*parts[i])[j])) continue;
                if (j + rate.lowest < 1) throw NoSeries{};
                add_product(sum, (*parts[i])[j], rate[order - j], {j, order});
            }
        }
        return sum;
    };
    return &y;
}

Series* Expansion::sign(const Expr& node) {
    Series& x = of(node);
    const std::optional<int> first = x.valuation();
    if (!x.axes || !first || *first == 0 || has_log(x[*first])) return nullptr;
    const Sum& lead = x[*first];
    Series& y = added({}, {&x});
    y.highest = 0;
    y.has_kink = true;
    // The sign is that of the first term only up to the next zero.
    if (x.highest > *first) {
        const Expr side =
            site_.is_root || *first % 2 == 0 ? Expr{1} : teq::sign(site_.distance(*x.axes));
        y.is_valid =
            detail::both(y.is_valid, ~(teq::sign(node) * teq::sign(lead.write()) * side < 0));
    }
    y.compute = [&lead](int) {
        return times(stable::power(times(lead, lead), {1, 2}), stable::power(lead, -1));
    };
    return &y;
}

// The branch is the one that is taken at the site if all parameters are positive. That is only a
// guess, and so the series holds only where the condition agrees with it.
Series* Expansion::choice(const Expr& condition, Series& then, Series& otherwise) {
    if (condition.operands().size() != 2 || !condition.info().integer_value) return nullptr;
    Series& gap = of(condition.operand(0) - condition.operand(1));
    if (!gap.axes || gap.valuation() != 0) return nullptr;
    const std::array<std::int64_t, 2> sides{gap[0].terms[0].coefficient.sign(), 0};
    const bool holds = condition.info().integer_value(sides) != 0;
    Series& taken = weighted_sum({holds ? &then : &otherwise}, {1});
    if (taken.axes && taken.axes != gap.axes) return nullptr;
    taken.axes = gap.axes;
    taken.is_valid = detail::both(taken.is_valid, holds ? condition : detail::negation(condition));
    return &taken;
}

Series* Expansion::of_linear(const Expr& node, const Parts& parts) {
    const Linear linear = node.info().facts.linear;
    const Parts terms{parts.begin(), linear == Linear::in_first ? parts.begin() + 1 : parts.end()};
    Series y;
    for (std::size_t i = 0; i < terms.size(); ++i) {
        if (!terms[i]->axes) continue;
        std::vector<int> axes;
        for (const int axis : *terms[i]->axes) {
            const Expr& operand = node.operand(i);
            if (-axis > operand.rank() || operand.dim(axis) != sizes_[axes.size()]) return nullptr;
            const std::optional<int> moved = moved_axis(node, i, axis);
            if (!moved) return nullptr;
            axes.push_back(*moved);
        }
        const bool fits = !terms[i]->is_valid.defined() || terms[i]->is_valid.rank() == 0;
        if (!fits || (y.axes && y.axes != axes)) return nullptr;
        y.axes = axes;
    }
    if (linear == Linear::in_all) {
        y.lowest = std::ranges::min(mapped(terms, &Series::lowest));
        y.highest = std::ranges::max(mapped(terms, &Series::highest));
        y.compute = [node, terms](int order) {
            if (std::ranges::all_of(terms, [&](Series* term) { return is_zero((*term)[order]); }))
                return Sum{};
            Operands operands;
            for (const Expr& operand : node.operands()) {
                const Sum& own = (*terms[operands.size()])[order];
                if (has_log(own)) throw NoSeries{};
                operands.push_back(shaped_like(own.write(), operand));
            }
            return coefficient_of(rebuild(node, operands));
        };
        return &added(std::move(y), terms);
    }
    if (terms.size() > 3) return nullptr;
    y.highest = 0;
    for (const Series* term : terms) {
        y.lowest += term->lowest;
        y.highest = term->highest == Series::endless || y.highest == Series::endless
                        ? Series::endless
                        : y.highest + term->highest;
    }
    y.compute = [node, terms, lowest = y.lowest](int order) {
        Sum sum;
        std::vector<Product> chosen;
        // Shares out what the order has above the lowest among the operands, in every way.
        const std::function<void(int)> choose = [&](int spare) {
            if (chosen.size() == terms.size())
                return add_product(sum, linear_value(node, chosen), constant(1));
            Series& next = *terms[chosen.size()];
            for (int k = chosen.size() + 1 == terms.size() ? spare : 0; k <= spare; ++k) {
                for (const Product& term : next[next.lowest + k].terms) {
                    chosen.push_back(term);
                    choose(spare - k);
                    chosen.pop_back();
                }
            }
        };
        choose(order - lowest);
        return sum;
    };
    return &added(std::move(y), terms);
}

}  // namespace teq::stable
