#include "eteq/compiler/schedule/tasks.hpp"

#include <algorithm>

namespace teq::compiler {

double work_of(const Kernel& kernel) {
    return static_cast<double>(kernel.points()) *
           (kernel.is_product() ? 0.5 : kernel.point_cost() + 1);
}

double work_of(const Step& step) {
    if (const auto* kernel = std::get_if<Kernel>(&step)) return work_of(*kernel);
    if (const auto* call = std::get_if<Call>(&step)) {
        // A small matrix gains little from vectors, where a kernel's additions gain much.
        const auto n = static_cast<double>(call->sizes.front());
        return n * n * (n + 64);
    }
    double work = 0;
    for (const Step& inner : std::get<Repeat>(step).steps) work += work_of(inner);
    return work * static_cast<double>(std::get<Repeat>(step).count);
}

bool suits_threads(const Kernel& kernel) {
    return std::ranges::none_of(kernel.formula, [](const Operation& operation) {
        return operation.op != nullptr && operation.op->op == Op::custom;
    });
}

bool suits_threads(const Step& step) {
    if (const auto* kernel = std::get_if<Kernel>(&step)) return suits_threads(*kernel);
    if (const auto* call = std::get_if<Call>(&step))
        return !call->takes_frame && call->sizes.front() < Call::least_shared;
    return std::ranges::all_of(std::get<Repeat>(step).steps,
                               [](const Step& inner) { return suits_threads(inner); });
}

int count_tasks(double work, std::int64_t parts, double overhead) {
    constexpr double max_tasks = 1024;
    const auto tasks = static_cast<int>(std::clamp(
        std::min(work / (task_work + overhead), static_cast<double>(parts)), 1.0, max_tasks));
    return tasks > 2 ? tasks / 2 * 2 : tasks;
}

}  // namespace teq::compiler
