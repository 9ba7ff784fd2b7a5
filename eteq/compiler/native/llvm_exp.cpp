// Computes exp of vectors inline, and the functions that are made from it. With x = n*log(2) + r,
// exp(x) is 2^n * exp(r). A polynomial gives exp(r) for the small r, and 2^n is made by writing n
// into the exponent's bits.

#include "eteq/compiler/native/llvm_exp.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "eteq/compiler/native/llvm_polynomial.hpp"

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

/// The same for (x + 4)*exp(x^2)*erfc(x) as a function of (x - 4)/(x + 4), from 0 until erfc
/// underflows.
constexpr std::array double_erfc{
    0x1.18932bf08e154p+0,   -0x1.f3fe31ecb49bfp-1,  0x1.8be202d26c74fp-1,   -0x1.14eacb1ad0321p-1,
    0x1.52cac2370e2dep-2,   -0x1.645fd8a4be66fp-3,  0x1.38dbd2c980e0cp-4,   -0x1.b00c052a35502p-6,
    0x1.908f46bb15c1fp-8,   -0x1.269b5895f1c00p-12, -0x1.dd281d2bb9a0fp-12, 0x1.72ce035d9c7cap-13,
    -0x1.e833041dc3d68p-19, -0x1.3c7ae654d277ep-16, 0x1.3b5cb52fcf7bep-18,  0x1.803e3fd4b9a47p-20,
    -0x1.c98952bcd3249p-21, -0x1.7443ce2813566p-24, 0x1.118ede3a3284dp-23,  0x1.61c811f5a5533p-27,
    -0x1.000c573bd01c7p-26, -0x1.bb889b00479f0p-29};
constexpr std::array single_erfc{0x1.18932cp+0, -0x1.f3fe32p-1,  0x1.8be208p-1,  -0x1.14eaa8p-1,
                                 0x1.52ca14p-2, -0x1.64687ap-3,  0x1.38de78p-4,  -0x1.ae816cp-6,
                                 0x1.96c7f0p-8, -0x1.ba4624p-12, -0x1.945d3ep-11};
/// The same for erf(x)/x as a function of x^2, up to x = 3/4.
constexpr std::array double_erf{
    0x1.20dd750429b6dp+0,  -0x1.812746b0379e0p-2,  0x1.ce2f21a0424c3p-4,  -0x1.b82ce31257412p-6,
    0x1.565bcd03657c0p-8,  -0x1.c02db1220cfe6p-11, 0x1.f9a2afa3a8f86p-14, -0x1.f4c5debf1228ap-17,
    0x1.b90ecd4aeec12p-20, -0x1.564f71bbc0d35p-23, 0x1.8a312cb07e6ccp-27};
constexpr std::array single_erf{0x1.20dd74p+0,  -0x1.81273ap-2, 0x1.ce2ae2p-4,
                                -0x1.b7aaa0p-6, 0x1.4f3d08p-8,  -0x1.623bf0p-11};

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

    /// Adds a small part of x that would have been rounded away.
    void add(llvm::Value* small) { r_ = ir_.CreateFAdd(r_, small); }

    /// exp(r) - 1
    [[nodiscard]] llvm::Value* expm1_of_rest() const {
        return fused(polynomial(ir_, r_, double_fit, single_fit), ir_.CreateFMul(r_, r_), r_);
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
        return compiler::fused(ir_, a, b, c);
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

Reduced reduced_for_exp(llvm::IRBuilder<>& ir, llvm::Value* x) {
    const bool single = x->getType()->getScalarType()->isFloatTy();
    return {ir, x, single ? -105.0 : -746.0, single ? 89.0 : 710.0};
}

/// erfc(|x|). The square of x's first half of digits is exact, and the rest of x^2 is small.
llvm::Value* upper_tail(llvm::IRBuilder<>& ir, llvm::Value* x) {
    llvm::Type* type = x->getType();
    const bool single = type->getScalarType()->isFloatTy();
    const auto number = [&](double value) { return llvm::ConstantFP::get(type, value); };
    x = ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
    x = ir.CreateSelect(ir.CreateFCmpOGT(x, number(single ? 11 : 28)), number(single ? 11 : 28), x);
    llvm::Type* bits = type->getWithNewType(ir.getIntNTy(type->getScalarSizeInBits()));
    llvm::Value* head = ir.CreateBitCast(
        ir.CreateAnd(ir.CreateBitCast(x, bits),
                     llvm::ConstantInt::getSigned(bits, single ? -(1 << 12) : -(1 << 27))),
        type);
    Reduced reduced = reduced_for_exp(ir, ir.CreateFMul(ir.CreateFNeg(head), head));
    reduced.add(ir.CreateFMul(ir.CreateFSub(head, x), ir.CreateFAdd(head, x)));
    llvm::Value* reciprocal = ir.CreateFDiv(number(1), ir.CreateFAdd(x, number(4)));
    llvm::Value* t = fused(ir, ir.CreateFAdd(x, x), reciprocal, number(-1));
    return ir.CreateFMul(ir.CreateFMul(polynomial(ir, t, double_erfc, single_erfc), reciprocal),
                         reduced.exp());
}

}  // namespace

llvm::Value* inline_exp(llvm::IRBuilder<>& ir, llvm::Value* x) {
    const Reduced reduced = reduced_for_exp(ir, x);
    // Fused into a later sum, the last product would not overflow or round as exp does.
    const llvm::IRBuilderBase::FastMathFlagGuard guard{ir};
    ir.clearFastMathFlags();
    return reduced.exp();
}

// Beyond 1 nothing cancels, and there 2^n may overflow before the result does.
llvm::Value* inline_expm1(llvm::IRBuilder<>& ir, llvm::Value* x) {
    const Reduced reduced = reduced_for_exp(ir, x);
    const llvm::IRBuilderBase::FastMathFlagGuard guard{ir};
    ir.clearFastMathFlags();
    llvm::Value* is_small =
        ir.CreateFCmpOLT(ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x), reduced.number(1));
    return ir.CreateSelect(is_small, reduced.expm1(),
                           ir.CreateFSub(reduced.exp(), reduced.number(1)));
}

llvm::Value* inline_erfc(llvm::IRBuilder<>& ir, llvm::Value* x) {
    const llvm::IRBuilderBase::FastMathFlagGuard guard{ir};
    ir.clearFastMathFlags();
    llvm::Value* tail = upper_tail(ir, x);
    return ir.CreateSelect(ir.CreateFCmpOLT(x, llvm::ConstantFP::get(x->getType(), 0)),
                           ir.CreateFSub(llvm::ConstantFP::get(x->getType(), 2), tail), tail);
}

llvm::Value* inline_erf(llvm::IRBuilder<>& ir, llvm::Value* x) {
    llvm::Value* square = ir.CreateFMul(x, x);
    llvm::Value* far = ir.CreateCopySign(
        ir.CreateFSub(llvm::ConstantFP::get(x->getType(), 1), upper_tail(ir, x)), x);
    return ir.CreateSelect(ir.CreateFCmpOLT(square, llvm::ConstantFP::get(x->getType(), 9.0 / 16)),
                           ir.CreateFMul(x, polynomial(ir, square, double_erf, single_erf)), far);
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
