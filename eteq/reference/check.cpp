// Compares a claimed derivative with finite differences. Each slope is estimated with ever smaller
// steps, until rounding takes over, and comes with its own uncertainty. An entry fails only if it
// lies well outside that. At a kink, as abs(x) has at 0, the two one-sided slopes differ, and a
// claim that lies between them is skipped.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include <teq/check.hpp>
#include <teq/derive.hpp>
#include <teq/error.hpp>

#include "eteq/reference/interpreter.hpp"
#include "eteq/tensor/elements.hpp"
#include "teq/calculus/targets.hpp"

namespace teq {
namespace reference {
namespace {

constexpr double unknown = std::numeric_limits<double>::infinity();
constexpr double epsilon = std::numeric_limits<double>::epsilon();

struct Estimate {
    double value = std::numeric_limits<double>::quiet_NaN();
    double uncertainty = unknown;
    /// How far the slopes to the left and right lie from `value`; 0 unless there is a kink.
    double kink = 0;
    /// Whether this may be rounding noise around a slope of 0.
    bool may_be_zero = true;
};

/// Refines the slope of one entry from central differences with ever halved steps.
class SlopeEstimator {
public:
    void add(double left, double centre, double right, double step) {
        const double slope = (right - left) / (2 * step);
        const double bend = (right - 2 * centre + left) / (2 * step);
        // Richardson's extrapolation removes the error in step^2.
        const double refined = slope + (slope - slope_) / 3;
        const double rounding = epsilon * std::max(std::abs(left), std::abs(right)) / step;
        const double uncertainty = std::abs(refined - refined_) + rounding;
        if (!std::isfinite(widest_slope_)) widest_slope_ = slope;
        // Noise grows as the step shrinks, and may look smooth for a few steps.
        const bool may_be_zero = std::abs(refined) <= 16 * uncertainty ||
                                 std::abs(refined) > 4 * std::abs(widest_slope_);
        // Once two steps agree well, a much smaller one can only seem better by luck of rounding.
        if (uncertainty < best_.uncertainty && !settled_)
            best_ = {refined, uncertainty, std::abs(2 * bend - bend_), may_be_zero};
        else if (best_.uncertainty <= 1e-7 * std::abs(best_.value) || rounding >= best_.uncertainty)
            settled_ = true;
        slope_ = slope;
        bend_ = bend;
        refined_ = refined;
    }

    [[nodiscard]] bool settled() const { return settled_ || best_.uncertainty == 0; }
    [[nodiscard]] const Estimate& best() const { return best_; }

private:
    double widest_slope_ = unknown;
    double slope_ = unknown;
    double bend_ = unknown;
    double refined_ = unknown;
    Estimate best_;
    bool settled_ = false;
};

/// Checks one derivative after another at one point, and keeps the worst entry.
class Checker {
public:
    Checker(const Expr& y, const Expr& x, const Bindings& at, const CheckOptions& options)
        : x_{x}, at_{at}, options_{options} {
        options_.sizes = Evaluation{std::vector{y, x}, at, options.sizes, true}.context.sizes;
        point_ = value_of(x);
    }

    /// y as it is written, unless that overflows, as log(1 + exp(x)) can where its derivative does
    /// not.
    [[nodiscard]] Expr finite_form(const Expr& y) const {
        const auto is_finite = [](double value) { return std::isfinite(value); };
        if (x_.op() != Op::symbol || std::ranges::all_of(value_of(y).values(), is_finite)) return y;
        return stabilize(std::span{&y, 1}).front();
    }

    void compare_values(const Expr& y, const Expr& claimed) {
        const Tensor expected = value_of(y);
        const Tensor actual = value_of(claimed, expected.extents());
        std::vector<Estimate> estimates;
        for (const double value : expected.values())
            estimates.push_back({value, std::isfinite(value) ? 0 : unknown});
        compare(actual, 0, 1, estimates, 1e-11);
    }

    void compare_slopes(const Expr& y, const Expr& claimed) {
        Evaluation function{std::span{&y, 1}, moving_only_x(y), options_.sizes, true};
        Extents extents = function.context.extents(y.shape());
        extents.insert(extents.end(), point_.extents().begin(), point_.extents().end());
        const Tensor actual = value_of(claimed, extents);

        const Numbers centre = copy_of(function.run().front().as<double>());
        const std::size_t size = point_.size();
        const std::size_t directions = std::min(size, options_.max_directions);
        for (std::size_t k = 0; k < directions; ++k) {
            // One entry of each stretch, at varying places so that no column is favoured.
            const std::size_t start = k * size / directions;
            const std::size_t i = start + k * 7919 % ((k + 1) * size / directions - start);
            const double reach = std::max(std::abs(point_.data<double>()[i]), 1.0);
            compare(actual, i, size, estimate(function, centre, i), 1e-10 / reach);
        }
    }

    DerivativeCheck result() && {
        report_.passed = worst_excess_ <= 1 && (report_.compared > 0 || report_.skipped == 0);
        return std::move(report_);
    }

private:
    [[nodiscard]] Tensor value_of(const Expr& expr,
                                  const std::optional<Extents>& expected = {}) const {
        Evaluation evaluation{std::span{&expr, 1}, at_, options_.sizes, true};
        const Extents extents = evaluation.context.extents(expr.shape());
        if (expected && extents != *expected)
            throw ShapeError{fmt::format("the derivative must have the shape {}, but it is {}",
                                         to_string(*expected), to_string(extents))};
        return tensor_of(evaluation.run().front().as<double>().numbers(), extents, DType::f64);
    }

