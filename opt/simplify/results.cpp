// When to simplify on the way from a formula to its results. Every front end goes this way, so all
// give the same answers: `final_form(derivatives(y, {x}, {.order = 2}))` is a Hessian to print.

#include <algorithm>

#include <fmt/format.h>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/op_table.hpp>
#include <teq/simplify.hpp>
#include <teq/transform.hpp>

#include "opt/simplify/simplify.hpp"
#include "teq/stabilize/stabilize.hpp"

namespace teq {
namespace {

/// Without tidying, the graph would double with every order.
Expr tidied_derivative(const Expr& y, const Expr& x, const DerivativeOptions& options) {
    constexpr int max_axes = 32;
    constexpr std::size_t tidy_above = 50;
    if (const auto axes = y.rank() + std::int64_t{options.order} * x.rank(); axes > max_axes)
        throw LimitError{
            fmt::format("the derivative would have {} axes, but the limit is {}", axes, max_axes),
            "derive along one direction with jvp"};
    return derivative(y, x, options.order, [&](const Expr& lower) {
        return Graph{lower}.size() > tidy_above ? options.tidy(lower) : lower;
    });
}

}  // namespace

std::vector<Expr> derivatives(const Expr& y, const std::vector<Expr>& xs,
                              const DerivativeOptions& options) {
    const auto sized = [&](const std::vector<Expr>& exprs) {
        return options.sizes.empty() ? exprs : bind_sizes(exprs, options.sizes);
    };
    // Sizes tell forward from reverse mode, but could make a defined target equal to other parts.
    const bool sizes_first = std::ranges::count(xs, Op::symbol, &Expr::op) == std::ssize(xs);
    const Expr root = sizes_first ? sized({y}).front() : y;
    std::vector<Expr> results = sizes_first ? sized(xs) : xs;
    if (options.order == 1)
        results = jacobian(root, results);
    else
        for (Expr& x : results) x = tidied_derivative(root, x, options);
    if (options.with_value) results.insert(results.begin(), root);
    return sizes_first ? results : sized(results);
}

std::vector<Expr> final_form(const std::vector<Expr>& roots, SimplifyOptions options) {
    if (options.goal == Goal::work) {
        detail::Forms forms = detail::for_values(roots);
        forms.text = opt::simplify_as_it_is(Graph{forms.text}, options);
        if (!forms.values.empty()) forms.values = forms.text;
        return forms.joined();
    }
    // These are printed in textbook form anyway, so the algebra may as well see it.
    options.rules.emplace_back(
        "textbook-form", std::vector{Op::cofactor, Op::coproduct, Op::zero_at},
        [](const Expr& y) { return y.info().textbook(y); }, Use::for_length);
    return opt::simplify_as_it_is(detail::for_text(roots), options);
}

}  // namespace teq
