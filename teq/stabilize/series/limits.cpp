// Mends the points at which the parts of a formula have a pole or a kink that the whole has not:
//
//     sin(t)/t       becomes   where(t^2 < 0.5, 1 - t^2/6 + t^4/120 - ..., sin(t)/t)
//     cos(norm(x))   becomes   where(s < 0.4, 1 - s/2 + s^2/24 - ..., ...), with s = sum(x^2)
//
// Each division, root and abs opens a site, which its users inherit. Where two parts that depend on
// a site meet, their series says how smooth the result is. The first node that is smoother than
// its parts is given the series. A pole or kink that never cancels is left as it was written.

#include <algorithm>
#include <deque>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/reduce.hpp>
#include <teq/transform.hpp>

#include "teq/algebra/insertion_sort.hpp"
#include "teq/algebra/term.hpp"
#include "teq/ops/conditions.hpp"
#include "teq/ops/type_rules.hpp"
#include "teq/stabilize/names/rules.hpp"
#include "teq/stabilize/passes.hpp"
#include "teq/stabilize/series/hidden_kinks.hpp"
#include "teq/stabilize/series/patch.hpp"
#include "teq/stabilize/series/smoothness.hpp"

namespace teq::stable {
namespace {

/// How many sites a node keeps open, and for how many steps upwards.
constexpr std::size_t max_open = 8;
constexpr int max_age = 16;

struct Open {
    Neighbourhood* at;
    int smoothness;
    int age = 0;
    /// How many of the node's operands have it open.
    int count = 0;
    /// Whether only a logarithm opened it. No factor undoes one of those.
    bool is_only_log = false;
};

/// Where a series is used, within the zone in which it has all digits.
struct Zone {
    /// The share of that zone's width.
    double shrink = 1;
    /// Whether few inputs lie in it.
    bool is_rare = false;
    /// If defined, the series is used at the site itself alone, and only where this holds.
    Expr coincidence{};
};

class Limits {
public:
    Limits(const Graph& graph, int order)
        : formulas_{graph},
          hidden_{formulas_, std::ref(*this), [this](const Expr& node) { return has_kink(node); }},
          for_derivatives_{order > 0},
          order_{std::max(order, 4)},
          count_{std::min(4 * order_, 96)} {}

    Expr operator()(const Expr& node) {
        if (for_derivatives_)
            if (Expr mended = hidden_.mended_in_parts(node); mended.defined()) return mended;
        if (!is_expandable(node) || is_selected_first(node)) return {};
        if (node.op() == Op::where)
            if (Expr mended = without_patch(node); mended.defined()) return mended;
        if (Expr mended = of_dot_product(node); mended.defined()) return mended;
        if (Expr mended = of_norm(node); mended.defined()) return mended;
        std::vector<Open> open = sites_of(node);
        Expr result = node;
        const auto at_each = [&](const auto& mend) {
            for (Open& each : open) {
                try {
                    if (const Expr mended = each.at->is_given_up ? Expr{} : mend(each);
                        mended.defined())
                        result = mended;
                } catch (const NoSeries&) {
                    each.at->is_given_up = true;
                }
            }
        };
        at_each([&](Open& each) { return at_site(node, result, each); });
        if (result == node) {
            at_each(
                [&](Open& each) { return result == node ? by_coincidence(node, each) : Expr{}; });
        } else {
            // One series mends the point, whichever other guesses led to it too.
            at_each([&, mended = mended_.at(result).at](Open& each) {
                if (each.at != mended && !each.at->site.is_apart_from(mended->site) &&
                    each.at->smoothness_of(node) != pole)
                    each.smoothness = smooth;
                return Expr{};
            });
        }
        std::erase_if(
            open, [](const Open& each) { return each.smoothness >= smooth || each.age > max_age; });
        if (!open.empty()) open_[result] = std::move(open);
        return result != node ? result : Expr{};
    }

private:
    struct Mended {
        Neighbourhood* at;
        Expr original;
    };

