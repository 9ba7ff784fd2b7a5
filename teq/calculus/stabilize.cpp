#include "teq/calculus/stabilize.hpp"

#include <teq/derive.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/op_table.hpp>
#include <teq/transform.hpp>

#include "teq/calculus/stable_forms.hpp"

namespace teq {
namespace {

using detail::Stable;

constexpr const char* nudge_name = "(nudge)";

Expr with_stable_value(const Expr& node) {
    using namespace stable;
    switch (node.op()) {
        case Op::log: return logarithm(node.operand(0));
        case Op::log1p: {
            const Expr& x = node.operand(0);
            if (x.op() == Op::exp) return softplus(x.operand(0));
            const Expr z = under(Op::exp, under(Op::neg, x));
            return z.defined() ? make(Op::log1m_exp, {z}) : Expr{};
        }
        case Op::div: return quotient(node.operand(0), node.operand(1));
        case Op::sub: return difference(node.operand(0), node.operand(1));
        case Op::sqrt: return root(node.operand(0));
        case Op::mul: return square(node);
        case Op::pow: {
            const auto [base, exponent] = node.operands<2>();
            if (is_number(exponent, -1)) return quotient(1, base);
            if (is_number(exponent, {1, 2})) return root(base);
            if (!is_number(exponent, {-1, 2})) return square(node);
            const Expr length = root(base);
            return length.defined() ? 1 / length : Expr{};
        }
        default: return {};
    }
}

Expr with_stable_slope(const Expr& node) {
    switch (node.op()) {
        case Op::mul:
        case Op::pow:
        case Op::sqrt: return stable::joined_powers(node);
        case Op::exp: return stable::flat_beyond_overflow(node);
        case Op::div: {
            Expr form = stable::joined_powers(node);
            return form.defined() ? form : stable::flat_beyond_overflow(node);
        }
        default: return {};
    }
}

Expr stable_loop(const Expr& node, Stable what) {
    Loop loop = node.attribute<Loop>();
    loop.body = tuple(detail::stabilized_roots(Graph{loop.body.operands()}, what));
    return loop == node.attribute<Loop>() ? Expr{}
                                          : make(Op::scan, node.operands(), std::move(loop));
}

Expr stable_form(const Expr& node, Stable what) {
    if (node.op() == Op::scan) return stable_loop(node, what);
    Expr form = with_stable_value(node);
    return form.defined() || what == Stable::values ? form : with_stable_slope(node);
}

std::vector<Expr> roots_of(const Graph& graph) {
    std::vector<Expr> roots;
    for (const Graph::Index root : graph.roots()) roots.push_back(graph[root]);
    return roots;
}

bool is_stand_in(const Expr& node) { return node.info().facts.is_stand_in; }

}  // namespace

Expr detail::new_nudge(const Type& type) { return fresh_symbol(type, nudge_name); }

bool detail::is_nudge(const Expr& x) {
    return x.op() == Op::symbol && x.has_fresh_symbols() &&
           x.attribute<Symbol>().name == nudge_name;
}

std::vector<Expr> detail::stabilized_roots(const Graph& graph, Stable what) {
    Graph::Index first = 0;
    while (first < graph.size() &&
           (graph.operands(first).empty() || !stable_form(graph[first], what).defined()))
        ++first;
    if (first == graph.size()) return roots_of(graph);
    return transform(graph, [&](const Expr& node, std::span<const Expr> operands) {
        Expr rebuilt = rebuild(node, operands);
        const Expr stable = stable_form(rebuilt, what);
        return stable.defined() ? cast(stable, node.dtype()) : rebuilt;
    });
}

std::vector<Expr> detail::without_stand_ins(const Graph& graph) {
    Graph::Index first = 0;
    while (first < graph.size() && !is_stand_in(graph[first]) && graph[first].op() != Op::scan)
        ++first;
    if (first == graph.size()) return roots_of(graph);
    return transform_everywhere(roots_of(graph), [](const Expr& node) {
        return is_stand_in(node) ? convert(node.info().textbook(node), node.type()) : node;
    });
}

std::vector<Expr> stabilize(std::span<const Expr> roots) {
    return detail::stabilized_roots(Graph{roots}, Stable::values);
}

}  // namespace teq
