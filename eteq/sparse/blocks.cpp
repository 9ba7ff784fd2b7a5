// Takes the small dense derivative of every element at once, and adds those into the places of a
// sparse matrix. A variable of the elements, such as x[f], is given a symbol of its own. One
// directional derivative then moves one of its entries in all elements, so a line of a network
// takes four of them however many lines meet at its ends.

#include "eteq/sparse/blocks.hpp"

#include <map>
#include <numeric>

#include <teq/derive.hpp>
#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/reduce.hpp>
#include <teq/transform.hpp>

#include "eteq/sparse/coloring.hpp"
#include "eteq/sparse/trace.hpp"
#include "opt/order/order.hpp"
#include "teq/ir/lists.hpp"
#include "teq/ops/type_rules.hpp"

namespace teq::sparse {
namespace {

using order::size_of;

/// Some tensors, with the entries of one element numbered through all of them.
class Side {
public:
    /// An entry of one of the tensors. The element is -1 if all share the tensor.
    struct Entry {
        int local;
        int element;
        int place;
    };

    explicit Side(std::vector<Local> all) : tensors{std::move(all)} {
        for (const auto& [value, axis, places] : tensors) {
            const std::int64_t count = axis < 0 ? 1 : value.dim(axis).value();
            const std::int64_t inner =
                element_count({value.shape().begin() + axis + 1, value.shape().end()}).value();
            for (std::int64_t k = 0; k < size_of(value); ++k)
                entries.push_back(
                    {firsts.back() + static_cast<int>(k / (inner * count) * inner + k % inner),
                     axis < 0 ? -1 : static_cast<int>(k / inner % count), places[k]});
            firsts.push_back(firsts.back() + static_cast<int>(size_of(value) / count));
        }
    }

    [[nodiscard]] int locals() const { return firsts.back(); }
    [[nodiscard]] std::vector<Expr> values() const { return mapped(tensors, &Local::value); }

    /// The sum of the entries of `like`, which has the shapes of the tensors, that are `chosen`
    /// among those of an element. Choosing by `where` keeps an infinite slope from making NaN in
    /// others.
    [[nodiscard]] Expr chosen_total(std::span<const Expr> like, const Expr& chosen) const {
        Expr total = 0;
        for (std::size_t k = 0; k < tensors.size(); ++k) {
            Shape shape = like[k].shape();
            if (tensors[k].axis >= 0) shape[tensors[k].axis] = 1;
            const Expr own = slice(chosen, 0, {firsts[k], firsts[k + 1]});
            total += sum(where(reshape(own, shape), like[k], 0));
        }
        return total;
    }

