// Decides whether inequalities between sizes contradict each other, by Fourier-Motzkin elimination.
// Each product of factors is one unknown. For example n - k >= 0 and k - n - 1 >= 0 add up to
// -1 >= 0, so they cannot both hold.

#include <algorithm>
#include <numeric>
#include <set>

#include "teq/ir/dim_clamps.hpp"

namespace teq::detail {
namespace {

/// Past this many inequalities the question is left open.
constexpr std::size_t max_inequalities = 256;

/// row[0] + row[1]*unknown[0] + ... >= 0
using Inequality = std::vector<std::int64_t>;

class Inequalities {
public:
    void add(const Dim& size) {
        Inequality row{size.offset()};
        for (const Dim::Term& term : size.terms()) {
            const std::size_t column = column_of(term.factors);
            row.resize(std::max(row.size(), column + 1));
            row[column] = term.coefficient;
        }
        rows_.push_back(std::move(row));
    }

    bool may_hold() && {
        for (Inequality& row : rows_) row.resize(unknowns_.size() + 1);
        for (std::size_t column = unknowns_.size(); column > 0; --column)
            if (!eliminate(column)) return true;
        return std::ranges::all_of(rows_, [](const Inequality& row) { return row[0] >= 0; });
    }

private:
    /// A new unknown is not negative, and a quotient leaves a remainder below its divisor.
    std::size_t column_of(const std::vector<Dim::Factor>& product) {
        const auto column =
            static_cast<std::size_t>(std::ranges::find(unknowns_, product) - unknowns_.begin()) + 1;
        if (column <= unknowns_.size()) return column;
        unknowns_.push_back(product);
        rows_.emplace_back(column + 1).back() = 1;
        if (product.size() == 1 && product[0].kind == Dim::Factor::Kind::quotient) {
            const Dim remainder = product[0].argument - Dim{product[0]} * product[0].divisor;
            add(remainder);
            add(product[0].divisor - 1 - remainder);
        }
        return column;
    }

    /// Pairs each lower bound on the last unknown with each upper bound. False if that is too much.
    bool eliminate(std::size_t column) {
        std::set<Inequality> rest;
        for (Inequality& row : rows_) tighten(row);
        for (const Inequality& lower : rows_) {
            if (lower[column] == 0) rest.emplace(lower.begin(), lower.end() - 1);
            for (const Inequality& upper : rows_) {
                if (lower[column] <= 0 || upper[column] >= 0) continue;
                Inequality sum(column);
                for (std::size_t k = 0; k < column; ++k) {
                    std::int64_t other = 0;
                    if (__builtin_mul_overflow(upper[k], lower[column], &sum[k]) ||
                        __builtin_mul_overflow(lower[k], upper[column], &other) ||
                        __builtin_sub_overflow(sum[k], other, &sum[k]))
                        return false;
                }
                rest.insert(std::move(sum));
            }
        }
        rows_.assign(rest.begin(), rest.end());
        return rows_.size() <= max_inequalities;
    }

    /// The unknowns are whole numbers, so 2*n - 1 >= 0 means n - 1 >= 0.
    static void tighten(Inequality& row) {
        const std::int64_t common =
            std::accumulate(row.begin() + 1, row.end(), std::int64_t{0},
                            [](std::int64_t a, std::int64_t b) { return std::gcd(a, b); });
        if (common > 1)
            for (std::int64_t& entry : row) entry = Dim{entry}.divided_down(common).value();
    }

    std::vector<std::vector<Dim::Factor>> unknowns_;
    std::vector<Inequality> rows_;
};

}  // namespace

bool may_all_be_nonnegative(std::span<const Dim> sizes) {
    Inequalities system;
    for (const Dim& size : sizes) system.add(size);
    return std::move(system).may_hold();
}

}  // namespace teq::detail
