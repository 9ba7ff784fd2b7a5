#pragma once

#include <cstddef>
#include <functional>

namespace teq {

/// Whether this many bytes are known to be left on the stack of the calling thread.
bool has_stack(std::size_t bytes);
/// Does the work in a new thread with at least that much stack, waits, and passes on its exception.
void run_on_new_stack(std::size_t bytes, const std::function<void()>& work);

/// Does work that needs `bytes` of stack, in another thread if this one has too little. Threads
/// have 2 MiB under `ulimit -s unlimited`, and those of some pools far less.
template <class Work>
void with_stack(std::size_t bytes, const Work& work) {
    if (bytes == 0 || has_stack(bytes))
        work();
    else
        run_on_new_stack(bytes, std::cref(work));
}

}  // namespace teq