    Neighbourhood* neighbourhood_of(const Site& site) {
        std::vector<Neighbourhood*>& known = by_point_[{site.variable, site.centre}];
        const auto found = std::ranges::find(known, site, &Neighbourhood::site);
        return found != known.end() ? *found
                                    : known.emplace_back(&all_.emplace_back(site, formulas_));
    }

    bool has_kink(const Expr& node) const {
        const auto found = open_.find(node);
        return found != open_.end() && std::ranges::any_of(found->second, [](const Open& each) {
                   return each.smoothness >= 0;
               });
    }

    /// Gives a selection of entries the sites that those entries have on their own.
    bool is_selected_first(const Expr& node) {
        const Expr respelt = for_derivatives_ ? hidden_.selected_first(node) : Expr{};
        if (!respelt.defined() || respelt.type() != node.type() || !has_kink(respelt)) return false;
        formulas_.note(node, respelt);
        open_[node] = std::vector{open_.at(respelt)};
        return true;
    }

    /// In r @ r the kinks meet in the products, before those are summed.
    Expr of_dot_product(const Expr& node) {
        if (node.op() != Op::einsum || node.operands().size() != 2) return {};
        const auto& [inputs, output, sizes] = node.attribute<Contraction>();
        const auto [a, b] = node.operands<2>();
        const auto is_open = [&](const Expr& x) { return open_.contains(x) || hidden_.is_list(x); };
        const Expr terms =
            inputs[0] == inputs[1] && (is_open(a) || is_open(b)) ? (*this)(a * b) : Expr{};
        return terms.defined() ? einsum({terms}, {inputs[0]}, output, node.shape()) : terms;
    }

    /// Likewise in the squares under a norm, as long as those are within a float's range.
    Expr of_norm(const Expr& node) {
        const Expr& x = node.operand(0);
        if (node.op() != Op::norm || !(has_kink(x) || hidden_.is_list(x))) return {};
        const Expr squares = (*this)(pow(x, 2));
        if (!squares.defined()) return {};
        const Expr root = sqrt(sum(convert(squares, x.type()), node.attribute<Along>().axes));
        const Expr large = *Number{10}.power(node.dtype() == DType::f64 ? 100 : 15);
        Expr result = where((node > 1 / large) & (node < large), root, node);
        formulas_.note(result, root);
        open_[result] = sites_of(root);
        return result;
    }

    /// The sites that the node opens, and then those of its operands.
    std::vector<Open> sites_of(const Expr& node) {
        std::vector<Open> open;
        const auto include = [&](const Open& next) {
            const auto same = std::ranges::find(open, next.at, &Open::at);
            if (same != open.end())
                *same = {next.at, std::min(same->smoothness, next.smoothness),
                         std::min(same->age, next.age), same->count + next.count,
                         same->is_only_log && next.is_only_log};
            else
                open.push_back(next);
        };
        const auto opens = [&](const Expr& z, int smoothness, const Number& exponent = 1) {
            for (const Site& site : formulas_.zeros_of(z, exponent)) {
                // No float lies on a kink at a multiple of pi.
                if (site.is_periodic && smoothness != pole) continue;
                include({neighbourhood_of(site), smoothness, 0, 0, smoothness == logarithmic});
                // r^2 is often spelt without the root that r has elsewhere.
                for (Neighbourhood* other : by_point_[{site.variable, site.centre}])
                    if (other->site.is_root)
                        include({other, smoothness, 0, 0, smoothness == logarithmic});
            }
        };
        const Expr& x = node.operand(0);
        const Number exponent = Power::of(node).exponent;
        switch (node.op()) {
            case Op::div:
                opens(node.operand(1), pole);
                // Where a logarithm or a sum is 0 may be hard to see, but the numerator must be 0
                // there too.
                if (node.operand(1).op() == Op::log) opens(x, pole);
                if (is_sum(node.operand(1)) && is_sum(x) && !is_positive(node.operand(1)))
                    for (const Site& site : formulas_.zeros_of(x))
                        if (!site.centre.has_inputs() && !is_zero(site.centre))
                            include({neighbourhood_of(site), pole});
                break;
            case Op::tan: opens(cos(x), pole); break;
            case Op::log: opens(x, logarithmic); break;
            case Op::sign: opens(x, 0); break;
            case Op::abs:
            case Op::relu: opens(x, 1); break;
            case Op::maximum:
            case Op::minimum: opens(is_zero(node.operand(1)) ? x : x - node.operand(1), 1); break;
            case Op::acos: include({neighbourhood_of(Formulas::end_of(x, -1)), 1}); [[fallthrough]];
            case Op::acosh:
            case Op::norm:
            case Op::hypot:
            case Op::root_of_squares: opens(node, 1); break;
            default:
                if (exponent < 0 || exponent.denominator() == 2)
                    opens(x, exponent < 0 ? pole : 1, exponent.magnitude());
        }
        for (const Expr& operand : node.operands())
            if (const auto found = open_.find(operand); found != open_.end())
                for (const Open& each : found->second)
                    include({each.at, each.smoothness, each.age + 1, 1, each.is_only_log});
        std::erase_if(open, [&](const Open& each) { return each.at->site.variable == node; });
        insertion_sort(open, [](const Open& a, const Open& b) {
            return std::pair{a.at->site.is_periodic, a.age} <
                   std::pair{b.at->site.is_periodic, b.age};
        });
        open.resize(std::min(open.size(), max_open));
        return open;
    }

