// Writes one pointwise op as LLVM IR, in the first of these ways that serves: an instruction (add),
// inline code (exp), SLEEF's vector function (log), libm's function for each lane (sinh), or a call
// of the op's row of the table for each lane (digamma, and users' own ops).

#include "eteq/compiler/native/llvm_math.hpp"

#include <bit>
#include <limits>
#include <numbers>

#include <dlfcn.h>
#include <fmt/format.h>

#include "eteq/compiler/native/jit.hpp"
#include "eteq/compiler/native/llvm_exp.hpp"

// Declared here because <sleef.h> needs the compiler flags of each instruction set.
extern "C" double Sleef_lgamma_u10(double);  // NOLINT(readability-identifier-naming)

namespace teq::compiler {
namespace {

int lanes_in(const llvm::Value* value) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    return vector != nullptr ? static_cast<int>(vector->getNumElements()) : 1;
}

/// SLEEF's version of a libm function for one vector of the host, or null.
const void* vector_function(const OpInfo& op, bool single, int lanes) {
    // SLEEF's versions of these overflow on arguments for which the result is finite.
    if (op.op == Op::sinh || op.op == Op::cosh || op.op == Op::asinh || op.op == Op::acosh)
        return nullptr;
    const int bytes = lanes * (single ? 4 : 8);
    const char* instructions = bytes == 64 ? "avx512f" : bytes == 32 ? "avx2" : "";
    const bool is_periodic = op.op == Op::sin || op.op == Op::cos || op.op == Op::tan;
    for (const char* accuracy : {is_periodic ? "u35" : "u10", "u15", "u05"}) {
        const std::string name = fmt::format("Sleef_{}{}{}_{}{}", op.spelling.libm,
                                             single ? 'f' : 'd', lanes, accuracy, instructions);
        if (const void* function = dlsym(RTLD_DEFAULT, name.c_str())) return function;
    }
    return nullptr;
}

const void* scalar_function(const OpInfo& op) {
    // libm's lgamma sets a global.
    if (op.op == Op::lgamma) return reinterpret_cast<const void*>(Sleef_lgamma_u10);
    return op.spelling.libm.empty() ? nullptr
                                    : dlsym(RTLD_DEFAULT, std::string{op.spelling.libm}.c_str());
}

}  // namespace

llvm::Type* LlvmMath::type_of(DType dtype, int lanes) {
    llvm::Type* element = dtype == DType::boolean ? ir_.getInt1Ty()
                          : dtype == DType::i64   ? ir_.getInt64Ty()
                          : dtype == DType::f32   ? ir_.getFloatTy()
                                                  : ir_.getDoubleTy();
    return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

llvm::Value* LlvmMath::apply(const OpInfo& op, Values operands) {
    if (op.op == Op::where) return ir_.CreateSelect(operands[0], operands[1], operands[2]);
    return operands[0]->getType()->isFPOrFPVectorTy() ? on_reals(op, operands)
                                                      : on_integers(op, operands);
}

llvm::Value* LlvmMath::on_integers(const OpInfo& op, Values x) {
    using Compare = llvm::ICmpInst;
    const bool is_truth = x[0]->getType()->isIntOrIntVectorTy(1);
    const auto compare = [&](Compare::Predicate predicate) {
        return ir_.CreateICmp(is_truth ? Compare::getUnsignedPredicate(predicate) : predicate, x[0],
                              x[1]);
    };
    switch (op.op) {
        case Op::add: return ir_.CreateAdd(x[0], x[1]);
        case Op::sub: return ir_.CreateSub(x[0], x[1]);
        case Op::mul: return ir_.CreateMul(x[0], x[1]);
        case Op::neg: return ir_.CreateNeg(x[0]);
        case Op::abs: return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, x[0], ir_.getFalse());
        case Op::maximum: return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, x[0], x[1]);
        case Op::minimum: return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, x[0], x[1]);
        case Op::less: return compare(Compare::ICMP_SLT);
        case Op::less_equal: return compare(Compare::ICMP_SLE);
        case Op::greater: return compare(Compare::ICMP_SGT);
        case Op::greater_equal: return compare(Compare::ICMP_SGE);
        case Op::equal: return ir_.CreateICmpEQ(x[0], x[1]);
        case Op::not_equal: return ir_.CreateICmpNE(x[0], x[1]);
        case Op::logical_and: return ir_.CreateAnd(x[0], x[1]);
        case Op::logical_or: return ir_.CreateOr(x[0], x[1]);
        case Op::logical_not: return ir_.CreateNot(x[0]);
        case Op::floor:
        case Op::ceil:
        case Op::round: return x[0];
        case Op::floor_divide:
        case Op::mod: return floored_division(op.op, x[0], x[1]);
        default: return by_table(op, x);
    }
}

