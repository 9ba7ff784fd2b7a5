#pragma once

#include <cstdint>
#include <vector>

#include "opt/rewrite/product.hpp"
#include "opt/rewrite/rewriter.hpp"

namespace teq::opt {

/// base[labels]^exponent
struct Factor {
    Expr base;
    Labels labels;
    Number exponent = 1;
};

/// The normal form of a tensor product, in index notation. Elementwise products, transposes,
/// broadcasts, diagonals and contractions are all this one thing; labels mean what they do in a
/// `Contraction`. An identity is a repeated label, so multiplying by one just merges two labels.
struct Term {
    /// How far `open` takes factors apart. Each includes those before it.
    enum class Reach : std::uint8_t { views, products, contractions };

    Number coefficient = 1;
    std::vector<Factor> factors;
    Labels output;
    Shape sizes;

    /// A term of this shape with no factors yet: all ones.
    static Term ones(const Shape& shape);
    /// An einsum or a product, opened as far as `reach`.
    static Term of(const Expr& node, Reach reach, Rewriter& rewriter);

    int new_label(const Dim& size);
    /// Multiplies by an operand that broadcasts against axes with these labels.
    void multiply(const Expr& operand, const Labels& frame, const Number& exponent = 1);
    /// Makes two labels one.
    void merge_labels(int kept, int dropped);
    /// Replaces factors by the factors that they are made of.
    void open(Reach reach, Rewriter& rewriter);
    /// Replaces the i-th factor, an einsum, by its operands.
    void open_einsum(std::size_t i);
    /// Takes an axis out of the output without summing over it; no factor may need it.
    void drop_output(std::size_t axis);

    [[nodiscard]] bool is_summed(int label) const;
    /// How many axes of factors carry the label.
    [[nodiscard]] int uses_of(int label) const;
    [[nodiscard]] Shape shape_of(const Labels& labels) const;

    /// The canonical expression, in the output's shape: contractions innermost, then the
    /// elementwise product, then any diagonal or broadcast.
    [[nodiscard]] Expr write(Rewriter& rewriter) const;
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
/// Whether this is a diagonal view, perhaps times scalars.
bool has_diagonal(const Expr& expr);
/// The diagonal of a matrix that has nothing else; undefined for any other.
Expr diagonal_of(const Expr& a, Rewriter& rewriter);
/// Whether this is a product with a view or a broadcast tensor among its factors.
bool has_structure(const Expr& expr);
/// Whether the tensor is put together from ones of lower rank alone, like an outer product.
bool is_thin(const Expr& expr);
/// Whether the factors of an elementwise product may be applied in another order. They may not
/// where rounding shows, or where a scalar may be what keeps the others in range.
bool may_regroup(const Expr& product, const Rewriter& rewriter);
/// 1 if the form shows that swapping two axes changes nothing, -1 if it changes the sign; else 0.
int swap_parity(const Expr& expr, int a, int b, Rewriter& rewriter);
bool is_symmetric(const Expr& expr, Rewriter& rewriter);

/// The factors that summed labels connect, in groups.
std::vector<std::vector<Factor>> connected_groups(const Term& term);
/// The contraction of connected factors, with the labels `free` as its axes.
Expr write_contraction(const Term& term, std::vector<Factor> factors, const Labels& free,
                       Rewriter& rewriter);
/// The einsum of these operands just as they are.
Expr einsum_of(std::vector<Factor> operands, const Labels& output);
/// The elementwise product of factors that have the same labels.
Expr write_elementwise(const Product& product, const Rewriter& rewriter);

/// The product of the factors with one list of labels.
struct Layer {
    Labels labels;
    Product product;
};
std::vector<Layer> layers_of(const std::vector<Factor>& factors, const Rewriter& rewriter);

}  // namespace teq::opt
