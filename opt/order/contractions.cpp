// Splits each einsum into products of two factors, in the cheapest order, as opt_einsum does. So
// A @ B @ x becomes A @ (B @ x). Up to eight factors, every order is tried by dynamic programming
// over subsets; beyond that, the cheapest pairs are joined first. Of a large symmetric result such
// as X.T @ X, only the lower half is computed.

#include <algorithm>
#include <bit>
#include <limits>

#include <boost/dynamic_bitset.hpp>

#include <teq/linalg.hpp>
#include <teq/movement.hpp>
#include <teq/pointwise.hpp>
#include <teq/transform.hpp>

#include "opt/order/order.hpp"
#include "teq/builders/labels.hpp"
#include "teq/ir/lists.hpp"

namespace teq::order {
namespace {

using LabelSet = boost::dynamic_bitset<>;
using Operand = detail::Labelled<Expr>;

/// One einsum, as factors that are joined two at a time.
class Network {
public:
    explicit Network(const Expr& node)
        : form_{node.attribute<Contraction>()}, shape_{node.shape()} {
        for (std::size_t k = 0; k < form_.inputs.size(); ++k)
            factors_.push_back({node.operand(k), form_.inputs[k]});
    }

    Expr contract() && {
        for (std::size_t k = 0; k < factors_.size(); ++k) sum_own_labels(k);
        constexpr std::size_t max_searched = 8;
        while (factors_.size() > max_searched) join_cheapest();
        const unsigned all = (1U << factors_.size()) - 1;
        search(all);
        const auto [value, labels] = suits_halving() ? build_half(all) : build(all);
        return einsum({value}, {labels}, form_.output, shape_);
    }

private:
    struct Best {
        double cost = 0;
        unsigned left = 0;
        /// The labels that the subset's product has.
        LabelSet open{};
    };

    [[nodiscard]] LabelSet set_of(const Labels& labels) const {
        LabelSet set(form_.sizes.size());
        for (const int label : labels) set.set(label);
        return set;
    }

    [[nodiscard]] double volume(const LabelSet& labels) const {
        double count = 1;
        for (auto label = labels.find_first(); label != LabelSet::npos;
             label = labels.find_next(label))
            count *= static_cast<double>(form_.sizes[label].literal().value_or(typical_size));
        return count;
    }

    /// The labels that the chosen factors share with the output or with the other factors.
    template <class IsChosen>
    [[nodiscard]] LabelSet open_labels(const IsChosen& is_chosen) const {
        LabelSet inside(form_.sizes.size());
        LabelSet outside = set_of(form_.output);
        for (std::size_t k = 0; k < factors_.size(); ++k)
            (is_chosen(k) ? inside : outside) |= set_of(factors_[k].labels);
        return inside & outside;
    }

    /// Writing a result costs several times as much as one multiplication.
    [[nodiscard]] double joining_cost(const LabelSet& a, const LabelSet& b,
                                      const LabelSet& open) const {
        return volume(a | b) + 4 * volume(open);
    }

    /// Labels of the output come first and in its order, so that the last product needs no
    /// transpose.
    [[nodiscard]] Operand join(const std::vector<Operand>& parts, LabelSet open) const {
        Labels candidates = form_.output;
        for (const Operand& part : parts) append(candidates, part.labels);
        Labels output;
        for (const int label : candidates)
            if (open.test_set(label, false)) output.push_back(label);
        return {einsum(mapped(parts, &Operand::value), mapped(parts, &Operand::labels), output),
                output};
    }

    void sum_own_labels(std::size_t k) {
        const LabelSet open = open_labels([&](std::size_t other) { return other == k; });
        if (volume(set_of(factors_[k].labels) - open) != 1) factors_[k] = join({factors_[k]}, open);
    }

