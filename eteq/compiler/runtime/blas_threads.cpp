#include "eteq/compiler/runtime/blas_threads.hpp"

#include <mutex>
#include <utility>

#include <cblas.h>

#include "eteq/linalg/routines.hpp"

namespace teq::compiler {
namespace {

struct {
    std::mutex mutex;
    int calls = 0;
    int own_count = 1;
} blas_users;

}  // namespace

int blas_threads_for(const Program& program, int threads) {
    int wanted = 0;
    for (const Routine& routine : program.routines)
        for_each_statement(routine.body, [&](const Statement& statement) {
            if (const auto* invoke = std::get_if<std::shared_ptr<const Invoke>>(&statement);
                invoke != nullptr && !(*invoke)->call.takes_frame)
                wanted = std::max(wanted,
                                  (*invoke)->call.sizes.front() < Call::least_shared ? 1 : threads);
        });
    return wanted;
}

std::size_t BlasThreads::stack_bytes() const {
    if (count_ == 0) return 0;
    return count_ == 1 ? linalg::serial_stack_bytes : linalg::threaded_stack_bytes;
}

BlasThreads::BlasThreads(int threads) {
    if (threads == 0) return;
    const std::scoped_lock lock{blas_users.mutex};
    count_ = openblas_get_num_threads();
    if (blas_users.calls++ > 0) return;
    blas_users.own_count = std::exchange(count_, threads);
    if (threads != blas_users.own_count) openblas_set_num_threads(threads);
}

BlasThreads::~BlasThreads() {
    if (count_ == 0) return;
    const std::scoped_lock lock{blas_users.mutex};
    if (--blas_users.calls == 0 && openblas_get_num_threads() != blas_users.own_count)
        openblas_set_num_threads(blas_users.own_count);
}

}  // namespace teq::compiler
