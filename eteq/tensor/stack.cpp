#include "eteq/tensor/stack.hpp"

#include <cstdint>
#include <future>
#include <system_error>

#include <fmt/format.h>
#include <pthread.h>

#include <teq/error.hpp>

namespace teq {
namespace {

struct StackBounds {
    void* lowest = nullptr;
    std::size_t size = 0;
};

StackBounds find_stack_bounds() {
    StackBounds bounds;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return bounds;
    pthread_attr_getstack(&attributes, &bounds.lowest, &bounds.size);
    pthread_attr_destroy(&attributes);
    return bounds;
}

}  // namespace

bool has_stack(std::size_t bytes) {
    thread_local const StackBounds bounds = find_stack_bounds();
    const std::uintptr_t left = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
                                reinterpret_cast<std::uintptr_t>(bounds.lowest);
    // A coroutine runs outside its thread's stack, on one of unknown size.
    return left >= bytes && left <= bounds.size;
}

void run_on_new_stack(std::size_t bytes, const std::function<void()>& work) {
    // Thread-local data lies on the stack too, and the work should find room for what it calls.
    constexpr std::size_t reserve = std::size_t{8} << 20U;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, bytes + reserve);
    using Task = std::packaged_task<void()>;
    Task task{std::cref(work)};
    const auto run = [](void* started) -> void* {
        (*static_cast<Task*>(started))();
        return nullptr;
    };
    pthread_t thread{};
    const int error = pthread_create(&thread, &attributes, run, &task);
    pthread_attr_destroy(&attributes);
    if (error != 0)
        throw LimitError{
            fmt::format("this needs {} KiB of stack, and no thread with that much can start: {}",
                        bytes >> 10U, std::generic_category().message(error))};
    pthread_join(thread, nullptr);
    task.get_future().get();
}

}  // namespace teq
