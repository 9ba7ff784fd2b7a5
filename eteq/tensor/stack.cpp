#include "eteq/tensor/stack.hpp"

#include <cstdint>
#include <exception>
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

struct Errand {
    const std::function<void()>& work;
    std::exception_ptr failure{};

    static void* run(void* errand) {
        Errand& self = *static_cast<Errand*>(errand);
        try {
            self.work();
        } catch (...) {
            self.failure = std::current_exception();
        }
        return nullptr;
    }
};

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
    Errand errand{work};
    pthread_t thread{};
    const int error = pthread_create(&thread, &attributes, Errand::run, &errand);
    pthread_attr_destroy(&attributes);
    if (error != 0)
        throw LimitError{
            fmt::format("this needs {} KiB of stack, and no thread with that much can start: {}",
                        bytes >> 10U, std::generic_category().message(error))};
    pthread_join(thread, nullptr);
    if (errand.failure) std::rethrow_exception(errand.failure);
}

}  // namespace teq
