#pragma once

#include <teq/compile.hpp>

#include "eteq/compiler/lower/prepare.hpp"
#include "eteq/compiler/native/jit.hpp"
#include "eteq/compiler/runtime/workers.hpp"
#include "eteq/tensor/spare_memory.hpp"

namespace teq {

struct Executable::State {
    State(compiler::Source prepared, compiler::Program program, int threads);

    void run(const void* const* reads, void* const* writes) const;

    /// Keeps users' ops alive for the code that calls them.
    compiler::Source source;
    compiler::NativeCode code;
    std::vector<Type> inputs;
    std::vector<Type> outputs;
    std::size_t shared_bytes;
    std::size_t per_thread_bytes;
    mutable compiler::Workers workers;
    int blas_threads;
    std::size_t scratch_bytes;
    std::shared_ptr<detail::SpareMemory> scratch;
    std::vector<std::shared_ptr<detail::SpareMemory>> results;
    std::vector<compiler::Buffer> buffers;
    /// The whole code, if it is one routine that needs nothing but the arrays.
    compiler::RoutineCode direct;
};

}  // namespace teq
