#pragma once

#include <span>

#include <teq/expr.hpp>

#include "tests/corners/real.hpp"

namespace teq::test {

/// The value of a node other than a symbol, given those of its operands. It is computed just as it
/// is written, and shares no arithmetic with teq. Throws for an op that no formula here has needed.
Reals precise_value(const Expr& node, std::span<const Reals* const> operands);

}  // namespace teq::test
