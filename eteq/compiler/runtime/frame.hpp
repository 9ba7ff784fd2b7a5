#pragma once

#include <atomic>
#include <cstddef>
#include <exception>

#include "eteq/compiler/ir/plan.hpp"

namespace teq::compiler {

class Workers;

/// The state of one running call. Native code reads the first field, and hands the frame
/// back to the functions that it calls.
struct Frame {
    std::byte* shared;

    const void* const* inputs;
    void* const* outputs;
    std::byte* per_thread;
    std::size_t per_thread_bytes;
    const Buffer* buffers;
    Workers* workers;
    std::size_t task_stack_bytes;

    std::atomic_flag failed{};
    std::exception_ptr failure{};

    /// Exceptions cannot pass through native code, so the first is kept until the call returns.
    template <class Action>
    void guard(const Action& action) noexcept {
        try {
            action();
        } catch (...) {
            if (!failed.test_and_set()) failure = std::current_exception();
        }
    }
};

using RoutineCode = void (*)(const void* const* inputs, void* const* outputs, Frame* frame,
                             std::byte* per_thread, std::int64_t task);

// What native code calls, besides libraries.
void spawn_tasks(Frame* frame, RoutineCode routine, std::int64_t tasks) noexcept;
/// Makes negative indices count from the end. One that is outside is a fault, and becomes 0, with
/// which the code can safely go on.
void wrap_indices(Frame* frame, std::int64_t* indices, std::int64_t count,
                  std::int64_t size) noexcept;
void report_limit(Frame* frame, std::int64_t limit) noexcept;
double apply_by_table(Frame* frame, const OpInfo* op, const double* operands) noexcept;

}  // namespace teq::compiler
