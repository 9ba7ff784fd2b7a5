// Merges nested einsums, so that trace(A.T) is trace(A) with no rule of its own. That also
// removes the identities, diagonals and broadcasts that derivatives are full of. A Jacobian starts
// as an identity, so A.T @ (diag(s) @ eye(n)) must become A.T*s before any of it is stored.
// Likewise exp(broadcast_to(x, [m, n])) becomes a broadcast of exp(x).

#include <algorithm>
#include <utility>

#include <teq/linalg.hpp>
#include <teq/op_table.hpp>
#include <teq/pointwise.hpp>

#include "opt/scalar/rules.hpp"
#include "opt/tensor/rules.hpp"
#include "opt/tensor/terms.hpp"

namespace teq::opt {
namespace {

constexpr std::size_t max_distributed_terms = 8;

/// Whether index notation could show something that elementwise algebra does not see.
bool is_tensor_product(const Expr& node, const Rewriter& rewriter) {
    if (!is_real(node.dtype())) return false;
    if (node.op() == Op::einsum) return true;
    if (node.rank() == 0 || !may_regroup(node, rewriter)) return false;
    if (has_structure(node)) return true;
    return !rewriter.for_length() && node.op() == Op::mul &&
           std::ranges::any_of(node.operands(), [](const Expr& e) {
               return e.rank() == 0 && e.op() != Op::constant;
           });
}

Expr merge_contractions(const Expr& node, Rewriter& rewriter) {
    if (node.op() == Op::solve ? node.operand(0).rank() != 2 : !is_tensor_product(node, rewriter))
        return {};
    return write(opened_term(node, Reach::contractions, rewriter), rewriter);
}

bool is_scaled_identity(const Expr& matrix) {
    return std::ranges::all_of(Product::of(matrix).factors, [](const Power& p) {
        return p.base.rank() == 0 || (is_view(p.base) && p.base.operand(0).rank() == 0);
    });
}

/// Whether multiplying out spares an identity, or a tensor larger than all around it.
bool is_worth_distributing(const Term& term, const IndexedFactor& sum, const Addends& addends,
                           const Rewriter& rewriter) {
    const auto all_outer = std::ranges::all_of(addends, [&](const Addend& a) {
        return is_outer_product(*a.value) || a.value->shape() != sum.base.shape();
    });
    const bool in_chain = rewriter.for_length() && sum.labels.size() == 2 &&
                          !has_repeats(sum.labels) &&
                          std::ranges::any_of(sum.labels, [&](int l) { return term.is_summed(l); });
    // A.T @ (diag(s) - outer(s, s)) @ A reads well as it is; the search may still multiply it out.
    const auto is_absorbed = [&](const Addend& a) {
        return has_diagonal(*a.value) && (!in_chain || is_scaled_identity(*a.value));
    };
    if (std::ranges::any_of(addends, is_absorbed))
        return all_outer || !rewriter.is_shared(sum.base);
    // A difference of broadcasts, such as p[:, None] - p, stays: multiplied out, it would cancel.
    const auto is_outer = [&](const Addend& a) {
        return a.value->shape() == sum.base.shape() && !is_view(*a.value);
    };
    const auto is_smaller = [&](const IndexedFactor& f) {
        return &f == &sum || f.labels.size() < sum.labels.size();
    };
    return all_outer && sum.labels.size() > 2 && std::ranges::all_of(addends, is_outer) &&
           distinct(term.output).size() < sum.labels.size() &&
           std::ranges::all_of(term.factors, is_smaller);
}

Expr distribute(const Expr& node, Rewriter& rewriter) {
    if (node.op() != Op::einsum && node.rank() < 2) return {};
    const auto may_hold_sum = [](const Expr& e) {
        return e.rank() > 1 && (is_arithmetic(e) || is_view(e));
    };
    if (!is_real(node.dtype()) || std::ranges::none_of(node.operands(), may_hold_sum)) return {};
    const Term term = opened_term(node, Reach::products, rewriter);
    const auto tensors =
        std::ranges::count_if(term.factors, [](auto& f) { return !f.labels.empty(); });
    for (std::size_t i = 0; i < term.factors.size(); ++i) {
        const IndexedFactor& sum = term.factors[i];
        if (!is_sum(sum.base) || sum.exponent != 1 || sum.labels.size() < 2) continue;
        const bool contracted =
            has_repeats(sum.labels) ||
            std::ranges::any_of(sum.labels, [&](int l) { return term.is_summed(l); });
        if (tensors == 1 && !contracted) continue;
        const Addends addends = addends_of(sum.base, max_distributed_terms);
        if (addends.empty() || !is_worth_distributing(term, sum, addends, rewriter)) continue;

        const Term rest = term.without(i);
        if (!rewriter.for_length())
            for (const IndexedFactor& factor : rest.factors) rewriter.share(factor.base);
        std::vector<Expr> products;
        for (const auto& [value, sign] : addends) {
            Term product = rest;
            product.coefficient = product.coefficient * sign;
            product.multiply(*value, sum.labels);
            open_factors(product, Reach::contractions, rewriter);
            products.push_back(write(product, rewriter));
        }
        return make(Op::add, products);
    }
    return {};
}

/// The operands of which a result is zero wherever they all are.
std::span<const Expr> zero_carriers(const Expr& node) {
    if (node.info().facts.linear != Linear::in_all)
        return node.op() == Op::zero_at ? linear_operands(node) : std::span<const Expr>{};
    return node.operands().subspan(node.op() == Op::where ? 1 : 0);
}

/// Applies an elementwise op to just the entries that differ, and spreads the result out
/// afterwards.
class ViewHoister {
public:
    ViewHoister(const Expr& node, Rewriter& rewriter)
        : node_{node}, rewriter_{rewriter}, output_{Term::ones(node.shape()).output} {
        for (const Expr& operand : node.operands()) {
            Term term = Term::ones(node.shape());
            if (!is_zero(operand))
                term.multiply(operand, term.output);
            else
                term.factors.push_back({*uniform_value(operand), {}});
            open_factors(term, has_diagonal(operand) ? Reach::products : Reach::views, rewriter);
            terms_.push_back(std::move(term));
        }
    }

