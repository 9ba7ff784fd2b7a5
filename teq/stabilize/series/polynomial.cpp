// Writes a series as a polynomial, and says how far from the site that is as good as a double. The
// terms usually fall into a few groups, each a power series in one scaled variable u:
//
//     T - T^2*r/2 + T^3*r^2/6 - ...   is   T*(1 - u/2 + u^2/6 - ...), with u = T*r,
//
// and then it serves while abs(u) is below a constant. Otherwise the coefficients are computed one
// by one, and it serves while the last terms are lost beside the first.

#include "teq/stabilize/series/polynomial.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <teq/pointwise.hpp>

namespace teq::stable {
namespace {

/// Terms that differ only in their numbers and in powers of u.
struct Group {
    /// A term of the group, divided by its power of the scale.
    Product kind;
    bool is_kinked;
    /// The first term, and the numbers of all by order.
    Product first;
    std::map<int, Number> numbers;

    [[nodiscard]] int lowest() const { return numbers.begin()->first; }
    [[nodiscard]] int step() const {
        int step = 0;
        for (const auto& [order, number] : numbers) step = std::gcd(step, order - lowest());
        return step;
    }
};

Expr whole_power(const Expr& x, int exponent) { return exponent == 1 ? x : pow(x, exponent); }

/// Powers of t, given t itself or, under a root, its square.
class Powers {
public:
    Powers(const Site& site, Expr distance)
        : is_root_{site.is_root}, distance_{std::move(distance)} {}

    /// x*t^order, and times sign(t) in a kinked part. There it is 0 at the site, with all its
    /// derivatives, which is the convention for those that do not exist.
    [[nodiscard]] Expr times(const Expr& x, int order, bool is_kinked = false) const {
        if (order == 0) return x;
        if (!is_root_)
            return x * (is_kinked ? sign(distance_) * whole_power(distance_, order)
                                  : whole_power(distance_, order));
        if (order % 2 == 0) return x * whole_power(distance_, order / 2);
        return x * zero_at(distance_ <= 0, pow(distance_, Number{order, 2}));
    }