    /// Updates how smooth the node is at the site. Gives its replacement, if it needs one and
    /// `current`, what other sites have made of it, is not one already.
    Expr at_site(const Expr& node, const Expr& current, Open& open) {
        Neighbourhood& at = *open.at;
        // A sum is smoother than a term only by another term.
        if (is_sum(node) ? open.count < 2 : open.is_only_log) return {};
        if (open.smoothness == pole && (node.op() == Op::log || (Power::of(node).base != node &&
                                                                 Power::of(node).exponent > 0))) {
            if (node.op() == Op::log) open = {open.at, logarithmic, open.age, open.count, true};
            return {};
        }
        const auto meeting = std::ranges::count_if(
            node.operands(), [&](const Expr& x) { return formulas_.depends(x, at.site); });
        const bool inverts = open.age == 0 && open.smoothness == pole;
        const bool is_linear =
            node.info().facts.linear != Linear::in_none &&
            !(node.op() == Op::div && formulas_.depends(node.operand(1), at.site));
        const bool is_new_point =
            current != node && at.site.is_apart_from(mended_.at(current).at->site);
        if (open.smoothness >= 0 && !for_derivatives_) return {};
        if ((current != node && !is_new_point) || (meeting < 2 && is_linear)) return {};
        if (meeting < 2 && inverts && !has_pole(node.operands().back(), at) &&
            !has_pole(node.operand(0), at))
            return {};

        // In (1 + c*t)^(1/t) it is the logarithm whose pole cancels.
        const bool by_logarithm = node.op() == Op::pow && has_pole(node.operand(1), at);
        const Expr subject = by_logarithm ? node.operand(1) * log(node.operand(0)) : node;
        const int smoothness = at.smoothness_of(subject);
        const int before = std::exchange(open.smoothness, smoothness);
        // A pole that is gone for some data alone may yet cancel for all.
        if (at.has_residue(subject)) open.smoothness = pole;
        if (at.has_residue(subject) && meeting < 2) return {};
        if (smoothness <= before || smoothness < 1 || !at.series(subject).axes) return {};
        if (!at.is_cancelled(subject, smoothness)) return {};
        if (before >= 0 && !at.is_missed_by_conventions(subject, smoothness)) return {};
        open.age = 0;

        // The inverse of a pole, as in 1/(1 + K/x), loses digits only very near it.
        const bool is_mild = before == pole && meeting < 2 && !by_logarithm;
        const Zone zone{is_mild && !at.site.is_periodic ? 0x1p-12 : 1,
                        is_mild || at.site.is_periodic};
        Expr result = by_logarithm || is_new_point
                          ? with_series(subject, node, at, zone, is_new_point ? current : Expr{})
                          : with_series_in_factors(node, at, zone);
        if (!result.defined() || result == node) return {};
        mended_.emplace(result, Mended{&at, node});
        if (!result.operands().empty() && !is_arithmetic(result)) formulas_.note(result, node);
        return result;
    }

