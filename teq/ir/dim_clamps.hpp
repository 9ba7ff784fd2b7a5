#pragma once

#include <optional>

#include <teq/dim.hpp>

namespace teq::detail {

/// The same polynomial in `replace(factor)` for each of its factors.
template <class Replace>
Dim map_factors(const Dim& size, const Replace& replace) {
    Dim total = size.offset();
    for (const Dim::Term& term : size.terms()) {
        Dim product = term.coefficient;
        for (const Dim::Factor& factor : term.factors) product = product * replace(factor);
        total = total + product;
    }
    return total;
}

/// A size that reads best as max(usual, limit) or min(usual, limit).
struct Extreme {
    bool is_max;
    Dim usual;
    Dim limit;
};
std::optional<Extreme> as_extreme(const Dim& size);

/// Whether there may be values of the names at which all these sizes are 0 or more. Only the
/// answer `false` is certain. Each clamp counts as an unknown number that is not negative.
bool may_all_be_nonnegative(std::span<const Dim> sizes);

}  // namespace teq::detail