    void join_cheapest() {
        std::tuple<double, std::size_t, std::size_t> best{std::numeric_limits<double>::infinity(),
                                                          0, 1};
        for (std::size_t a = 0; a < factors_.size(); ++a)
            for (std::size_t b = a + 1; b < factors_.size(); ++b)
                best = std::min(
                    best, {volume(set_of(factors_[a].labels) | set_of(factors_[b].labels)), a, b});
        const std::size_t a = std::get<1>(best);
        const std::size_t b = std::get<2>(best);
        factors_[a] = join({factors_[a], factors_[b]},
                           open_labels([&](std::size_t k) { return k == a || k == b; }));
        factors_.erase(factors_.begin() + static_cast<int>(b));
    }

    /// Finds the cheapest split of every subset of the factors, smaller subsets first.
    void search(unsigned all) {
        best_.resize(all + 1);
        for (unsigned subset = 1; subset <= all; ++subset) {
            Best& best = best_[subset];
            best.open = open_labels([&](std::size_t k) { return (subset >> k & 1U) != 0; });
            for (unsigned left = (subset - 1) & subset; left != 0; left = (left - 1) & subset) {
                const unsigned right = subset ^ left;
                if (left > right) continue;
                const double cost = best_[left].cost + best_[right].cost +
                                    joining_cost(best_[left].open, best_[right].open, best.open);
                if (best.left == 0 || cost <= best.cost)
                    std::tie(best.cost, best.left) = std::pair{cost, left};
            }
        }
    }

    [[nodiscard]] Operand build(unsigned subset) const {
        if (std::has_single_bit(subset)) return factors_[std::countr_zero(subset)];
        const Best& best = best_[subset];
        return join({build(best.left), build(subset ^ best.left)}, best.open);
    }

    /// Whether the result is a large matrix that is symmetric by its form, as X.T @ diag(w) @ X is.
    [[nodiscard]] bool suits_halving() const {
        const Labels& output = form_.output;
        if (output.size() != 2 || output[0] == output[1] || shape_[0] != shape_[1] ||
            factors_.size() < 2)
            return false;
        constexpr double least_terms = 128;
        if (shape_[0].literal().value_or(0) < 2 * least_band ||
            volume(~set_of(output)) < least_terms)
            return false;
        std::vector<Operand> mirrored = factors_;
        for (Operand& factor : mirrored)
            for (int& label : factor.labels)
                if (label == output[0] || label == output[1]) label = output[0] + output[1] - label;
        return best_.back().open == set_of(output) &&
               std::ranges::is_permutation(factors_, mirrored);
    }

    [[nodiscard]] static Operand restricted(Operand factor, int label, const Slice& range) {
        for (int axis = 0; axis < factor.value.rank(); ++axis)
            if (factor.labels[axis] == label) factor.value = slice(factor.value, axis, range);
        return factor;
    }

    /// Computes bands of rows up to the diagonal, and mirrors them.
    [[nodiscard]] Operand build_half(unsigned all) const {
        constexpr std::int64_t max_bands = 6;
        const std::int64_t size = shape_[0].value();
        const std::int64_t band =
            (size + max_bands * least_band - 1) / (max_bands * least_band) * least_band;
        const std::array sides{build(best_[all].left), build(all ^ best_[all].left)};
        std::vector<Expr> bands;
        for (std::int64_t start = 0, end = 0; start < size; start = end) {
            end = size - start < band * 3 / 2 ? size : start + band;
            std::vector<Operand> parts;
            for (const Operand& side : sides)
                parts.push_back(restricted(restricted(side, form_.output[0], {start, end}),
                                           form_.output[1], {0, end}));
            bands.push_back(pad(join(parts, best_[all].open).value, 1, 0, size - end));
        }
        // If it were fused, the transposed read would choose among the bands for each single entry.
        const Expr lower = materialized(concat(bands));
        return {where(expand_dims(arange(size), 1) >= arange(size), lower, transpose(lower)),
                form_.output};
    }

    static constexpr std::int64_t typical_size = 64;
    static constexpr std::int64_t least_band = 48;

    Contraction form_;
    Shape shape_;
    std::vector<Operand> factors_;
    std::vector<Best> best_;
};

}  // namespace

std::vector<Expr> order_contractions(std::span<const Expr> roots) {
    return transform_everywhere(roots, [](const Expr& node) {
        return node.op() == Op::einsum ? Network{node}.contract() : node;
    });
}

}  // namespace teq::order
