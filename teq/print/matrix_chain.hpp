#pragma once

#include <vector>

#include "teq/print/notation.hpp"

namespace teq::printing {

/// A product of matrices, perhaps with a vector at either end, whose transposes are still open.
class MatrixChain {
public:
    explicit MatrixChain(Id phrase) : links_{{phrase}} {}

    [[nodiscard]] bool is_single() const { return links_.size() == 1; }
    /// This times `right`.
    void append(const MatrixChain& right);
    /// The transposed product.
    [[nodiscard]] MatrixChain flipped() const;

    /// The product, as `B.T @ A.T` or `(A @ B).T`, whichever has fewer transposes.
    Id write(Notation& notation) const;
    /// The same where a transpose makes no difference, as in a scalar or under a trace.
    Id write_either_way(Notation& notation) const;

private:
    struct Link {
        Id phrase;
        bool transposed = false;
    };

    [[nodiscard]] int transposes(const Notation& notation) const;
    Id write_in_order(Notation& notation) const;

    std::vector<Link> links_;
};

}  // namespace teq::printing
