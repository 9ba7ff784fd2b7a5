#pragma once

#include <string>

#include "tools/derive/job/job.hpp"

namespace command {

/// The sparse Jacobian or Hessian in Matrix Market's coordinate form; without --at, its pattern.
std::string as_matrix_market(Job& job);

}  // namespace command