llvm::Value* LlvmMath::floored_division(Op op, llvm::Value* a, llvm::Value* b) {
    if (const auto* divisor = llvm::dyn_cast<llvm::ConstantInt>(b);
        divisor != nullptr && divisor->getValue().isPowerOf2() && !divisor->isNegative())
        return op == Op::mod ? ir_.CreateAnd(a, divisor->getZExtValue() - 1)
                             : ir_.CreateAShr(a, divisor->getValue().logBase2());
    // The processor traps on a divisor of 0 or -1. NumPy's quotient is then a*b, with nothing left.
    llvm::Value* one = llvm::ConstantInt::get(b->getType(), 1);
    llvm::Value* traps = ir_.CreateICmpULE(ir_.CreateAdd(b, one), one);
    llvm::Value* safe = ir_.CreateSelect(traps, one, b);
    llvm::Value* rest = ir_.CreateSRem(a, safe);
    llvm::Value* rounded_up =
        ir_.CreateAnd(ir_.CreateIsNotNull(rest), ir_.CreateIsNeg(ir_.CreateXor(rest, b)));
    if (op == Op::mod) return ir_.CreateSelect(rounded_up, ir_.CreateAdd(rest, b), rest);
    return ir_.CreateSelect(
        traps, ir_.CreateMul(a, b),
        ir_.CreateSub(ir_.CreateSDiv(a, safe), ir_.CreateZExt(rounded_up, a->getType())));
}

llvm::Value* LlvmMath::on_reals(const OpInfo& op, Values x) {
    const auto intrinsic = [&](llvm::Intrinsic::ID id) {
        return ir_.CreateUnaryIntrinsic(id, x[0]);
    };
    // The inner choice is one instruction, which already passes on a NaN in x[1].
    const auto extreme = [&](llvm::Value* first_wins) {
        return ir_.CreateSelect(ir_.CreateFCmpUNO(x[0], x[0]), x[0],
                                ir_.CreateSelect(first_wins, x[0], x[1]));
    };
    switch (op.op) {
        case Op::add: return ir_.CreateFAdd(x[0], x[1]);
        case Op::sub: return ir_.CreateFSub(x[0], x[1]);
        case Op::mul: return ir_.CreateFMul(x[0], x[1]);
        case Op::div: return ir_.CreateFDiv(x[0], x[1]);
        case Op::neg: return ir_.CreateFNeg(x[0]);
        case Op::sqrt: return intrinsic(llvm::Intrinsic::sqrt);
        case Op::abs: return intrinsic(llvm::Intrinsic::fabs);
        case Op::floor: return intrinsic(llvm::Intrinsic::floor);
        case Op::ceil: return intrinsic(llvm::Intrinsic::ceil);
        case Op::round: return intrinsic(llvm::Intrinsic::nearbyint);
        case Op::maximum: return extreme(ir_.CreateFCmpOGT(x[0], x[1]));
        case Op::minimum: return extreme(ir_.CreateFCmpOLT(x[0], x[1]));
        case Op::less: return ir_.CreateFCmpOLT(x[0], x[1]);
        case Op::less_equal: return ir_.CreateFCmpOLE(x[0], x[1]);
        case Op::greater: return ir_.CreateFCmpOGT(x[0], x[1]);
        case Op::greater_equal: return ir_.CreateFCmpOGE(x[0], x[1]);
        case Op::equal: return ir_.CreateFCmpOEQ(x[0], x[1]);
        case Op::not_equal: return ir_.CreateFCmpUNE(x[0], x[1]);
        default: break;
    }
    if (lanes_in(x[0]) == 1) return by_library(op, x);
    // Each host with vectors that wide has fused multiply-adds.
    if ((op.op == Op::sin || op.op == Op::cos) && x[0]->getType()->getScalarType()->isDoubleTy() &&
        host_target().vector_bytes >= 32)
        return op.op == Op::sin ? sin_cos(x[0]).sin : sin_cos(x[0]).cos;
    switch (op.op) {
        case Op::exp: return inline_exp(ir_, x[0]);
        case Op::expm1: return inline_expm1(ir_, x[0]);
        case Op::tanh: return inline_tanh(ir_, x[0]);
        case Op::erf: return inline_erf(ir_, x[0]);
        case Op::erfc: return inline_erfc(ir_, x[0]);
        case Op::log1p: return vector_log1p(x[0]);
        default: return by_library(op, x);
    }
}

