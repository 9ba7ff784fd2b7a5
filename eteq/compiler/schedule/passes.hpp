#pragma once

#include "eteq/compiler/ir/plan.hpp"

// The passes that a target may list. Each one's file opens with an example.
namespace teq::compiler {

/// Gives each product its own copy of a large operand that is cheap to compute.
void recompute_operands(Plan& plan);

/// Chooses each kernel's vector axis and each buffer's layout.
void choose_layouts(Plan& plan);
/// Makes row-major each buffer that has no layout yet.
void lay_out_row_major(Plan& plan);

/// Deals a long loop out to threads: its steps if they are independent, or else its batch.
void share_loops(Plan& plan);

/// Runs neighbouring large kernels together, block by block. Threads share the blocks.
void block_for_cache(Plan& plan);

/// Makes each large product copy its wide operand, one narrow panel at a time.
void pack_panels(Plan& plan);

/// Makes each long scatter take its rows from several stretches in turn.
void interleave_scatters(Plan& plan);

/// Keeps a large temporary in the memory of the output that replaces it element by element.
void compute_in_outputs(Plan& plan);

}  // namespace teq::compiler
