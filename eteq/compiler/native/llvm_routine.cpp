// Translates one routine of loop IR to an LLVM function, statement by statement. The loop IR has
// already chosen vectors and order, so `v6: f64x4 = v4 * 2` is just one `fmul <4 x double>`.

#include "eteq/compiler/native/llvm_routine.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "eteq/compiler/native/llvm_math.hpp"
#include "eteq/compiler/runtime/frame.hpp"

namespace teq::compiler {
namespace {

llvm::Function* declare_routine(llvm::Module& module, int routine) {
    llvm::IRBuilder<> ir{module.getContext()};
    auto callee =
        module.getOrInsertFunction(routine_name(routine), ir.getVoidTy(), ir.getPtrTy(),
                                   ir.getPtrTy(), ir.getPtrTy(), ir.getPtrTy(), ir.getInt64Ty());
    return llvm::cast<llvm::Function>(callee.getCallee());
}

class RoutineWriter {
public:
    RoutineWriter(const Program& program, llvm::Function* function)
        : program_{program},
          function_{function},
          ir_{function->getContext()},
          math_{ir_, frame()},
          depth_{program.routines.size() > 1 ? 1 : 0} {}

    /// Returns whether the code uses the frame.
    bool write(const Block& body) {
        function_->setDoesNotThrow();
        function_->addFnAttr("prefer-vector-width", "512");
        function_->addFnAttr("min-legal-vector-width", "512");

        llvm::BasicBlock* entry = new_block();
        llvm::BasicBlock* start = new_block();
        ir_.SetInsertPoint(entry);
        ir_.CreateBr(start);
        ir_.SetInsertPoint(start);
        write_block(body);
        ir_.CreateRetVoid();

        if (!promotable_.empty()) {
            llvm::DominatorTree dominators{*function_};
            llvm::PromoteMemToReg(promotable_, dominators);
        }
        return !frame()->use_empty();
    }

private:
    // The parameters are those of RoutineCode.
    [[nodiscard]] llvm::Value* arrays(Buffer::Kind kind) const {
        return function_->getArg(kind == Buffer::Kind::input ? 0 : 1);
    }
    [[nodiscard]] llvm::Value* frame() const { return function_->getArg(2); }
    [[nodiscard]] llvm::Value* per_thread() const { return function_->getArg(3); }
    [[nodiscard]] llvm::Value* task() const { return function_->getArg(4); }

    llvm::BasicBlock* new_block() {
        return llvm::BasicBlock::Create(function_->getContext(), "", function_);
    }

    void call_runtime(auto* function, LlvmMath::Values arguments) {
        math_.call(reinterpret_cast<const void*>(function), ir_.getVoidTy(), arguments);
    }

    void write_block(const Block& block) {
        for (const Statement& statement : block)
            std::visit([this](const auto& each) { write_statement(each); }, statement);
    }

    void write_statement(const Define& define) {
        llvm::Value* value = compute(program_.values[define.value]);
        values_[define.value] = value;
    }

    void write_statement(const Store& store) {
        llvm::Value* stored = get(store.value);
        if (program_.buffers[store.buffer].dtype == DType::boolean)
            stored = ir_.CreateZExt(stored, stored->getType()->getWithNewBitWidth(8));
        ir_.CreateAlignedStore(stored, pointer(store.buffer, store.address),
                               alignment(store.buffer));
    }

    void write_statement(const Assign& assign) {
        llvm::Value* value = get(assign.value);
        llvm::AllocaInst*& local = locals_[assign.local];
        if (local == nullptr) promotable_.push_back(local = math_.allocate(value->getType()));
        ir_.CreateStore(value, local);
    }

