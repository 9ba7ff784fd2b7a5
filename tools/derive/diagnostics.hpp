#pragma once

#include <string_view>

#include "job.hpp"

// What the command says about its results, on standard error.
namespace command {

/// Shows one rewrite.
void report_step(std::string_view rule, const teq::Expr& before, const teq::Expr& after);
/// Shows the program after one of the compiler's stages.
void report_stage(std::string_view stage, std::string_view listing);
/// If the values hold a NaN or an infinity that was not put in, says where it arose.
void report_non_finite(Job& job);

}  // namespace command
