// The one reverse sweep. It visits the nodes that lie between the roots and the targets, users
// before operands, adds up the gradients that have reached each, and asks the builder what to pass
// on.
//
// For x*sin(x), both the product and the sine send x a gradient. Their total is sin(x) + x*cos(x).

#include "teq/calculus/derive.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include <teq/custom.hpp>
#include <teq/error.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/calculus/targets.hpp"
#include "teq/graph/above.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ir/fit.hpp"
#include "teq/ir/lists.hpp"
#include "teq/stabilize/stabilize.hpp"

namespace teq {
namespace {

using Index = Graph::Index;

/// The gradients that have reached each node, as lists in one pool.
class Arrivals {
public:
    explicit Arrivals(Index nodes) : latest_(nodes, none) {}

    void push(Index node, Expr gradient) {
        if (is_zero(gradient)) return;
        if (unused_ == none) {
            unused_ = static_cast<Index>(pool_.size());
            pool_.push_back({{}, none});
        }
        const Index slot = std::exchange(unused_, pool_[unused_].earlier);
        pool_[slot] = {std::move(gradient), std::exchange(latest_[node], slot)};
    }

    /// Removes the node's gradients and returns their total, undefined if there are none.
    Expr take(Index node, GradientBuilder& builder) {
        terms_.clear();
        while (latest_[node] != none) {
            const Index slot = latest_[node];
            terms_.push_back(std::move(pool_[slot].gradient));
            latest_[node] = std::exchange(pool_[slot].earlier, std::exchange(unused_, slot));
        }
        if (terms_.size() < 2) return terms_.empty() ? Expr{} : std::move(terms_.front());
        std::ranges::reverse(terms_);
        return builder.add(terms_);
    }

private:
    static constexpr Index none = ~Index{0};

    struct Slot {
        Expr gradient;
        Index earlier;
    };

