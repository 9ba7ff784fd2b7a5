#pragma once

#include "tools/derive/job/job.hpp"

namespace command {

/// Compares each result with finite differences, and returns whether all agree.
bool report_check(Job& job);

}  // namespace command
