#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <teq/sparse.hpp>

namespace teq::sparse {

/// What is known of one entry of a tensor, before any symbol has a value: its number, or else a NaN
/// whose payload names the set of variables that it depends on. Being doubles, entries are moved
/// about by the reference evaluator's own code.
using Entry = double;

/// An entry that data decides, but whose derivative is zero.
inline constexpr Entry independent = std::numeric_limits<double>::quiet_NaN();

inline bool is_known(Entry entry) { return !std::isnan(entry); }
/// A number as an entry, without any payload that it brought along. An integer counts as unknown
/// where a double may have lost some of its digits.
inline Entry entry_of(double number, DType dtype) {
    return is_known(number) && (dtype != DType::i64 || std::abs(number) < 0x1p53) ? number
                                                                                  : independent;
}

/// Sets of variables. A large union only refers to its parts, so it costs nothing more unless it
/// reaches the result.
class VariableSets {
public:
    explicit VariableSets(int variables);

    /// For each variable, an entry that depends on it alone.
    [[nodiscard]] std::vector<Entry> variables() const;
    /// Any function of these entries.
    Entry unite(std::span<const Entry> entries);
    /// Their sum, in which zeros have no part.
    Entry total(std::span<const Entry> terms);
    /// A row for each entry, with the variables that it depends on.
    [[nodiscard]] SparsePattern pattern(std::span<const Entry> entries) const;

private:
    /// 0 is the empty set, 1 to `variables_` have one variable each, and the rest are unions.
    using Id = std::uint32_t;

    [[nodiscard]] std::span<const Id> parts(Id set) const {
        return {parts_.data() + starts_[set], parts_.data() + starts_[set + 1]};
    }

    /// The variables of each entry, from one pass over all sets for every 64 variables.
    [[nodiscard]] std::vector<std::vector<int>> swept(std::span<const Entry> entries) const;

    Id variables_;
    std::vector<std::size_t> starts_;
    std::vector<Id> parts_;
    std::vector<Id> operands_;
    std::vector<Id> merged_;
};

/// A count of rows or columns as solvers take it; throws LimitError if it is too large.
int as_index(std::int64_t count);

}  // namespace teq::sparse
