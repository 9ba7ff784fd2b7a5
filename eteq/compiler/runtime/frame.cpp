#include "eteq/compiler/runtime/frame.hpp"

#include <fmt/format.h>

#include <teq/error.hpp>

#include "eteq/compiler/runtime/workers.hpp"
#include "eteq/tensor/stack.hpp"
#include "teq/builders/loop.hpp"

namespace teq::compiler {

void spawn_tasks(Frame* frame, RoutineCode routine, std::int64_t tasks) noexcept {
    frame->guard([&] {
        frame->workers->for_each(static_cast<int>(tasks), [frame, routine](int task, int worker) {
            with_stack(frame->task_stack_bytes, [&] {
                routine(frame->inputs, frame->outputs, frame,
                        frame->per_thread + worker * frame->per_thread_bytes, task);
            });
        });
    });
}

void report_bad_index(Frame* frame, std::int64_t index, std::int64_t size) noexcept {
    if (frame->failed.test()) return;
    frame->guard([&] {
        throw ValueError{fmt::format("index {} is outside an axis whose size is {}", index, size)};
    });
}

void report_limit(Frame* frame, std::int64_t limit) noexcept {
    frame->guard([&] { throw detail::limit_reached(limit); });
}

double apply_by_table(Frame* frame, const OpInfo* op, const double* operands) noexcept {
    double result = 0;
    frame->guard([&] { result = op->value({operands, static_cast<std::size_t>(op->arity)}); });
    return result;
}

}  // namespace teq::compiler
