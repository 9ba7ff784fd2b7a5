// One step of the chain rule, by the op's row. Each gradient may come with a selection: the entries
// that a `where` or an index did not leave out. That mask is kept outside the product with the
// slope, so where(x > 0, sqrt(x), 0) has the gradient 0 at -1, and not 0*NaN.

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/calculus/adjoint.hpp"
#include "teq/calculus/derive.hpp"
#include "teq/calculus/selection.hpp"
#include "teq/calculus/steep_slopes.hpp"
#include "teq/ops/conditions.hpp"

namespace teq {
namespace {

using detail::Masked;
using detail::Selected;
using detail::Selection;

/// upstream * local, with every mask outside the product.
std::pair<Masked, Selection> scale(Masked upstream, Selection selection, const Expr& local) {
    const Masked slope{local};
    const Number* constant = selection ? uniform_value(slope.core) : nullptr;
    if (selection && !selection.enforced && (constant == nullptr || !constant->is_finite())) {
        upstream.singular = detail::either(upstream.singular, detail::negation(selection.mask));
        selection.enforced = true;
    }
    upstream.multiply(slope);
    return {upstream, selection};
}

Selected through_pointwise(const Expr& functor, const Expr& local, const Selected& upstream,
                           std::size_t i, const detail::SteepSlopes& steep) {
    auto [product, selection] = scale(Masked{upstream.gradient}, upstream.selection, local);
    product.core = steep.cleared(product.core, functor, i);
    Expr gradient = broadcast_to(product.whole(), functor.shape());
    // What a zero weight cuts off is finite below its logarithm, and need not be followed further.
    const bool cuts_off = functor.op() == Op::patched && i == 1 && !functor.operand(3).has_inputs();
    if (functor.op() == Op::where || functor.op() == Op::zero_at || cuts_off) {
        const Expr& condition = functor.operand(0);
        const Expr taken =
            functor.op() == Op::where && i == 1 ? condition : detail::negation(condition);
        selection = {detail::both(selection.mask, taken), false, !selection || selection.enforced};
    }
    selection.enforced &= gradient.op() == Op::where || gradient.op() == Op::zero_at;

    const Expr& operand = functor.operand(i);
    if (operand.shape() == functor.shape()) return {std::move(gradient), std::move(selection)};
    std::vector<int> stretched;
    for (int axis = -functor.rank(); axis < 0; ++axis)
        if (axis < -operand.rank() || operand.dim(axis) != functor.dim(axis))
            stretched.push_back(axis + functor.rank());
    selection = merged_along(selection, functor.rank(), stretched);
    if (selection)
        selection.mask = reshape(selection.mask, {selection.mask.shape().end() - operand.rank(),
                                                  selection.mask.shape().end()});
    return {sum_to(gradient, operand.shape()), selection};
}

Selected through_reduction(const Expr& functor, const Expr& local, const Selected& upstream) {
    const auto restore_axes = [&](Expr& part) {
        if (!part.defined() || part.rank() == 0) return;
        part = expand_dims(aligned_mask(Selection{part}, functor.rank()),
                           functor.attribute<Along>().axes);
    };
    Masked masked{upstream.gradient};
    Selection selection = upstream.selection;
    for (Expr* part : {&masked.active, &masked.singular, &masked.core, &selection.mask})
        restore_axes(*part);
    // A sum of no weight at all has no shares to give, as in an unreachable state of a chain.
    const Expr& x = functor.operand(0);
    const Expr slope =
        functor.op() != Op::logsumexp || !upstream.gradient.has_inputs()
            ? local
            : make(Op::patched, {equal(max(x, functor.attribute<Along>().axes, true), -infinity()),
                                 local, 0, 0});
    const auto [product, selected] = scale(masked, selection, slope);
    return {broadcast_to(product.whole(), x.shape()), selected};
}

/// Whether the chain rule is a bare product, with no mask, broadcast or change of type to mind.
/// That is nearly every node of a large scalar graph.
bool is_plain_step(const Expr& functor, const Expr& local, const Expr& upstream, std::size_t i) {
    const auto is_masked = [](const Expr& x) {
        return x.op() == Op::where || x.op() == Op::zero_at;
    };
    return functor.rank() == 0 && local.rank() == 0 &&
           functor.dtype() == functor.operand(i).dtype() &&
           (upstream.dtype() == functor.dtype() || local.dtype() != DType::f32) &&
           functor.info().family == Family::pointwise && !is_masked(functor) && !is_masked(local) &&
           !is_masked(upstream);
}

Expr add_elements(std::span<const Expr> tuples, GradientBuilder& builder) {
    std::vector<Expr> totals;
    for (int k = 0; const Type& type : tuples.front().type().elements) {
        std::vector<Expr> terms;
        for (const Expr& each : tuples)
            if (Expr term = project(each, k); !is_zero(term)) terms.push_back(std::move(term));
        totals.push_back(terms.size() > 1 ? builder.add(terms)
                         : terms.empty()  ? builder.zeros(type)
                                          : terms.front());
        ++k;
    }
    return tuple(totals);
}

}  // namespace

struct DefaultGradientBuilder::State {
    std::map<Op, Rule> attached;
    detail::Selections selections;
    detail::SteepSlopes steep;

