// Writes the product in an einsum in matrix notation. Operands are joined a pair at a time, by the
// first of `A @ x`, `a*b`, `x @ y`, `trace`, `A @ B` and `sum` that fits their labels. So
// "ji,jk,k->i" of A, B and x becomes `A.T @ B @ x`. What is left becomes an outer product, a
// batched or broadcast product or, failing those, a call of `einsum`.

#include <algorithm>
#include <optional>

#include "teq/algebra/term.hpp"
#include "teq/builders/labels.hpp"
#include "teq/ir/lists.hpp"
#include "teq/print/contraction.hpp"
#include "teq/print/matrix_chain.hpp"

namespace teq::printing {
namespace {

using algebra::contains;
using Operand = detail::Labelled<MatrixChain>;

bool contains_all(const Labels& labels, const Labels& some) {
    return std::ranges::all_of(some, [&](int label) { return contains(labels, label); });
}

class Contractor {
public:
    Contractor(Notation& notation, const Labels& output, const Shape& sizes)
        : notation_{notation}, output_{output}, sizes_{sizes} {}

    Ids run(const Ids& operands, const std::vector<Labels>& inputs) {
        for (std::size_t i = 0; i < operands.size(); ++i) take(operands[i], inputs[i]);
        // A reader likes `sum(A @ B)`, but summing first is less work.
        while (!has_deep_diagonal_ &&
               ((!notation_.for_reader() && sum_private_axes()) || any_pair(&Contractor::apply) ||
                any_pair(&Contractor::merge) || any_pair(&Contractor::join) ||
                sum_private_axes())) {
        }
        if (factors_.empty()) return scalars_;
        std::optional<Id> rest;
        for (const auto form : {&Contractor::as_matrix, &Contractor::as_batched_product,
                                &Contractor::as_broadcast_product}) {
            if (!rest && !has_deep_diagonal_) rest = (this->*form)();
        }
        scalars_.push_back(rest ? *rest : as_einsum());
        return scalars_;
    }

private:
    void take(Id phrase, Labels labels) {
        if (labels.size() == 2 && notation_.kind(phrase) == Kind::transpose) {
            phrase = notation_.child(phrase);
            std::swap(labels[0], labels[1]);
        }
        if (labels.size() == 2 && labels[0] == labels[1]) {
            labels.pop_back();
            phrase = notation_.call("diag", 1, {notation_.as_number(phrase)});
        }
        has_deep_diagonal_ |= algebra::has_repeats(labels);
        if (labels.empty())
            scalars_.push_back(phrase);
        else
            factors_.push_back({MatrixChain{phrase}, std::move(labels)});
    }

    /// Whether the label is summed over, and exactly this many factors have it.
    [[nodiscard]] bool is_summed_among(int label, int holders) const {
        return !contains(output_, label) &&
               std::ranges::count_if(factors_, [&](const Operand& factor) {
                   return contains(factor.labels, label);
               }) == holders;
    }

    /// A matrix factor, turned so that its rows have the given label.
    static MatrixChain with_rows(const Operand& matrix, int label) {
        return matrix.labels[0] == label ? matrix.value : matrix.value.flipped();
    }
    static int other_label(const Operand& matrix, int label) {
        return matrix.labels[matrix.labels[0] == label ? 1 : 0];
    }

    /// The factor, ready to broadcast against `order`.
    Id written(const Operand& factor, const Labels& order) {
        Labels labels = factor.labels;
        const bool turns =
            labels.size() == 2 && index_of(order, labels[0]) > index_of(order, labels[1]);
        if (turns) std::swap(labels[0], labels[1]);
        // A transpose on its own is shown even if the matrix is symmetric.
        const Id phrase = !turns ? factor.value.write(notation_)
                          : factor.value.is_single() && factors_.size() == 1
                              ? notation_.transpose(factor.value.write(notation_))
                              : factor.value.flipped().write(notation_);
        return align(notation_, phrase, labels, order);
    }
    Id written(const Operand& factor) { return factor.value.write(notation_); }

    /// Tries a step on each ordered pair. If it gives a factor, that replaces the two.
    bool any_pair(std::optional<Operand> (Contractor::*step)(const Operand&, const Operand&)) {
        for (auto a = factors_.begin(); a != factors_.end(); ++a) {
            for (auto b = factors_.begin(); b != factors_.end(); ++b) {
                std::optional<Operand> result = a == b ? std::nullopt : (this->*step)(*a, *b);
                if (!result) continue;
                *std::min(a, b) = std::move(*result);
                std::max(a, b)->labels.clear();
                settle(*std::min(a, b));
                return true;
            }
        }
        return false;
    }

