// Computes exp and tanh of vectors inline. With x = n*log(2) + r, exp(x) is 2^n * exp(r). A
// polynomial gives exp(r) for the small r, and 2^n is made by writing n into the exponent's bits.

#include "eteq/compiler/native/llvm_exp.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <span>

namespace teq::compiler {
namespace {

/// Chebyshev fits of (exp(r) - 1 - r)/r^2 for |r| <= log(2)/2, from the constant term up. Each
/// leaves exp within a fifth of a unit in the last place.
constexpr std::array double_fit{0x1.0000000000001p-1,  0x1.5555555555556p-3,  0x1.5555555553d63p-5,
                                0x1.11111111109b3p-7,  0x1.6c16c1788bd90p-10, 0x1.a01a01a7c41d5p-13,
                                0x1.a019b90d2ae7ap-16, 0x1.71de0dae63bb3p-19, 0x1.289185613a3d6p-22,
                                0x1.af38a9b0ec855p-26};
constexpr std::array single_fit{0x1p-1, 0x1.5554dcp-3, 0x1.55551ap-5, 0x1.120b6ep-7,
                                0x1.6d110ap-10};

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

    /// exp(r) - 1, as two interleaved chains in r^2.
    [[nodiscard]] llvm::Value* expm1_of_rest() const {
        const auto fit = single_ ? std::span<const double>{single_fit} : double_fit;
        llvm::Value* square = ir_.CreateFMul(r_, r_);
        std::array<llvm::Value*, 2> chains{};
        for (std::size_t k = fit.size(); k-- > 0;) {
            llvm::Value*& sum = chains[k % 2];
            sum = sum == nullptr ? number(fit[k]) : fused(sum, square, number(fit[k]));
        }
        return fused(fused(chains[1], r_, chains[0]), square, r_);
    }

    /// exp(x). It is scaled in two steps, so that it may overflow or be subnormal.
    [[nodiscard]] llvm::Value* exp() const {
        llvm::Value* half = ir_.CreateLShr(exponents_, 1);
        llvm::Value* power = with_exponent(half);
        return ir_.CreateFMul(fused(power, expm1_of_rest(), power),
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
    return reduced.exp();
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
