#pragma once

#include "tools/derive/job/job.hpp"

namespace command {

/// If the values hold a NaN or an infinity that was not put in, says where it arose.
void report_non_finite(Job& job);

}  // namespace command
