// Forward derivatives, Jacobians and higher orders, all made from the reverse sweep. A Jacobian is
// the pullback of a symbol, mapped over the rows of an identity tensor.

#include <fmt/format.h>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/builders/labels.hpp"
#include "teq/calculus/targets.hpp"
#include "teq/graph/taylor.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"
#include "teq/stabilize/stabilize.hpp"

namespace teq {
namespace {

constexpr int max_order = 100;
/// A graph can double with each order. One past this, besides 100 times the root's, is refused.
constexpr std::size_t max_rederived = 500'000;

Expr fresh_gradient(const Expr& y) {
    return fresh_symbol({is_real(y.dtype()) ? y.dtype() : DType::untyped, y.shape()});
}

/// dx/dx for an x of this shape.
Expr identity_tensor(const Shape& shape) {
    const Labels axes = detail::consecutive(static_cast<int>(shape.size()));
    return einsum({Expr{1}}, {Labels{}}, detail::joined(axes, axes),
                  detail::splice(shape, 0, 0, shape));
}

/// The number of entries, in which a named size counts as large.
double estimated_size(const Expr& tensor) {
    constexpr double large = 1000;
    double count = 1;
    for (const Dim& dim : tensor.shape())
        count *= dim.literal() ? static_cast<double>(dim.value()) : large;
    return count;
}

bool has_fixed_size(const Expr& tensor) {
    return std::ranges::all_of(tensor.shape(),
                               [](const Dim& dim) { return dim.literal().has_value(); });
}

enum class Mode : std::uint8_t { reverse, forward, forward_for_values };

/// Algebra absorbs the identity that seeds a Jacobian, and reverse mode then gives the best text.
/// But a loop or a running sum carries the seed whole, so there it should be the smaller one. A
/// `where` may stop it too, and corners bring their own. So the values of a tall Jacobian, whose
/// reverse seed would be many times its own size, are taken forwards.
Mode mode_for(const Expr& y, const std::vector<Expr>& xs) {
    double inputs = 0;
    for (const Expr& x : xs) inputs += x.defined() ? estimated_size(x) : 0;
    if (inputs >= estimated_size(y)) return Mode::reverse;

    const Graph graph{y};
    std::vector<Expr> sources = xs;
    for (const Expr& x : xs)
        if (x.defined())
            std::ranges::copy(detail::selected_variables(x), std::back_inserter(sources));
    const PathFinder paths{graph, sources};
    const auto passes = [&](Op op) {
        for (Graph::Index node = 0; node < graph.size(); ++node)
            if (paths.on_path(node) && graph[node].op() == op) return true;
        return false;
    };
    if (passes(Op::scan) || passes(Op::cumsum)) return Mode::forward;

    constexpr double least_rows = 1024;
    constexpr double least_ratio = 4;
    const bool is_tall =
        has_fixed_size(y) && estimated_size(y) >= std::max(least_rows, least_ratio * inputs) &&
        std::ranges::all_of(xs, [](const Expr& x) { return x.defined() && has_fixed_size(x); });
    // At repeated eigenvalues, a forward derivative of a forward derivative is out of reach.
    return is_tall && !passes(Op::eigh) ? Mode::forward_for_values : Mode::reverse;
}

std::vector<Expr> by_rows(const Expr& y, const std::vector<Expr>& xs) {
    const Expr seed = fresh_gradient(y);
    return vmap(vjp({y}, xs, {seed}), {{seed, identity_tensor(y.shape())}});
}

std::vector<Expr> by_columns(const Expr& y, const std::vector<Expr>& xs) {
    return mapped(xs, [&](const Expr& x) {
        const Expr direction = fresh_gradient(x);
        const Expr all =
            vmap(std::array{jvp(y, x, direction)}, {{direction, identity_tensor(x.shape())}})
                .front();
        return transpose(all, detail::joined(detail::consecutive(y.rank(), x.rank()),
                                             detail::consecutive(x.rank())));
    });
}

Expr by_sweeps(const Expr& y, const Expr& x, int order,
               const std::function<Expr(const Expr&)>& tidy) {
    Expr result = y;
    const std::size_t limit = order > 2 ? max_rederived + 100 * std::size_t{Graph{y}.size()} : 0;
    for (int done = 0; done < order; ++done) {
        if (done >= 2 && Graph{result}.size() > limit)
            throw LimitError{
                fmt::format(
                    "derivative {} of {} already has more than {} operations, which is the limit",
                    done, order, limit),
                tidy ? "ask for a lower order"
                     : "take one order at a time, and simplify in between"};
        result = jacobian(tidy && done >= 2 ? tidy(result) : result, x);
    }
    return result;
}

}  // namespace

// The pullback is linear in its seed, and its own pullback is the forward derivative. So each op's
// rule serves both directions.
std::vector<Expr> jvp(const std::vector<Expr>& ys, const std::vector<Expr>& xs,
                      const std::vector<Expr>& vs) {
    if (vs.size() != xs.size()) throw ValueError{"jvp needs one direction for each target"};
    const std::vector<Expr> seeds = mapped(ys, fresh_gradient);
    // The result does not depend on the seeds, but its loops may still carry them, and its tests
    // for steep slopes read them. Zeros would fold those tests away.
    Substitutions unused;
    for (const Expr& seed : seeds)
        unused.emplace_back(seed, cast(ones(seed.shape()), seed.dtype()));
    return substitute(vjp(vjp(ys, xs, seeds), seeds, vs), unused);
}

Expr jvp(const Expr& y, const Expr& x, const Expr& v) {
    return jvp(std::vector{y}, std::vector{x}, std::vector{v}).front();
}

Expr hvp(const Expr& y, const Expr& x, const Expr& v) {
    if (y.rank() != 0) throw detail::misfit("hvp", "a scalar", {&y, 1});
    if (!detail::selected_variables(x).empty()) return vjp(derive(y, x), x, v);
    const detail::Isolated f{y, x};
    return f.restored(hvp(f.y, f.x, v));
}

std::vector<Expr> jacobian(const Expr& y, const std::vector<Expr>& xs) {
    if (!y.defined() || y.rank() == 0) return derive(y, xs);
    const Mode mode = mode_for(y, xs);
    if (mode == Mode::reverse) return by_rows(y, xs);
    if (mode == Mode::forward) return by_columns(y, xs);
    const detail::Forms columns =
        detail::stable_forms(Graph{by_columns(y, xs)}, detail::Stable::values);
    return detail::Forms{detail::printed_forms(by_rows(y, xs)),
                         columns.values.empty() ? columns.text : columns.values}
        .joined();
}

Expr jacobian(const Expr& y, const Expr& x) { return jacobian(y, std::vector{x}).front(); }

Expr hessian(const Expr& y, const Expr& x) { return derivative(y, x, 2); }

Expr derivative(const Expr& y, const Expr& x, int order,
                const std::function<Expr(const Expr&)>& tidy) {
    if (order < 0) throw ValueError{fmt::format("a derivative cannot have order {}", order)};
    if (order > max_order)
        throw LimitError{fmt::format("the order {} is past the limit of {}", order, max_order)};
    // A slope can spell an intermediate target anew, as exp(x) does, or do without it.
    if (order > 1 && detail::selected_variables(x).empty()) {
        const detail::Isolated f{y, x};
        return f.restored(derivative(f.y, f.x, order, tidy));
    }
    // A series must know how often it will be derived.
    const detail::Forms forms =
        order > 3 ? detail::stable_forms(Graph{y}, detail::Stable::slopes_too, order)
                  : detail::Forms{{y}};
    if (forms.values.empty() || !detail::Taylor::suits(forms.values[0], x))
        return by_sweeps(forms.joined().front(), x, order, tidy);

    // Masks keep the terms of the computed form from being collected, so sweeps would double it.
    const auto only_text = [](const Expr& root) {
        const std::vector<Expr> text = detail::printed_forms({&root, 1});
        return detail::Forms{text, text}.joined().front();
    };
    const auto tidy_text = [&](const Expr& lower) { return only_text(tidy ? tidy(lower) : lower); };
    const Expr text = by_sweeps(only_text(forms.text[0]), x, order, tidy_text);
    Expr value = detail::Taylor{x}.coefficient(forms.values[0], order);
    for (int k = 2; k <= order && value.defined(); ++k) value = k * value;
    return detail::Forms{detail::printed_forms({&text, 1}), {value.defined() ? value : 0}}
        .joined()
        .front();
}

}  // namespace teq
