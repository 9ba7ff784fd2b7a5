#pragma once

#include <vector>

#include <teq/rewrite.hpp>

namespace teq::opt {

/// Identities, diagonals and broadcasts are absorbed, and contractions merged.
std::vector<Rule> structure_rules();
/// Slices, reshapes and joins.
std::vector<Rule> movement_rules();
/// Short lists of entries.
std::vector<Rule> list_rules();
/// Inverses, determinants and solves.
std::vector<Rule> matrix_rules();
/// Multiplying contractions out, and factoring them.
std::vector<Rule> regrouping_rules();

}  // namespace teq::opt