SinCos LlvmMath::sin_cos(llvm::Value* x) {
    const auto [known, is_new] = angles_.try_emplace(x);
    if (is_new)
        known->second = inline_sin_cos(ir_, x, [&] {
            return SinCos{by_library(info(Op::sin), {x}), by_library(info(Op::cos), {x})};
        });
    return known->second;
}

// SLEEF's log1p overflows near the greatest number. There the 1 is lost anyway, so x can be scaled.
llvm::Value* LlvmMath::vector_log1p(llvm::Value* x) {
    const auto number = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
    llvm::Value* is_huge = ir_.CreateFCmpOGT(x, number(1e30));
    llvm::Value* scaled = ir_.CreateSelect(is_huge, ir_.CreateFMul(x, number(0x1p-10)), x);
    return ir_.CreateFAdd(by_library(info(Op::log1p), {scaled}),
                          ir_.CreateSelect(is_huge, number(10 * std::numbers::ln2), number(-0.0)));
}

llvm::Value* LlvmMath::by_library(const OpInfo& op, Values operands) {
    llvm::Type* element = operands[0]->getType()->getScalarType();
    const int width = host_target().vector_bytes / (element->isFloatTy() ? 4 : 8);
    if (const void* function =
            lanes_in(operands[0]) > 1 ? vector_function(op, element->isFloatTy(), width) : nullptr)
        return in_pieces(operands, width,
                         [&](Values piece) { return call(function, piece[0]->getType(), piece); });
    const void* function = scalar_function(op);
    if (function == nullptr) return by_table(op, operands);
    return in_pieces(operands, 1, [&](Values piece) {
        llvm::SmallVector<llvm::Value*> doubles;
        for (llvm::Value* operand : piece) doubles.push_back(convert(operand, ir_.getDoubleTy()));
        return convert(call(function, ir_.getDoubleTy(), doubles), element);
    });
}

llvm::Value* LlvmMath::by_table(const OpInfo& op, Values operands) {
    llvm::Value* array = allocate(llvm::ArrayType::get(ir_.getDoubleTy(), operands.size()));
    return in_pieces(operands, 1, [&](Values piece) {
        for (unsigned k = 0; k < piece.size(); ++k)
            ir_.CreateStore(convert(piece[k], ir_.getDoubleTy()),
                            ir_.CreateConstGEP1_32(ir_.getDoubleTy(), array, k));
        return convert(call(reinterpret_cast<const void*>(apply_by_table), ir_.getDoubleTy(),
                            {frame_, pointer_to(&op), array}),
                       piece[0]->getType());
    });
}

