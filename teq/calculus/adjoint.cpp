#include "teq/calculus/adjoint.hpp"

#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "teq/algebra/term.hpp"
#include "teq/ops/conditions.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::detail {
namespace {

bool is_uniformly(const Expr& x, int value) {
    const Number* number = x.has_inputs() ? nullptr : uniform_value(x);
    return number != nullptr && number->to_integer() == value;
}

bool writes_diagonal(const Expr& x) {
    return x.op() == Op::einsum && algebra::has_repeats(x.attribute<Contraction>().output);
}

/// The product, with the factor read only on the diagonal, so that the zeros around it stay exact.
Expr times_on_diagonal(const Expr& diagonal, const Expr& factor) {
    const Labels& labels = diagonal.attribute<Contraction>().output;
    return einsum({diagonal, broadcast_to(factor, diagonal.shape())}, {labels, labels}, labels);
}

/// A run of entries along one axis, and the gradient that an unslice puts there.
struct Run {
    Dim start;
    Dim size;
    const Expr* term;
};

/// Whether a < b once the named sizes are large. It only puts runs in a likely order.
bool eventually_less(const Dim& a, const Dim& b) {
    const Dim gap = (b - a).unclamped();
    return (gap.terms().empty() ? gap.offset() : gap.terms().front().coefficient) > 0;
}

/// The runs of those terms that unslice along the same axis as the first such, in order.
std::vector<Run> runs_of(std::span<const Expr> terms) {
    std::vector<Run> runs;
    for (const Expr& term : terms) {
        if (term.op() != Op::unslice) continue;
        const auto& window = term.attribute<Window>();
        if (!runs.empty() && window.axis != runs.front().term->attribute<Window>().axis) continue;
        if (window.steps.empty()) runs.push_back({window.start, 1, &term});
        if (window.steps == std::vector<std::int64_t>{1})
            runs.push_back({window.start.at_most(window.whole), window.sizes[0], &term});
    }
    std::ranges::sort(runs, eventually_less, &Run::start);
    return runs;
}

}  // namespace

Masked::Masked(const Expr& value) {
    const Expr* inner = &value;
    if (inner->op() == Op::where && is_zero(inner->operand(2))) {
        active = inner->operand(0);
        inner = &inner->operand(1);
    }
    if (inner->op() == Op::zero_at) {
        singular = inner->operand(0);
        inner = &inner->operand(1);
    }
    core = *inner;
}

Expr Masked::whole() const {
    Expr value = singular.defined() ? zero_at(singular, core) : core;
    return active.defined() ? where(active, value, 0) : value;
}

void Masked::multiply(const Masked& slope) {
    active = both(active, slope.active);
    singular = either(singular, slope.singular);
    core = times(core, slope.core);
}

Expr times(const Expr& gradient, const Expr& slope) {
    if (is_uniformly(slope, 1)) return gradient;
    if (is_uniformly(gradient, 1)) return slope;
    if (is_uniformly(slope, -1)) return -gradient;
    if (writes_diagonal(gradient) &&
        broadcast_shape("*", std::array{gradient, slope}) == gradient.shape())
        return times_on_diagonal(gradient, slope);
    if (slope.op() == Op::div && is_uniformly(slope.operand(0), 1))
        return gradient / slope.operand(1);
    return gradient * slope;
}

Expr join_disjoint(std::span<const Expr> terms) {
    const std::vector<Run> runs = runs_of(terms);
    if (runs.size() != terms.size()) return {};
    const int axis = terms[0].attribute<Window>().axis;

    std::vector<Expr> parts;
    Dim end = 0;
    const auto skip_to = [&](const Dim& start) {
        const Dim gap = start - end;
        if (!gap.is_never_negative()) return false;
        if (gap != 0) parts.push_back(zeros(splice(terms[0].shape(), axis, 1, {&gap, 1})));
        return true;
    };
    for (auto run = runs.begin(); run != runs.end();) {
        if (!skip_to(run->start)) return {};
        end = run->start + run->size;
        Expr part;
        for (const Run& first = *run;
             run != runs.end() && run->start == first.start && run->size == first.size; ++run) {
            const Expr piece = run->term->operand(0);
            const Expr aligned =
                piece.rank() < run->term->rank() ? expand_dims(piece, axis) : piece;
            part = part.defined() ? part + aligned : aligned;
        }
        parts.push_back(part);
    }
    if (!skip_to(terms[0].dim(axis))) return {};

    const auto is_own_entry = [&](const Run& run) {
        return run.term->attribute<Window>().steps.empty() && run.start == &run - runs.data();
    };
    if (terms[0].dim(axis) != runs.size() || !std::ranges::all_of(runs, is_own_entry))
        return concat(parts, axis);
    std::ranges::transform(runs, parts.begin(),
                           [](const Run& run) { return run.term->operand(0); });
    return stack(parts, axis);
}

std::optional<Dim> left_uncovered(std::span<const Expr> terms) {
    const std::vector<Run> runs = runs_of(terms);
    if (runs.empty()) return std::nullopt;
    Dim end = 0;
    Dim gaps = 0;
    for (const auto& [start, size, term] : runs) {
        gaps = gaps + Dim{0}.at_least(start - end);
        end = (start + size).at_least(end);
    }
    return gaps + runs.front().term->attribute<Window>().whole - end;
}

}  // namespace teq::detail
