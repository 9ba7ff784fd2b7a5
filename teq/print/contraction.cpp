// Writes the output side of an einsum: the diagonals that it writes, and the axes along which it
// broadcasts. So "i->ii" of x becomes `diag(x)`, and "i->ij" becomes `outer(x, ones(n))`, or just
// `x[:, None]` beside a matrix. The product of the operands is left to matrix_notation.cpp.

#include "teq/print/contraction.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <teq/error.hpp>

#include "teq/ir/lists.hpp"

namespace teq::printing {
namespace {

class OutputWriter {
public:
    OutputWriter(Notation& notation, Contraction contraction, Ids operands, Number coefficient)
        : notation_{notation},
          form_{std::move(contraction)},
          operands_{std::move(operands)},
          coefficient_{std::move(coefficient)} {
        for (const int label : form_.output) shape_.push_back(size_of(label));
    }

    Stretched write() {
        const Labels& output = form_.output;
        if (output.size() == 2 && output[0] == output[1]) return unstretched(diagonal_matrix());
        // Each repeat of a label becomes a new label, tied to the first by an identity.
        std::vector<Labels> ties;
        for (std::size_t axis = 0; axis < output.size(); ++axis) {
            if (index_of(output, output[axis]) == static_cast<int>(axis)) continue;
            ties.push_back({output[axis], static_cast<int>(form_.sizes.size())});
            form_.output[axis] = ties.back()[1];
            form_.sizes.push_back(shape_[axis]);
        }
        if (ties.empty()) return broadcast();
        if (!notation_.for_reader()) return unstretched(masked(ties));
        for (const Labels& tie : ties) {
            operands_.push_back(notation_.eye(size_of(tie[0])));
            form_.inputs.push_back(tie);
        }
        return broadcast();
    }

private:
    [[nodiscard]] int rank() const { return static_cast<int>(shape_.size()); }
    [[nodiscard]] const Dim& size_of(int label) const { return form_.sizes[label]; }
    [[nodiscard]] bool is_read(int label) const {
        return std::ranges::any_of(
            form_.inputs, [&](const Labels& input) { return index_of(input, label) >= 0; });
    }
    [[nodiscard]] Stretched unstretched(Id phrase) const { return {phrase, phrase, shape_}; }

    Ids factors_over(const Labels& output) {
        return contract(notation_, operands_, form_.inputs, output, form_.sizes);
    }
    Id product(const Ids& factors) { return notation_.scale(coefficient_, factors); }

    /// Selects the entries on the diagonals, since a product with zeros would spread any NaN.
    Id masked(const std::vector<Labels>& ties) {
        Ids identities;
        for (const Labels& tie : ties)
            identities.push_back(
                align(notation_, notation_.eye(size_of(tie[0])), tie, form_.output));
        const Id mask = notation_.scale(1, identities);
        return notation_.call(Op::where, rank(), {mask, broadcast().whole, notation_.number(0)});
    }

    Id diagonal_matrix() {
        const int label = form_.output[0];
        const bool has_vector = is_read(label);
        Ids factors = factors_over(has_vector ? Labels{label} : Labels{});
        const auto diag = [&](Id x) { return notation_.call("diag", 2, {notation_.as_number(x)}); };
        // Outside, an infinite scalar would turn the zeros into NaN.
        if (!notation_.for_reader() && (!factors.empty() || !coefficient_.is_finite())) {
            if (!has_vector) factors.push_back(notation_.filled("ones", {shape_[0]}));
            return diag(product(factors));
        }
        if (has_vector)
            factors.back() = diag(factors.back());
        else
            factors.push_back(notation_.eye(shape_[0]));
        return product(factors);
    }

    Stretched broadcast() {
        Labels read;
        std::vector<int> added;
        Shape brief_shape;
        bool stretches = false;
        for (int axis = 0; const int label : form_.output) {
            const bool has = is_read(label);
            has ? read.push_back(label) : added.push_back(axis);
            if (!read.empty()) brief_shape.push_back(has ? size_of(label) : Dim{1});
            stretches = stretches || (!has && size_of(label) != 1);
            ++axis;
        }
        const Ids factors = factors_over(read);
        if (added.empty()) return unstretched(product(factors));

        const auto ending_in = [&](Id tensor) {
            Ids all = factors;
            read.empty() ? all.push_back(tensor) : void(all.back() = tensor);
            return product(all);
        };
        if (read.empty()) {
            const bool is_zero = factors.empty() && coefficient_ == 0;
            return {is_zero ? notation_.filled("zeros", shape_)
                            : ending_in(notation_.filled("ones", shape_)),
                    product(factors), brief_shape};
        }
        const Id core = factors.back();
        const Id aligned = align(notation_, core, read, form_.output);
        Id whole = 0;
        if (!stretches) {
            whole = notation_.expand(core, added);
        } else if (added == std::vector{1} && rank() == 2 && notation_.for_reader()) {
            whole = notation_.call("outer", 2, {core, notation_.filled("ones", {shape_[1]})});
        } else {
            whole = notation_.call("broadcast_to", rank(),
                                   {notation_.as_number(aligned), notation_.sizes(shape_)});
        }
        return {ending_in(whole), ending_in(aligned), brief_shape};
    }

    Notation& notation_;
    Contraction form_;
    Ids operands_;
    Number coefficient_;
    Shape shape_;
};

}  // namespace

std::string einsum_subscripts(const std::vector<Labels>& inputs, const Labels& output) {
    constexpr std::string_view letters = "ijklmnpqrstuvwxyzabcdefghoABCDEFGHIJKLMNOPQRSTUVWXYZ";
    Labels lettered;
    const auto spelled = [&](const Labels& labels) {
        std::string text;
        for (const int label : labels) {
            if (index_of(lettered, label) < 0) lettered.push_back(label);
            if (lettered.size() > letters.size())
                throw LimitError{"an einsum with more than 52 labels cannot be printed"};
            text += letters[index_of(lettered, label)];
        }
        return text;
    };
    const std::string result = spelled(output);
    return fmt::format("{}->{}", fmt::join(mapped(inputs, spelled), ","), result);
}

Id align(Notation& notation, Id x, const Labels& has, const Labels& wanted) {
    std::vector<int> order;
    std::vector<int> added;
    for (const int label : wanted) {
        if (const int axis = index_of(has, label); axis >= 0)
            order.push_back(axis);
        else if (!order.empty())
            added.push_back(static_cast<int>(order.size() + added.size()));
    }
    return notation.expand(notation.permute(x, order), added);
}

Stretched write_contraction(Notation& notation, Contraction contraction, const Ids& operands,
                            const Number& coefficient) {
    return OutputWriter{notation, std::move(contraction), operands, coefficient}.write();
}

}  // namespace teq::printing
