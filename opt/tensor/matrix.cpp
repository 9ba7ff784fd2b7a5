// What is known of inverses and determinants: inv(A) @ A @ x is x, det(diag(v)) is prod(v), and
// cofactor(A)/det(A) is inv(A).T. They are matched in index notation, where transposes and the
// order of factors make no difference.

#include <algorithm>
#include <utility>

#include <teq/linalg.hpp>
#include <teq/pointwise.hpp>
#include <teq/reduce.hpp>

#include "opt/tensor/rules.hpp"
#include "opt/tensor/terms.hpp"

// NOLINTBEGIN(performance-unnecessary-value-param)
namespace teq::opt {
namespace {

Expr cofactor(const Expr& a) { return make(Op::cofactor, {a}); }
Expr transposed(const Expr& a) { return matrix_transpose(a); }

bool is_cofactor(const Expr& e) { return e.op() == Op::cofactor && e.operands().size() == 1; }

/// cofactor(A)/det(A) is inv(A).T, and coproduct(x)/prod(x) is 1/x.
Expr divide_by_determinant(const Expr& node, Rewriter& rewriter) {
    const auto is_gradient = [](const Expr& e) {
        return (e.op() == Op::cofactor || e.op() == Op::coproduct) && e.operands().size() == 1;
    };
    const auto is_divisor = [](const Power& p) {
        return p.exponent < 0 && (p.base.op() == Op::det || p.base.op() == Op::prod);
    };
    if (node.rank() == 0 || std::ranges::none_of(Product::of(node).factors, is_divisor)) return {};
    Term term = opened_term(node, Reach::contractions, rewriter);
    for (IndexedFactor& gradient : term.factors) {
        if (!is_gradient(gradient.base) || gradient.exponent != 1) continue;
        const bool is_matrix = gradient.base.op() == Op::cofactor;
        const Expr a = gradient.base.operand(0);
        const Expr whole = is_matrix ? det(a) : prod(a, gradient.base.attribute<Along>().axes);
        const auto divisor = std::ranges::find_if(term.factors, [&](const IndexedFactor& f) {
            return f.base == whole && f.exponent < 0 && f.labels.empty();
        });
        if (divisor == term.factors.end()) continue;
        gradient.base = is_matrix ? transposed(inv(a)) : 1 / a;
        divisor->exponent = divisor->exponent + 1;
        if (divisor->exponent == 0) term.factors.erase(divisor);
        return write(term, rewriter);
    }
    return {};
}

/// Finds the factors of `part` from the i-th on among those of a term, and removes them.
/// `names` has the term's label for each label of the part, or -1.
bool take_factors(const Term& part, std::size_t i, Labels& names,
                  std::vector<IndexedFactor>& factors, Rewriter& rewriter) {
    if (i == part.factors.size()) return true;
    const IndexedFactor& wanted = part.factors[i];
    for (std::size_t k = 0; k < 2 * factors.size(); ++k) {
        IndexedFactor found = factors[k / 2];
        if (found.base != wanted.base || found.exponent != wanted.exponent) continue;
        if (k % 2 == 1 && !is_symmetric(found.base, rewriter)) continue;
        if (k % 2 == 1) std::ranges::reverse(found.labels);
        Labels extended = names;
        const bool agrees =
            std::ranges::equal(wanted.labels, found.labels, [&](int own, int label) {
                if (extended[own] < 0) extended[own] = label;
                return extended[own] == label;
            });
        std::vector<IndexedFactor> rest = factors;
        rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(k / 2));
        if (!agrees || !take_factors(part, i + 1, extended, rest, rewriter)) continue;
        names = std::move(extended);
        factors = std::move(rest);
        return true;
    }
    return false;
}

/// Cancels the inverse at `i` against its matrix, if that is what its axis `side` is summed with.
bool cancel_against_matrix(Term& term, std::size_t i, int side, int matrix_side,
                           Rewriter& rewriter) {
    const IndexedFactor inverse = term.factors[i];
    const Expr& a = inverse.base.operand(0);
    Term matrix = Term::ones(a.shape());
    matrix.multiply(a, matrix.output);
    open_factors(matrix, Reach::contractions, rewriter);
    if (has_repeats(matrix.output) || matrix.coefficient.sign() == 0) return false;

    Term rest = term.without(i);
    Labels names(matrix.sizes.size(), -1);
    names[matrix.output[matrix_side]] = inverse.labels[side];
    if (!take_factors(matrix, 0, names, rest.factors, rewriter)) return false;
    const int near = inverse.labels[1 - side];
    const int far = names[matrix.output[1 - matrix_side]];
    if (far < 0) return false;
    for (int own = 0; own < std::ssize(names); ++own) {
        const int label = names[own];
        if (label < 0 || own == matrix.output[1 - matrix_side]) continue;
        if (!rest.is_summed(label) || rest.uses_of(label) > 0 || label == near ||
            std::ranges::count(names, label) > 1)
            return false;
        rest.sizes[label] = 1;
    }
    rest.merge_labels(near, far);
    rest.coefficient = rest.coefficient / matrix.coefficient;
    if (is_cofactor(inverse.base)) rest.factors.push_back({det(a), {}});
    term = std::move(rest);
    return true;
}

/// inv(A) @ A is the identity, and cofactor(A).T @ A is det(A) times it.
Expr cancel_inverse(const Expr& node, Rewriter& rewriter) {
    const auto is_inverse = [](const Expr& e) { return e.op() == Op::inv || is_cofactor(e); };
    const auto may_invert = [&](const Expr& e) { return is_inverse(e) || e.op() == Op::solve; };
    if (node.op() == Op::einsum && std::ranges::none_of(node.operands(), may_invert)) return {};
    Term term = opened_term(node, Reach::contractions, rewriter);
    for (std::size_t i = 0; i < term.factors.size(); ++i) {
        const IndexedFactor& factor = term.factors[i];
        if (!is_inverse(factor.base) || factor.exponent != 1 || factor.labels.size() != 2) continue;
        const bool symmetric = is_symmetric(factor.base, rewriter);
        for (const int side : {0, 1}) {
            const int facing = is_cofactor(factor.base) ? side : 1 - side;
            if (cancel_against_matrix(term, i, side, facing, rewriter) ||
                (symmetric && cancel_against_matrix(term, i, side, 1 - facing, rewriter)))
                return write(term, rewriter);
        }
    }
    return {};
}

Expr of_diagonal(const Expr& node, Rewriter& rewriter) {
    const Expr d = diagonal_of(node.operand(0), rewriter);
    if (!d.defined()) return {};
    if (node.op() == Op::det) return prod(d);
    if (node.op() == Op::logdet) return sum(log(abs(d)));
    return node.op() == Op::inv ? diag(1 / d) : matmul(diag(1 / d), node.operand(1));
}

Expr solve_for_diagonal(const Expr& node, Rewriter& rewriter) {
    const auto [a, b] = node.operands<2>();
    return a.rank() == 2 && diagonal_of(b, rewriter).defined() ? matmul(inv(a), b) : Expr{};
}

/// The inverse, determinant or cofactors of a product of scalars and square matrices, by factor.
Expr split_over_product(const Expr& node, Rewriter& rewriter) {
    const Expr& a = node.operand(0);
    if (node.op() == Op::solve) {
        const Expr inverse = split_over_product(inv(a), rewriter);
        return inverse.defined() ? matmul(inverse, node.operand(1)) : Expr{};
    }
    if (node.operands().size() != 1 || a.rank() != 2 || (!is_product(a) && a.op() != Op::einsum))
        return {};
    Term term = opened_term(a, Reach::contractions, rewriter);
    Product scale{std::exchange(term.coefficient, 1)};
    std::erase_if(term.factors, [&](const IndexedFactor& f) {
        if (f.labels.empty()) scale.include(f.base, f.exponent);
        return f.labels.empty();
    });
    const bool is_chain = std::ranges::all_of(term.factors, [&](const IndexedFactor& f) {
        return f.exponent == 1 && f.base.shape() == a.shape() && !has_repeats(f.labels) &&
               std::ranges::all_of(f.labels, [&](int label) {
                   return term.uses_of(label) + std::ranges::count(term.output, label) == 2;
               });
    });
    if (!is_chain || connected_groups(term).size() != 1) return {};
    if (std::ranges::any_of(term.output, [&](int l) { return term.uses_of(l) != 1; })) return {};

    const Expr c = scale.write();
    const Expr n = a.dim(0);
    if (node.op() == Op::det || node.op() == Op::logdet) {
        Expr total = node.op() == Op::det ? pow(c, n) : n * log(abs(c));
        for (const IndexedFactor& factor : term.factors)
            total = node.op() == Op::det ? total * det(factor.base) : total + logdet(factor.base);
        return total;
    }
    // Cofactors multiply in the order of their matrices, and the inverse is their transpose.
    for (IndexedFactor& factor : term.factors)
        factor.base = node.op() == Op::inv ? transposed(inv(factor.base)) : cofactor(factor.base);
    const Expr product = write(term, rewriter);
    return node.op() == Op::inv ? transposed(product) / c : pow(c, n - 1) * product;
}

/// The axes over which `total`, spread to x's shape, is x's own sum or, if `inverted`, 1 over it.
std::vector<int> axes_of_total(const Expr& x, const Expr& total, bool inverted,
                               Rewriter& rewriter) {
    Term spread = Term::ones(x.shape());
    spread.multiply(total, spread.output);
    open_factors(spread, Reach::views, rewriter);
    const auto& [base, labels, exponent] = spread.factors.front();
    if (inverted && (base.op() != Op::div || base.operand(0) != Expr{1})) return {};
    const Expr& sum = inverted ? base.operand(1) : base;
    if (!is_contraction(sum) || sum.operands().size() != 1 || sum.operand(0) != x) return {};
    const auto& form = sum.attribute<Contraction>();
    std::vector<int> axes = form.inputs[0];
    if (has_repeats(axes) || has_repeats(form.output) || has_repeats(spread.output) ||
        form.sizes != x.shape())
        return {};
    for (std::size_t k = 0; k < labels.size(); ++k) {
        if (labels[k] != spread.output[form.output[k]]) return {};
        std::erase(axes, form.output[k]);
    }
    return axes;
}

/// The axes along which the entries add up to 1, as those of softmax(x) and x/sum(x) do.
std::vector<int> normalized_axes(const Expr& shares, Rewriter& rewriter) {
    if (shares.op() == Op::softmax) return shares.attribute<Along>().axes;
    if (!is_product(shares) || shares.operands().size() != 2) return {};
    const bool multiplies = shares.op() == Op::mul;
    for (std::size_t i = 0; i < (multiplies ? 2 : 1); ++i)
        if (shares.operand(i).shape() == shares.shape())
            if (auto axes =
                    axes_of_total(shares.operand(i), shares.operand(1 - i), multiplies, rewriter);
                !axes.empty())
                return axes;
    return {};
}

Expr sum_of_shares(const Expr& node, Rewriter& rewriter) {
    const auto may_be_shares = [](const Expr& e) { return e.op() == Op::softmax || is_product(e); };
    if (std::ranges::none_of(node.operands(), may_be_shares)) return {};
    Term term = opened_term(node, Reach::views, rewriter);
    for (auto factor = term.factors.begin(); factor != term.factors.end(); ++factor) {
        const std::vector<int> axes = normalized_axes(factor->base, rewriter);
        const auto is_summed_alone = [&](int axis) {
            const int label = factor->labels[axis];
            return term.is_summed(label) && term.uses_of(label) == 1 &&
                   rewriter.assume_nonzero(term.sizes[label]);
        };
        if (axes.empty() || !std::ranges::all_of(axes, is_summed_alone)) continue;
        for (const int axis : axes) term.sizes[factor->labels[axis]] = 1;
        term.factors.erase(factor);
        return write(term, rewriter);
    }
    return {};
}

Expr exp_of_log_softmax(const Expr& node, Rewriter& /*rewriter*/) {
    const Expr& inner = node.operand(0);
    if (inner.op() != Op::log_softmax) return {};
    return make(Op::softmax, inner.operands(), inner.attribute());
}

}  // namespace

