// Finds the points at which a denominator, or the operand of a kink, may vanish. These are only
// guesses, which a series then tests: for 1 - exp(-r*T) they are r = 0 and T = 0, for log(x/y) the
// guess is x = y, for 1 + cos(t) the nearest odd multiple of pi, and for norm(x) a root of
// sum(x^2) = 0.

#include "teq/stabilize/series/sites.hpp"

#include <algorithm>

#include <boost/container/static_vector.hpp>

#include <teq/linalg.hpp>
#include <teq/reduce.hpp>

#include "teq/algebra/term.hpp"
#include "teq/builders/labels.hpp"
#include "teq/stabilize/names/rules.hpp"
#include "teq/stabilize/series/coefficients.hpp"

namespace teq::stable {
namespace {

constexpr int max_search_depth = 6;

Squares summed_squares(const Expr& terms, const std::vector<int>& axes) {
    Product product = Product::of(terms);
    const Number scale = std::exchange(product.coefficient, 1);
    const Expr plain = product.write();
    return plain.shape() == terms.shape() ? Squares{scale, sum(plain, axes)}
                                          : Squares{1, sum(terms, axes)};
}

Expr arithmetic_of(const Expr& node) {
    const auto root = [](const Squares& squares) {
        return sqrt(Expr{squares.scale} * squares.sum);
    };
    switch (node.op()) {
        case Op::norm:
            return root(summed_squares(pow(node.operand(0), 2), node.attribute<Along>().axes));
        case Op::hypot: return sqrt(pow(node.operand(0), 2) + pow(node.operand(1), 2));
        case Op::logsumexp: return log(sum(exp(node.operand(0)), node.attribute<Along>().axes));
        case Op::log1p: return log(1 + node.operand(0));
        case Op::relu: return maximum(node.operand(0), 0);
        case Op::tan: return sin(node.operand(0)) / cos(node.operand(0));
        case Op::add:
        case Op::einsum: {
            const std::optional<Squares> squares = squares_in(node);
            const std::optional<Squares> again = squares ? squares_in(squares->sum) : squares;
            if (!again || again->sum != squares->sum) return node;
            return squares->scale == 1 ? squares->sum : Expr{squares->scale} * squares->sum;
        }
        default:
            return is_expandable(node) && node.info().textbook ? node.info().textbook(node) : node;
    }
}

/// u, for max(u, 0) or clip(u, -1, 1), which guard a root against rounding.
Expr unclipped(Expr u) {
    while (u.op() == Op::relu ||
           ((u.op() == Op::maximum || u.op() == Op::minimum) && !u.operand(1).has_inputs()))
        u = Expr{u.operand(0)};
    return u;
}

void add(std::vector<Site>& sites, Site site) {
    if (site.variable.has_inputs() && is_real(site.variable.dtype()) &&
        std::ranges::count(sites, site) == 0)
        sites.push_back(std::move(site));
}

/// The quarter turns at which a polynomial in the sine and cosine of one angle is 0.
void add_periodic_zeros(std::vector<Site>& sites, const Sum& polynomial) {
    // Further out, the rounding of a multiple of pi would cost more digits than the series saves.
    constexpr int max_turns = 4096;
    Expr angle;
    std::array<Number, 4> values{};
    for (const auto& [coefficient, factors] : polynomial.terms) {
        for (int quarter = 0; quarter < 4; ++quarter) {
            Number value = coefficient;
            for (const auto& [base, exponent] : factors) {
                if (!is_wave(base) || exponent < 0 || !exponent.is_integer() ||
                    (angle.defined() && base.operand(0) != angle))
                    return;
                angle = base.operand(0);
                const Number sine = std::array{0, 1, 0, -1, 0}[quarter + (base.op() == Op::cos)];
                value = value * *sine.power(exponent);
            }
            values[quarter] = values[quarter] + value;
        }
    }
    if (!angle.defined()) return;
    // The site is in t if the angle is pi*t/2, so that it serves the other multiples of t too.
    Expr variable = angle;
    for (const auto& [base, exponent] : Product::of(angle).factors)
        if (base.has_inputs() && exponent == 1) variable = base;
    const Expr half_turn = Product::of(pi() * variable / angle).write();
    for (const int quarter : {0, 1, 2, -1}) {
        if (values[(quarter + 4) % 4] != 0) continue;
        const Expr turns =
            round(clip(angle / (2 * pi()) - Number{quarter, 4}, -max_turns, max_turns));
        Sum centre;
        centre.add(2 * turns * half_turn);
        centre.add(half_turn, {quarter, 2});
        add(sites, {.variable = variable, .centre = centre.write(), .is_periodic = true});
    }
}

/// An epsilon, as in v @ v + 1e-32, prevents a division by zero but not the cancellation near it.
bool keeps_off_zero(const Expr& z) {
    const auto is_epsilon = [](const Expr& term) {
        const Number* value = finite_constant(term);
        return value != nullptr && *value < Number{1, 100};
    };
    return is_positive(z) && std::ranges::none_of(Product::of(z).factors, [&](const Power& factor) {
               return is_sum(factor.base) &&
                      std::ranges::any_of(factor.base.operands(), is_epsilon);
           });
}

}  // namespace

bool Site::is_apart_from(const Site& other) const {
    if (is_periodic != other.is_periodic) return true;
    return variable == other.variable && centre != other.centre &&
           (is_periodic || (!centre.has_inputs() && !other.centre.has_inputs()));
}

Expr Site::distance() const {
    if (is_zero(centre)) return variable;
    return direction > 0 ? variable - centre : centre - variable;
}

Expr Site::distance(const std::vector<int>& axes) const {
    const Expr t = distance();
    Labels to = detail::consecutive(axes.empty() ? 0 : -std::ranges::min(axes), t.rank());
    Shape shape(to.size(), 1);
    for (int axis = 0, next = 0; axis < t.rank(); ++axis) {
        if (t.dim(axis) == 1) continue;
        to.end()[axes[next]] = axis;
        shape.end()[axes[next++]] = t.dim(axis);
    }
    return einsum({t}, {detail::consecutive(t.rank())}, to, shape);
}

std::optional<Squares> squares_in(const Expr& node) {
    if (node.op() == Op::add) {
        const Addends terms = addends_of(node, 4);
        const auto is_square = [](Addend term) {
            return term.sign > 0 && term.value->has_inputs() && is_nonnegative(*term.value);
        };
        if (terms.empty() || !std::ranges::all_of(terms, is_square)) return {};
        const Expr sum = Sum::of(node).write();
        return Squares{1, sum.op() == Op::add && sum.shape() == node.shape() ? sum : node};
    }
    const Expr& x = node.operand(0);
    if (x.rank() == 1 && node.operands().size() == 2 && node == dot(x, x))
        return summed_squares(pow(x, 2), {0});
    const auto [terms, axes] = Summed{node};
    if (!terms.defined() || !is_nonnegative(terms) || terms.rank() == node.rank()) return {};
    return summed_squares(terms, axes);
}

bool is_expandable(const Expr& node) {
    const OpInfo& row = node.info();
    if (!is_real(node.dtype()) || !node.has_inputs()) return false;
    switch (node.op()) {
        case Op::norm:
        case Op::logsumexp: return true;
        // These have slopes that are not those of their values.
        case Op::custom:
        case Op::stop_gradient:
        case Op::zero_at:
        case Op::patched:
        case Op::shown_as:
        case Op::solve: return false;
        default: break;
    }
    if (row.family == Family::pointwise) return row.facts.edge != Edge::at_whole_numbers;
    return row.facts.linear != Linear::in_none && row.family != Family::convolution;
}

Expr Formulas::behind(const Expr& node) {
    if (node.operands().empty() || is_product(node)) {
        const auto known = behind_.find(node);
        return known != behind_.end() ? known->second : node;
    }
    const auto [entry, is_new] = behind_.try_emplace(node);
    if (is_new) entry->second = arithmetic_of(node);
    return entry->second;
}

bool Formulas::depends(const Expr& node, const Site& site) {
    constexpr std::size_t max_visits = 128;
    const Graph::Index place = graph_.find(site.variable).value_or(0);
    // With room for all, a reference to one stays valid.
    boost::container::static_vector<Expr, max_visits> nodes{node};
    const auto visit = [&](const Expr& next) {
        if (nodes.size() < max_visits && next.has_inputs() && std::ranges::count(nodes, next) == 0)
            nodes.push_back(next);
    };
    for (std::size_t seen = 0; seen < nodes.size();) {
        const Expr& next = nodes[seen++];
        if (next == site.variable) return true;
        if (graph_.find(next).value_or(place) < place && !site.is_root) continue;
        if (const Expr plain = behind(next); plain != next)
            visit(plain);
        else if (is_expandable(next) && next.operands().size() <= max_visits)
            std::ranges::for_each(next.operands(), visit);
    }
    return false;
}

Site Formulas::end_of(const Expr& u, int end) { return {unclipped(u), end, true, -end}; }

std::vector<Site> Formulas::zeros_of(const Expr& z, const Number& exponent) {
    std::vector<Site> sites;
    add_zeros(sites, z, exponent, 0);
    return sites;
}

void Formulas::add_zeros(std::vector<Site>& sites, const Expr& z, const Number& exponent,
                         int depth) {
    if (depth > max_search_depth || !z.has_inputs() || keeps_off_zero(z)) return;
    const auto descend = [&](const Expr& part, const Number& power = 1) {
        add_zeros(sites, part, power, depth + 1);
    };
    if (const Expr plain = behind(z); plain != z) return add_zeros(sites, plain, exponent, depth);
    if (const Power power = Power::of(z); power.base != z) {
        if (power.exponent > 0) descend(power.base, power.exponent * exponent);
        return;
    }
    if (is_view(z)) return descend(z.operand(0), exponent);
    if (is_product(z)) {
        for (const auto& [base, own] : Product::as_written(z, {}).factors)
            if (own > 0) descend(base, own * exponent);
        return;
    }
    if (z.op() == Op::abs) return descend(z.operand(0));
    if (z.op() == Op::acos) return add(sites, end_of(z.operand(0), 1));
    if (z.op() == Op::acosh) return add(sites, {unclipped(z.operand(0)), 1, true});
    if (!exponent.is_integer()) return add(sites, {unclipped(z), 0, true});

    add_periodic_zeros(sites, Sum::of(z));
    if (z.op() == Op::log) {
        const Expr& x = z.operand(0);
        const Product ratio = Product::of(x);
        if (ratio.factors.size() == 2 && ratio.factors[0].exponent == -ratio.factors[1].exponent)
            add_zeros_of_sum(sites, ratio.factors[0].base - ratio.factors[1].base, depth);
        if (ratio.factors.size() == 1 && ratio.coefficient != 1)
            add_zeros_of_sum(sites, ratio.factors[0].base - 1, depth);
        return add_zeros_of_sum(sites, x - 1, depth);
    }
    if (z.operands().size() == 1 && z.info().value && z.info().value(std::array{0.0}) == 0)
        return descend(z.operand(0));
    add(sites, {z, 0, is_nonnegative(z)});
    if (is_sum(z)) add_zeros_of_sum(sites, z, depth);
}

void Formulas::add_zeros_of_sum(std::vector<Site>& sites, const Expr& sum, int depth) {
    const Sum whole = Sum::of(sum);
    if (whole.terms.empty() || whole.terms.size() > 3) return;
    if (whole.terms.size() == 1) return add_zeros(sites, whole.write(), 1, depth + 1);
    if (const auto &a = whole.terms[0].factors, &b = whole.terms.back().factors;
        whole.terms.size() == 2 && a.size() == 1 && b.size() == 1 &&
        a[0].exponent == b[0].exponent && a[0].exponent != 1)
        add_zeros(sites, a[0].base - b[0].base, 1, depth + 2);
    const auto add_point = [&](const Expr& x, const Number& value) {
        add(sites, {x, value});
        if (is_sum(x) && depth < max_search_depth) add_zeros_of_sum(sites, x - value, depth + 2);
    };
    Expr earlier;
    for (const Product& term : whole.terms) {
        for (const auto& [base, exponent] : term.factors) {
            if (term.factors.size() == 1 && exponent == 1 && !is_nonnegative(base)) {
                Sum rest{{{1, term.factors}}};
                for (Product other : whole.terms) {
                    other.coefficient = -other.coefficient / term.coefficient;
                    rest.add(std::move(other));
                }
                if (const Site site{base, rest.write()}; !depends(site.centre, site))
                    add(sites, site);
            }
            if (exponent != 1 && whole.terms.size() == 2) {
                const Product& other = whole.terms[&term == whole.terms.data() ? 1 : 0];
                const Number root =
                    (-other.coefficient / term.coefficient).power(1 / exponent).value_or(1);
                add_point(base, root);
                if (is_even(exponent)) add_point(base, -root);
            }
            if (!base.has_inputs() || !base.info().value || is_sum(base)) continue;
            // A function may be at its simplest there, or equal to the same of something else.
            if (base.op() == Op::pow) add_point(base.operand(0), 1);
            const Expr& argument = base.operands().back();
            if (earlier.defined() && earlier.op() == base.op() && earlier.has_inputs())
                add_zeros(sites, earlier.operands().back() - argument, 1, depth + 2);
            add_zeros(sites, base.op() == Op::log ? base : argument, 1, depth + 1);
            earlier = base;
        }
    }
}

}  // namespace teq::stable
