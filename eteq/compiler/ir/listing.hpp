#pragma once

#include <string>

#include "eteq/compiler/ir/loop_ir.hpp"

// Plans and loop IR as text, for people and for tests. Nothing reads it back.
namespace teq::compiler {

std::string listing(const Plan& plan);
std::string listing(const Program& program);

}  // namespace teq::compiler