    /// A kink may cancel for some data alone: that of relu(x) - a*relu(-x) where a is 1, and that
    /// of (norm(x) - a)^2 where a is 0.
    Expr by_coincidence(const Expr& node, const Open& open) {
        Neighbourhood& at = *open.at;
        const bool is_linear = node.info().facts.linear != Linear::in_none;
        if (!for_derivatives_ || open.count < (is_linear ? 2 : 1) || open.smoothness < 1 ||
            open.smoothness > order_ || node.info().family != Family::pointwise)
            return {};
        const Sum kink = at.removable_kink(node, open.smoothness);
        if (is_zero(kink)) return {};
        const Expr result =
            with_series(node, node, at, {1, true, has_vanished(kink, node.dtype())}, node);
        if (result.defined()) formulas_.note(result, node);
        return result;
    }

    bool has_pole(const Expr& node, const Neighbourhood& at) const {
        const auto found = open_.find(node);
        return found != open_.end() && std::ranges::any_of(found->second, [&](const Open& each) {
                   return each.at == &at && each.smoothness == pole;
               });
    }

    /// In w/t*sin(t) only sin(t)/t needs a series, and w may be large.
    Expr with_series_in_factors(const Expr& node, Neighbourhood& at, const Zone& zone) {
        Product core;
        Product rest;
        if (is_product(node)) {
            const Product whole = Product::as_written(node, {});
            rest.coefficient = whole.coefficient;
            // A divisor may cancel against the coefficients, as t does in expm1(a*t)/(a*t).
            for (const auto& [base, exponent] : whole.factors)
                (at.series(base).axes || exponent < 0 ? core : rest).include(base, exponent);
            // Equal factors are the simplifier's to cancel, which keeps the order of the others.
            if (std::ranges::none_of(core.factors, [&](const Power& factor) {
                    return at.series(factor.base).axes.has_value();
                }))
                return {};
        }
        const bool stays_whole =
            std::ranges::none_of(rest.factors, &Expr::has_inputs, &Power::base);
        const Expr part = stays_whole ? node : in_written_order(core);
        const Expr mended = with_series(part, part, at, zone);
        if (!mended.defined() || stays_whole)
            return mended.defined() ? convert(mended, node.type()) : mended;
        if (mended.op() == Op::where) {
            mended_.emplace(mended, Mended{&at, part});
            formulas_.note(mended, part);
        }
        return convert(mended * in_written_order(rest), node.type());
    }

