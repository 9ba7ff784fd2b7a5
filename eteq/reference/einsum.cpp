// Evaluates an einsum two operands at a time, and takes first the pair that leaves the least in
// memory. In "ij,jk,k->i" that is "jk,k->j", so no product of two matrices is made.

#include <algorithm>
#include <limits>

#include "eteq/reference/operations.hpp"
#include "teq/builders/labels.hpp"

namespace teq::reference {
namespace {

using Operand = detail::Labelled<Value>;

/// One loop over all labels would be simpler, but would take exponential time.
template <class T>
class Contractor {
public:
    explicit Contractor(const Call& call)
        : call_{call},
          output_{call.node.attribute<Contraction>().output},
          space_{call.context.extents(call.node.attribute<Contraction>().sizes)} {
        for (std::size_t i = 0; i < call.operands.size(); ++i)
            factors_.push_back({call.operand<T>(i), call.node.attribute<Contraction>().inputs[i]});
    }

    std::vector<T> result() && {
        std::vector<T> result = call_.zeros<T>();
        if (std::ranges::count(space_.sizes, 0) > 0) return result;

        if (factors_.size() == 1) factors_.push_back({T{1}, {}});
        while (factors_.size() > 1) {
            const auto [i, j] = smallest_pair();
            factors_[i] = contract(i, j);
            factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(j));
        }

        // Off the diagonals of repeated output labels nothing is written, so those zeros are exact.
        const auto product = factors_.front().value.template entries<T>();
        const Labels loops = union_of(output_);
        for_each_position(
            space_.extents(loops),
            {space_.strides(output_, loops), space_.strides(factors_.front().labels, loops)},
            [&](auto at) { result[at[0]] = product[at[1]]; });
        return result;
    }

private:
    /// The labels of two factors that the output or a third factor has too.
    [[nodiscard]] Labels kept_labels(std::size_t i, std::size_t j) const {
        Labels kept = union_of(factors_[i].labels, factors_[j].labels);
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
            for (const int label : labels) product *= static_cast<double>(space_.sizes[label]);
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

    [[nodiscard]] Operand contract(std::size_t i, std::size_t j) const {
        const auto& [a_value, a_labels] = factors_[i];
        const auto& [b_value, b_labels] = factors_[j];
        const auto a = a_value.template entries<T>();
        const auto b = b_value.template entries<T>();
        const Labels kept = kept_labels(i, j);
        const Labels loops = union_of(a_labels, b_labels);

        std::vector<T> sums = call_.zeros<T>(space_.extents(kept));
        // Adding to -0 changes no number, whereas 0 + -0 loses a sign.
        std::ranges::fill(sums, -T{0});
        for_each_position(
            space_.extents(loops),
            {space_.strides(kept, loops), space_.strides(a_labels, loops),
             space_.strides(b_labels, loops)},
            [&](auto at) { sums[at[0]] = plus(sums[at[0]], times(a[at[1]], b[at[2]])); });
        return {std::move(sums), kept};
    }

    const Call& call_;
    Labels output_;
    LabelSpace space_;
    std::vector<Operand> factors_;
};

}  // namespace

template <class T>
std::vector<T> einsum(const Call& call) {
    return Contractor<T>{call}.result();
}

template Numbers einsum(const Call&);
template Integers einsum(const Call&);

}  // namespace teq::reference
