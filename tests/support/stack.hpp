#pragma once

#include <cstddef>
#include <functional>

#include <doctest/doctest.h>
#include <pthread.h>

namespace teq::test {

/// Runs the job in a thread with a stack of this size, and waits for it.
inline void with_stack_of(std::size_t kibibytes, std::function<void()> job) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kibibytes << 10U);
    const auto start = [](void* argument) -> void* {
        CHECK_NOTHROW((*static_cast<std::function<void()>*>(argument))());
        return nullptr;
    };
    pthread_t thread{};
    REQUIRE(pthread_create(&thread, &attributes, start, &job) == 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

}  // namespace teq::test
