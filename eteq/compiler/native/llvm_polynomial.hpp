#pragma once

#include <array>
#include <span>

#include <llvm/IR/IRBuilder.h>

namespace teq::compiler {

/// a*b + c, with one rounding if the processor can.
inline llvm::Value* fused(llvm::IRBuilder<>& ir, llvm::Value* a, llvm::Value* b, llvm::Value* c) {
    return ir.CreateIntrinsic(llvm::Intrinsic::fmuladd, {a->getType()}, {a, b, c});
}

/// A polynomial, as two interleaved chains in x^2. Coefficients go from the constant term up.
inline llvm::Value* polynomial(llvm::IRBuilder<>& ir, llvm::Value* x,
                               std::span<const double> for_double,
                               std::span<const double> for_single = {}) {
    const auto fit = x->getType()->getScalarType()->isFloatTy() ? for_single : for_double;
    llvm::Value* square = ir.CreateFMul(x, x);
    std::array<llvm::Value*, 2> chains{};
    for (std::size_t k = fit.size(); k-- > 0;) {
        llvm::Value* coefficient = llvm::ConstantFP::get(x->getType(), fit[k]);
        llvm::Value*& sum = chains[k % 2];
        sum = sum == nullptr ? coefficient : fused(ir, sum, square, coefficient);
    }
    return fused(ir, chains[1], x, chains[0]);
}

}  // namespace teq::compiler
