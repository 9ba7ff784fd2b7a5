#pragma once

#include "eteq/compiler/emit/loop_nest.hpp"

namespace teq::compiler {

/// Writes a sum that has a sparse factor as a search for that factor's few entries that are not
/// zero. Returns false, with nothing written, where that would not pay.
bool emit_sparse_sum(const Plan& plan, const Kernel& kernel, Scope& scope, Builder& builder);

}  // namespace teq::compiler
