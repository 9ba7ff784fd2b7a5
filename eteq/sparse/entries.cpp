// Keeps the sets of variables that entries depend on. A small union lists its variables, and a
// large one lists the sets that it unites. So the n running totals of a vector take memory in
// proportion to n, not to n^2. Sets are spelt out only at the end, for the entries of the result.

#include "eteq/sparse/entries.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include <teq/error.hpp>
#include <teq/tensor.hpp>

#include "teq/ir/lists.hpp"

namespace teq::sparse {
namespace {

/// A union with no more parts than this lists them itself.
constexpr std::size_t max_copied_parts = 32;
/// What a non-zero takes in all, from the pattern to compiled code.
constexpr std::size_t bytes_per_nonzero = 64;
constexpr std::uint32_t word_bits = 64;

/// Throws LimitError if so many non-zeros cannot fit in memory. It checks each time that the count
/// has doubled.
void require_room(std::size_t before, std::size_t now) {
    if (std::bit_width(now) > std::bit_width(before))
        checked_size({static_cast<std::int64_t>(now)}, bytes_per_nonzero, "a sparse matrix");
}

std::uint32_t set_of(Entry entry) {
    return is_known(entry) ? 0 : static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(entry));
}

Entry depending_on(std::uint32_t set) {
    return std::bit_cast<Entry>(std::bit_cast<std::uint64_t>(independent) | set);
}

}  // namespace

int as_index(std::int64_t count) {
    if (count >= std::numeric_limits<int>::max())
        throw LimitError{"a sparse matrix must have fewer than 2^31 rows, columns and non-zeros"};
    return static_cast<int>(count);
}

// A set of one variable is its own only part.
VariableSets::VariableSets(int variables)
    : variables_{static_cast<Id>(variables)},
      starts_(checked_size({variables}, bytes_per_nonzero, "the variables") + 2),
      parts_(variables_) {
    std::iota(starts_.begin() + 1, starts_.end(), 0);
    std::iota(parts_.begin(), parts_.end(), 1);
}

std::vector<Entry> VariableSets::variables() const {
    std::vector<Entry> entries(variables_);
    for (Id k = 0; k < variables_; ++k) entries[k] = depending_on(k + 1);
    return entries;
}

Entry VariableSets::unite(std::span<const Entry> entries) {
    operands_.clear();
    Id largest = 0;
    std::size_t count = 0;
    for (const Entry entry : entries) {
        const Id set = set_of(entry);
        if (set == 0 || set == largest) continue;
        operands_.push_back(set);
        count += parts(set).size();
        if (parts(set).size() > parts(largest).size()) largest = set;
    }
    if (operands_.size() < 2) return depending_on(largest);

    merged_.clear();
    if (count <= max_copied_parts) {
        for (const Id set : operands_) append(merged_, parts(set));
        sort_distinct(merged_);
        if (merged_.size() == parts(largest).size()) return depending_on(largest);
    } else {
        merged_.swap(operands_);
        sort_distinct(merged_);
    }
    append(parts_, merged_);
    starts_.push_back(parts_.size());
    return depending_on(static_cast<Id>(as_index(std::ssize(starts_) - 2)));
}

Entry VariableSets::total(std::span<const Entry> terms) {
    if (std::ranges::all_of(terms, is_known))
        return entry_of(std::accumulate(terms.begin(), terms.end(), 0.0), DType::f64);
    return unite(terms);
}

// There are two ways to spell sets out. A search from each entry is quick if rows are short, and a
// sweep over all sets is quick if variables are few. So this searches until it has used the time
// that a sweep would take, and leaves the remaining rows to the sweep.
SparsePattern VariableSets::pattern(std::span<const Entry> entries) const {
    SparsePattern result{as_index(std::ssize(entries)), static_cast<int>(variables_)};
    const std::size_t sweep_steps = (parts_.size() + entries.size()) * (variables_ / word_bits + 1);
    std::vector<int> last_row(starts_.size(), -1);
    std::vector<Id> pending;
    std::size_t steps = 0;
    int row = 0;
    for (; row < result.rows && steps <= sweep_steps; ++row) {
        pending.push_back(set_of(entries[row]));
        while (!pending.empty()) {
            const auto members = parts(pending.back());
            pending.pop_back();
            steps += members.size();
            for (const Id part : members) {
                if (std::exchange(last_row[part], row) == row) continue;
                if (part <= variables_)
                    result.indices.push_back(static_cast<int>(part - 1));
                else
                    pending.push_back(part);
            }
        }
        std::sort(result.indices.begin() + result.starts.back(), result.indices.end());
        require_room(result.starts.back(), result.indices.size());
        result.starts.push_back(as_index(std::ssize(result.indices)));
    }
    if (row == result.rows) return result;
    for (const std::vector<int>& columns : swept(entries.subspan(row))) {
        append(result.indices, columns);
        result.starts.push_back(as_index(std::ssize(result.indices)));
    }
    return result;
}

std::vector<std::vector<int>> VariableSets::swept(std::span<const Entry> entries) const {
    std::vector<std::vector<int>> rows(entries.size());
    std::vector<std::uint64_t> bits(starts_.size() - 1);
    std::size_t found = 0;
    for (Id first = 0; first < variables_; first += word_bits) {
        std::ranges::fill(bits, 0);
        for (Id k = first; k < std::min(first + word_bits, variables_); ++k)
            bits[k + 1] = std::uint64_t{1} << (k - first);
        for (Id set = variables_ + 1; set < bits.size(); ++set)
            for (const Id part : parts(set)) bits[set] |= bits[part];
        const std::size_t before = found;
        for (std::size_t row = 0; row < rows.size(); ++row)
            for (auto left = bits[set_of(entries[row])]; left != 0; left &= left - 1, ++found)
                rows[row].push_back(static_cast<int>(first) + std::countr_zero(left));
        require_room(before, found);
    }
    return rows;
}

}  // namespace teq::sparse
