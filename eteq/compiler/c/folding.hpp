#pragma once

#include <vector>

#include "eteq/compiler/ir/loop_ir.hpp"

namespace teq::c_source {

/// For each value, whether it is written where it is used, and so needs no variable.
std::vector<bool> choose_folded(const compiler::Program& program);

}  // namespace teq::c_source
