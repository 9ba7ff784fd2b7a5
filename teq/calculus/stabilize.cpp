#include <algorithm>

#include <teq/linalg.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/calculus/derive.hpp"

// Each function below takes a node and returns its stable form, or an undefined Expr.
namespace teq {
namespace {

bool is_number(const Expr& x, const Number& value) {
    return x.op() == Op::constant && x.attribute<Number>() == value;
}

bool is_pair(const Expr& x, Op op) { return x.op() == op && x.operands().size() == 2; }

/// The operand of x if x is the unary `op`.
Expr under(Op op, const Expr& x) { return x.defined() && x.op() == op ? x.operand(0) : Expr{}; }

/// The y of 1 + y or y + 1.
Expr beside_one(const Expr& x) {
    if (!is_pair(x, Op::add)) return {};
    if (is_number(x.operand(0), 1)) return x.operand(1);
    return is_number(x.operand(1), 1) ? x.operand(0) : Expr{};
}

/// The y of y^2 or y*y.
Expr squared_base(const Expr& x) {
    const bool is_square = (x.op() == Op::pow && is_number(x.operand(1), 2)) ||
                           (is_pair(x, Op::mul) && x.operand(0) == x.operand(1));
    return is_square ? x.operand(0) : Expr{};
}

Expr opposite(const Expr& x) { return x.op() == Op::neg ? x.operand(0) : -x; }

/// sum(terms, axes), perhaps with the axes kept.
struct Summed {
    Expr terms;
    std::vector<int> axes;