    Expr result() {
        tie_common_diagonals();
        const Labels frame = needed_axes();
        std::vector<Expr> operands;
        for (const Term& term : terms_) operands.push_back(written_over(term, frame));
        Expr inner = rebuild(node_, operands);
        if (frame == output_) return inner;
        Type type{inner.dtype()};
        for (const int axis : frame) type.shape.push_back(node_.dim(axis));
        return einsum({with_type(inner, type)}, {frame}, output_, node_.shape());
    }

private:
    void tie_common_diagonals() {
        const std::size_t first = terms_.size() - zero_carriers(node_).size();
        for (int b = 1; b < node_.rank(); ++b) {
            for (int a = 0; a < b && output_[b] == b; ++a) {
                bool some = false;
                bool all = true;
                for (std::size_t k = first; k < terms_.size(); ++k) {
                    const bool tied = terms_[k].output[a] == terms_[k].output[b];
                    some = some || tied;
                    all = all && (tied || is_zero(node_.operand(k)));
                }
                if (!some || !all) continue;
                output_[b] = output_[a];
                for (Term& term : terms_) term.merge_labels(term.output[a], term.output[b]);
            }
        }
    }

    [[nodiscard]] bool varies(const Term& term, int axis) const {
        const int label = term.output[axis];
        return term.uses_of(label) > 0 ||
               std::ranges::count(term.output, label) > std::ranges::count(output_, axis);
    }

