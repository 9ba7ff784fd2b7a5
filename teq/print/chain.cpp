#include "teq/print/chain.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace teq::printing {
namespace {

bool transpose_matters(const Notation& notation, Id term) {
    return notation.rank(term) == 2 && !notation.traits(term).symmetric;
}

}  // namespace

void Chain::append(const Chain& right) {
    links_.insert(links_.end(), right.links_.begin(), right.links_.end());
}

Chain Chain::flipped() const {
    Chain result = *this;
    std::ranges::reverse(result.links_);
    for (Link& link : result.links_) link.transposed = !link.transposed;
    return result;
}

int Chain::transposes(const Notation& notation) const {
    return static_cast<int>(std::ranges::count_if(links_, [&](const Link& link) {
        return link.transposed && transpose_matters(notation, link.term);
    }));
}

Id Chain::write(Notation& notation) const {
    // A vector stays on the right, where textbooks have it.
    if (is_single() || notation.rank(links_.back().term) == 1) return write_in_order(notation);
    const Chain other = flipped();
    return other.transposes(notation) + 1 < transposes(notation)
               ? notation.transpose(other.write_in_order(notation))
               : write_in_order(notation);
}

Id Chain::write_either_way(Notation& notation) const {
    const Chain other = flipped();
    return (other.transposes(notation) < transposes(notation) ? other : *this)
        .write_in_order(notation);
}

Id Chain::write_in_order(Notation& notation) const {
    const auto oriented = [&](Id term, bool transposed) {
        return transposed && transpose_matters(notation, term) ? notation.transpose(term) : term;
    };
    // The factors met so far, from the right.
    Ids factors;
    const auto product = [&] {
        return std::accumulate(factors.rbegin() + 1, factors.rend(), factors.back(),
                               [&](Id left, Id right) { return notation.matmul(left, right); });
    };
    const Id last = links_.back().term;
    for (const Link& link : std::views::reverse(links_)) {
        // An inverse that must be written out at the end anyway reads better as itself.
        if (notation.for_reader() && notation.traits(link.term).op == Op::inv &&
            link.term != last) {
            const Id right = product();
            const Id matrix = oriented(notation.child(link.term), link.transposed);
            factors = {notation.call(Op::solve, notation.rank(right), {matrix, right})};
            continue;
        }
        factors.push_back(oriented(link.term, link.transposed));
        // Applied to a vector one at a time, matrices are never multiplied together.
        if (!notation.for_reader() && notation.rank(last) == 1) factors = {product()};
    }
    return product();
}

}  // namespace teq::printing
