// Multiplies sums of tensor products out, and factors them again:
//
//     A.T @ A @ x - A.T @ b   becomes   A.T @ (A @ x - b)
//
// Terms are compared in index notation, so a common factor is found on either side and under a
// transpose.

#include <algorithm>
#include <array>
#include <utility>

#include <teq/movement.hpp>
#include <teq/pointwise.hpp>

#include "opt/rewrite/search.hpp"
#include "opt/tensor/rules.hpp"
#include "opt/tensor/terms.hpp"

namespace teq::opt {
namespace {

constexpr std::size_t max_regrouped_terms = 24;
constexpr std::size_t max_factorings = 4;

Term term_of(const Product& product, const Shape& shape, Rewriter& rewriter) {
    Term term = Term::ones(shape);
    term.coefficient = product.coefficient;
    for (const auto& [base, exponent] : product.factors) term.multiply(base, term.output, exponent);
    // A scalar such as x @ y stays closed in products, but here its factors count.
    const auto is_closed = [](const IndexedFactor& f) {
        return f.exponent == 1 && is_contraction(f.base);
    };
    if (shape.empty() && std::ranges::count_if(term.factors, is_closed) == 1)
        term.open_einsum(std::ranges::find_if(term.factors, is_closed) - term.factors.begin());
    open_factors(term, Reach::contractions, rewriter);
    return term;
}

/// Multiplies out sums of tensors, through contractions too.
Expr multiplied_out(const Expr& node, Rewriter& rewriter) {
    std::vector<Term> pending;
    for (const Product& term : Sum::of(node).terms)
        pending.push_back(term_of(term, node.shape(), rewriter));
    std::vector<Expr> finished{0};
    bool changed = false;
    while (!pending.empty()) {
        if (pending.size() + finished.size() > max_regrouped_terms) return {};
        const Term term = std::move(pending.back());
        pending.pop_back();
        const auto sum = std::ranges::find_if(term.factors, [](const IndexedFactor& f) {
            return is_sum(f.base) && f.exponent == 1 && !f.labels.empty();
        });
        if (sum == term.factors.end()) {
            finished.push_back(write(term, rewriter));
            continue;
        }
        changed = true;
        for (const Product& addend : Sum::of(sum->base).terms) {
            Term& product = pending.emplace_back(term.without(sum - term.factors.begin()));
            product.multiply(addend.write(), sum->labels);
            open_factors(product, Reach::contractions, rewriter);
        }
    }
    return changed ? make(Op::add, finished) : Expr{};
}

/// A factor apart from the numbering of labels: an axis of the result stands for itself, and the
/// k-th summed one is rank + k.
IndexedFactor placed(const Term& term, const IndexedFactor& factor) {
    IndexedFactor place{factor.base, {}, factor.exponent};
    for (const int label : factor.labels) {
        const auto axis = std::ranges::find(term.output, label) - term.output.begin();
        const auto own = std::ranges::find(factor.labels, label) - factor.labels.begin();
        place.labels.push_back(static_cast<int>(term.is_summed(label) ? axis + own : axis));
    }
    return place;
}

/// Where the term has the placed factor; its size if it has not. With `by_identity`, one summed
/// axis may be an axis of the result, as diag(s) @ A has A just as outer(s, s) @ A does.
std::size_t find_placed(Term& term, const IndexedFactor& wanted, bool by_identity,
                        Rewriter& rewriter) {
    const auto is_wanted = [&](const IndexedFactor& factor) {
        Labels labels = placed(term, factor).labels;
        const auto [own, theirs] = std::ranges::mismatch(labels, wanted.labels);
        const auto rank = std::ssize(term.output);
        if (by_identity && rank == 2 && own != labels.end() && *own < rank && *theirs >= rank)
            *own = *theirs;
        return labels == wanted.labels;
    };
    std::size_t i = 0;
    for (; i < term.factors.size(); ++i) {
        IndexedFactor& factor = term.factors[i];
        if (factor.base != wanted.base || factor.exponent != wanted.exponent) continue;
        if (is_wanted(factor)) break;
        if (!is_symmetric(factor.base, rewriter)) continue;
        std::ranges::reverse(factor.labels);
        if (is_wanted(factor)) break;
    }
    return i;
}

Expr factored_sum(const Expr& node, int depth, Rewriter& rewriter);

/// F @ a + F @ b is F @ (a + b), for the terms that have the placed factor F.
Expr with_factor_outside(std::vector<Term> terms, const IndexedFactor& common, const Shape& shape,
                         int depth, Rewriter& rewriter) {
    Term outer = Term::ones(shape);
    const int rank = static_cast<int>(shape.size());
    for (const Dim& size : common.base.shape()) outer.new_label(size);

    std::vector<const Term*> lacking;
    std::vector<Term> inner;
    for (Term& term : terms) {
        const std::size_t i = find_placed(term, common, true, rewriter);
        if (i == term.factors.size()) {
            lacking.push_back(&term);
            continue;
        }
        // The rest has an axis for each label of `outer`.
        Term& rest = inner.emplace_back(term.without(i));
        for (std::size_t axis = 0; axis < common.labels.size(); ++axis) {
            const bool is_own = common.labels[axis] == rank + static_cast<int>(axis);
            rest.output.push_back(is_own ? term.factors[i].labels[axis] : rest.new_label(1));
        }
    }
    if (inner.size() < 2) return {};
    std::vector<Expr> others;
    for (const Term* term : lacking) others.push_back(write(*term, rewriter));

    // Summed axes come first if the factor stands on the left, as in F @ X.
    Labels frame = Term::ones(outer.sizes).output;
    if (contains(common.labels, 0)) std::rotate(frame.begin(), frame.begin() + rank, frame.end());
    for (int label = static_cast<int>(outer.sizes.size()); label-- > 0;) {
        const auto varying = std::ranges::count_if(inner, [&](const Term& rest) {
            const int own = rest.output[label];
            return rest.uses_of(own) > 0 || std::ranges::count(rest.output, own) > 1;
        });
        if (varying == std::ssize(inner)) continue;
        // A vector broadcast against a matrix would be short, but is no matrix notation.
        if (varying > 0 && rank > 1) return {};
        if (varying > 0) continue;
        std::erase(frame, label);
        if (label >= rank && !contains(common.labels, label)) outer.sizes[label] = 1;
    }
    std::vector<Expr> addends;
    for (Term& rest : inner) {
        const Labels all = std::exchange(rest.output, {});
        for (const int label : frame) rest.output.push_back(all[label]);
        for (const int label : all)
            if (rest.is_summed(label)) rest.sizes[label] = 1;
        addends.push_back(write(rest, rewriter));
    }
    Expr total = rewriter.settle_quietly(make(Op::add, addends));
    if (const Expr deeper = depth > 0 ? factored_sum(total, depth - 1, rewriter) : Expr{};
        deeper.defined())
        total = shortest(std::array{deeper, total}, rewriter);
    outer.factors = {common, {total, frame}};
    open_factors(outer, Reach::contractions, rewriter);
    others.push_back(write(outer, rewriter));
    return others.size() == 1 ? others[0] : make(Op::add, others);
}

Expr factored_sum(const Expr& node, int depth, Rewriter& rewriter) {
    if (!is_sum(node) || !is_real(node.dtype())) return {};
    const Sum sum = Sum::of(node);
    const auto is_tensor_product = [](const Product& term) {
        return std::ranges::any_of(term.factors, [](const Power& p) {
            return p.base.op() == Op::einsum || p.base.op() == Op::solve;
        });
    };
    if (sum.terms.size() > max_regrouped_terms ||
        std::ranges::none_of(sum.terms, is_tensor_product))
        return {};
    std::vector<Term> terms;
    for (const Product& product : sum.terms) {
        Term& term = terms.emplace_back(term_of(product, node.shape(), rewriter));
        // The sides of an outer product.
        for (std::size_t i = term.factors.size(); i-- > 0;) {
            const auto& [base, labels, exponent] = term.factors[i];
            if (labels.size() == 1 && term.uses_of(labels[0]) == 1 && exponent == 1 &&
                is_contraction(base))
                term.open_einsum(i);
        }
    }
    std::vector<Expr> candidates;
    for (auto term = terms.begin(); term != terms.end(); ++term) {
        for (const IndexedFactor& factor : std::vector{term->factors}) {
            const IndexedFactor common = placed(*term, factor);
            const auto has = [&](Term& t) {
                return find_placed(t, common, false, rewriter) < t.factors.size();
            };
            rewriter.spend(terms.size());
            if (factor.labels.empty() || candidates.size() >= max_factorings ||
                std::any_of(terms.begin(), term, has))
                continue;
            const Expr factored = with_factor_outside(terms, common, node.shape(), depth, rewriter);
            if (factored.defined()) candidates.push_back(factored);
        }
    }
    return shortest(candidates, rewriter);
}

/// Two levels take a factor from each side, as in A.T @ (B + C) @ A.
Expr factor_contraction(const Expr& node, Rewriter& rewriter) {
    return factored_sum(node, 1, rewriter);
}

/// A.T + B.T is (A + B).T, also where the transposes have merged into contractions.
Expr transpose_outside(const Expr& node, Rewriter& rewriter) {
    if (node.rank() != 2 || !is_real(node.dtype())) return {};
    std::vector<Expr> turned{0};
    for (const Product& term : Sum::of(node).terms) {
        const Expr value = term.write();
        if (value.shape() != node.shape()) return {};
        turned.push_back(transpose(value));
    }
    return transpose(
        broadcast_to(rewriter.settle_quietly(make(Op::add, turned)), {node.dim(1), node.dim(0)}));
}

/// Multiplying out alone is seldom shorter, so it is followed by as much factoring as pays.
Expr regroup(const Expr& node, Rewriter& rewriter) {
    if (!is_real(node.dtype()) || (node.rank() == 0 && node.op() != Op::einsum && !is_sum(node)))
        return {};
    const Expr open = multiplied_out(node, rewriter);
    if (!open.defined()) return {};
    std::vector<Expr> stages{rewriter.settle_quietly(open)};
    while (stages.size() < 4) {
        const Expr next = factor_contraction(stages.back(), rewriter);
        if (!next.defined()) break;
        stages.push_back(rewriter.settle_quietly(next));
    }
    return shortest(stages, rewriter);
}

}  // namespace

std::vector<Rule> regrouping_rules() {
    return {
        {"factor-contraction", {Op::add, Op::sub}, factor_contraction, Use::if_shorter},
        {"transpose-outside", {Op::add, Op::sub}, transpose_outside, Use::if_shorter},
        {"expand-contractions",
         {Op::add, Op::sub, Op::mul, Op::div, Op::neg, Op::einsum, Op::solve},
         regroup,
         Use::if_shorter},
    };
}

}  // namespace teq::opt
