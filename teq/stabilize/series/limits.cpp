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
#include <teq/transform.hpp>

#include "teq/algebra/insertion_sort.hpp"
#include "teq/algebra/term.hpp"
#include "teq/ops/conditions.hpp"
#include "teq/ops/type_rules.hpp"
#include "teq/stabilize/names/rules.hpp"
#include "teq/stabilize/passes.hpp"
#include "teq/stabilize/series/patch.hpp"
#include "teq/stabilize/series/polynomial.hpp"

namespace teq::stable {
namespace {

// How smooth a node is at a site: the lowest order at which its two sides differ, so 0 for a jump
// and 1 for a kink. Poles and logarithms lie below that scale.
constexpr int pole = -2;
constexpr int logarithmic = -1;
constexpr int smooth = 8;

/// How many sites a node keeps open, and for how many steps upwards.
constexpr std::size_t max_open = 8;
constexpr int max_age = 16;

struct Expansions {
    Series& series(const Expr& node, int side = 1) {
        std::unique_ptr<Expansion>& expansion = side > 0 ? right : left;
        if (!expansion) expansion = std::make_unique<Expansion>(site, side, *formulas);
        return expansion->of(node);
    }

    Local local(const Expr& node, int count) {
        Series& own = series(node);
        return local_form(site, own, own.has_kink && !site.is_root ? &series(node, -1) : nullptr,
                          count);
    }

    Site site;
    Formulas* formulas;
    /// Most sites never need a series.
    std::unique_ptr<Expansion> right{};
    std::unique_ptr<Expansion> left{};
    /// After a failure, some of the series may be half made.
    bool is_given_up = false;
};

struct Open {
    Expansions* at;
    int smoothness;
    int age = 0;
    /// How many of the node's operands have it open.
    int count = 0;
    /// Whether only a logarithm opened it. No factor undoes one of those.
    bool is_only_log = false;
};

/// Whether a residue is of a kind that is 0 for many values of its parameters: 1 - sum(p) for any
/// distribution p, or abs(b) - b for any positive b.
bool may_vanish(const Sum& residue) {
    const auto is_suspect = [&](const Power& factor) {
        const Expr& x = factor.base;
        if (x.op() == Op::log) return is_contraction(x.operand(0));
        return residue.terms.size() == 2 && (x.op() == Op::abs || is_contraction(x));
    };
    return !has_log(residue) && std::ranges::any_of(residue.terms, [&](const Product& term) {
        return std::ranges::any_of(term.factors, is_suspect);
    });
}

/// Where that residue is 0 but for rounding.
Expr has_vanished(const Sum& residue, DType dtype) {
    Product size = residue.terms[0];
    size.factors.erase(
        std::remove_if(size.factors.begin(), size.factors.end(),
                       [](const Power& factor) { return factor.base.op() == Op::log; }),
        size.factors.end());
    return abs(residue.write()) <=
           abs(size.write()) / (dtype == DType::f64 ? 100'000'000'000'000 : 1'000'000);
}

class Limits {
public:
    Limits(const Graph& graph, int order)
        : formulas_{graph},
          for_derivatives_{order > 0},
          order_{std::max(order, 4)},
          count_{std::min(4 * order_, 96)} {}

    Expr operator()(const Expr& node) {
        if (!is_expandable(node)) return {};
        if (node.op() == Op::where)
            if (Expr mended = without_patch(node); mended.defined()) return mended;
        if (Expr mended = of_dot_product(node); mended.defined()) return mended;
        std::vector<Open> open = sites_of(node);
        Expr result = node;
        for (Open& each : open) {
            if (each.at->is_given_up) continue;
            try {
                if (Expr mended = at_site(node, result, each); mended.defined())
                    result = std::move(mended);
            } catch (const NoSeries&) {
                each.at->is_given_up = true;
            }
        }
        std::erase_if(
            open, [](const Open& each) { return each.smoothness >= smooth || each.age > max_age; });
        // One series mends the point, whichever other guesses led to it too.
        if (result != node)
            std::erase_if(open, [&](const Open& each) { return each.at != mended_.at(result).at; });
        if (!open.empty()) open_[result] = std::move(open);
        return result != node ? result : Expr{};
    }

private:
    struct Mended {
        Expansions* at;
        Expr original;
    };

