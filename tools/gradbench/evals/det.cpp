#include <bit>
#include <string>

#include "tools/gradbench/evals/evals.hpp"

namespace gradbench::evals {

Problem det(Input& input, Wanted wanted) {
    constexpr std::int64_t largest = 14;
    const std::int64_t n = input.size("ell");
    if (n > largest)
        throw teq::LimitError{"expansion by minors takes 'ell' up to " + std::to_string(largest)};
    const Expr entries = input.symbol("A", 1);
    const Expr a = reshape(entries, {n, n});

    // A minor of the last rows is named by its set of columns, and expanded along its first row.
    // Equal minors are one node however they are reached, so each is built once.
    std::vector<Expr> minors(std::size_t{1} << n, 0);
    minors[0] = 1;
    for (std::size_t columns = 1; columns < minors.size(); ++columns) {
        const Expr row = a[n - std::popcount(columns)];
        int parity = 1;
        for (int j = 0; j < n; ++j) {
            const std::size_t column = std::size_t{1} << j;
            if ((columns & column) == 0) continue;
            minors[columns] += parity * row[j] * minors[columns - column];
            parity = -parity;
        }
    }
    return value_or_gradient(wanted, minors.back(), entries);
}

}  // namespace gradbench::evals