    /// One sweep through a body serves many operands, which are asked for one after another.
    Expr through_body(const Expr& functor, const Expr& upstream, std::size_t i,
                      GradientBuilder& builder) {
        const bool is_call = functor.op() == Op::call;
        const bool by_rule = is_call && std::cmp_less(i, functor.attribute<Callee>().ruled);
        if (const std::tuple asked{functor, upstream, by_rule}; asked != last_sweep) {
            last_gradients =
                is_call ? detail::call_gradients(functor, by_rule, upstream, selections, builder)
                        : detail::loop_gradients(functor, upstream, selections, builder);
            last_sweep = asked;
        }
        return last_gradients[i].defined() ? last_gradients[i]
                                           : builder.zeros(functor.operand(i).type());
    }

    std::tuple<Expr, Expr, bool> last_sweep;
    std::vector<Expr> last_gradients;
};

DefaultGradientBuilder::DefaultGradientBuilder() : state_{std::make_unique<State>()} {}
DefaultGradientBuilder::~DefaultGradientBuilder() = default;

void DefaultGradientBuilder::attach(Op op, Rule rule) { state_->attached[op] = std::move(rule); }

Expr DefaultGradientBuilder::local_derivative(const Expr& functor, std::size_t i) {
    const OpInfo& row = functor.info();
    if (!row.slope && !row.pullback && !state_->attached.contains(row.op))
        throw UnsupportedError{row.name + " has no derivative rule"};
    return row.slope ? row.slope(functor, i) : Expr{1};
}

Expr DefaultGradientBuilder::chain_rule(const Expr& functor, const Expr& local,
                                        const Expr& upstream, std::size_t i) {
    const auto checked = [&](Expr gradient) {
        if (!gradient.defined() || gradient.shape() != functor.operand(i).shape())
            throw ShapeError{
                fmt::format("the derivative rule of {} must give operand {}'s shape, {}",
                            functor.info().name, i, to_string(functor.operand(i).shape()))};
        return gradient;
    };
    if (const auto rule = state_->attached.find(functor.op()); rule != state_->attached.end())
        return checked(rule->second(functor, upstream, i));
    if (is_zero(local)) return zeros(functor.operand(i).type());
    const bool is_steep = state_->steep.concerns(functor);
    if (is_steep) state_->steep.pass(functor, upstream, i);
    if (functor.op() == Op::add && functor.operand(i).type() == functor.type()) return upstream;
    if (!is_steep && is_plain_step(functor, local, upstream, i) && !state_->selections.of(upstream))
        return detail::times(upstream, local);
    if (body_of(functor) != nullptr) return state_->through_body(functor, upstream, i, *this);

    // An untyped gradient would take the type of a narrower operand, and lose digits.
    const auto is_single = [](const Expr& operand) { return operand.dtype() == DType::f32; };
    const bool widens = functor.dtype() == DType::f64 && upstream.dtype() != DType::f64 &&
                        std::ranges::any_of(functor.operands(), is_single);
    const Family family = functor.info().family;
    const bool gives_matrices =
        family == Family::linear_algebra && upstream.dtype() == DType::tuple;
    Selected arrived{widens ? cast(upstream, DType::f64) : upstream,
                     gives_matrices
                         ? state_->selections.of_leading_axes(upstream, batch_rank(functor))
                         : state_->selections.of(upstream)};
    if (is_steep) arrived.gradient = state_->steep.cleared_upstream(arrived.gradient, functor, i);
    auto [gradient, selection] =
        family == Family::pointwise   ? through_pointwise(functor, local, arrived, i, state_->steep)
        : family == Family::reduction ? through_reduction(functor, local, arrived)
        : functor.op() == Op::eigh    ? through_eigh(functor, arrived, state_->selections)
                                      : selective_pullback(functor, arrived, i);
    return state_->selections.note(checked(std::move(gradient)), selection);
}

Expr DefaultGradientBuilder::ones(const Type& type) { return teq::ones(type.shape); }

Expr DefaultGradientBuilder::zeros(const Type& type) { return detail::zeros_of(type); }

Expr DefaultGradientBuilder::add(std::span<const Expr> terms) {
    if (terms.front().dtype() == DType::tuple) return add_elements(terms, *this);
    Expr total = terms.front().op() == Op::unslice ? detail::join_disjoint(terms) : Expr{};
    if (!total.defined()) total = make(Op::add, terms);
    return state_->selections.note(std::move(total), state_->selections.of_total(terms));
}

}  // namespace teq