    Expansions* expansions_at(const Site& site) {
        std::vector<Expansions*>& known = by_point_[{site.variable, site.centre}];
        const auto found = std::ranges::find(known, site, &Expansions::site);
        return found != known.end()
                   ? *found
                   : known.emplace_back(&all_.emplace_back(Expansions{site, &formulas_}));
    }

    /// In r @ r the kinks meet in the products, before those are summed.
    Expr of_dot_product(const Expr& node) {
        if (node.op() != Op::einsum || node.operands().size() != 2) return {};
        const auto& [inputs, output, sizes] = node.attribute<Contraction>();
        const auto [a, b] = node.operands<2>();
        const Expr terms = inputs[0] == inputs[1] && (open_.contains(a) || open_.contains(b))
                               ? (*this)(a * b)
                               : Expr{};
        return terms.defined() ? einsum({terms}, {inputs[0]}, output, node.shape()) : terms;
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
                include({expansions_at(site), smoothness, 0, 0, smoothness == logarithmic});
                // r^2 is often spelt without the root that r has elsewhere.
                for (Expansions* other : by_point_[{site.variable, site.centre}])
                    if (other->site.is_root)
                        include({other, smoothness, 0, 0, smoothness == logarithmic});
            }
        };
        const Expr& x = node.operand(0);
        const Number exponent = Power::of(node).exponent;
        switch (node.op()) {
            case Op::div:
                opens(node.operand(1), pole);
                // Where a logarithm is 0 is seldom plain to see, but the numerator must be 0 there
                // too.
                if (node.operand(1).op() == Op::log) opens(x, pole);
                break;
            case Op::log: opens(x, logarithmic); break;
            case Op::sign: opens(x, 0); break;
            case Op::abs:
            case Op::relu: opens(x, 1); break;
            case Op::maximum:
            case Op::minimum: opens(is_zero(node.operand(1)) ? x : x - node.operand(1), 1); break;
            case Op::acos: include({expansions_at(Formulas::end_of(x, -1)), 1}); [[fallthrough]];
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
        insertion_sort(open, [](const Open& a, const Open& b) { return a.age < b.age; });
        open.resize(std::min(open.size(), max_open));
        return open;
    }

    /// Updates how smooth the node is at the site. Gives its replacement, if it needs one and
    /// `current`, what other sites have made of it, is not one already.
    Expr at_site(const Expr& node, const Expr& current, Open& open) {
        Expansions& at = *open.at;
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
        // A second pole of the same variable is another point, and not another guess at the first.
        const Site* first = current != node ? &mended_.at(current).at->site : nullptr;
        const bool is_new_point = first != nullptr && first->variable == at.site.variable &&
                                  first->centre != at.site.centre && !first->centre.has_inputs() &&
                                  !at.site.centre.has_inputs();
        if (open.smoothness >= 0 && !for_derivatives_) return {};
        if ((current != node && !is_new_point) || (meeting < 2 && is_linear)) return {};
        if (meeting < 2 && inverts && !has_pole(node.operands().back(), at) &&
            !has_pole(node.operand(0), at))
            return {};

        // In (1 + c*t)^(1/t) it is the logarithm whose pole cancels.
        const bool by_logarithm = node.op() == Op::pow && has_pole(node.operand(1), at);
        const Expr subject = by_logarithm ? node.operand(1) * log(node.operand(0)) : node;
        const int before = std::exchange(open.smoothness, smoothness_of(subject, at));
        if (open.smoothness <= before || open.smoothness < 1 || !at.series(subject).axes) return {};
        if (!is_cancelled(subject, at, open.smoothness)) return {};
        if (before >= 0 && !is_missed_by_conventions(subject, at, open.smoothness)) return {};
        open.age = 0;

        // The inverse of a pole, as in 1/(1 + K/x), loses digits only very near it.
        const bool is_mild = before == pole && meeting < 2;
        Expr result = by_logarithm || is_new_point
                          ? with_series(subject, node, at, false, is_new_point ? current : Expr{})
                          : with_series_in_factors(node, at, is_mild);
        if (!result.defined() || result == node) return {};
        mended_.emplace(result, Mended{&at, node});
        if (!result.operands().empty() && !is_arithmetic(result)) formulas_.note(result, node);
        return result;
    }

