#include "eteq/compiler/runtime/workers.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace teq::compiler {

struct Workers::Arena : tbb::task_arena {
    using task_arena::task_arena;
};

int usable_threads(int wanted) {
    if (wanted == 1) return 1;
    const int cores = tbb::info::default_concurrency();
    return wanted == 0 ? cores : std::min(wanted, cores);
}

Workers::Workers(int threads)
    : count_{threads}, arena_{threads > 1 ? std::make_unique<Arena>(threads) : nullptr} {}

Workers::~Workers() = default;

void Workers::for_each(int tasks, const std::function<void(int, int)>& run) {
    if (!arena_) {
        for (int task = 0; task < tasks; ++task) run(task, 0);
        return;
    }
    arena_->execute([&] {
        tbb::parallel_for(
            0, tasks, [&](int task) { run(task, tbb::this_task_arena::current_thread_index()); },
            tbb::simple_partitioner{});
    });
}

}  // namespace teq::compiler
