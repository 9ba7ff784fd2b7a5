#pragma once

#include <vector>

#include <teq/rewrite.hpp>

namespace teq::opt {

/// Exact arithmetic on constants, and choices that constants decide.
std::vector<Rule> folding_rules();
/// The normal forms of sums and products.
std::vector<Rule> normal_form_rules();
/// Choices, and the guards of singular points.
std::vector<Rule> choice_rules();
/// Local savings that leave the order of the arithmetic as it was written.
std::vector<Rule> arithmetic_rules();
/// Identities of powers, logarithms, trigonometry and the like.
std::vector<Rule> identity_rules();
/// Expanding, factoring and cancelling.
std::vector<Rule> rearranging_rules();

std::vector<Op> ops_where(const std::function<bool(const OpInfo&)>& holds);
std::vector<Op> pointwise_ops();

}  // namespace teq::opt
