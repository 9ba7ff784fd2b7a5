// Gives a formula two forms. The first only names the functions that it spells out, as softplus(x)
// for log(1 + exp(x)), and is what gets printed. The second goes on through the passes that make it
// right at its corners, and is what gets computed. Where they differ, `shown_as(text, value)` holds
// both. That also marks the value as done, so it is never put through the passes twice.

#include "teq/stabilize/stabilize.hpp"

#include <algorithm>
#include <bitset>

#include <teq/derive.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/transform.hpp>

#include "teq/ir/expr_map.hpp"
#include "teq/stabilize/names/rules.hpp"
#include "teq/stabilize/passes.hpp"

namespace teq {
namespace {

using detail::Stable;
using stable::Pass;

bool is_joined(const Expr& node) { return node.op() == Op::shown_as; }
bool is_patched(const Expr& node) { return node.op() == Op::patched; }
bool is_stand_in(const Expr& node) { return node.info().facts.is_stand_in; }

/// The ops that occur in a graph. Most passes concern few, and are skipped without them.
class Census {
public:
    explicit Census(const Graph& graph) {
        for (const Expr& node : graph) ops_.set(static_cast<std::size_t>(node.op()));
    }

    [[nodiscard]] bool has(std::initializer_list<Op> ops) const {
        return std::ranges::any_of(ops, [&](Op op) { return ops_[static_cast<std::size_t>(op)]; });
    }
    /// Whether any is more than plain arithmetic, movement, a sine or a cosine.
    [[nodiscard]] bool has_corners() const {
        return std::ranges::any_of(op_table(), [&](const OpInfo& row) {
            const bool is_plain = row.family == Family::leaf || row.op == Op::sin ||
                                  row.op == Op::cos ||
                                  (row.facts.linear != Linear::in_none && row.op != Op::div);
            return !is_plain && has({row.op});
        });
    }

private:
    std::bitset<256> ops_;
};

/// Applies a pass from the leaves up, and keeps the graph if nothing changes.
void apply(const Pass& pass, Graph& graph, const Graph::Predicate& is_done) {
    std::vector<Expr> changed(graph.size());
    bool has_changed = false;
    Operands operands;
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        const auto below = graph.operands(node);
        if (below.empty()) continue;
        if (has_changed &&
            std::ranges::any_of(below, [&](auto i) { return changed[i].defined(); })) {
            operands.clear();
            for (const Graph::Index i : below)
                operands.push_back(changed[i].defined() ? changed[i] : graph[i]);
            changed[node] = rebuild(graph[node], operands);
        }
        const Expr& current = changed[node].defined() ? changed[node] : graph[node];
        if (const Expr form = pass(current); form.defined() && form != current) {
            changed[node] = form.dtype() == DType::tuple ? form : convert(form, current.type());
            has_changed = true;
        }
    }
    if (!has_changed) return;
    std::vector<Expr> roots;
    for (const Graph::Index root : graph.roots())
        roots.push_back(changed[root].defined() ? changed[root] : graph[root]);
    graph = Graph{roots, is_done};
}

/// One operand in place of each `shown_as`.
std::vector<Expr> side_of(std::span<const Expr> roots, std::size_t side) {
    return transform_everywhere(roots, [side](const Expr& node) {
        return is_joined(node) ? convert(node.operand(side), node.type()) : node;
    });
}

std::vector<Expr> with_corners(std::span<const Expr> roots, Stable what, int order) {
    Graph graph{roots, is_joined};
    const Census ops{graph};
    if (!ops.has_corners()) return graph.root_exprs();
    const auto in_body = [=](const Expr& node) {
        return with_body(
            node, [=](std::span<const Expr> body) { return with_corners(body, what, order); });
    };
    if (ops.has({Op::scan, Op::call})) apply(in_body, graph, is_joined);
    if (ops.has({Op::where})) apply(stable::without_dummy_values, graph, is_joined);
    apply(stable::limits(graph, order), graph, is_joined);
    apply(stable::infinite_arguments(graph), graph, is_joined);
    apply(stable::complements(), graph, is_joined);
    apply(stable::zero_weights, graph, is_joined);
    apply(stable::tails(what == Stable::slopes_too), graph, is_joined);
    return graph.root_exprs();
}

/// Each derivative brings new products of eigenvectors, so this pass does look at what is done.
std::vector<Expr> with_spectra(std::span<const Expr> roots) {
    Graph graph{roots};
    const Census ops{graph};
    if (ops.has({Op::scan}))
        apply(
            [](const Expr& node) {
                return node.op() == Op::scan ? with_body(node, with_spectra) : node;
            },
            graph, {});
    if (ops.has({Op::eigh})) apply(stable::spectra(), graph, {});
    return graph.root_exprs();
}

bool has_anywhere(const Graph& graph, const Graph::Predicate& holds) {
    return std::ranges::any_of(graph, [&](const Expr& node) {
        return holds(node) ||
               (body_of(node) != nullptr && has_anywhere(Graph{*body_of(node)}, holds));
    });
}

Expr joined(const Expr& text, const Expr& value) {
    if (text.op() != Op::tuple)
        return text.dtype() == DType::tuple
                   ? value
                   : make(Op::shown_as, {text, convert(value, text.type())});
    std::vector<Expr> elements;
    for (const Expr& element : text.operands())
        elements.push_back(joined(element, project(value, static_cast<int>(elements.size()))));
    return tuple(elements);
}

}  // namespace