    void write_statement(const ForLoop& loop) {
        llvm::BasicBlock* before = ir_.GetInsertBlock();
        llvm::BasicBlock* body = new_block();
        ir_.CreateBr(body);
        ir_.SetInsertPoint(body);
        llvm::PHINode* counter = ir_.CreatePHI(ir_.getInt64Ty(), 2);
        counter->addIncoming(get(loop.begin), before);
        values_[loop.counter] = counter;
        llvm::BranchInst* early_exit = nullptr;
        if (loop.bound != none) {
            llvm::BasicBlock* step = new_block();
            llvm::Value* bound = ir_.CreateLoad(ir_.getInt64Ty(), locals_.at(loop.bound));
            early_exit = ir_.CreateCondBr(ir_.CreateICmpSLT(counter, bound), step, step);
            ir_.SetInsertPoint(step);
        }
        ++depth_;
        write_block(loop.body);
        --depth_;
        math_.leave_loop();
        llvm::Value* next = ir_.CreateNSWAdd(counter, ir_.getInt64(1));
        counter->addIncoming(next, ir_.GetInsertBlock());
        llvm::BasicBlock* after = new_block();
        ir_.CreateCondBr(ir_.CreateICmpNE(next, get(loop.end)), body, after);
        if (early_exit != nullptr) early_exit->setSuccessor(1, after);
        ir_.SetInsertPoint(after);
    }

    void write_statement(const Spawn& spawn) {
        llvm::Function* routine = declare_routine(*function_->getParent(), spawn.routine);
        if (spawn.tasks == 0)
            ir_.CreateCall(routine, {arrays(Buffer::Kind::input), arrays(Buffer::Kind::output),
                                     frame(), per_thread(), task()});
        else
            call_runtime(spawn_tasks, {frame(), routine, ir_.getInt64(spawn.tasks)});
    }

    void write_statement(const std::shared_ptr<const Invoke>& invoke) {
        llvm::SmallVector<llvm::Value*> arguments;
        if (invoke->call.takes_frame) arguments.push_back(frame());
        for (const std::int64_t size : invoke->call.sizes) arguments.push_back(ir_.getInt64(size));
        for (const auto& [buffer, address] : invoke->pointers)
            arguments.push_back(pointer(buffer, address));
        math_.call(invoke->call.function, ir_.getVoidTy(), arguments);
    }

    llvm::Value* get(ValueId id) {
        const Value& value = program_.values[id];
        if (value.code == Value::Code::task) return task();
        if (value.code != Value::Code::constant) return values_.at(id);
        llvm::Type* type = math_.type_of(value.dtype, value.lanes);
        if (is_real(value.dtype)) return llvm::ConstantFP::get(type, value.number);
        if (value.dtype == DType::boolean)
            return llvm::ConstantInt::getBool(type, value.number != 0);
        return llvm::ConstantInt::getSigned(type, value.affine.offset());
    }

    llvm::Value* compute(const Value& value) {
        llvm::SmallVector<llvm::Value*> operands;
        for (const ValueId operand : value.operands) operands.push_back(get(operand));
        llvm::Type* type = math_.type_of(value.dtype, value.lanes);
        switch (value.code) {
            case Value::Code::position: return positions(value);
            case Value::Code::load: return load(value, operands.empty() ? nullptr : operands[0]);
            case Value::Code::read: return ir_.CreateLoad(type, locals_.at(value.slot));
            case Value::Code::apply: {
                if (llvm::Value* chosen = as_branch(value, operands)) return chosen;
                // Fusing a product into a sum is the only liberty taken with IEEE arithmetic.
                llvm::FastMathFlags flags;
                flags.setAllowContract(value.may_fuse);
                ir_.setFastMathFlags(flags);
                return math_.apply(*value.op, operands);
            }
            case Value::Code::convert: return math_.convert(operands[0], type);
            case Value::Code::check:
                return checked(operands[0], static_cast<std::int64_t>(value.number));
            case Value::Code::limit:
                return limited(operands[0], ir_.getInt64(static_cast<std::int64_t>(value.number)));
            case Value::Code::splat: return ir_.CreateVectorSplat(value.lanes, operands[0]);
            case Value::Code::part:
                return math_.part(operands[0], static_cast<int>(value.number), value.lanes);
            default: return math_.join(operands);
        }
    }

    /// Code without loops mostly waits for results, and after a predicted branch it need not wait
    /// for the condition or for the other side. LLVM makes one from a choice that is marked as
    /// biased.
    llvm::Value* as_branch(const Value& choice, LlvmMath::Values operands) {
        llvm::Value* condition =
            choice.op->op == Op::where && depth_ == 0 ? if_uniform(choice.operands[0]) : nullptr;
        if (condition == nullptr) return nullptr;
        auto* select = llvm::SelectInst::Create(condition, operands[1], operands[2]);
        select->setMetadata(llvm::LLVMContext::MD_prof,
                            llvm::MDBuilder{ir_.getContext()}.createBranchWeights(1, 200));
        return ir_.Insert(select);
    }

