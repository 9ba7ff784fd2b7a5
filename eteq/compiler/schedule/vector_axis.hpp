#pragma once

#include "eteq/compiler/ir/plan.hpp"

namespace teq::compiler {

/// Estimated instructions for the whole kernel with vectors along this axis. A buffer whose layout
/// is still free counts as laid out to suit.
double cost_along(const Plan& plan, const Kernel& kernel, const Axis& axis);
/// The axis of least cost, or none if the kernel has none.
Variable best_axis(const Plan& plan, const Kernel& kernel);

/// Whether neighbours along the axis are not neighbours in memory.
bool is_scattered(const Plan& plan, const Kernel& kernel, const Access& access, Variable axis);
/// Whether the operation is a plain load, repeated so often that copying what it reads costs
/// little.
bool can_pack(const Kernel& kernel, const Operation& load);
/// Makes the load read from a new dense buffer, whose innermost axis is the given one. Returns the
/// kernel that fills that buffer.
Kernel pack(Plan& plan, const Kernel& kernel, Operation& load, Variable innermost);

}  // namespace teq::compiler
