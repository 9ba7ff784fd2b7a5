// Finds the shape that most sparse models have: pick a few variables for each element, apply a
// small function, and add the results into place. In
//
//     scatter_add(k*sin(x[f] - x[t]), f, n) - p*x
//
// the first part has the variables x[f] and x[t], and its entry e goes to the row f[e]. The search
// goes down from the root through sums and scatters, until what is left treats all rows of some
// axis alike, down to nodes that only select from x.

#include "eteq/sparse/elements.hpp"

#include <numeric>
#include <optional>

#include <teq/evaluate.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "opt/order/order.hpp"
#include "teq/algebra/term.hpp"
#include "teq/builders/labels.hpp"
#include "teq/builders/rows.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ir/lists.hpp"

namespace teq::sparse {
namespace {

using detail::no_axis;
using order::size_of;

/// The most variables, and the most results, of one element.
constexpr std::int64_t max_local = 128;
/// The most nodes that are tried as a part.
constexpr int max_tries = 512;

std::int64_t count_locals(std::span<const Local> tensors) {
    std::int64_t count = 0;
    for (const auto& [value, axis, places] : tensors)
        count += size_of(value) / (axis == no_axis ? 1 : value.dim(axis).value());
    return count;
}

/// 1, 2, ... in this shape, so that 0 is left to mean no place.
Expr numbered(const Shape& shape) {
    return reshape(cast(arange(element_count(shape)) + 1, DType::f64), shape);
}

std::vector<int> places_from(const Expr& numbers) {
    return mapped(evaluate(numbers).values(), [](double k) { return static_cast<int>(k) - 1; });
}

bool has_fixed_indices(const Expr& node) {
    return !std::holds_alternative<Indexed>(node.attribute()) || !node.operand(1).has_inputs();
}

class Decomposer {
public:
    Decomposer(const Expr& y, const Expr& x, bool as_total) : x_{x}, as_total_{as_total} {
        note(y);
        root_ = transform(Graph{y}, [&](const Expr& old, std::span<const Expr> operands) {
                    Expr node = note(rebuild(old, operands));
                    const bool picks_results = node.op() == Op::gather && moves(node) &&
                                               !selections_.contains(node.operand(0));
                    return picks_results ? note(order::gather_first(node)) : node;
                }).front();
    }

    Decomposition run() && {
        std::vector<Pending> pending{{root_, ones(root_.shape()), numbered(root_.shape())}};
        for (int tries = 0; !pending.empty(); ++tries) {
            const Pending next = std::move(pending.back());
            pending.pop_back();
            if (!moves(next.node) || size_of(next.node) == 0) continue;
            if (as_total_ && selections_.contains(next.node)) continue;
            const bool may_try = tries < max_tries;
            if (may_try && (add_as_elements(next) || split(next, pending))) continue;
            result_.rest.push_back(part_of(next, no_axis));
        }
        return std::move(result_);
    }

private:
    /// A node that is added into the rows numbered by `rows`.
    struct Pending {
        Expr node;
        Expr weight;
        Expr rows;
        bool is_scattered = false;
    };

    [[nodiscard]] bool moves(const Expr& node) const { return moving_.contains(node); }

    /// Finds which of the nodes under `root` x moves, and which only select from it.
    Expr note(Expr root) {
        for (const Expr& node :
             Graph{root, [&](const Expr& each) { return seen_.contains(each); }}) {
            if (!seen_.insert(node).second) continue;
            const auto is_moved = [&](const Expr& operand) { return moves(operand); };
            const bool is_differentiable = is_real(node.dtype()) || node.dtype() == DType::tuple;
            if (node != x_ &&
                !(is_differentiable && std::ranges::any_of(node.operands(), is_moved)))
                continue;
            moving_.insert(node);
            const bool only_moves =
                (node.info().family == Family::movement && has_fixed_indices(node)) ||
                algebra::is_view(node) || node.op() == Op::add ||
                (node.op() == Op::sub && !moves(node.operand(1)));
            const auto is_plain = [&](const Expr& operand) {
                return !moves(operand) || selections_.contains(operand);
            };
            if (node == x_ || (only_moves && std::ranges::all_of(node.operands(), is_plain)))
                selections_.insert(node);
        }
        return root;
    }

