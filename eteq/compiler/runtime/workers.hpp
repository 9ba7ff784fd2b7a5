#pragma once

#include <functional>
#include <memory>

namespace teq::compiler {

/// The number of threads to use when `wanted` are asked for; 0 asks for all usable cores.
int usable_threads(int wanted);

/// A share of the process's threads.
class Workers {
public:
    explicit Workers(int threads);
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    ~Workers();

    [[nodiscard]] int count() const { return count_; }
    /// Calls run(task, worker) for each task; no two calls at one time have the same worker.
    void for_each(int tasks, const std::function<void(int task, int worker)>& run);

private:
    struct Arena;

    int count_;
    std::unique_ptr<Arena> arena_;
};

}  // namespace teq::compiler
