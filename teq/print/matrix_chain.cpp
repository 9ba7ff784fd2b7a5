// Chooses how to write a product of matrices once all its factors are known. A transpose may go on
// each factor or on the whole, so `B.T @ A.T` is written `(A @ B).T`. For a reader, `inv(A) @ b` is
// written `solve(A, b)`. For a machine, `A @ B @ x` is grouped from the right.

#include "teq/print/matrix_chain.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace teq::printing {
namespace {

bool transpose_matters(const Notation& notation, Id phrase) {
    return notation.rank(phrase) == 2 && !notation.traits(phrase).symmetric;
}

}  // namespace

void MatrixChain::append(const MatrixChain& right) {
    links_.insert(links_.end(), right.links_.begin(), right.links_.end());
}

MatrixChain MatrixChain::flipped() const {
    MatrixChain result = *this;
    std::ranges::reverse(result.links_);
    for (Link& link : result.links_) link.transposed = !link.transposed;
    return result;
}

int MatrixChain::transposes(const Notation& notation) const {
    return static_cast<int>(std::ranges::count_if(links_, [&](const Link& link) {
        return link.transposed && transpose_matters(notation, link.phrase);
    }));
}

Id MatrixChain::write(Notation& notation) const {
    // A vector stays on the right, where textbooks have it.
    if (is_single() || notation.rank(links_.back().phrase) == 1) return write_in_order(notation);
    const MatrixChain other = flipped();
    return other.transposes(notation) + 1 < transposes(notation)
               ? notation.transpose(other.write_in_order(notation))
               : write_in_order(notation);
}

Id MatrixChain::write_either_way(Notation& notation) const {
    const MatrixChain other = flipped();
    return (other.transposes(notation) < transposes(notation) ? other : *this)
        .write_in_order(notation);
}

Id MatrixChain::write_in_order(Notation& notation) const {
    const auto oriented = [&](Id phrase, bool transposed) {
        return transposed && transpose_matters(notation, phrase) ? notation.transpose(phrase)
                                                                 : phrase;
    };
    // The factors met so far, from the right.
    Ids factors;
    const auto product = [&] {
        return std::accumulate(factors.rbegin() + 1, factors.rend(), factors.back(),
                               [&](Id left, Id right) { return notation.matmul(left, right); });
    };
    const Id last = links_.back().phrase;
    for (const Link& link : std::views::reverse(links_)) {
        // An inverse that must be written out at the end anyway reads better as itself.
        if (notation.for_reader() && notation.traits(link.phrase).op == Op::inv &&
            link.phrase != last) {
            const Id right = product();
            const Id matrix = oriented(notation.child(link.phrase), link.transposed);
            factors = {notation.call(Op::solve, notation.rank(right), {matrix, right})};
            continue;
        }
        factors.push_back(oriented(link.phrase, link.transposed));
        // Applied to a vector one at a time, matrices are never multiplied together.
        if (!notation.for_reader() && notation.rank(last) == 1) factors = {product()};
    }
    return product();
}

}  // namespace teq::printing
