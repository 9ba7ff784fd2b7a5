#pragma once

#include <llvm/IR/IRBuilder.h>

#include <teq/op_table.hpp>

#include "eteq/compiler/native/llvm_sin_cos.hpp"

namespace teq::compiler {

/// Writes arithmetic on scalars and vectors as LLVM IR.
class LlvmMath {
public:
    using Values = llvm::ArrayRef<llvm::Value*>;

    /// `frame` is the running call's, for ops that are computed through the op table.
    LlvmMath(llvm::IRBuilder<>& ir, llvm::Value* frame) : ir_{ir}, frame_{frame} {}

    llvm::Type* type_of(DType dtype, int lanes = 1);
    llvm::Value* apply(const OpInfo& op, Values operands);
    llvm::Value* convert(llvm::Value* value, llvm::Type* type);
    llvm::Value* part(llvm::Value* vector, int first, int lanes);
    llvm::Value* join(Values parts);

    llvm::Value* pointer_to(const void* address);
    llvm::Value* call(const void* function, llvm::Type* result, Values arguments);
    /// A variable on the stack.
    llvm::AllocaInst* allocate(llvm::Type* type);

    /// What was computed inside a loop cannot be used again after it.
    void leave_loop() { angles_.clear(); }

private:
    llvm::Value* on_integers(const OpInfo& op, Values x);
    llvm::Value* floored_division(Op op, llvm::Value* a, llvm::Value* b);
    llvm::Value* vector_log1p(llvm::Value* x);
    SinCos sin_cos(llvm::Value* x);
    llvm::Value* on_reals(const OpInfo& op, Values x);
    llvm::Value* by_library(const OpInfo& op, Values operands);
    llvm::Value* by_table(const OpInfo& op, Values operands);
    /// Applies `piece` to the operands `width` lanes at a time. The last lane fills a short piece.
    llvm::Value* in_pieces(Values operands, int width,
                           const std::function<llvm::Value*(Values)>& piece);

    llvm::IRBuilder<>& ir_;
    llvm::Value* frame_;
    llvm::DenseMap<llvm::Value*, SinCos> angles_;
};

}  // namespace teq::compiler
