#pragma once

#include <cstdint>
#include <vector>

#include "opt/rewrite/rewriter.hpp"
#include "teq/algebra/term.hpp"

// Reading and writing terms as the driver's goal and the graph's sharing ask.
namespace teq::opt {

/// How far factors are taken apart. Each includes those before it.
enum class Reach : std::uint8_t { views, products, contractions };

/// Replaces factors by the factors that they are made of.
void open_factors(Term& term, Reach reach, Rewriter& rewriter);
/// An einsum or a product, opened as far as `reach`.
Term opened_term(const Expr& node, Reach reach, Rewriter& rewriter);
/// The canonical expression, in the output's shape: contractions innermost, then the elementwise
/// product, then any diagonal or broadcast.
Expr write(Term term, Rewriter& rewriter);

/// The diagonal of a matrix that has nothing else; undefined for any other.
Expr diagonal_of(const Expr& a, Rewriter& rewriter);
/// Whether the factors of an elementwise product may be applied in another order. They may not
/// where rounding shows, or where a scalar may be what keeps the others in range.
bool may_regroup(const Expr& product, const Rewriter& rewriter);
/// 1 if the form shows that swapping two axes changes nothing, -1 if it changes the sign; else 0.
int swap_parity(const Expr& expr, int a, int b, Rewriter& rewriter);
bool is_symmetric(const Expr& expr, Rewriter& rewriter);

/// The factors that summed labels connect, in groups.
std::vector<std::vector<IndexedFactor>> connected_groups(const Term& term);
/// The contraction of connected factors, with the labels `free` as its axes.
Expr write_contraction(const Term& term, std::vector<IndexedFactor> factors, const Labels& free,
                       Rewriter& rewriter);
/// The einsum of these operands just as they are.
Expr einsum_of(const std::vector<IndexedFactor>& operands, const Labels& output);
/// The elementwise product of factors that have the same labels.
Expr write_elementwise(const Product& product, const Rewriter& rewriter);

/// The product of the factors with one list of labels.
struct Layer {
    Labels labels;
    Product product;
};
std::vector<Layer> layers_of(const std::vector<IndexedFactor>& factors, const Rewriter& rewriter);

}  // namespace teq::opt
