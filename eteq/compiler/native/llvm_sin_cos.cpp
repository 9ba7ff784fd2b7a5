// Computes a sine and its cosine together, inline. With x = n*pi/2 + r, two polynomials give the
// point (cos(r), sin(r)) for the small r, and that is turned by n quarter turns.

#include "eteq/compiler/native/llvm_sin_cos.hpp"

#include <numbers>

#include <llvm/IR/MDBuilder.h>

#include "eteq/compiler/native/llvm_polynomial.hpp"

namespace teq::compiler {
namespace {

/// Chebyshev fits of (sin(r)/r - 1)/r^2 and (cos(r) - 1)/r^2 as functions of r^2, for |r| <= pi/4.
constexpr std::array sin_fit{-0x1.5555555555555p-3, 0x1.1111111110bb2p-7,   -0x1.a01a019e83a7cp-13,
                             0x1.71de379685f3ep-19, -0x1.ae600afe6dbf9p-26, 0x1.5e0b186dbcb2fp-33};
constexpr std::array cos_fit{-0x1p-1,
                             0x1.5555555555551p-5,
                             -0x1.6c16c16c15d79p-10,
                             0x1.a01a019de12d8p-16,
                             -0x1.27e4f8e49f0d0p-22,
                             0x1.1eea7f228d92fp-29,
                             -0x1.8ff9d26ce17d2p-37};

/// These add up to pi/2, with enough digits for any double up to `largest`, however near a zero it
/// is. All are positive, which keeps the sign of -0.
constexpr std::array quarter_turn{0x1.921fb54442d18p+0, 0x1.1a62633145c06p-54,
                                  0x1.c1cd129024e09p-107};
constexpr double largest = 1e9;

SinCos by_polynomials(llvm::IRBuilder<>& ir, llvm::Value* x) {
    const auto number = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
    const auto rounded_product = [&](llvm::Value* a, double b) {
        return ir.CreateFSub(fused(ir, a, number(b), number(0x1.8p52)), number(0x1.8p52));
    };
    llvm::Value* n = rounded_product(x, 2 * std::numbers::inv_pi);
    llvm::Value* r = x;
    for (const double part : quarter_turn) r = fused(ir, n, number(-part), r);
    llvm::Value* square = ir.CreateFMul(r, r);
    llvm::Value* sin =
        ir.CreateFMul(r, fused(ir, square, polynomial(ir, square, sin_fit), number(1)));
    llvm::Value* cos = fused(ir, square, polynomial(ir, square, cos_fit), number(1));

    // The turn back to r is between -2 and 2 quarters, and its cosine and sine are -1, 0 or 1.
    llvm::Value* back = fused(ir, rounded_product(n, 0.25), number(4), ir.CreateFNeg(n));
    llvm::Value* quarters = ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, back);
    llvm::Value* along = ir.CreateFSub(number(1), quarters);
    llvm::Value* across = ir.CreateFMul(back, ir.CreateFSub(number(2), quarters));
    return {fused(ir, along, sin, ir.CreateFNeg(ir.CreateFMul(across, cos))),
            fused(ir, across, sin, ir.CreateFMul(along, cos))};
}

}  // namespace

SinCos inline_sin_cos(llvm::IRBuilder<>& ir, llvm::Value* x,
                      llvm::function_ref<SinCos()> otherwise) {
    const llvm::IRBuilderBase::FastMathFlagGuard guard{ir};
    ir.clearFastMathFlags();
    const SinCos usual = by_polynomials(ir, x);
    llvm::Value* is_usual = ir.CreateFCmpOLT(ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x),
                                             llvm::ConstantFP::get(x->getType(), largest));
    llvm::BasicBlock* before = ir.GetInsertBlock();
    auto* seldom = llvm::BasicBlock::Create(ir.getContext(), "", before->getParent());
    auto* after = llvm::BasicBlock::Create(ir.getContext(), "", before->getParent());
    ir.CreateCondBr(ir.CreateAndReduce(is_usual), after, seldom,
                    llvm::MDBuilder{ir.getContext()}.createLikelyBranchWeights());

    // A lane's result must not depend on its neighbours.
    ir.SetInsertPoint(seldom);
    const SinCos other = otherwise();
    const SinCos mixed{ir.CreateSelect(is_usual, usual.sin, other.sin),
                       ir.CreateSelect(is_usual, usual.cos, other.cos)};
    ir.CreateBr(after);

    ir.SetInsertPoint(after);
    const auto merged = [&](llvm::Value* SinCos::* function) {
        llvm::PHINode* result = ir.CreatePHI(x->getType(), 2);
        result->addIncoming(usual.*function, before);
        result->addIncoming(mixed.*function, seldom);
        return result;
    };
    return {merged(&SinCos::sin), merged(&SinCos::cos)};
}

}  // namespace teq::compiler