    /// The sum of the terms, without the offset. Outer counters come first, so that the first
    /// partial sums do not change within the inner loops.
    llvm::Value* varying_part(const Affine& affine) {
        llvm::Value* total = nullptr;
        for (const auto& [variable, coefficient] : affine.terms()) {
            llvm::Value* term = coefficient == 1
                                    ? get(variable)
                                    : ir_.CreateNSWMul(get(variable), ir_.getInt64(coefficient));
            total = total == nullptr ? term : ir_.CreateNSWAdd(total, term);
        }
        return total == nullptr ? ir_.getInt64(0) : total;
    }

    llvm::Value* positions(const Value& value) {
        llvm::SmallVector<llvm::Constant*> offsets;
        for (int lane = 0; lane < value.lanes; ++lane)
            offsets.push_back(ir_.getInt64(value.affine.offset() +
                                           lane * static_cast<std::int64_t>(value.number)));
        llvm::Value* first = varying_part(value.affine);
        if (value.lanes == 1) return ir_.CreateAdd(first, offsets[0]);
        return ir_.CreateAdd(ir_.CreateVectorSplat(value.lanes, first),
                             llvm::ConstantVector::get(offsets));
    }

    /// The condition as one truth value, or null if its lanes may differ.
    llvm::Value* if_uniform(ValueId condition) {
        if (program_.values[condition].code == Value::Code::splat)
            condition = program_.values[condition].operands[0];
        return program_.values[condition].lanes == 1 ? get(condition) : nullptr;
    }

    llvm::Value* load(const Value& value, llvm::Value* guard) {
        llvm::Type* type = math_.type_of(value.dtype, value.lanes);
        llvm::Type* stored = value.dtype == DType::boolean ? type->getWithNewBitWidth(8) : type;
        llvm::Value* address = pointer(value.slot, value.affine);
        llvm::Value* loaded = nullptr;
        // A masked load from a page that is not there takes as long as a hundred others.
        alignas(Tensor::alignment) static constexpr std::array<std::int64_t, 128> zeros{};
        llvm::Value* uniform = guard != nullptr && std::cmp_less_equal(value.lanes, zeros.size())
                                   ? if_uniform(value.operands[0])
                                   : nullptr;
        if (guard != nullptr && uniform == nullptr) {
            loaded = ir_.CreateMaskedLoad(stored, address, alignment(value.slot), guard,
                                          llvm::Constant::getNullValue(stored));
        } else {
            if (guard != nullptr)
                address = ir_.CreateSelect(uniform, address, math_.pointer_to(zeros.data()));
            loaded = ir_.CreateAlignedLoad(stored, address, alignment(value.slot));
        }
        return stored == type ? loaded : ir_.CreateIsNotNull(loaded);
    }

    /// All lanes are tested at once. If one is negative or too large, the run time sees to them.
    llvm::Value* checked(llvm::Value* indices, std::int64_t size) {
        llvm::Type* type = indices->getType();
        llvm::Value* inside = ir_.CreateICmpULT(indices, llvm::ConstantInt::get(type, size));
        llvm::BasicBlock* before = ir_.GetInsertBlock();
        llvm::BasicBlock* unusual = new_block();
        llvm::BasicBlock* after = new_block();
        ir_.CreateCondBr(type->isVectorTy() ? ir_.CreateAndReduce(inside) : inside, after, unusual,
                         llvm::MDBuilder{ir_.getContext()}.createLikelyBranchWeights());
        ir_.SetInsertPoint(unusual);
        llvm::Value* memory = math_.allocate(type);
        ir_.CreateStore(indices, memory);
        call_runtime(wrap_indices,
                     {frame(), memory, ir_.getInt64(type->getPrimitiveSizeInBits() / 64),
                      ir_.getInt64(size)});
        llvm::Value* wrapped = ir_.CreateLoad(type, memory);
        ir_.CreateBr(after);
        ir_.SetInsertPoint(after);
        llvm::PHINode* result = ir_.CreatePHI(type, 2);
        result->addIncoming(indices, before);
        result->addIncoming(wrapped, unusual);
        return result;
    }

