#pragma once

#include <llvm/IR/IRBuilder.h>

namespace teq::compiler {

struct SinCos {
    llvm::Value* sin;
    llvm::Value* cos;
};

/// Both functions of a vector of doubles, which derivatives nearly always need together. The
/// processor must have fused multiply-adds. `otherwise` writes the code for arguments that are huge
/// or not finite.
SinCos inline_sin_cos(llvm::IRBuilder<>& ir, llvm::Value* x,
                      llvm::function_ref<SinCos()> otherwise);

}  // namespace teq::compiler