    explicit Summed(const Expr& x) {
        const auto is_unary_einsum = [](const Expr& y) {
            return y.op() == Op::einsum && y.operands().size() == 1;
        };
        if (!is_unary_einsum(x)) return;
        const bool kept = x.rank() > x.operand(0).rank() && is_unary_einsum(x.operand(0));
        const Expr& total = kept ? x.operand(0) : x;
        const auto& form = total.attribute<Contraction>();
        for (int axis = 0; axis < total.operand(0).rank(); ++axis)
            if (std::ranges::count(form.output, form.inputs[0][axis]) == 0) axes.push_back(axis);
        if (!axes.empty() && sum(total.operand(0), axes, kept) == x) terms = total.operand(0);
    }
};

bool is_divided_by_count(const Expr& x) {
    if (x.op() != Op::div) return false;
    const Expr& count = x.operand(1);
    return count.op() == Op::size || (count.op() == Op::constant && count.attribute<Number>() > 0);
}

/// The a, b, ... of a short sum exp(a) + exp(b) + ..., where 1 counts as exp(0); or else nothing.
std::vector<Expr> exponents(const Expr& x) {
    constexpr std::size_t max_terms = 16;
    if (x.op() != Op::add) return {};
    std::vector<Expr> found;
    for (std::vector<Expr> waiting{x}; !waiting.empty();) {
        const Expr term = std::move(waiting.back());
        waiting.pop_back();
        if (term.op() == Op::add && found.size() + waiting.size() < max_terms)
            waiting.insert(waiting.end(), term.operands().rbegin(), term.operands().rend());
        else if (term.op() == Op::exp || is_number(term, 1))
            found.push_back(term.op() == Op::exp ? term.operand(0) : Expr{0});
        else
            return {};
    }
    return std::ranges::any_of(found, &Expr::has_inputs) ? found : std::vector<Expr>{};
}

/// tanh(x), if top/bottom spells it with sinh and cosh or with exponentials.
Expr hyperbolic_ratio(const Expr& top, const Expr& bottom) {
    if (top.op() == Op::sinh && under(Op::cosh, bottom) == top.operand(0))
        return tanh(top.operand(0));
    if (top.op() != Op::sub || top.operand(0).op() != Op::exp || !is_pair(bottom, Op::add))
        return {};
    const Expr& x = top.operand(0).operand(0);
    const bool matches = under(Op::exp, top.operand(1)) == opposite(x) &&
                         std::ranges::is_permutation(top.operands(), bottom.operands());
    return matches ? tanh(x) : Expr{};
}

Expr stable_log(const Expr& x) {
    switch (x.op()) {
        case Op::exp: return x.operand(0);
        case Op::det: return logdet(x.operand(0));
        case Op::softmax: return log_softmax(x.operand(0), x.attribute<Along>().axes);
        case Op::sigmoid: return -softplus(opposite(x.operand(0)));
        case Op::abs:
            return x.operand(0).op() == Op::det ? logdet(x.operand(0).operand(0)) : Expr{};
        default: break;
    }
    // An entry of log(softmax(z)) is as often written log(softmax(z)[k]).
    if ((x.op() == Op::slice || x.op() == Op::gather) && x.operand(0).op() == Op::softmax) {
        std::vector<Expr> operands{x.operands().begin(), x.operands().end()};
        operands[0] = stable_log(operands[0]);
        return rebuild(x, operands);
    }
    if (const Expr z = under(Op::exp, beside_one(x)); z.defined()) return softplus(z);
    if (const auto all = exponents(x); !all.empty()) return logsumexp(stack(all), 0);
    const bool is_mean = is_divided_by_count(x);
    const Expr& total = is_mean ? x.operand(0) : x;
    if (const Summed summed{total}; under(Op::exp, summed.terms).defined()) {
        const Expr stable =
            logsumexp(summed.terms.operand(0), summed.axes, total.rank() == summed.terms.rank());
        return is_mean ? stable - log(x.operand(1)) : stable;
    }
    return {};
}

Expr stable_quotient(const Expr& top, const Expr& bottom) {
    if (const Expr z = under(Op::exp, beside_one(bottom)); z.defined()) {
        if (under(Op::exp, top) == z) return sigmoid(z);
        return is_number(top, 1) ? sigmoid(opposite(z)) : top * sigmoid(opposite(z));
    }
    if (top.op() != Op::exp) return hyperbolic_ratio(top, bottom);
    if (const auto all = exponents(bottom); std::ranges::count(all, top.operand(0)) > 0) {
        const auto own = std::ranges::find(all, top.operand(0)) - all.begin();
        return all.size() == 2 ? sigmoid(all[own] - all[1 - own]) : softmax(stack(all), 0)[own];
    }
    const Summed summed{bottom};
    // Without keepdims, the sums line up with their terms only if they ran over the leading axes.
    if (summed.terms == top &&
        (bottom.rank() == top.rank() || summed.axes.back() + 1 == std::ssize(summed.axes)))
        return softmax(top.operand(0), summed.axes);
    return {};
}

Expr stable_difference(const Expr& a, const Expr& b) {
    if (!is_number(a, 1)) return {};
    if (b.op() == Op::sigmoid) return sigmoid(opposite(b.operand(0)));
    if (b.op() == Op::erf) return erfc(b.operand(0));
    const Expr x = under(Op::tanh, squared_base(b));
    return x.defined() ? make(Op::tanh_slope, {x}) : Expr{};
}

/// The square of a norm is smooth at 0, where the norm is not.
Expr stable_square(const Expr& x) {
    const Expr base = squared_base(x);
    if (!base.defined()) return {};
    if (base.op() == Op::norm) return sum(pow(base.operand(0), 2), base.attribute<Along>().axes);
    if (base.op() == Op::hypot) return pow(base.operand(0), 2) + pow(base.operand(1), 2);
    if (base.op() == Op::abs) return pow(base.operand(0), 2);
    return under(Op::sqrt, base);
}

Expr stable_root(const Expr& x) {
    const bool is_mean = is_divided_by_count(x);
    const Summed summed{is_mean ? x.operand(0) : x};
    const Expr base = summed.terms.defined() ? squared_base(summed.terms) : Expr{};
    if (!base.defined()) return {};
    const Expr length = norm(base, summed.axes, x.rank() == base.rank());
    return is_mean ? length / sqrt(x.operand(1)) : length;
}

Expr stable_loop(const Expr& node) {
    Loop loop = node.attribute<Loop>();
    loop.body = tuple(stabilize(loop.body.operands()));
    return loop == node.attribute<Loop>() ? Expr{}
                                          : make(Op::scan, node.operands(), std::move(loop));
}

Expr stable_form(const Expr& node) {
    switch (node.op()) {
        case Op::log: return stable_log(node.operand(0));
        case Op::log1p:
            return node.operand(0).op() == Op::exp ? softplus(node.operand(0).operand(0)) : Expr{};
        case Op::div: return stable_quotient(node.operand(0), node.operand(1));
        case Op::sub: return stable_difference(node.operand(0), node.operand(1));
        case Op::sqrt: return stable_root(node.operand(0));
        case Op::mul: return stable_square(node);
        case Op::pow:
            if (is_number(node.operand(1), -1)) return stable_quotient(1, node.operand(0));
            return is_number(node.operand(1), {1, 2}) ? stable_root(node.operand(0))
                                                      : stable_square(node);
        case Op::scan: return stable_loop(node);
        default: return {};
    }
}

}  // namespace

std::vector<Expr> detail::stabilized_roots(const Graph& graph) {
    Graph::Index first = 0;
    while (first < graph.size() &&
           (graph.operands(first).empty() || !stable_form(graph[first]).defined()))
        ++first;
    if (first == graph.size()) {
        std::vector<Expr> roots;
        for (const Graph::Index root : graph.roots()) roots.push_back(graph[root]);
        return roots;
    }
    return transform(graph, [](const Expr& node, std::span<const Expr> operands) {
        Expr rebuilt = rebuild(node, operands);
        const Expr stable = stable_form(rebuilt);
        return stable.defined() ? cast(stable, node.dtype()) : rebuilt;
    });
}

std::vector<Expr> stabilize(std::span<const Expr> roots) {
    return detail::stabilized_roots(Graph{roots});
}

}  // namespace teq
