#include "teq/algebra/term.hpp"

#include <numeric>
#include <utility>

#include "teq/ir/lists.hpp"

namespace teq::algebra {

Term Term::ones(const Shape& shape) {
    Term term{1, {}, Labels(shape.size()), shape};
    std::iota(term.output.begin(), term.output.end(), 0);
    return term;
}

Term Term::of(const Expr& node) {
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
    for (IndexedFactor& factor : factors) std::ranges::replace(factor.labels, dropped, kept);
    sizes[dropped] = 1;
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

    std::vector<IndexedFactor> operands;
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

Term Term::without(std::size_t i) const {
    Term rest = *this;
    rest.factors.erase(rest.factors.begin() + static_cast<std::ptrdiff_t>(i));
    return rest;
}

bool Term::is_summed(int label) const { return !contains(output, label); }

int Term::uses_of(int label) const {
    std::ptrdiff_t uses = 0;
    for (const IndexedFactor& factor : factors) uses += std::ranges::count(factor.labels, label);
    return static_cast<int>(uses);
}

Shape Term::shape_of(const Labels& labels) const {
    return mapped(labels, [&](int label) { return sizes[label]; });
}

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

}  // namespace teq::algebra