    /// 0, but NaN in the derivatives past `order`, which the polynomial would get wrong. At the
    /// site itself it is right for as long as its `count` terms last.
    [[nodiscard]] Expr remainder(int order, int count) const {
        Expr slope = Number::nan();
        for (int k = std::max(count / (is_root_ ? 2 : 1) - 1, order); k >= 0; --k) {
            if (k == order) slope = where(equal(distance_, 0), slope, Number::nan());
            slope = make(Op::patched,
                         {cast(1, DType::boolean), cast(0, distance_.dtype()), distance_, slope});
        }
        return slope;
    }

private:
    bool is_root_;
    Expr distance_;
};

/// The factor by which the terms' parameters grow from one order to the next.
Product scale_of(const Local& local) {
    const auto count = static_cast<int>(local.smooth.size());
    for (int order = count - 1; order >= count / 2; --order) {
        const std::vector<Sum>& part = is_zero(local.smooth[order]) ? local.kinked : local.smooth;
        int earlier = order - 2;
        while (earlier >= 0 && is_zero(part[earlier])) --earlier;
        if (is_zero(part[order]) || earlier < 0) continue;
        Product scale;
        for (const auto& [base, exponent] : part[order].terms[0].factors) {
            const auto degree = [&, &base = base](const Sum& sum) {
                Number most = 0;
                for (const Product& term : sum.terms)
                    if (term.exponent_of(base).magnitude() > most.magnitude())
                        most = term.exponent_of(base);
                return most;
            };
            scale.include(base, (degree(part[order]) - degree(part[earlier])) / (order - earlier));
        }
        return scale;
    }
    return {};
}

std::vector<Group> groups_of(const Local& local, const Product& scale) {
    std::vector<Group> groups;
    for (int order = 0; order < std::ssize(local.smooth); ++order) {
        for (const bool is_kinked : {false, true}) {
            for (const Product& term : (is_kinked ? local.kinked : local.smooth)[order].terms) {
                Product kind = term;
                kind.multiply(scale, -order);
                auto group = std::ranges::find_if(groups, [&](const Group& other) {
                    return other.is_kinked == is_kinked && other.kind.has_factors_of(kind);
                });
                if (group == groups.end())
                    group = groups.insert(group, {kind, is_kinked, {1, term.factors}, {}});
                group->numbers[order] = term.coefficient;
            }
        }
    }
    return groups;
}

/// How many times more a term of order n weighs in the m-th derivative than one of order m.
double binomial(int n, int m) {
    double ways = 1;
    for (int k = 0; k < m && m < n; ++k) ways *= static_cast<double>(n - k) / (k + 1);
    return ways;
}

/// How large u may be for the group's last terms to be lost beside its first. In the highest
/// derivative they may cost a few digits, as the formula itself does just outside.
double radius_of(const Group& group, double roundoff, int order) {
    double radius = HUGE_VAL;
    const auto limit = [&](const auto& first, const auto& last, double error) {
        const double ratio = (first.second / last.second).magnitude().to_double();
        if (last.first > first.first)
            radius = std::min(radius, std::pow(error * ratio, 1.0 / (last.first - first.first)));
    };
    const auto last = group.numbers.rbegin();
    limit(*group.numbers.begin(), *last, roundoff);
    // The last may be small by chance.
    limit(*group.numbers.begin(), *std::next(last), std::pow(roundoff, 0.7));
    if (const auto first = group.numbers.lower_bound(order); first != group.numbers.end())
        limit(*first, *last, std::pow(roundoff, 0.6) / binomial(last->first, order));
    return radius;
}

/// A number of two digits, which keeps exported code short and the same on every machine.
Expr rounded(double x) {
    const int digits = 1 - static_cast<int>(std::floor(std::log10(x)));
    const Number unit = *Number{10}.power(-digits);
    return Number{std::llround(x / unit.to_double())} * unit;
}

std::optional<Approximation> in_groups(const Local& local, const Powers& powers, double roundoff,
                                       const Demands& demands) {
    constexpr std::size_t max_groups = 6;
    const auto count = static_cast<int>(local.smooth.size());
    const Product scale = scale_of(local);
    const std::vector<Group> groups = groups_of(local, scale);
    if (groups.size() > max_groups) return {};
    const auto u_to = [&](int order) {
        return powers.times(times({}, scale, order).write(), order);
    };

    Expr total = 0;
    double radius = HUGE_VAL;
    std::size_t terms = 0;
    int common_step = 0;
    for (const Group& group : groups) {
        const int step = group.step();
        const int last = group.numbers.rbegin()->first;
        if (!local.is_exact && last + std::max(step, 3) >= count) {
            if (group.numbers.size() < 3) return {};
            radius = std::min(radius, radius_of(group, roundoff, demands.order));
        }
        Operands operands{u_to(step)};
        for (int order = group.lowest(); step > 0 && order <= last; order += step)
            operands.push_back(group.numbers.contains(order) ? Expr{group.numbers.at(order)} : 0);
        const Expr sum = step > 0 ? make(Op::polynomial, operands) : Expr{group.numbers.at(last)};
        total += powers.times(group.first.write() * sum, group.lowest(), group.is_kinked);
        terms += group.numbers.size();
        common_step = std::gcd(common_step, step);
    }
    if (local.is_exact && terms <= 3) return Approximation{total, {}};
    if (std::isinf(radius)) radius = std::pow(roundoff, 1.0 / count);
    const int step = common_step % 2 == 0 ? 2 : 1;
    return Approximation{total, abs(u_to(step)) < rounded(std::pow(radius * demands.shrink, step))};
}

Approximation term_by_term(const Local& local, const Powers& powers, double roundoff,
                           const Demands& demands) {
    Expr total = 0;
    std::vector<std::pair<int, Expr>> sizes;
    for (const bool is_kinked : {false, true}) {
        const std::vector<Sum>& part = is_kinked ? local.kinked : local.smooth;
        int lowest = -1;
        int last = 0;
        int step = 0;
        for (int order = 0; order < std::ssize(part); ++order) {
            if (is_zero(part[order])) continue;
            if (lowest < 0) lowest = order;
            last = order;
            step = std::gcd(step, order - lowest);
            sizes.emplace_back(order, abs(part[order].write()));
        }
        if (lowest < 0) continue;
        Operands operands{powers.times(1, step)};
        for (int order = lowest; order <= last; order += std::max(step, 1))
            operands.push_back(part[order].write());
        total += powers.times(make(Op::polynomial, operands), lowest, is_kinked);
    }
    if (sizes.size() < 4) return {total, local.is_exact ? Expr{} : equal(powers.times(1, 2), 0)};
    std::ranges::sort(sizes, {}, &std::pair<int, Expr>::first);
    const auto size = [&](std::size_t k) {
        return abs(powers.times(sizes[k].second, sizes[k].first - sizes[0].first));
    };
    const Expr bound =
        rounded(std::max(std::min(64.0, 1e5 / binomial(sizes.back().first, demands.order)) *
                             roundoff * std::pow(demands.shrink, sizes.back().first),
                         1e-300));
    return {total, equal(powers.times(1, 2), 0) | (size(sizes.size() - 1) + size(sizes.size() - 2) <
                                                   bound * (size(0) + size(1)))};
}

}  // namespace

Local local_form(const Site& site, Series& right, Series* left, int count) {
    constexpr int least_count = 7;
    constexpr std::size_t max_terms = 160;
    Local local;
    std::size_t terms = 0;
    for (int order = 0; order < count && (order < least_count || terms < max_terms); ++order) {
        Sum& smooth = local.smooth.emplace_back();
        Sum& kinked = local.kinked.emplace_back();
        if (left == nullptr) {
            (site.is_root && order % 2 != 0 ? kinked : smooth) = right[order];
        } else {
            // The left side's series is in -t.
            const Number half{order % 2 == 0 ? 1 : -1, 2};
            for (Sum* part : {&smooth, &kinked}) add_product(*part, right[order], constant({1, 2}));
            add_product(smooth, (*left)[order], constant(half));
            add_product(kinked, (*left)[order], constant(-half));
            if (is_identically_zero(kinked)) kinked = {};
        }
        terms += smooth.terms.size() + kinked.terms.size();
    }
    local.is_exact =
        std::max(right.highest, left != nullptr ? left->highest : 0) < std::ssize(local.smooth);
    return local;
}

Approximation approximation(const Local& local, const Site& site, const Expr& t, Demands demands) {
    const auto count = static_cast<int>(local.smooth.size());
    demands.order = std::min(demands.order, std::max(count / 3, 3));
    const Powers powers{site, t};
    const double roundoff = t.dtype() == DType::f64 ? 0x1p-54 : 0x1p-27;
    std::optional<Approximation> result = in_groups(local, powers, roundoff, demands);
    if (!result) result = term_by_term(local, powers, roundoff, demands);
    if (!local.is_exact) result->value += powers.remainder(demands.order, count);
    return *result;
}

}  // namespace teq::stable
