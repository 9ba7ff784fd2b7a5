#pragma once

#include "eteq/compiler/ir/plan.hpp"

// How work is dealt out to threads. It depends on shapes alone, so results do not depend on
// threads.
namespace teq::compiler {

/// The least work for one task, in additions. Less would not repay waking a thread.
inline constexpr double task_work = 4e5;

/// Roughly the time of a step, in additions.
double work_of(const Kernel& kernel);
double work_of(const Step& step);

/// Whether parts of a step may run at the same time. Users' ops need not be safe for that, and
/// large library calls have threads of their own.
bool suits_threads(const Kernel& kernel);
bool suits_threads(const Step& step);

/// Into how many tasks to cut work that has so many parts, if each task costs `overhead` more.
int count_tasks(double work, std::int64_t parts, double overhead = 0);

}  // namespace teq::compiler
