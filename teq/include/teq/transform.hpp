#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <teq/graph.hpp>
#include <teq/op_table.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

/// Gives the replacement of `node`, whose operands have become `operands`.
using Replacer = std::function<Expr(const Expr& node, std::span<const Expr> operands)>;

/// Replaces each node, from the leaves up, and returns what became of the roots.
/// A node that the graph stops at comes with its own operands.
std::vector<Expr> transform(const Graph& graph, const Replacer& replace);

/// The tuple that is the body of a loop or a call; null for any other node.
const Expr* body_of(const Expr& node);
/// The node with `rewrite` applied to the elements of its body, if it has one.
Expr with_body(const Expr& node,
               const std::function<std::vector<Expr>(std::span<const Expr>)>& rewrite);
/// Parts of a body, with each parameter replaced by the argument at its position.
std::vector<Expr> instantiate(std::span<const Expr> parts, std::span<const Expr> arguments);
/// Replaces each call by its value, which leaves its derivative rule behind.
std::vector<Expr> inline_calls(std::span<const Expr> roots);

/// Rebuilds each node from the leaves up, in bodies too, and then applies `replace` to it.
std::vector<Expr> transform_everywhere(std::span<const Expr> roots,
                                       const std::function<Expr(const Expr&)>& replace);

/// Pairs of what to look for and what to put in its place.
using Substitutions = std::vector<std::pair<Expr, Expr>>;

/// Replaces subexpressions, all at once, by others of the same shape.
std::vector<Expr> substitute(std::span<const Expr> roots, const Substitutions& substitutions);
Expr substitute(const Expr& root, const Substitutions& substitutions);

/// Fixes named sizes. Throws ShapeError if an index then falls outside its axis, or shapes clash.
std::vector<Expr> bind_sizes(std::span<const Expr> roots, const Sizes& sizes);

/// Replaces every op that has a definition by it, except the nodes for which `keep` holds.
std::vector<Expr> expand_definitions(std::span<const Expr> roots,
                                     const Graph::Predicate& keep = {});

/// Replaces every op that has a textbook form by it. The result is for reading: it may be NaN or
/// inexact at corners where the original is right.
std::vector<Expr> textbook_form(std::span<const Expr> roots);

/// Evaluates the roots for a whole batch: each substitution puts in a value with the same extra
/// leading axes, and the results have them too.
std::vector<Expr> vmap(std::span<const Expr> roots, const Substitutions& batches);
/// f applied to each entry along the first axis of `xs`, stacked, without a loop.
Expr vmap(const std::function<Expr(const Expr&)>& f, const Expr& xs);

TEQ_END_EXPORTED_NAMESPACE