    /// Bindings under which x is an input, and what `stop_gradient` holds keeps its value.
    [[nodiscard]] Bindings moving_only_x(const Expr& y) const {
        Bindings bindings = at_;
        bindings.set(x_, point_);
        const Graph graph{y, [&](const Expr& expr) {
                              return expr.op() == Op::stop_gradient ||
                                     bindings.find(expr) != nullptr;
                          }};
        for (const Expr& node : graph)
            if (node.op() == Op::stop_gradient) bindings.set(node, value_of(node));
        return bindings;
    }

    /// The slope of each entry of the function along entry i of x.
    std::vector<Estimate> estimate(Evaluation& function, const Numbers& centre,
                                   std::size_t i) const {
        const auto& inputs = function.interpreter.inputs();
        const auto slot = static_cast<std::size_t>(std::ranges::find(inputs, x_) - inputs.begin());
        if (slot == inputs.size()) return std::vector<Estimate>(centre.size(), {0, 0});
        const auto moved_by = [&](double step) {
            Numbers moved = point_.values();
            moved[i] += step;
            function.inputs[slot] = std::move(moved);
            return function.run().front().as<double>();
        };

        // Steps are powers of two, from large against x down to small against both x and 1.
        const double magnitude = std::abs(point_.data<double>()[i]);
        const double scale = std::isnormal(magnitude) ? magnitude : 1;
        const int own = std::ilogb(scale);
        std::vector<SlopeEstimator> estimators(centre.size());
        for (int exponent = std::max(own, 0) - 6; exponent >= own - 40; --exponent) {
            if (exponent < -40 && exponent > own) continue;
            const double step = std::ldexp(1.0, exponent);
            const Value left = moved_by(-step);
            const Value right = moved_by(step);
            for (std::size_t j = 0; j < centre.size(); ++j)
                estimators[j].add(left.numbers()[j], centre[j], right.numbers()[j], step);
            if (std::ranges::all_of(estimators, &SlopeEstimator::settled)) break;
        }

        std::vector<Estimate> estimates(centre.size());
        for (std::size_t j = 0; j < centre.size(); ++j)
            if (std::isfinite(centre[j])) estimates[j] = estimators[j].best();
        return estimates;
    }

    /// Compares the entries of `actual` from `offset` on, `stride` apart, with the estimates.
    /// Where an estimate may be 0, what is `negligible` passes as rounding.
    void compare(const Tensor& actual, std::size_t offset, std::size_t stride,
                 const std::vector<Estimate>& estimates, double negligible) {
        // An entry that is the difference of large terms is only known relative to those.
        double largest = 0;
        for (const Estimate& estimate : estimates)
            if (estimate.uncertainty < std::abs(estimate.value))
                largest = std::max(largest, std::abs(estimate.value));
        for (const auto& [estimated, uncertainty, kink, may_be_zero] : estimates) {
            const std::size_t entry = std::exchange(offset, offset + stride);
            const double claimed = actual.data<double>()[entry];
            const double distance =
                std::isfinite(claimed) ? std::abs(claimed - estimated) : unknown;
            const double allowed = options_.tolerance * std::abs(estimated) + 16 * uncertainty +
                                   1e-10 * largest + (may_be_zero ? negligible : 0);
            const bool within_kink = distance > allowed && distance <= allowed + kink;
            const bool unsettled = !(uncertainty <= 1e-3 * std::max(std::abs(estimated), 1.0));
            if (within_kink || unsettled) {
                ++report_.skipped;
                continue;
            }
            if (report_.compared++ > 0 && distance / allowed <= worst_excess_) continue;
            worst_excess_ = distance / allowed;
            report_.position = position_of(entry, actual.extents());
            report_.claimed = claimed;
            report_.estimated = estimated;
            report_.error = distance / std::max(std::abs(estimated), allowed / options_.tolerance);
        }
    }

    Expr x_;
    const Bindings& at_;
    CheckOptions options_;
    Tensor point_;
    DerivativeCheck report_;
    /// The worst entry's distance, as a multiple of what it is allowed.
    double worst_excess_ = 0;
};

}  // namespace
}  // namespace reference

DerivativeCheck check_derivative(const Expr& y, const Expr& x, const Expr& claimed,
                                 const Bindings& at, const CheckOptions& options) {
    if (options.order > 0 && x.op() != Op::symbol && !detail::selected_variables(x).empty()) {
        const detail::Isolated f{y, x};
        CheckOptions sized = options;
        sized.sizes = reference::Evaluation{std::vector{y, x}, at, options.sizes}.context.sizes;
        Bindings with_target = at;
        with_target.set(f.x, evaluate(x, at, sized.sizes));
        return check_derivative(f.y, f.x, claimed, with_target, sized);
    }
    reference::Checker checker{y, x, at, options};
    Expr lower = checker.finite_form(y);
    if (options.order == 0) checker.compare_values(lower, claimed);
    for (int order = 1; order <= options.order; ++order) {
        Expr higher = order == options.order ? claimed : jacobian(lower, x);
        checker.compare_slopes(lower, higher);
        lower = std::move(higher);
    }
    return std::move(checker).result();
}

std::string to_string(const DerivativeCheck& check) {
    if (check.compared == 0)
        return check.passed
                   ? "check passed: there is no entry to compare"
                   : "check failed: the function is not finite, or not smooth, at this point";
    std::string text = fmt::format(
        "check {}: the worst entry{} is {} against {} by finite differences (relative error "
        "{:.1e})",
        check.passed ? "passed" : "failed",
        check.position.empty() ? "" : ", " + to_string(check.position) + ",", check.claimed,
        check.estimated, check.error);
    if (check.skipped > 0)
        text += fmt::format("; {} of {} entries lie at kinks or singularities and were skipped",
                            check.skipped, check.skipped + check.compared);
    return text;
}

}  // namespace teq