    /// Moves a new factor among the scalars if it is one, and drops those that are used up.
    void settle(const Operand& factor) {
        if (factor.labels.empty()) scalars_.push_back(factor.value.write_either_way(notation_));
        std::erase_if(factors_, [](const Operand& each) { return each.labels.empty(); });
    }

    /// `A @ x`
    std::optional<Operand> apply(const Operand& matrix, const Operand& vector) {
        if (matrix.labels.size() != 2 || vector.labels.size() != 1) return std::nullopt;
        const int inner = vector.labels[0];
        if (!contains(matrix.labels, inner) || !is_summed_among(inner, 2)) return std::nullopt;
        const int outer = other_label(matrix, inner);
        Operand result{with_rows(matrix, outer), {outer}};
        result.value.append(vector.value);
        return result;
    }

    /// Of two factors with the same labels: `x @ y`, `trace(A @ B)` or `a*b`.
    std::optional<Operand> merge(const Operand& a, const Operand& b) {
        if (a.labels.size() != b.labels.size() || !contains_all(a.labels, b.labels))
            return std::nullopt;
        const bool closes =
            std::ranges::all_of(a.labels, [&](int label) { return is_summed_among(label, 2); });
        if (closes && a.labels.size() == 1) {
            MatrixChain dot = a.value.flipped();
            dot.append(b.value);
            return Operand{dot, {}};
        }
        const bool is_plain_sum =
            a.labels == b.labels && a.value.is_single() && b.value.is_single();
        if (closes && a.labels.size() == 2 && !is_plain_sum && notation_.for_reader()) {
            MatrixChain cycle = a.value;
            cycle.append(with_rows(b, a.labels[1]));
            return Operand{
                MatrixChain{notation_.call("trace", 0, {cycle.write_either_way(notation_)})}, {}};
        }
        Labels order = a.labels;
        if (a.labels != b.labels && contains_all(output_, order))
            std::ranges::sort(order, {}, [&](int label) { return index_of(output_, label); });
        const Id left = written(a, order);
        return Operand{MatrixChain{notation_.multiply(left, written(b, order))}, order};
    }

    /// `A @ B`, or `A @ diag(d) @ B`.
    std::optional<Operand> join(const Operand& a, const Operand& b) {
        if (a.labels.size() != 2 || b.labels.size() != 2) return std::nullopt;
        const int inner = a.labels[contains(b.labels, a.labels[0]) ? 0 : 1];
        if (!contains(b.labels, inner)) return std::nullopt;
        const auto between = std::ranges::find(factors_, Labels{inner}, &Operand::labels);
        if (!is_summed_among(inner, between == factors_.end() ? 2 : 3)) return std::nullopt;
        Operand result{with_rows(a, other_label(a, inner)),
                       {other_label(a, inner), other_label(b, inner)}};
        if (between == factors_.end()) {
            result.value.append(with_rows(b, inner));
        } else {
            result.value.append(scale_rows(*between, with_rows(b, inner)));
            between->labels.clear();
        }
        return result;
    }

    /// `diag(d) @ A`, which a machine does by broadcasting.
    MatrixChain scale_rows(const Operand& vector, const MatrixChain& matrix) {
        const Id scales = written(vector);
        if (!notation_.for_reader()) {
            const Id column = notation_.expand(scales, {1});
            return MatrixChain{notation_.multiply(column, matrix.write(notation_))};
        }
        MatrixChain result{notation_.call("diag", 2, {notation_.as_number(scales)})};
        result.append(matrix);
        return result;
    }

    /// Sums over the labels of a tensor for which `is_summed` holds, and drops them.
    Id summed(Id phrase, Labels& labels, auto is_summed) {
        Notation::Reduction sum{"sum", Op::custom, phrase, {}, 1};
        for (const int label : labels) {
            if (!is_summed(label)) continue;
            sum.axes.push_back(index_of(labels, label));
            sum.count = sum.count * sizes_[label];
        }
        std::erase_if(labels, is_summed);
        if (sum.axes.empty()) return phrase;
        if (sum.axes.size() == 1 && sum.count == 1)
            return notation_.subscript(phrase, sum.axes[0], notation_.number(0));
        if (notation_.is(phrase, Kind::call, "diag") && notation_.rank(phrase) == 1)
            return notation_.call("trace", 0, {notation_.child(phrase)});
        return notation_.reduce(sum);
    }

    bool sum_private_axes() {
        const auto is_private = [this](int label) { return is_summed_among(label, 1); };
        for (Operand& factor : factors_) {
            if (std::ranges::none_of(factor.labels, is_private)) continue;
            Labels labels = factor.labels;
            const Id sum = summed(written(factor), labels, is_private);
            factor = {MatrixChain{sum}, labels};
            settle(factor);
            return true;
        }
        return false;
    }

