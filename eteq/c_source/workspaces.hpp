#pragma once

#include "eteq/compiler/loop_ir.hpp"

namespace teq::c_source {

/// Gives the working memory of library calls the types and sizes that the C helpers need, in place
/// of LAPACK's.
void fit_workspaces(compiler::Program& program);

}  // namespace teq::c_source
