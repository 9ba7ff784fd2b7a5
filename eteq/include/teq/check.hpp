#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <teq/evaluate.hpp>

TEQ_BEGIN_EXPORTED_NAMESPACE

struct CheckOptions {
    /// Which derivative is claimed. The lower ones are checked on the way; 0 compares values.
    int order = 1;
    /// Named sizes that the values leave open.
    Sizes sizes{};
    /// The greatest relative error that passes, beyond the differences' own uncertainty.
    double tolerance = 1e-6;
    /// Of a target with more entries than this, an even spread is moved.
    std::size_t max_directions = 256;
};

/// How a derivative compares with finite differences.
struct DerivativeCheck {
    /// Whether every compared entry agrees, and not all were skipped.
    bool passed = true;
    std::size_t compared = 0;
    /// Entries that differences cannot judge: the function is not finite or has a kink there.
    std::size_t skipped = 0;

    /// The worst entry: its position in the derivative, both values, and their relative distance.
    Extents position{};
    double claimed = 0;
    double estimated = 0;
    double error = 0;
};

/// Compares `claimed`, a full derivative of y by x (y's axes, then x's once per order), with
/// extrapolated central differences. x may be any subexpression. All is computed in double.
DerivativeCheck check_derivative(const Expr& y, const Expr& x, const Expr& claimed,
                                 const Bindings& at, const CheckOptions& options = {});

/// One line for a person: the verdict and the worst entry.
std::string to_string(const DerivativeCheck& check);

/// Where a NaN or an infinity arose.
struct NonFinite {
    /// The subexpression that gave it from finite operands.
    Expr origin;
    /// The entry of `origin`, and its value.
    Extents position{};
    double value = 0;
    /// For an elementwise op, the operands' values at that entry.
    std::vector<double> operands{};
};

/// Follows a NaN or infinity in the roots back to where it arose. Empty if they are finite, or if
/// all that is not was given as an input or a constant.
std::optional<NonFinite> find_non_finite(const std::vector<Expr>& roots, const Bindings& bindings,
                                         const Sizes& sizes = {});

TEQ_END_EXPORTED_NAMESPACE