    /// One factor, `outer(a, b)`, or a matrix with scaled rows or columns.
    std::optional<Id> as_matrix() {
        if (factors_.size() == 1) return written(factors_[0], output_);
        const auto is_kept = [&](const Operand& factor) {
            return contains_all(output_, factor.labels);
        };
        if (output_.size() != 2 || !std::ranges::all_of(factors_, is_kept)) return std::nullopt;
        const auto rows = std::ranges::find(factors_, Labels{output_[0]}, &Operand::labels);
        const auto columns = std::ranges::find(factors_, Labels{output_[1]}, &Operand::labels);
        const auto matrix = std::ranges::find_if(
            factors_, [](const Operand& factor) { return factor.labels.size() == 2; });
        if (matrix == factors_.end())
            return notation_.call("outer", 2,
                                  {notation_.as_number(written(*rows)), written(*columns)});
        if (!notation_.for_reader()) return std::nullopt;
        MatrixChain result = with_rows(*matrix, output_[0]);
        if (rows != factors_.end()) result = scale_rows(*rows, result);
        if (columns != factors_.end()) result = scale_rows(*columns, result.flipped()).flipped();
        return result.write(notation_);
    }

    /// `@` on stacks of matrices, with at most the last two axes of an operand swapped.
    std::optional<Id> as_batched_product() {
        if (factors_.size() != 2 || output_.size() < 2) return std::nullopt;
        for (const std::size_t first : {0U, 1U}) {
            const Operand& left = factors_[first];
            const Operand& right = factors_[1 - first];
            const auto inner = std::ranges::find_if(
                left.labels, [this](int label) { return is_summed_among(label, 2); });
            if (inner == left.labels.end()) continue;
            Labels left_order = output_;
            Labels right_order = output_;
            if (right.labels.size() == 1) {
                left_order.push_back(*inner);
                right_order = {*inner};
            } else {
                left_order.back() = right_order.end()[-2] = *inner;
                if (left.labels.size() == 1) continue;
            }
            if (!fits_stack(left.labels, left_order) || !fits_stack(right.labels, right_order))
                continue;
            const Id a = written(left, left_order);
            return notation_.matmul(a, written(right, right_order));
        }
        return std::nullopt;
    }

    /// Whether `labels` is the end of `order`, but for a swap of its last two.
    static bool fits_stack(const Labels& labels, const Labels& order) {
        if (labels.size() > order.size()) return false;
        Labels end{order.end() - std::ssize(labels), order.end()};
        if (end != labels && end.size() > 1) std::swap(end.back(), end.end()[-2]);
        return end == labels;
    }

    /// An elementwise product, perhaps summed, if one factor has all the labels in a fitting order.
    std::optional<Id> as_broadcast_product() {
        Labels order = std::ranges::max_element(factors_, {}, [](const Operand& factor) {
                           return factor.labels.size();
                       })->labels;
        const auto fits = [&](const Operand& factor) { return contains_all(order, factor.labels); };
        if (!std::ranges::all_of(factors_, fits)) return std::nullopt;
        if (order.size() == output_.size()) order = output_;
        const auto is_summed = [this](int label) { return !contains(output_, label); };
        Labels kept = order;
        std::erase_if(kept, is_summed);
        if (kept != output_) return std::nullopt;
        Id product = notation_.number(1);
        for (const Operand& factor : factors_)
            product = notation_.multiply(product, written(factor, order));
        return summed(product, order, is_summed);
    }

    Id as_einsum() {
        const std::vector<Labels> inputs = mapped(factors_, &Operand::labels);
        Ids arguments{notation_.make({Kind::quoted}, einsum_subscripts(inputs, output_))};
        for (const Operand& factor : factors_)
            arguments.push_back(notation_.as_number(written(factor)));
        if (!notation_.for_reader() && factors_.size() > 2)
            arguments.push_back(notation_.flag("optimize"));
        return notation_.call("einsum", static_cast<int>(output_.size()), arguments);
    }

    Notation& notation_;
    const Labels& output_;
    const Shape& sizes_;
    Ids scalars_;
    std::vector<Operand> factors_;
    /// Whether a tensor of more than two axes is read along a diagonal, which only einsum can say.
    bool has_deep_diagonal_ = false;
};

}  // namespace

Ids contract(Notation& notation, const Ids& operands, const std::vector<Labels>& inputs,
             const Labels& output, const Shape& sizes) {
    return Contractor{notation, output, sizes}.run(operands, inputs);
}

}  // namespace teq::printing