    /// The axes along which some operand varies; transposed, if all operands are.
    [[nodiscard]] Labels needed_axes() const {
        Labels axes = distinct(output_);
        std::erase_if(axes, [&](int axis) {
            return std::ranges::none_of(terms_, [&](const Term& t) { return varies(t, axis); });
        });
        Labels order;
        for (const Term& term : terms_) {
            if (term.factors.size() != 1 || has_repeats(term.output)) return axes;
            const Labels& labels = term.factors[0].labels;
            if (labels.empty()) continue;
            if (!order.empty() && labels != order) return axes;
            order = labels;
        }
        return std::ranges::is_permutation(order, axes) ? order : axes;
    }

    /// The operand in the smallest shape that broadcasts against these axes.
    Expr written_over(Term term, const Labels& frame) {
        const Term whole = term;
        term.output.clear();
        for (const int axis : frame) {
            if (varies(whole, axis))
                term.output.push_back(whole.output[axis]);
            else if (!term.output.empty())
                term.output.push_back(term.new_label(1));
        }
        for (const int label : whole.output)
            if (term.is_summed(label)) term.sizes[label] = 1;
        return write(term, rewriter_);
    }

    const Expr& node_;
    Rewriter& rewriter_;
    Labels output_;
    std::vector<Term> terms_;
};

Expr hoist_views(const Expr& node, Rewriter& rewriter) {
    if (node.rank() == 0 || node.info().family != Family::pointwise) return {};
    if (is_product(node) && is_real(node.dtype())) return {};
    // A guard on the whole tensor goes outside everything instead.
    if (node.op() == Op::zero_at && node.operand(0).rank() == 0 && rewriter.for_length() &&
        has_diagonal(node.operand(1)))
        return {};
    const auto is_spread = [](const Expr& e) { return is_view(e) || has_diagonal(e); };
    if (std::ranges::none_of(node.operands(), is_spread)) return {};
    return ViewHoister{node, rewriter}.result();
}

/// Views of masks and indices merge as those of real tensors do.
Expr merge_views(const Expr& node, Rewriter& rewriter) {
    if (is_real(node.dtype()) || !is_view(node)) return {};
    return write(opened_term(node, Reach::views, rewriter), rewriter);
}

/// Summing a pairwise quantity over the first partner gives the same as over the second, up to
/// sign.
Expr sum_over_later_partner(const Expr& node, Rewriter& rewriter) {
    Contraction spec = node.attribute<Contraction>();
    if (node.operands().size() != 1 || node.operand(0).rank() < 2 || has_repeats(spec.inputs[0]))
        return {};
    Labels& labels = spec.inputs[0];
    if (contains(spec.output, labels[0]) || !contains(spec.output, labels[1])) return {};
    const int sign = spec.sizes[labels[0]] == 1 ? 0 : swap_parity(node.operand(0), 0, 1, rewriter);
    if (sign == 0) return {};
    std::swap(labels[0], labels[1]);
    return sign * einsum({node.operand(0)}, spec.inputs, spec.output, node.shape());
}

Expr drop_symmetric_transpose(const Expr& node, Rewriter& rewriter) {
    if (!is_view(node) || node.attribute<Contraction>().output != Labels{1, 0}) return {};
    return is_symmetric(node.operand(0), rewriter) ? node.operand(0) : Expr{};
}

}  // namespace

std::vector<Rule> structure_rules() {
    std::vector<Op> elementwise = pointwise_ops();
    elementwise.push_back(Op::custom);
    const std::vector products{Op::einsum, Op::mul, Op::div, Op::neg};
    return {
        {"pairwise-symmetry", {Op::einsum}, sum_over_later_partner},
        {"merge-contractions", products, merge_contractions},
        {"merge-solve", {Op::solve}, merge_contractions, Use::for_length},
        {"merge-views", {Op::einsum}, merge_views},
        {"symmetric-transpose", {Op::einsum}, drop_symmetric_transpose},
        {"absorb-identity", {Op::einsum, Op::mul, Op::div}, distribute},
        {"hoist-broadcast", elementwise, hoist_views},
    };
}

}  // namespace teq::opt