llvm::Value* LlvmMath::in_pieces(Values operands, int width,
                                 const std::function<llvm::Value*(Values)>& piece) {
    const int lanes = lanes_in(operands[0]);
    llvm::SmallVector<llvm::Value*> results;
    for (int first = 0; first < lanes; first += width) {
        llvm::SmallVector<llvm::Value*> parts;
        for (llvm::Value* operand : operands) parts.push_back(part(operand, first, width));
        results.push_back(part(piece(parts), 0, std::min(width, lanes - first)));
    }
    return join(results);
}

llvm::Value* LlvmMath::convert(llvm::Value* value, llvm::Type* type) {
    llvm::Type* source = value->getType();
    if (source == type) return value;
    if (type->isIntOrIntVectorTy(1))
        return apply(info(Op::not_equal), {value, llvm::Constant::getNullValue(source)});
    if (source->isIntOrIntVectorTy(1) && type->isFPOrFPVectorTy())
        return ir_.CreateSelect(value, llvm::ConstantFP::get(type, 1),
                                llvm::ConstantFP::get(type, 0));
    if (source->isIntOrIntVectorTy(1)) return ir_.CreateZExt(value, type);
    if (type->isIntOrIntVectorTy())
        return ir_.CreateSelect(
            ir_.CreateFCmpUNO(value, value),
            llvm::ConstantInt::getSigned(type, std::numeric_limits<std::int64_t>::min()),
            ir_.CreateIntrinsic(llvm::Intrinsic::fptosi_sat, {type, source}, {value}));
    return source->isIntOrIntVectorTy() ? ir_.CreateSIToFP(value, type)
                                        : ir_.CreateFPCast(value, type);
}

llvm::Value* LlvmMath::part(llvm::Value* vector, int first, int lanes) {
    if (lanes_in(vector) == lanes && first == 0) return vector;
    if (lanes == 1) return ir_.CreateExtractElement(vector, first);
    llvm::SmallVector<int> chosen;
    for (int lane = 0; lane < lanes; ++lane)
        chosen.push_back(std::min(first + lane, lanes_in(vector) - 1));
    return ir_.CreateShuffleVector(vector, chosen);
}

llvm::Value* LlvmMath::join(Values parts) {
    if (parts.size() == 1) return parts[0];
    int lanes = 0;
    for (const llvm::Value* each : parts) lanes += lanes_in(each);
    llvm::Value* whole = llvm::PoisonValue::get(
        llvm::FixedVectorType::get(parts[0]->getType()->getScalarType(), lanes));
    for (int filled = 0; llvm::Value * each : parts) {
        llvm::SmallVector<int> chosen;
        for (int lane = 0; lane < lanes; ++lane)
            chosen.push_back(lane < filled ? lane : lanes + lane - filled);
        whole = lanes_in(each) == 1 ? ir_.CreateInsertElement(whole, each, filled)
                                    : ir_.CreateShuffleVector(whole, part(each, 0, lanes), chosen);
        filled += lanes_in(each);
    }
    return whole;
}

llvm::Value* LlvmMath::pointer_to(const void* address) {
    return ir_.CreateIntToPtr(ir_.getInt64(std::bit_cast<std::uintptr_t>(address)), ir_.getPtrTy());
}

llvm::Value* LlvmMath::call(const void* function, llvm::Type* result, Values arguments) {
    llvm::SmallVector<llvm::Type*> types;
    for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
    return ir_.CreateCall(llvm::FunctionType::get(result, types, false), pointer_to(function),
                          arguments);
}

llvm::AllocaInst* LlvmMath::allocate(llvm::Type* type) {
    llvm::BasicBlock& entry = ir_.GetInsertBlock()->getParent()->getEntryBlock();
    return llvm::IRBuilder<>{&entry, entry.begin()}.CreateAlloca(type);
}

}  // namespace teq::compiler
