#pragma once

#include <memory>

#include "eteq/compiler/ir/loop_ir.hpp"
#include "eteq/compiler/runtime/frame.hpp"

namespace llvm::orc {
class LLJIT;
}

namespace teq::compiler {

/// The fastest code for the processor that this process runs on.
Target host_target();

/// A program as machine code for the host.
class NativeCode {
public:
    /// Compiles on up to so many threads.
    NativeCode(const Program& program, int threads);
    NativeCode(const NativeCode&) = delete;
    NativeCode& operator=(const NativeCode&) = delete;
    ~NativeCode();

    /// The routines to run, in order.
    [[nodiscard]] const std::vector<RoutineCode>& entries() const { return entries_; }
    /// The stack that a routine or a task needs, or 0 if any thread has that much.
    [[nodiscard]] std::size_t stack_bytes() const { return stack_bytes_; }
    /// The only routine, if it needs neither a frame nor more stack; otherwise null.
    [[nodiscard]] RoutineCode standalone() const {
        return entries_.size() == 1 && !uses_frame_ && stack_bytes_ == 0 ? entries_[0] : nullptr;
    }

private:
    std::unique_ptr<llvm::orc::LLJIT> jit_;
    std::vector<RoutineCode> entries_;
    std::size_t stack_bytes_ = 0;
    bool uses_frame_ = false;
};

}  // namespace teq::compiler
