// Colours the points of a grid for a stencil, by a linear form of their position. For the
// five-point stencil, (i + 2*j) mod 5 gives each point and its four neighbours different colours,
// where a greedy colouring takes seven. Moduli are tried from the stencil's size up, each with all
// lists of factors.

#include <algorithm>
#include <set>
#include <utility>

#include "eteq/reference/layout.hpp"
#include "eteq/sparse/coloring.hpp"
#include "eteq/tensor/elements.hpp"

namespace teq::sparse {
namespace {

constexpr std::size_t max_stencils = 2048;
/// The search tries this many colourings and one for each column, so it takes linear time.
constexpr std::int64_t least_trials = 4096;

/// The columns of one row, each as its place on the grid.
using Stencil = std::vector<Extents>;

/// a*i + b*j + ... for each point of the grid.
std::vector<std::int64_t> linear_form(const Extents& grid, const reference::Strides& factors) {
    std::vector<std::int64_t> values;
    values.reserve(reference::count(grid));
    reference::for_each_position(grid, {factors}, [&](auto at) { values.push_back(at[0]); });
    return values;
}

/// The distinct shapes that the rows have on the grid, wherever they lie; none if there are too
/// many.
std::vector<Stencil> distinct_stencils(const SparsePattern& pattern, std::span<const int> rows,
                                       const Extents& grid) {
    // On a grid twice as wide, a distance in memory tells the distance along each axis.
    Extents wide = grid;
    for (std::int64_t& size : wide) size = 2 * size - 1;
    const std::vector<std::int64_t> address = linear_form(grid, reference::row_major_strides(wide));

    std::set<std::vector<std::int64_t>> seen;
    std::vector<std::int64_t> distances;
    std::vector<std::int64_t> previous;
    std::vector<Stencil> stencils;
    for (const int row : rows) {
        const std::span<const int> columns = row_of(pattern, row);
        distances.swap(previous);
        distances.clear();
        for (const int column : columns) distances.push_back(address[column] - address[columns[0]]);
        if (distances == previous || !seen.insert(distances).second) continue;
        if (stencils.size() == max_stencils) return {};
        Stencil& stencil = stencils.emplace_back();
        for (const int column : columns) stencil.push_back(position_of(column, grid));
    }
    std::ranges::stable_sort(stencils, std::greater{}, &Stencil::size);
    return stencils;
}

/// Steps through all lists of factors from 1 to `modulus`. The last changes last, since a factor
/// of 1 there lets a group's members be read in order.
bool next_factors(reference::Strides& factors, const Extents& grid, std::size_t modulus) {
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
        if (grid[axis] > 1 && ++factors[axis] <= modulus) return true;
        factors[axis] = 1;
    }
    return false;
}

}  // namespace

std::optional<Coloring> lattice_coloring(const SparsePattern& pattern, std::span<const int> rows,
                                         const Extents& grid) {
    const std::vector<Stencil> stencils = distinct_stencils(pattern, rows, grid);
    if (stencils.empty()) return {};

    const auto least = static_cast<int>(stencils.front().size());
    std::int64_t trials_left = least_trials + pattern.columns;
    std::vector<std::int64_t> last_use(2 * stencils.front().size());
    std::int64_t use = 0;
    for (int modulus = least; modulus < 2 * least && trials_left > 0; ++modulus) {
        reference::Strides factors(grid.size(), 1);
        const auto is_set_apart = [&](const Stencil& stencil) {
            ++use;
            return std::ranges::all_of(stencil, [&](const Extents& place) {
                std::size_t total = 0;
                for (std::size_t axis = 0; axis < place.size(); ++axis)
                    total += place[axis] * factors[axis];
                return std::exchange(last_use[total % modulus], use) != use;
            });
        };
        do {
            if (!std::ranges::all_of(stencils, is_set_apart)) continue;
            Coloring result{{}, modulus, {factors.begin(), factors.end()}};
            for (const std::int64_t total : linear_form(grid, factors))
                result.of.push_back(static_cast<int>(total % modulus));
            return result;
        } while (--trials_left > 0 && next_factors(factors, grid, modulus));
    }
    return {};
}

}  // namespace teq::sparse
