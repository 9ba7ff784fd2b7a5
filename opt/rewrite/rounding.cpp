// Finds the arithmetic that must round as it is written. Regrouping 7*x/100 as 0.07*x changes only
// the last bit, which is harmless in most places. But at x = 100 it turns ceil(7*x/100) from 7 into
// 8, and sqrt(7 - 7*x/100) from 0 into NaN.

#include "opt/rewrite/rounding.hpp"

#include <algorithm>

#include <teq/transform.hpp>

#include "opt/rewrite/rewriter.hpp"

namespace teq::opt {
namespace {

enum class Sensitivity : std::uint8_t {
    /// Used only to guard a singular point or to choose a shift, where either choice is right.
    unobserved,
    none,
    /// Feeds a comparison or the edge of a domain. It is met exactly only by plain arithmetic.
    to_threshold,
    /// Is rounded to a whole number, which floor(log2(x)) also meets exactly.
    to_rounding,
};

bool has_threshold(const Expr& node) {
    const Edge edge = node.info().facts.edge;
    const bool is_root = node.op() == Op::pow && parity_of(node) == 0;
    if (is_root || edge == Edge::at_zero) return !is_nonnegative(node.operand(0));
    return edge == Edge::at_threshold || node.dtype() == DType::boolean;
}

/// Whether the op is exact on simple numbers, unlike exp or a factorisation.
bool is_plain(const Expr& node) {
    const OpInfo& row = node.info();
    if (row.family != Family::pointwise) return row.family != Family::linear_algebra;
    return row.integer_value || node.op() == Op::div || node.op() == Op::sqrt;
}

bool is_guard(const Expr& node, std::size_t i) {
    return node.op() == Op::rarely || (node.op() == Op::patched && i != 1) ||
           (node.op() == Op::zero_at && i == 0);
}

Sensitivity passed_on(const Expr& node, Sensitivity own) {
    if (own == Sensitivity::unobserved || own == Sensitivity::to_rounding) return own;
    if (quantizes(node)) return Sensitivity::to_rounding;
    return has_threshold(node) || (own == Sensitivity::to_threshold && is_plain(node))
               ? Sensitivity::to_threshold
               : Sensitivity::none;
}

std::vector<Sensitivity> sensitivities(const Graph& graph, Sensitivity of_roots);

/// Calls visit(position, sensitivity) for each parameter of a body.
template <class Visit>
void for_each_parameter(const Graph& body, const std::vector<Sensitivity>& found, Visit visit) {
    for (Graph::Index node = 0; node < body.size(); ++node)
        if (found[node] > Sensitivity::none && body[node].op() == Op::parameter)
            visit(static_cast<std::size_t>(body[node].attribute<Parameter>().position),
                  found[node]);
}

void propagate(const Graph& graph, std::vector<Sensitivity>& found) {
    for (Graph::Index node = graph.size(); node-- > 0;) {
        const auto operands = graph.operands(node);
        if (operands.empty()) continue;
        const Expr& expr = graph[node];
        const auto raise = [&](std::size_t i, Sensitivity least) {
            // The further parameters of a derivative rule have no operands.
            if (i < operands.size()) found[operands[i]] = std::max(found[operands[i]], least);
        };
        const Sensitivity below = passed_on(expr, found[node]);
        for (std::size_t i = 0; i < operands.size(); ++i)
            if (!is_guard(expr, i)) raise(i, below);
        if (body_of(expr) == nullptr) continue;
        const Graph body{body_of(expr)->operands()};
        for_each_parameter(body, sensitivities(body, found[node]), raise);
    }
}

std::vector<Sensitivity> sensitivities(const Graph& graph, Sensitivity of_roots) {
    std::vector<Sensitivity> found(graph.size());
    const auto roots = graph.roots();
    for (const Graph::Index root : roots) found[root] = of_roots;
    // In a loop's body, root k is what parameter k holds in the next step.
    for (bool raised = true; std::exchange(raised, false);) {
        propagate(graph, found);
        for_each_parameter(graph, found, [&](std::size_t k, Sensitivity state) {
            if (k >= roots.size() || found[roots[k]] >= state) return;
            found[roots[k]] = state;
            raised = true;
        });
    }
    return found;
}

}  // namespace

bool quantizes(const Expr& node) {
    if (node.op() == Op::call)
        return std::ranges::any_of(Graph{body_of(node)->operand(0)}, quantizes);
    return node.info().facts.edge == Edge::at_whole_numbers ||
           (node.op() == Op::cast && node.dtype() == DType::i64);
}

std::vector<bool> find_sensitive(const Graph& graph, bool roots_too) {
    std::vector<bool> sensitive;
    sensitive.reserve(graph.size());
    for (const Sensitivity each :
         sensitivities(graph, roots_too ? Sensitivity::to_rounding : Sensitivity::none))
        sensitive.push_back(each > Sensitivity::none);
    return sensitive;
}

bool is_modest(const Number& factor) {
    constexpr int limit = 1 << 10;
    const double size = std::abs(factor.to_double());
    return factor.sign() == 0 || (size <= limit && size * limit >= 1);
}

}  // namespace teq::opt