    /// For each entry of a selection, the entry of x that it follows; nothing if some follows more.
    [[nodiscard]] std::optional<std::vector<int>> columns_of(const Expr& selection) const {
        const Graph graph{selection, [&](const Expr& node) { return !moves(node); }};
        const auto applied_to = [&](const Expr& numbers) {
            return transform(graph,
                             [&](const Expr& node, std::span<const Expr> operands) {
                                 if (node == x_) return numbers;
                                 if (!moves(node)) return zeros(node.shape());
                                 const bool is_indexed =
                                     std::holds_alternative<Indexed>(node.attribute());
                                 return is_indexed ? rebuild(node, std::array{operands[0],
                                                                              node.operand(1)})
                                                   : rebuild(node, operands);
                             })
                .front();
        };
        if (std::ranges::max(evaluate(applied_to(ones(x_.shape()))).values()) > 1) return {};
        return places_from(applied_to(numbered(x_.shape())));
    }

    /// The axis of each operand that has the node's elements. Those of a loop or a call are a
    /// guess, which the pattern confirms later.
    [[nodiscard]] static std::vector<int> element_axes(const Expr& node, int axis,
                                                       const Dim& count) {
        if (axis == no_axis) return std::vector<int>(node.operands().size(), no_axis);
        if (node.op() == Op::project) return {0};
        if (node.dtype() != DType::tuple && body_of(node) == nullptr)
            return detail::row_axes(node, axis);
        return mapped(node.operands(), [&](const Expr& operand) {
            return operand.dtype() == DType::tuple ? 0 : index_of(operand.shape(), count);
        });
    }

    /// The selections that the node is made from, if it treats all rows along the axis alike.
    [[nodiscard]] std::optional<Elements> elements_along(const Expr& root, int axis) const {
        Elements found;
        ExprMap<int> axes{{root, axis}};
        for (std::vector<Expr> waiting{root}; !waiting.empty();) {
            const Expr node = std::move(waiting.back());
            waiting.pop_back();
            const int own = axes.at(node);
            const bool is_selection = selections_.contains(node);
            const std::vector<int> below = is_selection && own == no_axis
                                               ? std::vector<int>{}
                                               : element_axes(node, own, root.dim(axis));
            if (below.empty()) {
                if (!is_selection) return {};
                found.variables.push_back({node, own});
                continue;
            }
            for (std::size_t i = 0; i < below.size(); ++i) {
                if (!moves(node.operand(i))) continue;
                const auto [known, is_new] = axes.try_emplace(node.operand(i), below[i]);
                if (known->second != below[i]) return {};
                if (is_new) waiting.push_back(node.operand(i));
            }
        }
        if (count_locals(found.variables) > max_local) return {};
        for (auto& [value, own, places] : found.variables) {
            auto columns = size_of(value) > 0 ? columns_of(value) : std::vector<int>{};
            if (!columns) return {};
            places = std::move(*columns);
            found.is_indexed |= std::ranges::count(Graph{value}, Op::gather, &Expr::op) > 0;
        }
        return found;
    }

    [[nodiscard]] Part part_of(const Pending& pending, int axis) const {
        return {{pending.node, axis, as_total_ ? std::vector<int>{} : places_from(pending.rows)},
                pending.weight};
    }

