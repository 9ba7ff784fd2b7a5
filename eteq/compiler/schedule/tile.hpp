#pragma once

#include "eteq/compiler/ir/plan.hpp"

namespace teq::compiler {

/// The points of a kernel that are worked on at once, in registers.
struct Tile {
    /// The lanes of one vector.
    int lanes = 1;
    /// How many vectors lie side by side along the vector axis.
    int vectors = 1;
    /// A second axis, along which some loads repeat and so are shared, and its extent in the tile.
    Variable row_axis = none;
    int rows = 1;
};

/// The lanes of one vector of the kernel's widest real type.
int lanes_of(const Kernel& kernel, const Target& target);
/// The tile for a kernel whose vector axis is chosen.
Tile choose_tile(const Kernel& kernel, const Target& target);
/// Whether the kernel's shape is so small that it may be written out point by point.
bool is_tiny(const Kernel& kernel);

}  // namespace teq::compiler
