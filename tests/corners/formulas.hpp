#pragma once

#include <array>
#include <string>
#include <vector>

namespace teq::test {

/// The points `start + distance*direction` at which a formula's target is put.
struct Path {
    std::string start;
    std::string direction;
    /// The distances cover the twenty decades below 10^top. For a tail, top is positive.
    int top = 0;
    /// Whether negative distances are swept too.
    bool both_ways = true;
};

/// A formula as a textbook has it, with no epsilon and no series, and where it is awkward.
struct Textbook {
    std::string name;
    std::string program;
    std::string target;
    Path path;
    /// The values of the other variables, as in `s=2; y=[1, 3]`.
    std::string given{};
    /// The highest order of derivative that exists at the start of the path.
    int order_at_start = 2;
    /// An equal program for the oracle, where `program` cancels more digits than even it has.
    std::string without_cancellation{};
    /// For each order, an error that is allowed however small the result is. Some results are left
    /// over when terms of size 1 cancel, in a way that no pass foresees.
    std::array<double, 3> floor{};
};

/// Formulas whose parts overflow, underflow or cancel at large arguments.
std::vector<Textbook> tails();
/// Formulas that are 0/0 or the like at one point, and smooth through it.
std::vector<Textbook> removable_singularities();
/// Formulas that are smoother than the abs, sign, norm or root that they are written with.
std::vector<Textbook> smooth_through_kinks();
/// Formulas with weights of 0, logarithms of 0, or infinite bounds.
std::vector<Textbook> zeros_and_infinities();
/// Functions of a symmetric matrix, from a point where some of its eigenvalues are equal.
std::vector<Textbook> repeated_eigenvalues();

}  // namespace teq::test
