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

void wrap_indices(Frame* frame, std::int64_t* indices, std::int64_t count,
                  std::int64_t size) noexcept {
    for (std::int64_t& index : std::span{indices, static_cast<std::size_t>(count)}) {
        const bool is_inside = index >= -size && index < size;
        if (!is_inside && !frame->failed.test())
            frame->guard([&] {
                throw ValueError{
                    fmt::format("index {} is outside an axis whose size is {}", index, size)};
            });
        index = !is_inside ? 0 : index < 0 ? index + size : index;
    }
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