    /// `node` near the site by the series of `subject`, which is the node or else its logarithm.
    /// Elsewhere it is as written, or `otherwise`.
    Expr with_series(const Expr& subject, const Expr& node, Neighbourhood& at, const Zone& zone,
                     const Expr& otherwise = {}) {
        Series& series = at.series(subject);
        if (!series.axes) return subject.has_inputs() ? Expr{} : subject;
        if (series.oscillates) return {};
        const Expr t = at.site.distance(*series.axes);
        const bool is_at_site = zone.coincidence.defined();
        const Local local = at.local(subject, is_at_site ? 2 * order_ + 2 : count_);
        if (detail::broadcast_shape("a series", std::array{t, node}) != node.shape() ||
            std::ranges::any_of(local.smooth, has_log) ||
            std::ranges::any_of(local.kinked, has_log))
            return {};
        // A lone odd power of a root is as good as it is written.
        if (local.is_exact && at.site.is_root &&
            std::ranges::all_of(local.smooth, [](const Sum& a) { return is_zero(a); }))
            return {};
        auto [value, is_near] = approximation(local, at.site, t, {order_, zone.shrink});
        if (is_at_site) is_near = equal(t, 0) & zone.coincidence;
        is_near = detail::both(is_near, series.is_valid);
        const Expr is_in_zone = is_near;
        if (const Sum& residue = series[-1]; !is_zero(residue)) {
            is_near = detail::both(is_near, has_vanished(residue, node.dtype()));
            value += make(Op::patched, {cast(1, DType::boolean), cast(0, node.dtype()),
                                        residue.write(), 1 / (at.site.is_root ? sqrt(t) : t)});
        }
        if (subject != node) value = exp(value);
        const Expr direct = as_written(node, at);
        // The sign of a parameter is abs(c)/c in a series, which has no value at 0.
        if (has_part(value, [](const Expr& part) { return part.op() == Op::abs; }))
            is_near = detail::both(is_near, equal(value, value));
        if (at.site.is_root && !is_nonnegative(t)) {
            // What rounding has pushed just past the end of a root's domain is at that end. But in
            // sqrt(x*y) both may be negative, and then neither has a root of its own.
            const Expr is_at_end =
                t > Number{-1, t.dtype() == DType::f64 ? 4'000'000'000'000 : 30'000};
            const Expr has_side = is_zero(at.site.centre)
                                      ? (t >= 0) | (is_at_end & not_equal(direct, direct))
                                      : is_at_end;
            is_near = detail::both(is_near, has_side & equal(value, value));
        }
        if (!is_near.defined()) return convert(value, node.type());
        const Expr& elsewhere = otherwise.defined() ? otherwise : direct;
        if (!zone.is_rare || !is_in_zone.defined()) return where(is_near, value, elsewhere);
        // Only the cheapest test is made for every entry.
        return where(rarely(is_in_zone),
                     is_near == is_in_zone ? value : where(is_near, value, elsewhere), elsewhere);
    }

    /// The node without the series that its parts have for the same site.
    Expr as_written(const Expr& node, Neighbourhood& at) {
        const auto is_outside = [&](const Expr& part) {
            return part != node && ((part.op() == Op::where && mended_.contains(part)) ||
                                    !formulas_.depends(part, at.site));
        };
        return transform(Graph{node, is_outside},
                         [&](const Expr& part, std::span<const Expr> operands) {
                             const auto found = mended_.find(part);
                             const bool is_own = part != node && part.op() == Op::where &&
                                                 found != mended_.end() && found->second.at == &at;
                             return is_own ? as_written(found->second.original, at)
                                           : rebuild(part, operands);
                         })
            .front();
    }

    /// A patch that gives the limit of a mended formula would only hide its derivatives there.
    Expr without_patch(const Expr& node) {
        const Patch patch{node};
        if (!patch.measure.defined() || mended_.empty()) return {};
        const Expr& formula = node.operand(patch.formula);
        const auto is_at_patch = [&](const Expr& part) {
            const auto found = mended_.find(part);
            if (found == mended_.end() || found->second.at->is_given_up) return false;
            try {
                return found->second.at->series(patch.measure).valuation() > 0;
            } catch (const NoSeries&) {
                found->second.at->is_given_up = true;
                return false;
            }
        };
        const auto open = open_.find(formula);
        const auto is_infinite = [](const Open& each) { return each.smoothness == logarithmic; };
        if (!has_part(formula, is_at_patch) ||
            (open != open_.end() && std::ranges::any_of(open->second, is_infinite)))
            return {};
        return patch.only_where_it_differs(node);
    }

    Formulas formulas_;
    HiddenKinks hidden_;
    /// A kink does no harm to a value.
    bool for_derivatives_;
    int order_;
    /// How many coefficients a polynomial has.
    int count_;
    std::deque<Neighbourhood> all_;
    boost::unordered_flat_map<std::pair<Expr, Expr>, std::vector<Neighbourhood*>> by_point_;
    ExprMap<std::vector<Open>> open_;
    ExprMap<Mended> mended_;
};

}  // namespace

Pass limits(const Graph& graph, int order) {
    return
        [pass = std::make_shared<Limits>(graph, order)](const Expr& node) { return (*pass)(node); };
}

}  // namespace teq::stable
