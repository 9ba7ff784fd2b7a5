#include "opt/tensor/term.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <teq/linalg.hpp>

#include "opt/rewrite/rounding.hpp"

namespace teq::opt {
namespace {

/// Longer chains stay nested, which keeps time linear and the search for a contraction order quick.
constexpr std::size_t max_term_factors = 16;

/// Decides which factors of a term to take apart, and does so.
class Opener {
public:
    Opener(Term& term, Rewriter& rewriter) : term_{term}, rewriter_{rewriter} {}

    void open_structure(Term::Reach reach) {
        for (std::size_t i = 0; i < term_.factors.size();) {
            if (!open_view(i) && (reach == Term::Reach::views || !open_product(i))) ++i;
        }
    }

    /// Merges one contraction into the term, if there is one worth merging.
    bool open_contraction() {
        if (rewriter_.for_length()) merge_equal_factors();
        for (std::size_t i = 0; i < term_.factors.size(); ++i) {
            const Factor& factor = term_.factors[i];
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
        const Factor& factor = term_.factors[i];
        if (!is_view(factor.base)) return false;
        if (factor.exponent.sign() < 0 && has_diagonal(factor.base)) return false;
        term_.open_einsum(i);
        return true;
    }

    bool open_product(std::size_t i) {
        const Factor factor = term_.factors[i];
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
    [[nodiscard]] Product parts_for_work(const Factor& factor) const {
        const Expr& base = factor.base;
        Product whole{1, {{base, factor.exponent}}};
        if (const Number* value = finite_constant(base))
            return factor.exponent == 1 && value->bits() <= 64 ? Product{*value} : whole;
        if (factor.exponent != 1 || !is_product(base) || !is_real(base.dtype())) return whole;
        if (base.op() == Op::neg) return {-1, {{base.operand(0), 1}}};
        if (!may_regroup(base, rewriter_) || !has_room_for(base) ||
            (rewriter_.is_shared(base) && !(base.rank() > 0 && is_thin(base))))
            return whole;
        if (base.op() == Op::div) {
            // x/norm(x) must not become x*(1/norm(x)), nor lose its denominator to another factor.
            const Expr& above = base.operand(0);
            const bool opens = above.shape() != base.shape() || has_structure(above) ||
                               is_thin(above) || base.operand(1).op() == Op::constant;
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
        std::erase_if(factors, [](const Factor& f) { return f.exponent.sign() == 0; });
    }

    [[nodiscard]] bool is_mergeable(const Factor& factor) const {
        const Expr& base = factor.base;
        const bool for_length = rewriter_.for_length();
        const bool is_solve = base.op() == Op::solve && for_length && base.operand(0).rank() == 2;
        if (!is_solve && !is_contraction(base)) return false;
        if (base.rank() == 0 || !has_room_for(base) || rewriter_.is_shared(base)) return false;
        const auto is_other_tensor = [&](const Factor& f) {
            return &f != &factor && !f.labels.empty();
        };
        if (std::ranges::none_of(term_.factors, is_other_tensor)) return true;
        if (std::ranges::none_of(factor.labels, [&](int l) { return term_.is_summed(l); }))
            return has_repeats(factor.labels);
        if (!for_length) return true;
        // Matrix notation has no way to write a contraction that runs through an elementwise
        // product.
        if (factor.labels.size() == 1) return term_.uses_of(factor.labels[0]) <= 2;
        return std::ranges::none_of(term_.factors, [&](const Factor& other) {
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
        const Factor solved = term_.factors[i];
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

Term Term::ones(const Shape& shape) {
    Term term{1, {}, Labels(shape.size()), shape};
    std::iota(term.output.begin(), term.output.end(), 0);
    return term;
}

Term Term::of(const Expr& node, Reach reach, Rewriter& rewriter) {
    Term term = ones(node.shape());
    if (is_product(node)) {
        if (node.op() == Op::neg) term.coefficient = -1;
        for (const Expr& operand : node.operands()) {
            const bool divides = node.op() == Op::div && &operand == &node.operand(1);
            term.multiply(operand, term.output, divides ? -1 : 1);
        }
    } else {
        term.factors.push_back({node, term.output});
        if (node.op() == Op::einsum) term.open_einsum(0);
    }
    term.open(reach, rewriter);
    return term;
}

int Term::new_label(const Dim& size) {
    sizes.push_back(size);
    return static_cast<int>(sizes.size()) - 1;
}

void Term::multiply(const Expr& operand, const Labels& frame, const Number& exponent) {
    Labels labels(frame.end() - operand.rank(), frame.end());
    for (std::size_t axis = 0; axis < labels.size(); ++axis)
        if (operand.shape()[axis] != sizes[labels[axis]]) labels[axis] = new_label(1);
    factors.push_back({operand, std::move(labels), exponent});
}

void Term::merge_labels(int kept, int dropped) {
    if (kept == dropped) return;
    std::ranges::replace(output, dropped, kept);
    for (Factor& factor : factors) std::ranges::replace(factor.labels, dropped, kept);
    sizes[dropped] = 1;
}

void Term::open(Reach reach, Rewriter& rewriter) {
    Opener opener{*this, rewriter};
    do {
        opener.open_structure(reach);
    } while (reach == Reach::contractions && opener.open_contraction());
}

void Term::open_einsum(std::size_t i) {
    const Expr base = factors[i].base;
    const auto& spec = base.attribute<Contraction>();
    for (std::size_t axis = 0; axis < spec.output.size(); ++axis) {
        const auto first = std::ranges::find(spec.output, spec.output[axis]) - spec.output.begin();
        merge_labels(factors[i].labels[first], factors[i].labels[axis]);
    }
    Labels renamed(spec.sizes.size(), -1);
    for (std::size_t axis = 0; axis < spec.output.size(); ++axis)
        renamed[spec.output[axis]] = factors[i].labels[axis];
    for (std::size_t label = 0; label < renamed.size(); ++label)
        if (renamed[label] < 0) renamed[label] = new_label(spec.sizes[label]);

    std::vector<Factor> operands;
    for (std::size_t k = 0; k < spec.inputs.size(); ++k) {
        Labels labels = spec.inputs[k];
        for (int& label : labels) label = renamed[label];
        operands.push_back({base.operand(k), std::move(labels), factors[i].exponent});
    }
    const auto place = factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(i));
    factors.insert(place, operands.begin(), operands.end());
}

void Term::drop_output(std::size_t axis) {
    const int label = output[axis];
    output.erase(output.begin() + static_cast<std::ptrdiff_t>(axis));
    if (!contains(output, label)) sizes[label] = 1;
}

bool Term::is_summed(int label) const { return !contains(output, label); }

int Term::uses_of(int label) const {
    std::ptrdiff_t uses = 0;
    for (const Factor& factor : factors) uses += std::ranges::count(factor.labels, label);
    return static_cast<int>(uses);
}

Shape Term::shape_of(const Labels& labels) const {
    Shape shape;
    shape.reserve(labels.size());
    for (const int label : labels) shape.push_back(sizes[label]);
    return shape;
}

}  // namespace teq::opt
