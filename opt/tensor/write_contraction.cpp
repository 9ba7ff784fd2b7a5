// Writes the factors of a term that summed labels connect as one einsum, in an order that does not
// depend on how the term was written. For length it also brings back solve: inv(A)[i, j] b[j]
// becomes solve(A, b).

#include <algorithm>
#include <tuple>
#include <utility>

#include <teq/linalg.hpp>

#include "opt/tensor/terms.hpp"
#include "teq/ir/lists.hpp"

namespace teq::opt {
namespace {

/// Moves into `group` every factor of `pool` that is joined to `labels` by summed labels.
void take_connected(std::vector<IndexedFactor>& pool, Labels labels, const Term& term,
                    std::vector<IndexedFactor>& group) {
    while (!labels.empty()) {
        const int label = labels.back();
        labels.pop_back();
        if (!term.is_summed(label)) continue;
        std::erase_if(pool, [&](const IndexedFactor& factor) {
            if (!contains(factor.labels, label)) return false;
            labels.insert(labels.end(), factor.labels.begin(), factor.labels.end());
            group.push_back(factor);
            return true;
        });
    }
}

Labels labels_in(const std::vector<IndexedFactor>& factors) {
    Labels all;
    for (const IndexedFactor& factor : factors)
        all.insert(all.end(), factor.labels.begin(), factor.labels.end());
    return distinct(all);
}

/// Writes inv(A) @ b as solve(A, b), for the inverse at `i` and what hangs on its axis `side`.
bool recover_solve(const Term& term, std::vector<IndexedFactor>& factors, std::size_t i, int side,
                   const Labels& free, Rewriter& rewriter) {
    const IndexedFactor inverse = factors[i];
    const int inner = inverse.labels[side];
    const int outer = inverse.labels[1 - side];
    if (!term.is_summed(inner)) return false;
    std::vector<IndexedFactor> rest = factors;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(i));
    std::vector<IndexedFactor> right;
    take_connected(rest, {inner}, term, right);
    Labels columns = labels_in(right);
    if (right.empty() || inner == outer || contains(columns, outer)) return false;
    std::erase_if(columns, [&](int label) { return term.is_summed(label); });

    const Expr& matrix = inverse.base.operand(0);
    const bool transposes = side == 0 && !is_symmetric(matrix, rewriter);
    // X @ inv(A) has no form with solve that is as short.
    if (!columns.empty() && (free.size() != 2 || columns != Labels{free[1]})) return false;
    if (!columns.empty() &&
        std::ranges::any_of(right, [](const IndexedFactor& f) { return f.base.op() == Op::inv; }))
        return false;

