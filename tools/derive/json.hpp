#pragma once

#include <string>

#include "job.hpp"

namespace command {

/// `{"results": [{"target": ..., "shape": ..., "expression": ..., "value": ...}]}`
std::string as_json(Job& job);

}  // namespace command