// clang-format off
std::vector<Rule> matrix_rules() {
    const Shape square{3, 3};
    constexpr Use always = Use::always;
    return {
        {"inverse-of-inverse", [](Expr a) { return becomes(inv(inv(a)), a); }, always, square},
        {"inverse-of-transpose", [](Expr a) { return becomes(inv(transposed(a)), transposed(inv(a))); }, always, square},
        {"cofactor-of-transpose", [](Expr a) { return becomes(cofactor(transposed(a)), transposed(cofactor(a))); }, always, square},
        {"det-of-transpose", [](Expr a) { return becomes(det(transposed(a)), det(a)); }, always, square},
        {"logdet-of-transpose", [](Expr a) { return becomes(logdet(transposed(a)), logdet(a)); }, always, square},
        {"det-of-inverse", [](Expr a) { return becomes(det(inv(a)), 1 / det(a)); }, always, square},
        {"logdet-of-inverse", [](Expr a) { return becomes(logdet(inv(a)), -logdet(a)); }, always, square},
        {"diagonal-matrix", {Op::inv, Op::det, Op::logdet, Op::solve}, of_diagonal},
        {"solve-for-identity", {Op::solve}, solve_for_diagonal},
        {"divide-by-determinant", {Op::mul, Op::div}, divide_by_determinant},
        {"cancel-inverse", {Op::einsum, Op::solve}, cancel_inverse, Use::for_length},
        {"split-over-product", {Op::inv, Op::solve, Op::det, Op::logdet, Op::cofactor}, split_over_product, Use::if_shorter},
        {"sum-of-shares", {Op::einsum}, sum_of_shares},
        {"exp-of-log-softmax", {Op::exp}, exp_of_log_softmax, Use::for_length},
    };
}
// clang-format on

}  // namespace teq::opt
// NOLINTEND(performance-unnecessary-value-param)
