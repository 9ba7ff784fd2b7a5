#pragma once

#include <string>

#include "tools/derive/job/job.hpp"

namespace command {

/// `{"results": [{"target": ..., "shape": ..., "expression": ..., "value": ...}]}`
std::string as_json(Job& job);

}  // namespace command
