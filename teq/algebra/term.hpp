#pragma once

#include <algorithm>
#include <vector>

#include "teq/algebra/kinds.hpp"

TEQ_BEGIN_EXPORTED_NAMESPACE
namespace algebra {

/// base[labels]^exponent
struct IndexedFactor {
    Expr base;
    Labels labels;
    Number exponent = 1;
};

/// The normal form of a tensor product, in index notation: 2*diag(v) @ A.T is 2 v[i] A[j, i], with
/// the output [i, j]. Elementwise products, transposes, broadcasts, diagonals and contractions are
/// all this one thing; labels mean what they do in a `Contraction`. An identity is a repeated
/// label, so multiplying by one just merges two labels.
struct Term {
    Number coefficient = 1;
    std::vector<IndexedFactor> factors;
    Labels output;
    Shape sizes;

    /// A term of this shape with no factors yet: all ones.
    static Term ones(const Shape& shape);
    /// The operands of an einsum or a product as factors; any other node is the one factor.
    static Term of(const Expr& node);

    int new_label(const Dim& size);
    /// Multiplies by an operand that broadcasts against axes with these labels.
    void multiply(const Expr& operand, const Labels& frame, const Number& exponent = 1);
    /// Makes two labels one.
    void merge_labels(int kept, int dropped);
    /// Replaces the i-th factor, an einsum, by its operands.
    void open_einsum(std::size_t i);
    /// Takes an axis out of the output without summing over it; no factor may need it.
    void drop_output(std::size_t axis);

    /// The same with the i-th factor left out.
    [[nodiscard]] Term without(std::size_t i) const;
    [[nodiscard]] bool is_summed(int label) const;
    /// How many axes of factors carry the label.
    [[nodiscard]] int uses_of(int label) const;
    [[nodiscard]] Shape shape_of(const Labels& labels) const;
};

inline bool contains(const Labels& labels, int label) {
    return std::ranges::find(labels, label) != labels.end();
}
bool has_repeats(const Labels& labels);
/// Each label once, in the order of first appearance.
Labels distinct(const Labels& labels);

/// Whether this is an einsum that only moves entries: a transpose, broadcast or diagonal.
bool is_view(const Expr& expr);
/// Whether this is an einsum that sums over some axis.
bool is_contraction(const Expr& expr);

}  // namespace algebra
TEQ_END_EXPORTED_NAMESPACE