    bool has_pole(const Expr& node, const Expansions& at) const {
        const auto found = open_.find(node);
        return found != open_.end() && std::ranges::any_of(found->second, [&](const Open& each) {
                   return each.at == &at && each.smoothness == pole;
               });
    }

    static int smoothness_of(const Expr& node, Expansions& at) {
        Series& series = at.series(node);
        if (!series.axes) return smooth;
        for (int order = series.lowest; order <= 0; ++order)
            if (order < 0 ? !is_zero(series[order]) && (order < -1 || !may_vanish(series[order]))
                          : has_log(series[order]))
                return order < 0 ? pole : logarithmic;
        for (int count = 2; count <= smooth; count *= 2) {
            const Local local = at.local(node, count);
            for (int order = 0; order < std::ssize(local.smooth); ++order) {
                if (has_log(local.smooth[order])) return logarithmic;
                if (!is_zero(local.kinked[order])) return order;
            }
        }
        return smooth;
    }

    /// Whether there was a pole or kink to cancel. A site is only a guess until then.
    static bool is_cancelled(const Expr& node, Expansions& at, int smoothness) {
        const auto is_rougher = [&](const Expr& x) {
            return is_real(x.dtype()) && smoothness_of(x, at) < smoothness;
        };
        if (std::ranges::any_of(node.operands(), is_rougher)) return true;
        const bool is_singular =
            node.op() == Op::div || Power::of(node).base != node || node.op() == Op::abs;
        return is_singular && at.series(node.operand(node.op() == Op::div ? 1 : 0)).valuation() > 0;
    }

    /// With the slope 0 at a kink, all derivatives of relu(x)^2 that exist are right as they are.
    static bool is_missed_by_conventions(const Expr& node, Expansions& at, int smoothness) {
        const Local local = at.local(node, smoothness);
        return std::ranges::any_of(std::span{local.smooth}.subspan(1),
                                   [](const Sum& a) { return !is_zero(a); });
    }

    /// In w/t*sin(t) only sin(t)/t needs a series, and w may be large.
    Expr with_series_in_factors(const Expr& node, Expansions& at, bool is_mild) {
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
        const Expr mended = with_series(part, part, at, is_mild);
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
    Expr with_series(const Expr& subject, const Expr& node, Expansions& at, bool is_mild,
                     const Expr& otherwise = {}) {
        Series& series = at.series(subject);
        if (!series.axes) return subject.has_inputs() ? Expr{} : subject;
        const Expr t = at.site.distance(*series.axes);
        const Local local = at.local(subject, count_);
        if (detail::broadcast_shape("a series", std::array{t, node}) != node.shape() ||
            std::ranges::any_of(local.smooth, has_log) ||
            std::ranges::any_of(local.kinked, has_log))
            return {};
        // A lone odd power of a root is as good as it is written.
        if (local.is_exact && at.site.is_root &&
            std::ranges::all_of(local.smooth, [](const Sum& a) { return is_zero(a); }))
            return {};
        auto [value, is_near] = approximation(local, at.site, t, {order_, is_mild ? 0x1p-12 : 1});
        is_near = detail::both(is_near, series.is_valid);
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
        return where(is_mild ? rarely(is_near) : is_near, value,
                     otherwise.defined() ? otherwise : direct);
    }

    /// The node without the series that its parts have for the same site.
    Expr as_written(const Expr& node, Expansions& at) {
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
    /// A kink does no harm to a value.
    bool for_derivatives_;
    int order_;
    /// How many coefficients a polynomial has.
    int count_;
    std::deque<Expansions> all_;
    boost::unordered_flat_map<std::pair<Expr, Expr>, std::vector<Expansions*>> by_point_;
    ExprMap<std::vector<Open>> open_;
    ExprMap<Mended> mended_;
};

}  // namespace

Pass limits(const Graph& graph, int order) {
    return
        [pass = std::make_shared<Limits>(graph, order)](const Expr& node) { return (*pass)(node); };
}

}  // namespace teq::stable
