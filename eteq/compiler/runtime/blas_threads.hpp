#pragma once

#include "eteq/compiler/ir/loop_ir.hpp"

namespace teq::compiler {

/// How many of `threads` the program's library calls gain from, or 0 if it makes none.
int blas_threads_for(const Program& program, int threads);

/// Sets OpenBLAS's thread count for the length of a call, unless `threads` is 0. There is one count
/// for the whole process. So of calls that overlap, the first sets it and the last restores it.
class BlasThreads {
public:
    explicit BlasThreads(int threads);
    BlasThreads(const BlasThreads&) = delete;
    BlasThreads& operator=(const BlasThreads&) = delete;
    ~BlasThreads();

    /// The stack that the library calls need. An earlier call may have set more threads than ours.
    [[nodiscard]] std::size_t stack_bytes() const;

private:
    int count_ = 0;
};

}  // namespace teq::compiler
