#pragma once

#include <cstdint>

#include <teq/graph.hpp>

namespace teq::detail {

/// Some forms have the right value as written, and need replacing only to be derived.
enum class Stable : std::uint8_t { values, slopes_too };

/// A symbol to add to an intermediate target, which keeps every stable form from taking it apart.
Expr new_perturbation(const Type& type);
bool is_perturbation(const Expr& x);

/// The graph's roots, stabilised.
std::vector<Expr> stabilized_roots(const Graph& graph, Stable what = Stable::slopes_too);

/// The graph's roots with the ops that only stand in for a formula, such as `root_of_squares`,
/// spelled out again, so that algebra can see into them.
TEQ_EXPORT std::vector<Expr> without_stand_ins(const Graph& graph);

}  // namespace teq::detail
