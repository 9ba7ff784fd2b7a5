#pragma once

#include "eteq/compiler/emit/builder.hpp"

namespace teq::compiler {

/// What a plan's variable is at the place being written, and the values that it can have there.
struct Binding {
    Affine value{};
    Interval interval{0, 0};
};
using Scope = std::vector<Binding>;

/// The index in terms of the loop IR's values.
Affine in_scope(const Affine& index, const Scope& scope);

/// Writes a kernel as a nest of loops over tiles or, if `unrolled`, point by point in scalars.
void emit_kernel(const Plan& plan, Kernel kernel, bool unrolled, Scope& scope, Builder& builder);

/// Writes a bundle in vectors along its rows, if it has any.
void emit_bundle(const Plan& plan, Kernel kernel, Scope& scope, Builder& builder);

/// Writes a sum that has a sparse factor as a search for that factor's few entries that are not
/// zero. Returns false, with nothing written, where that would not pay.
bool emit_sparse_sum(const Plan& plan, const Kernel& kernel, Scope& scope, Builder& builder);

}  // namespace teq::compiler
