#pragma once

#include <llvm/IR/IRBuilder.h>

// exp and tanh of vectors, written inline. They dominate so many kernels that a call, which spills
// every vector register, is too dear.
namespace teq::compiler {

llvm::Value* inline_exp(llvm::IRBuilder<>& ir, llvm::Value* x);
llvm::Value* inline_expm1(llvm::IRBuilder<>& ir, llvm::Value* x);
llvm::Value* inline_erf(llvm::IRBuilder<>& ir, llvm::Value* x);
llvm::Value* inline_erfc(llvm::IRBuilder<>& ir, llvm::Value* x);
llvm::Value* inline_tanh(llvm::IRBuilder<>& ir, llvm::Value* x);

}  // namespace teq::compiler
