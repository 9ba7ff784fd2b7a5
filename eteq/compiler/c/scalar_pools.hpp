#pragma once

#include "eteq/compiler/ir/loop_ir.hpp"

namespace teq::c_source {

/// Gathers the scalars of each type in one array, as a long scalar formula has thousands. The
/// buffers must then be placed again.
void pool_scalars(compiler::Program& program);

}  // namespace teq::c_source