    /// The routine ends at the fault, since the loops around could run to their limits as well.
    llvm::Value* limited(llvm::Value* bound, llvm::Value* limit) {
        llvm::BasicBlock* above = new_block();
        llvm::BasicBlock* after = new_block();
        ir_.CreateCondBr(ir_.CreateICmpSLE(bound, limit), after, above,
                         llvm::MDBuilder{ir_.getContext()}.createLikelyBranchWeights());
        ir_.SetInsertPoint(above);
        call_runtime(report_limit, {frame(), limit});
        ir_.CreateRetVoid();
        ir_.SetInsertPoint(after);
        return bound;
    }

    [[nodiscard]] llvm::Align alignment(BufferId buffer) const {
        return llvm::Align{element_bytes(program_.buffers[buffer].dtype)};
    }

    llvm::Value* pointer(BufferId id, const Affine& address) {
        const Buffer& buffer = program_.buffers[id];
        const auto bytes = static_cast<std::int64_t>(element_bytes(buffer.dtype));
        llvm::Value* place = base(id);
        if (!address.is_constant())
            place =
                ir_.CreatePtrAdd(place, varying_part(Affine{address - address.offset()} * bytes));
        const std::int64_t offset =
            address.offset() * bytes +
            (buffer.kind == Buffer::Kind::scratch ? program_.placements[id].offset : 0);
        return offset == 0 ? place : ir_.CreatePtrAdd(place, ir_.getInt64(offset));
    }

    /// The start of the buffer or, for scratch, of its arena. Each is fetched once, on entry.
    llvm::Value* base(BufferId id) {
        const Buffer& buffer = program_.buffers[id];
        const bool is_scratch = buffer.kind == Buffer::Kind::scratch;
        if (is_scratch && program_.placements[id].per_thread) return per_thread();
        llvm::Value*& start = bases_[is_scratch ? none : id];
        if (start != nullptr) return start;

        llvm::IRBuilder<> entry{function_->getEntryBlock().getTerminator()};
        const auto fetch = [&](llvm::Value* from, std::size_t offset) {
            llvm::LoadInst* loaded = entry.CreateLoad(
                entry.getPtrTy(), entry.CreatePtrAdd(from, entry.getInt64(offset)));
            loaded->setMetadata(llvm::LLVMContext::MD_invariant_load,
                                llvm::MDNode::get(entry.getContext(), {}));
            return loaded;
        };
        constexpr std::int64_t max_own_bytes = 4096;
        if (is_scratch && program_.routines.size() == 1 && program_.shared_bytes <= max_own_bytes) {
            llvm::AllocaInst* own =
                math_.allocate(llvm::ArrayType::get(ir_.getInt8Ty(), program_.shared_bytes));
            own->setAlignment(llvm::Align{Tensor::alignment});
            return start = own;
        }
        if (is_scratch) return start = fetch(frame(), offsetof(Frame, shared));
        if (buffer.kind == Buffer::Kind::constant) return start = constant_data(buffer);
        return start = fetch(arrays(buffer.kind), buffer.source * sizeof(void*));
    }

    llvm::Value* constant_data(const Buffer& buffer) {
        const Tensor tensor{buffer.origin.attribute<Literal>().values, buffer.extents,
                            buffer.dtype};
        const llvm::StringRef bytes{reinterpret_cast<const char*>(tensor.bytes().data()),
                                    tensor.bytes().size()};
        llvm::GlobalVariable* data = ir_.CreateGlobalString(bytes);
        data->setAlignment(llvm::Align{Tensor::alignment});
        data->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::None);
        return data;
    }

    const Program& program_;
    llvm::Function* function_;
    llvm::IRBuilder<> ir_;
    LlvmMath math_;
    /// How many loops are around the current statement. A long program counts as one.
    int depth_;
    boost::unordered_flat_map<ValueId, llvm::Value*> values_;
    boost::unordered_flat_map<BufferId, llvm::Value*> bases_;
    boost::unordered_flat_map<int, llvm::AllocaInst*> locals_;
    std::vector<llvm::AllocaInst*> promotable_;
};

}  // namespace

std::string routine_name(int routine) { return "routine" + std::to_string(routine); }

bool write_routine(const Program& program, int routine, llvm::Module& module) {
    RoutineWriter writer{program, declare_routine(module, routine)};
    return writer.write(program.routines[routine].body);
}

}  // namespace teq::compiler
