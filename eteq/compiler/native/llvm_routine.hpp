#pragma once

#include <string>

#include "eteq/compiler/ir/loop_ir.hpp"

namespace llvm {
class Module;
}

namespace teq::compiler {

std::string routine_name(int routine);

/// Adds a routine to the module as a function of type `RoutineCode`. Returns whether it uses the
/// frame.
bool write_routine(const Program& program, int routine, llvm::Module& module);

}  // namespace teq::compiler
