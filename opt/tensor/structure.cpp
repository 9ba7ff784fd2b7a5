#include <algorithm>

#include "opt/tensor/term.hpp"

namespace teq::opt {
namespace {

// Structure is always written outermost, so it is enough to look a few levels down.
constexpr int structure_depth = 4;

bool diagonal_within(const Expr& expr, int depth) {
    if (expr.rank() < 2) return false;
    if (expr.op() == Op::einsum) return has_repeats(expr.attribute<Contraction>().output);
    if (depth == 0 || !is_product(expr)) return false;
    const auto above = expr.op() == Op::div ? expr.operands().first(1) : expr.operands();
    return std::ranges::any_of(above, [&](const Expr& e) { return diagonal_within(e, depth - 1); });
}

bool structure_within(const Expr& expr, int depth) {
    if (depth == 0 || !is_product(expr)) return false;
    return std::ranges::any_of(expr.operands(), [&](const Expr& operand) {
        if (operand.rank() == 0) return false;
        if (operand.op() == Op::einsum && !is_contraction(operand)) return true;
        return operand.shape() != expr.shape() || structure_within(operand, depth - 1);
    });
}

bool thin_within(const Expr& expr, int depth) {
    if (expr.op() == Op::einsum) {
        return !is_contraction(expr) && std::ranges::all_of(expr.operands(), [&](const Expr& e) {
            return e.rank() < expr.rank();
        });
    }
    if (depth == 0 || !is_product(expr)) return false;
    return std::ranges::all_of(expr.operands(), [&](const Expr& operand) {
        return operand.shape() != expr.shape() || thin_within(operand, depth - 1);
    });
}

}  // namespace

bool has_repeats(const Labels& labels) {
    return std::ranges::any_of(labels, [&](int l) { return std::ranges::count(labels, l) > 1; });
}

Labels distinct(const Labels& labels) {
    Labels unique;
    for (const int label : labels)
        if (!contains(unique, label)) unique.push_back(label);
    return unique;
}

bool is_contraction(const Expr& expr) {
    if (expr.op() != Op::einsum) return false;
    const auto& spec = expr.attribute<Contraction>();
    for (int label = 0; label < std::ssize(spec.sizes); ++label)
        if (!contains(spec.output, label) && spec.sizes[label] != 1) return true;
    return false;
}

bool is_view(const Expr& expr) {
    return expr.op() == Op::einsum && expr.operands().size() == 1 && !is_contraction(expr);
}

Expr diagonal_of(const Expr& a, Rewriter& rewriter) {
    if (a.rank() != 2 || !has_diagonal(a)) return {};
    Term term = Term::of(a, Term::Reach::products, rewriter);
    if (!has_repeats(term.output)) return {};
    term.drop_output(1);
    return term.write(rewriter);
}

bool has_diagonal(const Expr& expr) { return diagonal_within(expr, structure_depth); }
bool has_structure(const Expr& expr) { return structure_within(expr, structure_depth); }
bool is_thin(const Expr& expr) { return thin_within(expr, structure_depth); }

}  // namespace teq::opt
