// Decides how far a term is taken apart. In sum((A @ B)*C) the product A @ B is opened, which gives
// A[i, k] B[k, j] C[i, j] and so lets the contraction run in any order. It stays whole if something
// else needs it too, or if the result would have no form in matrix notation.

#include <algorithm>
#include <utility>

#include <teq/linalg.hpp>

#include "opt/rewrite/rounding.hpp"
#include "opt/tensor/terms.hpp"

namespace teq::opt {
namespace {

/// Longer chains stay nested, which keeps time linear and the search for a contraction order quick.
constexpr std::size_t max_term_factors = 16;

/// Decides which factors of a term to take apart, and does so.
class Opener {
public:
    Opener(Term& term, Rewriter& rewriter) : term_{term}, rewriter_{rewriter} {}

    void open_structure(Reach reach) {
        for (std::size_t i = 0; i < term_.factors.size();) {
            if (!open_view(i) && (reach == Reach::views || !open_product(i))) ++i;
        }
    }

    /// Merges one contraction into the term, if there is one worth merging.
    bool open_contraction() {
        if (rewriter_.for_length()) merge_equal_factors();
        for (std::size_t i = 0; i < term_.factors.size(); ++i) {
            const IndexedFactor& factor = term_.factors[i];
            if (factor.exponent != 1 || !is_mergeable(factor)) continue;
            if (factor.base.op() == Op::solve)
                open_solve(i);
            else
                term_.open_einsum(i);
            return true;
        }
        return false;
    }

private:
    [[nodiscard]] bool has_room_for(const Expr& base) const {
        return term_.factors.size() + base.operands().size() <= max_term_factors;
    }

    bool open_view(std::size_t i) {
        const IndexedFactor& factor = term_.factors[i];
        if (!is_view(factor.base)) return false;
        if (factor.exponent.sign() < 0 && has_diagonal(factor.base)) return false;
        term_.open_einsum(i);
        return true;
    }

    bool open_product(std::size_t i) {
        const IndexedFactor factor = term_.factors[i];
        const Expr& base = factor.base;
        if (base.op() == Op::einsum) {
            if (is_contraction(base) || factor.exponent != 1 || !has_room_for(base)) return false;
            term_.open_einsum(i);
            return true;
        }
        Product parts;
        if (rewriter_.for_length()) {
            if (!has_room_for(base)) return false;
            parts.multiply(base, factor.exponent);
        } else {
            parts = parts_for_work(factor);
        }
        if (parts.factors.size() == 1 && parts.factors[0].base == base) return false;
        if (!is_tame(term_.coefficient * parts.coefficient)) return false;
        term_.coefficient = term_.coefficient * parts.coefficient;
        const std::size_t old_count = term_.factors.size();
        for (const auto& [part, exponent] : parts.factors)
            term_.multiply(part, factor.labels, exponent);
        put_new_factors_in_place_of(i, old_count);
        return true;
    }

    /// For work, products stay as they were written unless they hide structure or a scalar.
    [[nodiscard]] Product parts_for_work(const IndexedFactor& factor) const {
        const Expr& base = factor.base;
        Product whole{1, {{base, factor.exponent}}};
        if (const Number* value = finite_constant(base))
            return factor.exponent == 1 && value->bits() <= 64 ? Product{*value} : whole;
        if (factor.exponent != 1 || !is_product(base) || !is_real(base.dtype())) return whole;
        if (base.op() == Op::neg) return {-1, {{base.operand(0), 1}}};
        if (!may_regroup(base, rewriter_) || !has_room_for(base) ||
            (rewriter_.is_shared(base) && !(base.rank() > 0 && is_outer_product(base))))
            return whole;
        if (base.op() == Op::div) {
            // x/norm(x) must not become x*(1/norm(x)), nor lose its denominator to another factor.
            const Expr& above = base.operand(0);
            const bool opens = above.shape() != base.shape() || has_structure(above) ||
                               is_outer_product(above) || base.operand(1).op() == Op::constant;
            if (!opens || base.rank() == 0) return whole;
            return {1, {{above, 1}, {base.operand(1), -1}}};
        }
        const auto is_scale = [&](const Expr& e) {
            return base.rank() > 0 ? e.rank() == 0 : e.op() == Op::constant;
        };
        if (!has_structure(base) && std::ranges::none_of(base.operands(), is_scale)) return whole;
        Product parts;
        for (const Expr& operand : base.operands()) parts.factors.push_back({operand, 1});
        return parts;
    }

