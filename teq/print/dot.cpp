// Draws an expression for Graphviz, node for node and without any notation. The paths from the
// roots to the targets are coloured, and a loop's body is drawn in a dashed box of its own.

#include <algorithm>
#include <array>
#include <sstream>

#include <boost/graph/graphviz.hpp>
#include <boost/property_map/function_property_map.hpp>
#include <fmt/format.h>

#include <teq/boost_graph.hpp>
#include <teq/op_table.hpp>
#include <teq/print.hpp>

#include "teq/ir/lists.hpp"
#include "teq/print/contraction.hpp"
#include "teq/stabilize/stabilize.hpp"

namespace teq {
namespace printing {
namespace {

constexpr std::string_view on_path_style = R"(, color="#c0392b", penwidth=1.8)";

/// Lines of text as a label. Graphviz reads backslashes and HTML entities in one.
std::string dot_label(std::initializer_list<std::string_view> lines) {
    std::string label;
    for (const std::string_view line : lines) {
        if (!line.empty() && !label.empty()) label += "\\n";
        for (const char c : line) {
            if (c == '"' || c == '\\') label += '\\';
            label += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
            if (c == '&') label += "amp;";
        }
    }
    return "label=\"" + label + '"';
}

std::string node_label(const Expr& node) {
    constexpr std::size_t longest_detail = 60;
    const bool is_usual = node.dtype() == DType::f64 || node.dtype() == DType::untyped;
    const std::string type = !is_usual         ? to_string(node.type())
                             : node.rank() > 0 ? to_string(node.shape())
                                               : "";
    if (node.op() == Op::symbol) return dot_label({node.attribute<Symbol>().name, type});
    if (node.op() == Op::parameter)
        return dot_label({fmt::format("operand {}", node.attribute<Parameter>().position), type});
    if (const auto* form = std::get_if<Contraction>(&node.attribute()))
        return dot_label({"einsum " + einsum_subscripts(form->inputs, form->output), type});
    if (node.op() == Op::call) return dot_label({node.attribute<Callee>().name, type});
    const bool is_value =
        node.op() == Op::constant || node.op() == Op::size || node.op() == Op::literal;
    std::string detail = is_value ? to_string(node) : node.attribute().to_string();
    if (detail.size() > longest_detail)
        detail = detail.substr(0, std::min(detail.find(' ', longest_detail), 2 * longest_detail)) +
                 " ...";
    const std::string_view name = node.info().name;
    return dot_label({is_value ? "" : name, node.op() == Op::custom ? "" : detail, type});
}

bool operand_order_matters(const Expr& node) {
    constexpr std::array commutative{Op::add,       Op::mul,         Op::maximum,
                                     Op::minimum,   Op::hypot,       Op::equal,
                                     Op::not_equal, Op::logical_and, Op::logical_or};
    return node.operands().size() > 1 &&
           std::ranges::find(commutative, node.op()) == commutative.end();
}

/// Draws one graph: that of the formulas, or a loop's body. Its nodes' names start with `prefix`.
class Drawing {
public:
    Drawing(std::span<const Expr> roots, std::span<const Expr> targets, std::string prefix)
        : graph_{roots}, paths_{graph_, targets}, prefix_{std::move(prefix)} {}

    [[nodiscard]] std::string root_name(std::size_t i) const { return name(graph_.roots()[i]); }

    /// Graphviz routes an edge through every layer that it passes, and takes minutes over a deep
    /// graph with long edges unless it is told to try less hard.
    [[nodiscard]] std::string_view layout_options() const {
        std::vector<std::size_t> layers(graph_.size());
        for (Graph::Index node = graph_.size(); node-- > 0;)
            for (const Graph::Index operand : graph_.operands(node))
                layers[operand] = std::max(layers[operand], layers[node] + 1);
        std::size_t passes = 0;
        for (Graph::Index node = 0; node < graph_.size(); ++node)
            for (const Graph::Index operand : graph_.operands(node))
                passes += layers[operand] - layers[node];
        constexpr std::size_t most_with_care = 2000;
        constexpr std::size_t most_in_layers = 60'000;
        if (passes > most_in_layers) return "layout=sfdp; overlap=scale;\n";
        return passes > most_with_care ? "nslimit=0.1; mclimit=0.02; splines=false;\n" : "";
    }

