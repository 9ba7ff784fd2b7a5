#pragma once

#include "eteq/compiler/ir/loop_ir.hpp"

namespace teq::compiler {

/// How many of `threads` the program's library calls gain from, or 0 if it makes none.
int blas_threads_for(const Program& program, int threads);

/// OpenBLAS has one thread count for the whole process. This sets it, unless `threads` is 0, and
/// the last of the calls that run at one time gives the program its own count back.
class BlasThreads {
public:
    explicit BlasThreads(int threads) : count_{threads != 0 ? enter(threads) : 0} {}
    BlasThreads(const BlasThreads&) = delete;
    BlasThreads& operator=(const BlasThreads&) = delete;
    ~BlasThreads() {
        if (count_ != 0) leave();
    }

    /// The stack that the library calls need. An earlier call may have set more threads than ours.
    [[nodiscard]] std::size_t stack_bytes() const;

private:
    static int enter(int threads);
    static void leave();

    int count_;
};

}  // namespace teq::compiler
