#pragma once

#include "eteq/compiler/ir/loop_ir.hpp"

namespace teq::compiler {

/// Writes each kernel as loops.
Program emit_loops(const Plan& plan);

/// Drops values and stores that no output depends on.
void remove_dead_code(Program& program);

/// Places the scratch buffers, so that those not needed at the same time share memory.
/// Throws LimitError, naming the tensor, if the memory cannot be had.
void place_buffers(Program& program);

}  // namespace teq::compiler