    Term side_term{1, std::move(right), columns, term.sizes};
    side_term.output.insert(side_term.output.begin(), inner);
    for (int label = 0; label < std::ssize(term.sizes); ++label)
        if (side_term.uses_of(label) == 0) side_term.sizes[label] = 1;
    columns.insert(columns.begin(), outer);
    const Expr left = transposes ? rewriter.settle_quietly(matrix_transpose(matrix)) : matrix;
    rest.push_back({solve(left, write(side_term, rewriter)), columns});
    factors = std::move(rest);
    return true;
}

void recover_solves(const Term& term, std::vector<IndexedFactor>& factors, const Labels& free,
                    Rewriter& rewriter) {
    for (const int side : {1, 0}) {
        for (std::size_t i = 0; i < factors.size(); ++i) {
            const IndexedFactor& factor = factors[i];
            if (factor.base.op() == Op::inv && factor.exponent == 1 && factor.labels.size() == 2 &&
                recover_solve(term, factors, i, side, free, rewriter))
                return recover_solves(term, factors, free, rewriter);
        }
    }
}

/// Orders the operands as a chain that starts at the first axis of the result. The order does not
/// depend on how labels are numbered, so equal contractions become the same node.
void order_as_chain(std::vector<IndexedFactor>& operands, const Labels& free, Rewriter& rewriter) {
    Labels seen;
    if (!free.empty()) seen.push_back(free.front());
    const auto age = [&](int label) -> std::ptrdiff_t {
        if (contains(seen, label)) return std::ranges::find(seen, label) - seen.begin();
        return 1000 +
               (contains(free, label) ? 1 + (std::ranges::find(free, label) - free.begin()) : 0);
    };
    const auto key = [&](const IndexedFactor& operand) {
        std::vector<std::ptrdiff_t> ages;
        for (const int label : operand.labels) ages.push_back(age(label));
        return std::tuple{std::min<std::ptrdiff_t>(std::ranges::min(ages), 1000), ages.size(),
                          ages};
    };
    for (auto next = operands.begin(); next != operands.end(); ++next) {
        for (IndexedFactor& operand : std::span{next, operands.end()}) {
            Labels& labels = operand.labels;
            if (labels.size() == 2 && age(labels[1]) < age(labels[0]) &&
                is_symmetric(operand.base, rewriter))
                std::swap(labels[0], labels[1]);
        }
        std::iter_swap(next, std::min_element(next, operands.end(), [&](auto& a, auto& b) {
                           if (key(a) != key(b)) return key(a) < key(b);
                           return compare_factors({a.base, 1}, {b.base, 1}) < 0;
                       }));
        for (const int label : next->labels)
            if (!contains(seen, label)) seen.push_back(label);
    }
}

/// x @ y is shorter than sum(x*y), and x @ x than sum(x^2).
std::vector<IndexedFactor> split_dot_product(Layer layer) {
    Product& rest = layer.product;
    rest.sort();
    const auto is_above = [](const Power& p) { return p.exponent.sign() > 0; };
    const auto first = std::ranges::find_if(rest.factors, is_above);
    if (first == rest.factors.end()) return {};
    Power split = *first;
    if (std::ranges::count_if(rest.factors, is_above) == 1) {
        if (split.exponent != 2 || split.base.op() != Op::symbol || rest.factors.size() > 1)
            return {};
        split.exponent = 1;
    }
    rest.include(split.base, -split.exponent);
    return {{Product{1, {split}}.write(), layer.labels}, {rest.write(), layer.labels}};
}

}  // namespace

std::vector<std::vector<IndexedFactor>> connected_groups(const Term& term) {
    std::vector<std::vector<IndexedFactor>> groups;
    std::vector<IndexedFactor> pool = term.factors;
    while (!pool.empty()) {
        groups.push_back({pool.front()});
        pool.erase(pool.begin());
        take_connected(pool, groups.back().front().labels, term, groups.back());
    }
    return groups;
}

Expr write_contraction(const Term& term, std::vector<IndexedFactor> factors, const Labels& free,
                       Rewriter& rewriter) {
    const bool for_length = rewriter.for_length();
    if (for_length) recover_solves(term, factors, free, rewriter);
    const std::vector<Layer> layers = layers_of(factors, rewriter);

    std::vector<IndexedFactor> operands;
    if (layers.size() == 1 && !for_length &&
        std::ranges::all_of(factors, [](const IndexedFactor& f) { return f.exponent == 1; }))
        operands = std::move(factors);
    if (layers.size() == 1 && for_length && layers[0].labels.size() == 1 &&
        layers[0].product.coefficient == 1)
        operands = split_dot_product(layers[0]);
    if (operands.empty()) {
        for (const auto& [labels, product] : layers)
            operands.push_back({write_elementwise(product, rewriter), labels});
        for (IndexedFactor& operand : operands)
            operand.base =
                with_type(operand.base, {operand.base.dtype(), term.shape_of(operand.labels)});
        order_as_chain(operands, free, rewriter);
    }
    return einsum_of(operands, free);
}

Expr einsum_of(const std::vector<IndexedFactor>& operands, const Labels& output) {
    return einsum(mapped(operands, &IndexedFactor::base), mapped(operands, &IndexedFactor::labels),
                  output);
}

}  // namespace teq::opt
