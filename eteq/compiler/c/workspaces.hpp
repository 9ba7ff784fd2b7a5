#pragma once

#include "eteq/compiler/ir/loop_ir.hpp"

// Changes to a program's scratch buffers, which must then be placed again.
namespace teq::c_source {

/// Gathers the scalars of each type in one array, as a long scalar formula has thousands.
void pool_scalars(compiler::Program& program);

/// Gives the working memory of library calls the types and sizes that the C helpers need, in place
/// of LAPACK's.
void fit_workspaces(compiler::Program& program);

}  // namespace teq::c_source
