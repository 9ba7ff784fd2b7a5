#include "eteq/compiler/llvm_exp.hpp"

#include <cmath>
#include <numbers>

namespace teq::compiler {
namespace {

/// Splits x as n*log(2) + r, with a whole n and |r| <= log(2)/2.
class Reduced {
public:
    /// x is first brought within [least, most]; a NaN stays.
    Reduced(llvm::IRBuilder<>& ir, llvm::Value* x, double least, double most)
        : ir_{ir},
          type_{x->getType()},
          single_{type_->getScalarType()->isFloatTy()},
          bits_{type_->getWithNewType(ir.getIntNTy(type_->getScalarSizeInBits()))} {
        x = ir.CreateSelect(ir.CreateFCmpOGT(number(least), x), number(least), x);
        x = ir.CreateSelect(ir.CreateFCmpOLT(number(most), x), number(most), x);
        // Adding this rounds to a whole number, and leaves n plus twice the bias in the lowest
        // bits.
        llvm::Value* shifter = number(std::ldexp(1.5, fraction_bits()) + 2 * bias());
        llvm::Value* shifted = fused(x, number(std::numbers::log2e), shifter);
        exponents_ = ir.CreateBitCast(shifted, bits_);
        llvm::Value* n = ir.CreateFSub(shifted, shifter);
        // The first part of log(2) is so short that its product with n is exact.
        constexpr double head = 0x1.62e4p-1;
        constexpr double tail = 1.4286068203094172321e-6;
        r_ = fused(n, number(-tail), fused(n, number(-head), x));
    }

    /// exp(r) - 1 by its Taylor series, as two interleaved chains in r^2.
    [[nodiscard]] llvm::Value* expm1_of_rest() const {
        llvm::Value* square = ir_.CreateFMul(r_, r_);
        const auto chain = [&](int degree) {
            llvm::Value* sum = number(1 / std::tgamma(degree + 1));
            while ((degree -= 2) >= 2)
                sum = fused(sum, square, number(1 / std::tgamma(degree + 1)));
            return sum;
        };
        const int degree = single_ ? 7 : 13;
        return fused(fused(chain(degree), r_, chain(degree - 1)), square, r_);
    }

    /// value * 2^n, in two steps, so that results may overflow or be subnormal.
    [[nodiscard]] llvm::Value* scaled(llvm::Value* value) const {
        llvm::Value* half = ir_.CreateLShr(exponents_, 1);
        return ir_.CreateFMul(ir_.CreateFMul(value, with_exponent(half)),
                              with_exponent(ir_.CreateSub(exponents_, half)));
    }

    /// exp(x) - 1, if 2^n is a normal number.
    [[nodiscard]] llvm::Value* expm1() const {
        llvm::Value* power =
            with_exponent(ir_.CreateSub(exponents_, llvm::ConstantInt::get(bits_, bias())));
        return fused(power, expm1_of_rest(), ir_.CreateFSub(power, number(1)));
    }

    [[nodiscard]] llvm::Value* number(double value) const {
        return llvm::ConstantFP::get(type_, value);
    }

private:
    [[nodiscard]] int fraction_bits() const { return single_ ? 23 : 52; }
    [[nodiscard]] int bias() const { return single_ ? 127 : 1023; }

    [[nodiscard]] llvm::Value* fused(llvm::Value* a, llvm::Value* b, llvm::Value* c) const {
        return ir_.CreateIntrinsic(llvm::Intrinsic::fmuladd, {type_}, {a, b, c});
    }

    [[nodiscard]] llvm::Value* with_exponent(llvm::Value* biased) const {
        return ir_.CreateBitCast(ir_.CreateShl(biased, fraction_bits()), type_);
    }

    llvm::IRBuilder<>& ir_;
    llvm::Type* type_;
    bool single_;
    llvm::Type* bits_;
    llvm::Value* exponents_ = nullptr;
    llvm::Value* r_ = nullptr;
};

}  // namespace

llvm::Value* inline_exp(llvm::IRBuilder<>& ir, llvm::Value* x) {
    const bool single = x->getType()->getScalarType()->isFloatTy();
    const Reduced reduced{ir, x, single ? -105.0 : -746.0, single ? 89.0 : 710.0};
    // Fused into a later sum, the last product would not overflow or round as exp does.
    const llvm::IRBuilderBase::FastMathFlagGuard guard{ir};
    ir.clearFastMathFlags();
    return reduced.scaled(ir.CreateFAdd(reduced.expm1_of_rest(), reduced.number(1)));
}

// tanh|x| = -e/(2 + e), with e = expm1(-2|x|).
llvm::Value* inline_tanh(llvm::IRBuilder<>& ir, llvm::Value* x) {
    llvm::Value* magnitude = ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
    const Reduced reduced{ir, ir.CreateFMul(magnitude, llvm::ConstantFP::get(x->getType(), -2)),
                          -60, 1};
    llvm::Value* e = reduced.expm1();
    return ir.CreateCopySign(ir.CreateFDiv(e, ir.CreateFAdd(e, reduced.number(2))), x);
}

}  // namespace teq::compiler
