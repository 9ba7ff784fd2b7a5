// A series follows a kink through pointwise ops. Here the other ops are moved out of its way:
//
//     cos(norm(X, axis=1)[0])   is read as   cos(sqrt(sum(X^2, axis=1)[0]))
//     [abs(x), y]^2             is read as   [abs(x)^2, y^2]
//
// Likewise a loop's step is read with what it captures from outside. The new spelling is used only
// if a kink does cancel in it.

#include "teq/stabilize/series/hidden_kinks.hpp"

#include <algorithm>

#include <teq/movement.hpp>

#include "teq/algebra/kinds.hpp"
#include "teq/builders/loop.hpp"
#include "teq/ir/lists.hpp"

namespace teq::stable {
namespace {

bool is_pointwise(const Expr& node) {
    return node.info().family == Family::pointwise && is_expandable(node);
}

bool is_selection(const Expr& node) {
    return node.op() == Op::slice || node.op() == Op::gather || node.op() == Op::reshape;
}

/// The entries of x, which has the shape of a stack or concat, that line up with each part of that.
std::vector<Expr> split_like(const Expr& list, const Expr& x) {
    const int axis = list.attribute<Along>().axes[0];
    Dim start = 0;
    return mapped(list.operands(), [&](const Expr& part) {
        Window window{axis, x.dim(axis), start};
        if (list.op() == Op::concat) window.steps = {1}, window.sizes = {part.dim(axis)};
        start = start + (list.op() == Op::concat ? part.dim(axis) : 1);
        return make(Op::slice, {x}, std::move(window));
    });
}

}  // namespace

Expr HiddenKinks::shown(const Expr& node) {
    const Expr mended = node.operands().empty() ? Expr{} : mend_(node);
    mends_ += mended.defined() ? 1 : 0;
    return mended.defined() ? convert(mended, node.type()) : node;
}

Expr HiddenKinks::selected_first(const Expr& node) {
    if (!is_selection(node)) return {};
    const Expr& whole = node.operand(0);
    if (const auto list = lists_.find(whole); list != lists_.end()) {
        const int place = index_of(split_like(list->second, whole), node);
        if (place < 0) return {};
        Expr part = list->second.operand(place);
        if (is_list(part)) lists_.emplace(node, Expr{lists_.at(part)});
        return part;
    }
    // The selection also goes through a little arithmetic under the kink, as in relu(1 - x).
    constexpr int max_depth_below = 3;
    ExprMap<Expr> known;
    const std::function<Expr(const Expr&, int)> select = [&](const Expr& x, int depth_below) {
        if (x.rank() == 0) return x;
        if (const auto found = known.find(x); found != known.end()) return found->second;
        const bool has_kink = has_kink_(x);
        const bool is_opened = x.op() == Op::norm || x.op() == Op::where || is_selection(x);
        const Expr plain = is_opened ? formulas_.behind(x) : x;
        const bool is_entered =
            x.shape() == whole.shape() && is_pointwise(plain) &&
            (has_kink || (algebra::is_arithmetic(x) && depth_below < max_depth_below));
        if (!is_entered && x == whole) return Expr{};
        const auto in_operand = [&](const Expr& operand) {
            return select(operand, has_kink ? 0 : depth_below + 1);
        };
        const Expr selected = is_entered ? rebuild(plain, mapped(plain.operands(), in_operand))
                                         : with_operand(node, 0, broadcast_to(x, whole.shape()));
        return known[x] = shown(selected);
    };
    return has_kink_(whole) && whole.rank() > 0 ? select(whole, 0) : Expr{};
}

Expr HiddenKinks::mended_in_parts(const Expr& node) {
    if ((node.op() == Op::stack || node.op() == Op::concat) &&
        std::ranges::any_of(node.operands(),
                            [&](const Expr& part) { return has_kink_(part) || is_list(part); }))
        lists_.emplace(node, node);
    const std::size_t before = mends_;
    const Expr respelt = node.op() == Op::scan ? of_loop(node) : of_list(node);
    return mends_ != before ? respelt : Expr{};
}

Expr HiddenKinks::of_list(const Expr& node) {
    if (lists_.empty() || !is_pointwise(node)) return {};
    const auto first = std::ranges::find_if(node.operands(), [&](const Expr& operand) {
        return is_list(operand) && operand.shape() == node.shape();
    });
    if (first == node.operands().end()) return {};
    const Expr list = lists_.at(*first);
    const auto lines_up = [&](const Expr& other) {
        return other.op() == list.op() && other.attribute() == list.attribute() &&
               std::ranges::equal(other.operands(), list.operands(), {}, &Expr::shape,
                                  &Expr::shape);
    };
    const auto split = mapped(node.operands(), [&](const Expr& operand) {
        if (operand.rank() == 0) return std::vector(list.operands().size(), operand);
        const Expr own = is_list(operand) ? lists_.at(operand) : operand;
        return lines_up(own) ? std::vector(own.operands().begin(), own.operands().end())
                             : split_like(list, broadcast_to(operand, node.shape()));
    });
    std::vector<Expr> parts;
    for (const Expr& like : list.operands()) {
        const auto own = mapped(split, [&](const auto& each) { return each[parts.size()]; });
        parts.push_back(convert(shown(rebuild(node, own)), {node.dtype(), like.shape()}));
    }
    Expr respelt = rebuild(list, parts);
    if (std::ranges::any_of(parts, [&](const Expr& x) { return has_kink_(x) || is_list(x); })) {
        lists_.emplace(node, respelt);
        lists_.emplace(respelt, respelt);
    }
    return respelt;
}

Expr HiddenKinks::of_loop(const Expr& loop) {
    const auto& form = loop.attribute<Loop>();
    const auto starts = loop.operands().first(form.states);
    const auto sequences = loop.operands().subspan(form.states, form.sequences);
    const auto captures = loop.operands().subspan(form.states + form.sequences);
    if (std::ranges::none_of(captures, has_kink_)) return {};
    const auto is_outside = [&](const Expr& node) {
        return !node.has_inputs() || std::ranges::count(captures, node) > 0;
    };
    const auto step = [&](States states, States items) {
        const Graph body{instantiate(form.body.operands(),
                                     detail::step_arguments(loop.operands(), states, items)),
                         is_outside};
        const std::vector<Expr> results = transform(body, [&](const Expr& node, States operands) {
            return is_outside(node) ? node : shown(rebuild(node, operands));
        });
        return Step{{results.begin(), results.begin() + form.states},
                    {results.begin() + form.states, results.end()}};
    };
    return detail::make_scan(step, {starts.begin(), starts.end()},
                             {sequences.begin(), sequences.end()}, detail::options_of(form));
}

}  // namespace teq::stable
