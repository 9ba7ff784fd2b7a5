#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include <teq/derive.hpp>
#include <teq/error.hpp>
#include <teq/loop.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "teq/graph/above.hpp"
#include "teq/ir/expr_map.hpp"
#include "teq/ir/fit.hpp"
#include "teq/ir/lists.hpp"

namespace teq {
namespace {

using Expansion = std::function<Expr(const Expr&)>;

/// Replaces `node` by the form that its row gives, and so on within that form.
Expr expand(const Expr& node, Expansion OpInfo::* form, const Graph::Predicate& keep) {
    const Expansion& rule = node.info().*form;
    if (!rule || (keep && keep(node))) return node;
    const auto is_operand = [&](const Expr& part) {
        return std::ranges::count(node.operands(), part) > 0;
    };
    const Expr expanded =
        transform(Graph{rule(node), is_operand}, [&](const Expr& part,
                                                     std::span<const Expr> operands) {
            return is_operand(part) ? part : expand(rebuild(part, operands), form, keep);
        }).front();
    return convert(expanded, node.type());
}

std::ptrdiff_t symbol_count(const Expr& root) {
    return std::ranges::count(Graph{root}, Op::symbol, &Expr::op);
}

}  // namespace

std::vector<Expr> transform(const Graph& graph, const Replacer& replace) {
    std::vector<Expr> replaced(graph.size());
    std::vector<Expr> operands;
    for (Graph::Index node = 0; node < graph.size(); ++node) {
        operands.clear();
        for (const Graph::Index operand : graph.operands(node))
            operands.push_back(replaced[operand]);
        replaced[node] = replace(graph[node], operands.empty() ? graph[node].operands() : operands);
    }
    return mapped(graph.roots(), [&](Graph::Index root) { return replaced[root]; });
}

const Expr* body_of(const Expr& node) {
    if (node.op() == Op::scan) return &node.attribute<Loop>().body;
    return node.op() == Op::call ? &node.attribute<Callee>().body : nullptr;
}

Expr with_body(const Expr& node,
               const std::function<std::vector<Expr>(std::span<const Expr>)>& rewrite) {
    const Expr* old = body_of(node);
    if (old == nullptr) return node;
    std::vector<Expr> results = rewrite(old->operands());
    for (std::size_t k = 0; k < results.size(); ++k)
        results[k] = cast(results[k], old->operand(k).dtype());
    if (std::ranges::equal(results, old->operands())) return node;
    Attribute form = node.attribute();
    (node.op() == Op::scan ? std::get<Loop>(form).body : std::get<Callee>(form).body) =
        tuple(results);
    return make(node.op(), node.operands(), std::move(form));
}

std::vector<Expr> instantiate(std::span<const Expr> parts, std::span<const Expr> arguments) {
    return transform(Graph{parts}, [&](const Expr& node, std::span<const Expr> operands) {
        if (node.op() != Op::parameter) return rebuild(node, operands);
        const auto position = static_cast<std::size_t>(node.attribute<Parameter>().position);
        if (position >= arguments.size())
            throw ValueError{fmt::format("there is no argument for parameter {}", position)};
        return cast(arguments[position], node.dtype());
    });
}

std::vector<Expr> inline_calls(std::span<const Expr> roots) {
    if (std::ranges::none_of(Graph{roots}, body_of)) return {roots.begin(), roots.end()};
    return expand_definitions(roots, [](const Expr& node) { return node.op() != Op::call; });
}

std::vector<Expr> transform_everywhere(std::span<const Expr> roots, const Expansion& replace) {
    const auto within = [&](std::span<const Expr> body) {
        return transform_everywhere(body, replace);
    };
    return transform(Graph{roots}, [&](const Expr& node, std::span<const Expr> operands) {
        // A loop may have been replaced by the tuple of its results.
        if (node.op() == Op::project)
            return replace(project(operands[0], node.attribute<Position>().value));
        return replace(with_body(rebuild(node, operands), within));
    });
}

std::vector<Expr> substitute(std::span<const Expr> roots, const Substitutions& substitutions) {
    ExprMap<Expr> replacements;
    for (const auto& [old, replacement] : substitutions) {
        if (!old.defined() || !replacement.defined())
            throw ValueError{"substitute was given an undefined expression"};
        if (!std::ranges::equal(old.shape(), replacement.shape(), detail::fits))
            throw ShapeError{fmt::format("substitute needs equal shapes, but {} cannot replace {}",
                                         to_string(replacement.shape()), to_string(old.shape()))};
        replacements.emplace(old, detail::fitted(replacement, old.shape()));
    }
    const Graph graph = detail::graph_above(roots, std::views::keys(substitutions));
    detail::stabilize_for(graph, replacements);
    const bool replaces_parts = std::ranges::any_of(
        substitutions, [](const auto& pair) { return !pair.first.operands().empty(); });
    return transform(graph, [&](const Expr& node, std::span<const Expr> operands) {
        if (const auto found = replacements.find(node); found != replacements.end())
            return found->second;
        // The form that is computed may have taken the part to pieces, which would then be left
        // behind.
        if (replaces_parts && node.op() == Op::shown_as && operands[0] != node.operand(0) &&
            symbol_count(operands[1]) > symbol_count(operands[0]))
            return operands[0];
        return rebuild(node, operands);
    });
}

void detail::stabilize_for(const Graph& graph, ExprMap<Expr>& replacements) {
    const auto has_parts = [](const auto& pair) {
        return !pair.second.operands().empty() && pair.second.has_inputs();
    };
    if (std::ranges::none_of(replacements, has_parts) ||
        std::ranges::count(graph, Op::shown_as, &Expr::op) == 0)
        return;
    const std::vector<Expr> stable =
        stabilize(mapped(replacements, [](const auto& pair) { return pair.second; }));
    for (std::size_t k = 0; auto& [old, replacement] : replacements) replacement = stable[k++];
}

Expr substitute(const Expr& root, const Substitutions& substitutions) {
    return substitute({&root, 1}, substitutions).front();
}

std::vector<Expr> bind_sizes(std::span<const Expr> roots, const Sizes& sizes) {
    for (const auto& [name, value] : sizes)
        if (value < 0) throw ValueError{fmt::format("the size {} cannot be {}", name, value)};
    if (sizes.empty()) return {roots.begin(), roots.end()};
    return transform(Graph{roots}, [&](const Expr& node, std::span<const Expr> operands) {
        return std::holds_alternative<std::monostate>(node.attribute())
                   ? rebuild(node, operands)
                   : make(node.op(), operands, node.attribute().bind(sizes));
    });
}

std::vector<Expr> expand_definitions(std::span<const Expr> roots, const Graph::Predicate& keep) {
    return transform_everywhere(
        roots, [&](const Expr& node) { return expand(node, &OpInfo::definition, keep); });
}

std::vector<Expr> textbook_form(std::span<const Expr> roots) {
    return transform_everywhere(
        roots, [](const Expr& node) { return expand(node, &OpInfo::textbook, {}); });
}

}  // namespace teq