    std::vector<Index> latest_;
    std::vector<Slot> pool_;
    Index unused_ = none;
    std::vector<Expr> terms_;
};

/// The nodes on a path, tallest first, so that each comes after all its users. A counting sort.
std::vector<Index> tallest_first(const Graph& graph, const PathFinder& paths) {
    const GraphStat stat{graph};
    std::vector<Index> ends(graph.size() + 1);
    const auto end_of = [&](Index node) -> Index& {
        return ends[graph.size() - stat.height(node).greatest];
    };
    for (Index node = 0; node < graph.size(); ++node)
        if (paths.on_path(node)) ++end_of(node);
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<Index> order(ends.back());
    for (Index node = graph.size(); node-- > 0;)
        if (paths.on_path(node)) order[--end_of(node)] = node;
    return order;
}

/// A large graph is far from the processor, so ask for the coming nodes' handles, then the nodes,
/// and then their last operands.
/// GCC drops a call to a function that does nothing else, unless it is inlined first.
[[gnu::always_inline]] inline void prefetch(const Graph& graph, std::span<const Index> coming) {
    constexpr std::size_t lead = 16;
    if (coming.size() <= 3 * lead) return;
    __builtin_prefetch(&graph[coming[3 * lead]]);
    __builtin_prefetch(graph[coming[2 * lead]].address());
    if (const auto operands = graph[coming[lead]].operands(); !operands.empty())
        __builtin_prefetch(operands.back().address());
}

bool carries_gradient(const Expr& node) {
    return is_real(node.dtype()) || node.dtype() == DType::tuple;
}

void require_real_targets(std::span<const Expr> targets) {
    for (const Expr& target : targets)
        if (!target.defined() || !is_real(target.dtype()))
            throw ShapeError{
                fmt::format("a derivative needs a real target, but this one is {}",
                            target.defined() ? to_string(target.type()) : "undefined")};
}

/// A target that the graph lacks has gradient 0, unless the graph has its name with another type.
void require_unambiguous(std::vector<Expr> roots, const Graph& graph,
                         std::span<const Expr> targets) {
    const std::size_t count = roots.size();
    std::ranges::copy_if(targets, std::back_inserter(roots), [&](const Expr& target) {
        return !graph.find(target) && target.op() == Op::symbol && !target.has_fresh_symbols() &&
               !target.attribute<Symbol>().data;
    });
    if (roots.size() > count) free_symbols(roots);
}

/// One sweep for the formula that is printed and, if that would go wrong at a corner, another for
/// the one that is computed.
std::vector<Expr> stabilized_sweep(const std::vector<Expr>& roots, std::span<const Expr> seeds,
                                   std::span<const Expr> targets) {
    Graph graph = detail::graph_above(roots, targets);
    require_unambiguous(roots, graph, targets);
    const auto swept = [&](const std::vector<Expr>& forms, std::span<const Expr> weights) {
        if (forms != graph.root_exprs()) graph = detail::graph_above(forms, targets);
        DefaultGradientBuilder builder;
        return detail::sweep(graph, weights, targets, builder, true);
    };
    const detail::Forms forms = detail::stable_forms(graph, detail::Stable::slopes_too);
    if (forms.values.empty()) return swept(forms.text, seeds);

    // The seeds end up within the results, which count as stabilised from here on.
    const detail::Forms weights = detail::stable_forms(Graph{seeds}, detail::Stable::values);
    detail::Forms gradients{swept(forms.text, weights.text)};
    const bool are_equal = forms.values == forms.text && weights.values.empty();
    gradients.values =
        are_equal ? gradients.text
                  : swept(forms.values, weights.values.empty() ? weights.text : weights.values);
    return gradients.values == gradients.text && !are_equal ? gradients.text : gradients.joined();
}

/// target + perturbation, as an op that no stable form takes apart.
const CustomOp& perturbed_by() {
    static const auto* const op = new CustomOp{CustomOp::pointwise(
        "perturbed", 2, [](std::span<const double> x) { return x[0] + x[1]; },
        [](const Expr&, std::size_t) { return Expr{1}; })};
    return *op;
}

/// Stabilising could remove an intermediate target, or make another occurrence of it. So each is
/// perturbed by a new symbol, whose gradient is the target's, and which is dropped afterwards.
std::vector<Expr> perturbed_sweep(const std::vector<Expr>& roots, std::span<const Expr> seeds,
                                  std::vector<Expr> targets) {
    const Graph graph = detail::graph_above(detail::printed_forms(roots), targets);
    ExprMap<Expr> perturbation_of;
    ExprSet perturbations;
    for (Expr& target : targets) {
        if (target.op() == Op::symbol) continue;
        const Expr printed = detail::printed_forms({&target, 1}).front();
        detail::require_present(graph, printed);
        target = perturbation_of.try_emplace(printed, fresh_symbol(target.type())).first->second;
        perturbations.insert(target);
    }
    const std::vector<Expr> perturbed =
        transform(graph, [&](const Expr& node, std::span<const Expr> operands) {
            const auto perturbation = perturbation_of.find(node);
            return perturbation == perturbation_of.end()
                       ? rebuild(node, operands)
                       : perturbed_by()(rebuild(node, operands), perturbation->second);
        });
    return transform(
        detail::graph_above(stabilized_sweep(perturbed, seeds, targets), perturbations),
        [&](const Expr& node, std::span<const Expr> operands) {
            const bool is_perturbed =
                node.op() == Op::custom && perturbations.contains(node.operands().back());
            return is_perturbed ? operands.front() : rebuild(node, operands);
        });
}

/// Lets `sweep` derive by the variables of each target that selects from them, and then selects the
/// same entries of their gradients.
template <class Sweep>
std::vector<Expr> by_selected_entries(const std::vector<Expr>& targets, const Sweep& sweep) {
    std::vector<Expr> wholes;
    std::vector<std::size_t> counts;
    for (const Expr& target : targets) {
        const std::vector<Expr> variables = detail::selected_variables(target);
        counts.push_back(variables.size());
        wholes.insert(wholes.end(), variables.begin(), variables.end());
        if (variables.empty()) wholes.push_back(target);
    }
    const std::vector<Expr> gradients = sweep(wholes);
    std::vector<Expr> results;
    for (std::size_t k = 0, next = 0; k < targets.size(); ++k) {
        Substitutions own;
        for (const std::size_t end = next + counts[k]; next < end; ++next)
            own.emplace_back(wholes[next], gradients[next]);
        results.push_back(own.empty() ? gradients[next++] : detail::select_from(targets[k], own));
    }
    return results;
}

bool are_symbols(const std::vector<Expr>& targets) {
    return std::ranges::all_of(targets, [](const Expr& x) { return x.op() == Op::symbol; });
}

}  // namespace

std::vector<Expr> detail::sweep(const Graph& graph, std::span<const Expr> seeds,
                                std::span<const Expr> targets, GradientBuilder& builder,
                                bool may_skip) {
    const PathFinder paths{graph, targets};
    Arrivals arrived{graph.size()};
    for (std::size_t k = 0; k < seeds.size(); ++k)
        if (carries_gradient(graph[graph.roots()[k]])) arrived.push(graph.roots()[k], seeds[k]);

    ExprMap<Expr> totals;
    std::vector<bool> is_target(graph.size());
    for (const Expr& target : targets)
        if (const auto node = graph.find(target)) is_target[*node] = true;
    const auto is_on_path = [&](const Expr& node) {
        const auto found = graph.find(node);
        return found && paths.on_path(*found);
    };
    const auto goes_by_residual = [&](const Expr& solution, const Expr& upstream) {
        const auto gradients = gradients_by_residual(
            solution, builder.chain_rule(solution, 1, upstream, 1), is_on_path, builder);
        if (gradients)
            for (const auto& [node, gradient] : *gradients)
                arrived.push(*graph.find(node), gradient);
        return gradients.has_value();
    };
    const std::vector<Index> order = tallest_first(graph, paths);
    for (std::size_t k = 0; k < order.size(); ++k) {
        prefetch(graph, std::span{order}.subspan(k));
        const Expr upstream = arrived.take(order[k], builder);
        if (!upstream.defined()) continue;
        const Expr& functor = graph[order[k]];
        if (is_target[order[k]]) totals.emplace(functor, upstream);
        for (std::size_t i = 0; const Index child : graph.operands(order[k])) {
            if (paths.on_path(child) && carries_gradient(functor.operand(i)) &&
                !(may_skip && functor.op() == Op::solve && i == 0 &&
                  goes_by_residual(functor, upstream)))
                arrived.push(
                    child,
                    builder.chain_rule(functor, builder.local_derivative(functor, i), upstream, i));
            ++i;
        }
    }

    return mapped(targets, [&](const Expr& target) {
        const Expr& total = totals[target];
        return cast(total.defined() ? total : builder.zeros(target.type()), target.dtype());
    });
}

std::vector<Expr> derive(const Expr& root, const std::vector<Expr>& targets,
                         GradientBuilder& builder) {
    require_real_targets(targets);
    const Graph graph{root};
    return by_selected_entries(targets, [&](const std::vector<Expr>& wholes) {
        require_unambiguous({root}, graph, wholes);
        for (const Expr& whole : wholes)
            if (whole.op() != Op::symbol) detail::require_present(graph, whole);
        return detail::sweep(graph, std::array{builder.ones(root.type())}, wholes, builder);
    });
}

std::vector<Expr> derive(const Expr& root, const std::vector<Expr>& targets) {
    if (!root.defined()) throw ValueError{"derive was given an undefined expression"};
    return vjp({root}, targets, {ones(root.shape())});
}

Expr derive(const Expr& root, const Expr& target) {
    return derive(root, std::vector{target}).front();
}

std::vector<Expr> vjp(const std::vector<Expr>& ys, const std::vector<Expr>& xs,
                      const std::vector<Expr>& vs) {
    require_real_targets(xs);
    if (vs.size() != ys.size()) throw ValueError{"vjp needs one weight for each expression"};
    std::vector<Expr> seeds;
    for (std::size_t k = 0; k < ys.size(); ++k) {
        if (ys[k].dtype() == DType::tuple)
            throw ShapeError{"a tuple has no derivative", "pick one of its elements"};
        if (seeds.emplace_back(detail::fitted(vs[k], ys[k].shape())).shape() != ys[k].shape())
            throw ShapeError{
                fmt::format("a derivative needs a direction of shape {}, but was given {}",
                            to_string(ys[k].shape()), to_string(vs[k].shape()))};
    }
    if (are_symbols(xs)) return stabilized_sweep(ys, seeds, xs);
    return by_selected_entries(xs, [&](const std::vector<Expr>& wholes) {
        return are_symbols(wholes) ? stabilized_sweep(ys, seeds, wholes)
                                   : perturbed_sweep(ys, seeds, wholes);
    });
}

Expr vjp(const Expr& y, const Expr& x, const Expr& v) {
    return vjp(std::vector{y}, std::vector{x}, std::vector{v}).front();
}

}  // namespace teq