bool stable::has_part(const Expr& node, const Graph::Predicate& holds,
                      const Graph::Predicate& is_closed) {
    constexpr std::size_t max_visits = 96;
    boost::container::small_vector<const Expr*, 32> nodes{&node};
    for (std::size_t k = 0; k < nodes.size() && k < max_visits; ++k) {
        const Expr& next = *nodes[k];
        if (holds(next)) return true;
        if (is_joined(next) || (is_closed && is_closed(next))) continue;
        for (const Expr& operand :
             next.operands().first(std::min(next.operands().size(), max_visits)))
            nodes.push_back(&operand);
    }
    return false;
}

std::vector<Expr> detail::Forms::joined() const {
    std::vector<Expr> roots = text;
    const bool are_equal = text == values;
    for (std::size_t k = 0; k < values.size(); ++k)
        if (text[k] != values[k] || (are_equal && text[k].has_inputs()))
            roots[k] = teq::joined(text[k], values[k]);
    return roots;
}

detail::Forms detail::stable_forms(const Graph& graph, Stable what, int order) {
    if (!Census{graph}.has_corners()) return {graph.root_exprs()};
    Forms forms{with_named_functions(graph, what)};
    forms.values = with_corners(forms.text, what, order);
    const bool were_joined = has_anywhere(graph, is_joined);
    if (were_joined) forms = {side_of(forms.text, 0), side_of(forms.values, 1)};
    // The slope of a patch has no place in the text.
    if (what == Stable::slopes_too && has_anywhere(graph, is_patched))
        forms.text = transform_everywhere(forms.text, [](const Expr& node) {
            return is_patched(node) ? convert(node.operand(1), node.type()) : node;
        });
    if (what == Stable::slopes_too &&
        has_anywhere(graph, [](const Expr& node) { return node.op() == Op::eigh; }))
        forms.values = with_spectra(forms.values);
    if (!were_joined && forms.values == forms.text) forms.values.clear();
    return forms;
}

std::vector<Expr> detail::with_named_functions(const Graph& graph, Stable what) {
    const auto named = [what](const Expr& node) {
        if (body_of(node) == nullptr) return stable::named_form(node, what == Stable::slopes_too);
        return with_body(node, [what](std::span<const Expr> body) {
            return with_named_functions(Graph{body}, what);
        });
    };
    // A body is looked into only once, or the time would double with each level of nesting.
    const auto may_change = [&](const Expr& node) {
        return body_of(node) != nullptr || named(node).defined();
    };
    if (std::ranges::none_of(graph, may_change)) return graph.root_exprs();
    return transform(graph, [&](const Expr& node, std::span<const Expr> operands) {
        Expr rebuilt = rebuild(node, operands);
        const Expr form = named(rebuilt);
        return !form.defined()                ? rebuilt
               : form.dtype() == DType::tuple ? form
                                              : convert(form, node.type());
    });
}

std::vector<Expr> detail::without_stand_ins(const Graph& graph) {
    if (!has_anywhere(graph, is_stand_in)) return graph.root_exprs();
    return transform_everywhere(graph.root_exprs(), [](const Expr& node) {
        return is_stand_in(node) ? convert(node.info().textbook(node), node.type()) : node;
    });
}

std::vector<Expr> detail::printed_forms(std::span<const Expr> roots) {
    return has_anywhere(Graph{roots}, is_joined) ? side_of(roots, 0)
                                                 : std::vector(roots.begin(), roots.end());
}

Graph detail::for_text(std::span<const Expr> roots) {
    Graph graph{roots};
    if (!Census{graph}.has_corners()) return graph;
    const auto become = [&](const std::vector<Expr>& next) {
        if (next != graph.root_exprs()) graph = Graph{next};
    };
    if (has_anywhere(graph, is_joined)) become(side_of(roots, 0));
    if (std::ranges::any_of(graph, body_of)) become(inline_calls(graph.root_exprs()));
    become(with_named_functions(graph));
    become(without_stand_ins(graph));
    return graph;
}

detail::Forms detail::for_values(std::span<const Expr> roots) {
    const auto stays = [](const Expr& node) {
        const Op op = node.op();
        return op != Op::call && op != Op::shown_as && op != Op::patched && op != Op::polynomial &&
               op != Op::stop_gradient && !(op == Op::custom && node.info().definition);
    };
    const Graph graph{roots};
    // Beside a derivative that has series, a value takes the same ones, so that they share the
    // work.
    const bool has_series = std::ranges::count(graph, Op::polynomial, &Expr::op) > 0;
    Forms forms = has_series ? stable_forms(graph, Stable::slopes_too)
                             : stable_forms(graph, Stable::values, 0);
    const bool is_done = !forms.values.empty();
    std::vector<Expr> values = is_done ? std::move(forms.values) : std::move(forms.text);
    if (is_done || has_anywhere(graph, std::not_fn(stays)))
        values = expand_definitions(values, stays);
    return is_done ? Forms{values, values} : Forms{values};
}

std::vector<Expr> stabilize(std::span<const Expr> roots) {
    return detail::stable_forms(Graph{roots}, Stable::values).joined();
}

}  // namespace teq
