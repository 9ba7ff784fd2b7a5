#include <algorithm>
#include <limits>

#include "eteq/reference/operations.hpp"

namespace teq::reference {
namespace {

struct Labelled {
    Value value;
    Labels labels;
};

/// Contracts two factors at a time, as one loop over all labels would take exponential time.
template <class T>
class Contractor {
public:
    explicit Contractor(const Call& call)
        : call_{call},
          output_{call.node.attribute<Contraction>().output},
          sizes_{call.context.extents(call.node.attribute<Contraction>().sizes)} {
        for (std::size_t i = 0; i < call.operands.size(); ++i)
            factors_.push_back({call.operand<T>(i), call.node.attribute<Contraction>().inputs[i]});
    }

    std::vector<T> result() && {
        std::vector<T> result = call_.zeros<T>();
        if (std::ranges::find(sizes_, 0) != sizes_.end()) return result;

        if (factors_.size() == 1) factors_.push_back({T{1}, {}});
        while (factors_.size() > 1) {
            const auto [i, j] = smallest_pair();
            factors_[i] = contract(i, j);
            factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(j));
        }

        // Off the diagonals of repeated output labels nothing is written, so those zeros are exact.
        const auto product = factors_.front().value.template entries<T>();
        const Labels loops = distinct(output_);
        for_each_position(extents_of(loops),
                          {strides(output_, loops), strides(factors_.front().labels, loops)},
                          [&](auto at) { result[at[0]] = product[at[1]]; });
        return result;
    }

private:
    static Labels distinct(Labels labels, const Labels& more = {}) {
        labels.insert(labels.end(), more.begin(), more.end());
        std::ranges::sort(labels);
        labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
        return labels;
    }

    [[nodiscard]] Extents extents_of(const Labels& labels) const {
        Extents extents;
        for (const int label : labels) extents.push_back(sizes_[label]);
        return extents;
    }

    /// How a tensor with these labels moves with each of the `loops`.
    [[nodiscard]] Strides strides(const Labels& labels, const Labels& loops) const {
        const Strides own = row_major_strides(extents_of(labels));
        Strides result(loops.size());
        for (std::size_t loop = 0; loop < loops.size(); ++loop)
            for (std::size_t axis = 0; axis < labels.size(); ++axis)
                if (labels[axis] == loops[loop]) result[loop] += own[axis];
        return result;
    }

    /// The labels of two factors that the output or a third factor has too.
    [[nodiscard]] Labels kept_labels(std::size_t i, std::size_t j) const {
        Labels kept = distinct(factors_[i].labels, factors_[j].labels);
        std::erase_if(kept, [&](int label) {
            for (std::size_t k = 0; k < factors_.size(); ++k)
                if (k != i && k != j && std::ranges::count(factors_[k].labels, label) > 0)
                    return false;
            return std::ranges::count(output_, label) == 0;
        });
        return kept;
    }

    /// The two factors whose contraction frees the most memory, or takes the least.
    [[nodiscard]] std::pair<std::size_t, std::size_t> smallest_pair() const {
        const auto size = [&](const Labels& labels) {
            double product = 1;
            for (const int label : labels) product *= static_cast<double>(sizes_[label]);
            return product;
        };
        std::pair<std::size_t, std::size_t> best{0, 1};
        double least = std::numeric_limits<double>::infinity();
        for (std::size_t j = 1; j < factors_.size(); ++j) {
            for (std::size_t i = 0; i < j; ++i) {
                const double growth =
                    size(kept_labels(i, j)) - size(factors_[i].labels) - size(factors_[j].labels);
                if (growth >= least) continue;
                least = growth;
                best = {i, j};
            }
        }
        return best;
    }

    [[nodiscard]] Labelled contract(std::size_t i, std::size_t j) const {
        const auto& [a_value, a_labels] = factors_[i];
        const auto& [b_value, b_labels] = factors_[j];
        const auto a = a_value.template entries<T>();
        const auto b = b_value.template entries<T>();
        const Labels kept = kept_labels(i, j);
        const Labels loops = distinct(a_labels, b_labels);

        std::vector<T> sums = call_.zeros<T>(extents_of(kept));
        // Adding to -0 changes no number, whereas 0 + -0 loses a sign.
        std::ranges::fill(sums, -T{0});
        for_each_position(
            extents_of(loops),
            {strides(kept, loops), strides(a_labels, loops), strides(b_labels, loops)},
            [&](auto at) { sums[at[0]] = plus(sums[at[0]], times(a[at[1]], b[at[2]])); });
        return {std::move(sums), kept};
    }

    const Call& call_;
    Labels output_;
    Extents sizes_;
    std::vector<Labelled> factors_;
};

}  // namespace

template <class T>
std::vector<T> einsum(const Call& call) {
    return Contractor<T>{call}.result();
}

template Numbers einsum(const Call&);
template Integers einsum(const Call&);

}  // namespace teq::reference
