#pragma once

#include "eteq/compiler/loop_ir.hpp"

namespace teq::compiler {

/// How many of `threads` the program's library calls gain from, or 0 if it makes none.
int blas_threads_for(const Program& program, int threads);

/// OpenBLAS has one thread count for the whole process. This sets it, unless `threads` is 0, and
/// the last of the calls that run at one time gives the program its own count back.
class BlasThreads {
public:
    explicit BlasThreads(int threads) : active_{threads != 0} {
        if (active_) enter(threads);
    }
    BlasThreads(const BlasThreads&) = delete;
    BlasThreads& operator=(const BlasThreads&) = delete;
    ~BlasThreads() {
        if (active_) leave();
    }

private:
    static void enter(int threads);
    static void leave();

    bool active_;
};

}  // namespace teq::compiler