    bool add_as_elements(const Pending& pending) {
        const Expr& node = pending.node;
        std::vector<int> axes = detail::consecutive(node.rank());
        std::ranges::stable_sort(axes, std::greater{}, [&](int k) { return node.dim(k).value(); });
        for (const int axis : axes) {
            // What starts at the root, as the rows of a concatenation do, is no element yet.
            const bool is_whole = selections_.contains(node) ||
                                  !detail::row_axes(node, axis).empty() ||
                                  node.op() == Op::project || node.op() == Op::call;
            if (!is_whole || size_of(node) / node.dim(axis).value() > max_local) continue;
            auto found = elements_along(node, axis);
            if (!found) continue;
            found->parts.push_back(part_of(pending, axis));
            found->is_indexed |= pending.is_scattered;
            if (!as_total_ || !join_group(*found)) result_.groups.push_back(std::move(*found));
            return true;
        }
        return false;
    }

    bool join_group(const Elements& more) {
        for (Elements& group : result_.groups) {
            std::vector<Local> added;
            bool shares = false;
            bool clashes = false;
            for (const Local& variable : more.variables) {
                const auto same = std::ranges::find(group.variables, variable.value, &Local::value);
                if (same == group.variables.end())
                    added.push_back(variable);
                else
                    (same->axis != variable.axis ? clashes : shares) |=
                        same->axis != no_axis || variable.axis != no_axis;
            }
            if (!shares || clashes ||
                count_locals(group.variables) + count_locals(added) > max_local)
                continue;
            append(group.variables, added);
            append(group.parts, more.parts);
            group.is_indexed |= more.is_indexed;
            return true;
        }
        return false;
    }

    /// Whether each entry of operand i, times some weight, is added to one entry of the node. If
    /// only the total matters, it may be added to several.
    [[nodiscard]] bool is_added(const Expr& node, std::size_t i) const {
        const auto moving =
            std::ranges::count_if(node.operands(), [&](auto& x) { return moves(x); });
        const Linear linear = node.info().facts.linear;
        const bool is_linear = linear == Linear::in_all ||
                               (linear == Linear::in_first && i == 0 && moving == 1) ||
                               (linear == Linear::in_each && moving == 1);
        if (!is_linear) return false;
        if (node.info().family == Family::pointwise)
            return node.operand(i).shape() == node.shape() && node.op() != Op::where &&
                   node.op() != Op::zero_at && node.op() != Op::stop_gradient;
        if (node.op() != Op::einsum)
            return node.info().family == Family::movement && node.op() != Op::slice &&
                   node.op() != Op::gather && has_fixed_indices(node);
        const auto& [inputs, output, sizes] = node.attribute<Contraction>();
        const auto is_own = [&, &own = inputs[i]](int label) { return index_of(own, label) >= 0; };
        return !algebra::has_repeats(inputs[i]) && !algebra::has_repeats(output) &&
               (as_total_ || std::ranges::all_of(output, is_own));
    }

    bool split(const Pending& whole, std::vector<Pending>& pending) const {
        const Expr& node = whole.node;
        for (std::size_t i = 0; i < node.operands().size(); ++i)
            if (moves(node.operand(i)) && !is_added(node, i)) return false;
        for (std::size_t i = node.operands().size(); i-- > 0;) {
            if (!moves(node.operand(i))) continue;
            const OpInfo& row = node.info();
            Pending next{node.operand(i),
                         {},
                         whole.rows,
                         whole.is_scattered || node.op() == Op::scatter_add};
            next.weight =
                row.slope ? whole.weight * row.slope(node, i) : row.pullback(node, whole.weight, i);
            if (node.op() == Op::einsum && !as_total_) {
                const auto& form = node.attribute<Contraction>();
                next.rows = einsum({whole.rows}, {form.output}, form.inputs[i], next.node.shape());
            } else if (!row.slope && !as_total_) {
                next.rows = row.pullback(node, whole.rows, i);
            }
            pending.push_back(std::move(next));
        }
        return true;
    }

    const Expr& x_;
    bool as_total_;
    Expr root_;
    ExprSet seen_;
    ExprSet moving_;
    ExprSet selections_;
    Decomposition result_;
};

}  // namespace

Decomposition decompose(const Expr& y, const Expr& x, bool as_total) {
    return Decomposer{y, x, as_total}.run();
}

}  // namespace teq::sparse