    /// The statements between the graph's braces.
    [[nodiscard]] std::string statements() const {
        std::ostringstream stream;
        boost::write_graphviz(
            stream, BoostGraph{graph_},
            [this](std::ostream& out, Graph::Index node) { out << node_attributes(node); },
            [this](std::ostream& out, const BoostGraph::Edge& edge) {
                out << edge_attributes(edge);
            },
            boost::default_writer{},
            boost::make_function_property_map<Graph::Index>(
                [this](Graph::Index node) { return name(node); }));
        std::string text = std::move(stream).str();
        text.erase(text.rfind('}')).erase(0, text.find('\n') + 1);
        for (Graph::Index node = 0; node < graph_.size(); ++node)
            if (graph_[node].op() == Op::scan) text += loop_body(node);
        return text;
    }

private:
    [[nodiscard]] std::string name(Graph::Index node) const {
        return prefix_ + std::to_string(node);
    }

    [[nodiscard]] std::string node_attributes(Graph::Index node) const {
        const Op op = graph_[node].op();
        const bool is_input = op == Op::symbol || op == Op::parameter;
        const bool on_path = paths_.on_path(node);
        return fmt::format(" [{}{}{}{}]", node_label(graph_[node]),
                           is_input ? ", shape=ellipse" : "", on_path ? on_path_style : "",
                           on_path ? R"(, fillcolor="#fdecea")" : "");
    }

    [[nodiscard]] std::string edge_attributes(const BoostGraph::Edge& edge) const {
        const bool is_numbered = operand_order_matters(graph_[edge.user]);
        return fmt::format("[taillabel=\"{}\"{}]", is_numbered ? std::to_string(edge.position) : "",
                           paths_.on_path(edge.operand) ? on_path_style : "");
    }

    /// In the body, paths end at the operands that lead to a target, and at the states, which may
    /// carry any of those on.
    [[nodiscard]] std::string loop_body(Graph::Index node) const {
        const auto& loop = graph_[node].attribute<Loop>();
        const Graph body{loop.body};
        std::vector<Expr> targets;
        for (Graph::Index inner = 0; paths_.on_path(node) && inner < body.size(); ++inner) {
            if (body[inner].op() != Op::parameter) continue;
            const int position = body[inner].attribute<Parameter>().position;
            if (position < loop.states || paths_.on_path(graph_.operands(node)[position]))
                targets.push_back(body[inner]);
        }
        const Drawing drawing{std::span{&loop.body, 1}, targets, name(node) + '_'};
        return fmt::format(
            "subgraph cluster_{0} {{\nlabel=\"each step\"; labeljust=l; style=dashed;\n{1}}}\n"
            "{0}->{2} [style=dashed];\n",
            name(node), drawing.statements(), drawing.root_name(0));
    }

    Graph graph_;
    PathFinder paths_;
    std::string prefix_;
};

}  // namespace
}  // namespace printing

std::string to_dot(std::span<const Formula> formulas, const PrintOptions& options) {
    const printing::Drawing drawing{detail::printed_forms(mapped(formulas, &Formula::value)),
                                    options.targets, "n"};
    std::string text = R"(digraph expression {
graph [fontname="Helvetica", fontsize=10, ranksep=0.3];
node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor=white, height=0.3, width=0.4];
edge [fontname="Helvetica", fontsize=9, dir=back, arrowsize=0.6, labeldistance=1.6, color="#555555"];
)";
    text.append(drawing.layout_options()).append(drawing.statements());
    for (std::size_t i = 0; i < formulas.size(); ++i) {
        if (formulas[i].label.empty()) continue;
        text += fmt::format("result{0} [{1}, shape=plaintext];\nresult{0}->{2};\n", i,
                            printing::dot_label({formulas[i].label}), drawing.root_name(i));
    }
    return text + "}\n";
}

std::string to_dot(const Expr& expr, const std::vector<Expr>& targets) {
    return to_dot(std::array{Formula{expr}}, {.targets = targets});
}

}  // namespace teq