    std::vector<Local> tensors;
    std::vector<Entry> entries;
    std::vector<int> firsts{0};
};

/// The pattern of all results by all variables, each flattened and joined in order.
SparsePattern local_pattern(const std::vector<Expr>& results, const Side& variables) {
    const Expr all = fresh_symbol({variables.tensors[0].value.dtype(), {variables.entries.size()}});
    Substitutions parts;
    Dim start = 0;
    for (const Expr& variable : variables.values()) {
        const Dim end = start + size_of(variable);
        parts.emplace_back(
            variable, reshape(slice(all, 0, {std::exchange(start, end), end}), variable.shape()));
    }
    return trace_pattern(concat(mapped(substitute(results, parts),
                                       [](const Expr& result) { return reshape(result, {-1}); })),
                         all);
}

/// The derivatives of the results along some of an element's variables, or those by the variables
/// of some of its results. They are stacked along a new first axis.
std::vector<Expr> sweeps(const Side& results, const Side& variables, bool is_forward,
                         const std::vector<int>& directions) {
    const int count = (is_forward ? variables : results).locals();
    const Expr chosen = fresh_symbol({DType::boolean, {count}});
    std::vector<Expr> slopes;
    if (is_forward) {
        // As in `jvp`, this is the pullback of the pullback.
        const auto weights =
            mapped(results.values(), [](auto& y) { return fresh_symbol(y.type()); });
        Substitutions unused;
        for (const Expr& weight : weights)
            unused.emplace_back(weight, cast(zeros(weight.shape()), weight.dtype()));
        const std::vector<Expr> pulled = vjp(results.values(), variables.values(), weights);
        slopes = substitute(derive(variables.chosen_total(pulled, chosen), weights), unused);
    } else {
        slopes = derive(results.chosen_total(results.values(), chosen), variables.values());
    }
    std::vector<double> seeds(directions.size() * count);
    for (std::size_t k = 0; k < directions.size(); ++k) seeds[k * count + directions[k]] = 1;
    return vmap(slopes,
                {{chosen, literal(std::move(seeds), {directions.size(), count}, DType::boolean)}});
}

/// For each pair of a direction and an entry that is read, the row and column in each element.
using Pairs = std::map<std::pair<int, int>, std::vector<std::pair<int, int>>>;

Block block_of(const Expr& slopes, const Side& read, std::size_t k, const Pairs& pairs,
               const std::vector<int>& directions, bool is_symmetric) {
    const auto& [tensor, axis, places] = read.tensors[k];
    const std::int64_t count = axis < 0 ? 1 : tensor.dim(axis).value();
    const int first = read.firsts[k];
    const int locals = read.firsts[k + 1] - first;
    std::vector<Pairs::const_iterator> own;
    std::vector<double> picks;
    for (auto pair = pairs.begin(); pair != pairs.end(); ++pair) {
        const auto [direction, local] = pair->first;
        if (local < first || local >= first + locals) continue;
        own.push_back(pair);
        picks.push_back(index_of(directions, direction) * locals + local - first);
    }
    const Expr by_pair = reshape(axis < 0 ? slopes : move_axis(slopes, axis + 1, 0), {count, -1});
    Block block{gather(by_pair, literal(picks, {picks.size()}, DType::i64), 1), {}, {}};
    for (std::int64_t element = 0; element < count; ++element)
        for (const auto pair : own) {
            const auto [row, column] = pair->second[element];
            block.rows.push_back(is_symmetric ? std::max(row, column) : row);
            block.columns.push_back(is_symmetric ? std::min(row, column) : column);
            if (is_symmetric) block.is_mirrored.push_back(pair->first.first != pair->first.second);
        }
    return block;
}

}  // namespace

std::optional<Blocks> element_blocks(const Elements& group, int order) {
    // Shared variables come first. Only a sweep from one of them tells the elements apart.
    std::vector<Local> symbols = group.variables;
    std::ranges::stable_partition(symbols, [](const Local& variable) { return variable.axis < 0; });
    Substitutions lifted;
    Substitutions back;
    for (Local& variable : symbols) {
        lifted.emplace_back(variable.value, fresh_symbol(variable.value.type()));
        variable.value = back.emplace_back(lifted.back().second, lifted.back().first).first;
    }
    const Side variables{symbols};

    std::vector<Local> tensors;
    Expr total = 0;
    for (const auto& [local, weight] : group.parts) {
        tensors.push_back({weight * substitute(local.value, lifted), local.axis, local.places});
        total += sum(tensors.back().value);
    }
    if (order == 2) {
        tensors = symbols;
        for (std::size_t k = 0; const Expr& gradient : derive(total, variables.values()))
            tensors[k++].value = gradient;
    }
    const Side results{tensors};
    const bool is_forward =
        order == 1 && (symbols.front().axis < 0 || variables.locals() <= results.locals());

    const Local& part = group.parts.front().local;
    const SparsePattern pattern = local_pattern(results.values(), variables);
    Pairs pairs;
    std::size_t widest = 0;
    for (int row = 0; row < pattern.rows; ++row) {
        const Side::Entry& result = results.entries[row];
        widest = std::max(widest, result.element < 0 ? 0 : row_of(pattern, row).size());
        for (const int column : row_of(pattern, row)) {
            const Side::Entry& variable = variables.entries[column];
            if (std::min(result.element, variable.element) >= 0 &&
                result.element != variable.element)
                return std::nullopt;
            if ((order == 2 && variable.local < result.local) || variable.place < 0 ||
                result.place < 0)
                continue;
            auto& places = pairs[is_forward ? std::pair{variable.local, result.local}
                                            : std::pair{result.local, variable.local}];
            const int element = std::max(result.element, variable.element);
            places.resize(element < 0 ? 1 : part.value.dim(part.axis).value(), {-1, -1});
            places[std::max(element, 0)] = {result.place, variable.place};
        }
    }

    std::vector<int> directions = mapped(pairs, [](const auto& pair) { return pair.first.first; });
    sort_distinct(directions);
    Blocks found{.directions = static_cast<int>(directions.size())};
    found.is_dense = variables.locals() > std::ssize(symbols) && widest > 2 &&
                     std::cmp_greater_equal(4 * widest, variables.locals());
    if (pairs.empty()) return found;
    const Side& read = is_forward ? results : variables;
    for (std::size_t k = 0;
         const Expr& slopes : substitute(sweeps(results, variables, is_forward, directions), back))
        if (Block block = block_of(slopes, read, k++, pairs, directions, order == 2);
            !block.rows.empty())
            found.blocks.push_back(std::move(block));
    return found;
}

SparseMatrix assemble(std::span<const Block> blocks, int rows, int columns) {
    std::vector<std::vector<int>> lists(rows);
    for (const Block& block : blocks)
        for (std::size_t k = 0; k < block.rows.size(); ++k)
            if (block.rows[k] >= 0) lists[block.rows[k]].push_back(block.columns[k]);
    SparsePattern pattern{rows, columns};
    for (std::vector<int>& list : lists) {
        sort_distinct(list);
        append(pattern.indices, std::exchange(list, {}));
        pattern.starts.push_back(as_index(std::ssize(pattern.indices)));
    }

    std::vector<Expr> totals;
    for (const auto& [values, own_rows, own_columns, is_mirrored] : blocks) {
        std::vector<double> slots(own_rows.size());
        std::vector<double> times(own_rows.size());
        for (std::size_t k = 0; k < slots.size(); ++k) {
            if (own_rows[k] < 0) continue;
            const auto row = row_of(pattern, own_rows[k]);
            slots[k] =
                static_cast<double>(std::to_address(std::ranges::lower_bound(row, own_columns[k])) -
                                    pattern.indices.data());
            times[k] =
                !is_mirrored.empty() && is_mirrored[k] && own_rows[k] == own_columns[k] ? 2 : 1;
        }
        Expr terms = values;
        if (std::ranges::count(times, 1) != std::ssize(times)) {
            const Expr factors = literal(std::move(times), values.shape());
            terms = where(factors > 0, factors * values, 0);
        }
        totals.push_back(scatter_add(terms, literal(std::move(slots), values.shape(), DType::i64),
                                     pattern.nonzeros()));
    }
    const Expr values = totals.empty()       ? zeros({0})
                        : totals.size() == 1 ? totals[0]
                                             : make(Op::add, totals);
    return {std::move(pattern), values};
}

}  // namespace teq::sparse
