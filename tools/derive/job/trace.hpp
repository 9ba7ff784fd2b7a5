#pragma once

#include <string>
#include <string_view>

#include <teq/expr.hpp>

// What --steps and --stages show, on standard error.
namespace command {

/// The expression on one line or, in constant time, only its op if it is too long to read.
std::string brief(const teq::Expr& expr);
/// Shows one rewrite.
void report_step(std::string_view rule, const teq::Expr& before, const teq::Expr& after);
/// Shows the program after one of the compiler's stages.
void report_stage(std::string_view stage, std::string_view listing);

}  // namespace command