    void put_new_factors_in_place_of(std::size_t i, std::size_t old_count) {
        const auto place = term_.factors.begin() + static_cast<std::ptrdiff_t>(i);
        std::rotate(place + 1, term_.factors.begin() + static_cast<std::ptrdiff_t>(old_count),
                    term_.factors.end());
        term_.factors.erase(place);
    }

    void merge_equal_factors() {
        auto& factors = term_.factors;
        for (auto first = factors.begin(); first != factors.end(); ++first) {
            for (auto other = first + 1; other != factors.end(); ++other) {
                if (other->base != first->base || other->labels != first->labels) continue;
                first->exponent = first->exponent + std::exchange(other->exponent, Number{});
            }
        }
        std::erase_if(factors, [](const IndexedFactor& f) { return f.exponent.sign() == 0; });
    }

    [[nodiscard]] bool is_mergeable(const IndexedFactor& factor) const {
        const Expr& base = factor.base;
        const bool for_length = rewriter_.for_length();
        const bool is_solve = base.op() == Op::solve && for_length && base.operand(0).rank() == 2;
        if (!is_solve && !is_contraction(base)) return false;
        if (base.rank() == 0 || !has_room_for(base) || rewriter_.is_shared(base)) return false;
        const auto is_other_tensor = [&](const IndexedFactor& f) {
            return &f != &factor && !f.labels.empty();
        };
        if (std::ranges::none_of(term_.factors, is_other_tensor)) return true;
        if (std::ranges::none_of(factor.labels, [&](int l) { return term_.is_summed(l); }))
            return has_repeats(factor.labels);
        if (!for_length) return true;
        // Matrix notation has no way to write a contraction that runs through an elementwise
        // product.
        if (factor.labels.size() == 1) return term_.uses_of(factor.labels[0]) <= 2;
        return std::ranges::none_of(term_.factors, [&](const IndexedFactor& other) {
            if (!is_other_tensor(other) ||
                !std::ranges::is_permutation(other.labels, factor.labels))
                return false;
            return other.labels == factor.labels || std::ranges::any_of(other.labels, [&](int l) {
                       return !term_.is_summed(l) || term_.uses_of(l) > 2;
                   });
        });
    }

    /// solve(A, b) is inv(A) @ b while it takes part in the algebra.
    void open_solve(std::size_t i) {
        const IndexedFactor solved = term_.factors[i];
        const auto [a, b] = solved.base.operands<2>();
        Labels inner = solved.labels;
        inner[0] = term_.new_label(a.dim(0));
        term_.factors[i] = {rewriter_.settle_quietly(inv(a)), {solved.labels[0], inner[0]}};
        term_.factors.push_back({b, inner});
    }

    Term& term_;
    Rewriter& rewriter_;
};

}  // namespace

bool may_regroup(const Expr& product, const Rewriter& rewriter) {
    const auto keeps_range = [&](const Expr& factor) {
        const Number* value = finite_constant(factor);
        if (value != nullptr) return !is_modest(*value);
        return factor.rank() == 0 && product.rank() > 0 && product.dtype() == DType::f32;
    };
    return rewriter.for_length() || has_diagonal(product) ||
           (!rewriter.keeps_rounding() && std::ranges::none_of(product.operands(), keeps_range));
}

void open_factors(Term& term, Reach reach, Rewriter& rewriter) {
    Opener opener{term, rewriter};
    do {
        opener.open_structure(reach);
    } while (reach == Reach::contractions && opener.open_contraction());
}

Term opened_term(const Expr& node, Reach reach, Rewriter& rewriter) {
    Term term = Term::of(node);
    open_factors(term, reach, rewriter);
    return term;
}

Expr diagonal_of(const Expr& a, Rewriter& rewriter) {
    if (a.rank() != 2 || !has_diagonal(a)) return {};
    Term term = opened_term(a, Reach::products, rewriter);
    if (!has_repeats(term.output)) return {};
    term.drop_output(1);
    return write(term, rewriter);
}

}  // namespace teq::opt
