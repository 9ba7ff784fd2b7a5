#pragma once

#include "eteq/compiler/ir/loop_ir.hpp"
#include "eteq/compiler/lower/prepare.hpp"

namespace teq::compiler {

/// Takes a prepared function through the stages that both back ends share. `on_stage` is told of
/// each that changes something.
Program build_program(const Source& prepared, const Target& target,
                      const StageListener& on_stage = {});

}  // namespace teq::compiler
